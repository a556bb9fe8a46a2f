"""Writing files so that a crash leaves the old version or the new, never a part."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from baselines.algorithm import Arrays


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
