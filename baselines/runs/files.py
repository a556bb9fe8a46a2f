"""Writing files safely: one writer to a folder, and after a crash the old version or the new."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from baselines.algorithm import Arrays


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other writers out of `folder`. SQLite's lock is portable, and dies with its process."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / ".lock"
    path.touch()
    with closing(sqlite3.connect(path, timeout=0)) as lock:
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            raise OSError(f"cannot lock {folder} ({error}); is something running there?") from None
        try:
            yield
        finally:
            with suppress(PermissionError):  # Windows keeps a file that is open
                path.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to write, which takes the place of `path` once it is whole."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_arrays(path: Path, arrays: Arrays) -> None:
    # safetensors writes an array's buffer as it lies, so a strided view would be garbled.
    packed = {name: np.asarray(values, order="C") for name, values in arrays.items()}
    with replacing(path) as draft:
        draft.write_bytes(safetensors.numpy.save(packed))


def read_arrays(path: Path) -> Arrays:
    try:
        return safetensors.numpy.load_file(path)
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def under(prefix: str, arrays: Arrays) -> Arrays:
    """`arrays` as one group among others in a file."""
    return {f"{prefix}/{name}": values for name, values in arrays.items()}


def group(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays that `under` put there."""
    start = f"{prefix}/"
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}
