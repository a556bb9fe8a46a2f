"""Named arrays in a file. None is trusted on its way back."""

from pathlib import Path
from typing import NoReturn

import numpy as np
import safetensors
import safetensors.numpy

from baselines.algorithm import Arrays
from hetero_mazes.writing import replacing


def write_arrays(path: Path, arrays: Arrays) -> None:
    # safetensors writes an array's buffer as it lies, so a strided view would be garbled.
    packed = {name: np.asarray(values, order="C") for name, values in arrays.items()}
    with replacing(path) as draft:
        draft.touch()
        usual_mode = draft.stat().st_mode  # safetensors would make the file private
        try:
            safetensors.numpy.save_file(packed, draft)
        except safetensors.SafetensorError as error:
            raise OSError(f"cannot write {path}: {error}") from None
        draft.chmod(usual_mode)


class MissingArray(ValueError, KeyError):
    """A damaged file to a user, and still a missing key to code that looks for an optional one."""

    __str__ = ValueError.__str__


class SavedArrays(Arrays):
    """Arrays that may come from a file, and so may lack one. `prefix` is their group there."""

    def __init__(self, arrays: Arrays, prefix: str = "") -> None:
        super().__init__(arrays)
        self.prefix = prefix

    def __missing__(self, name: str) -> NoReturn:
        raise MissingArray(f"the saved run is damaged: it lacks the array '{self.prefix}{name}'")


def read_arrays(path: Path) -> Arrays:
    try:
        return SavedArrays(safetensors.numpy.load_file(path))
    except (safetensors.SafetensorError, TypeError) as error:  # or of a type that NumPy lacks
        raise ValueError(f"{path} is damaged: {error}") from None


def under(prefix: str, arrays: Arrays) -> Arrays:
    """`arrays` as one group among others in a file."""
    return {f"{prefix}/{name}": values for name, values in arrays.items()}


def group(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays that `under` put there."""
    start = f"{prefix}/"
    found = {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}
    return SavedArrays(found, getattr(arrays, "prefix", "") + start)


def fill(mine: Arrays, saved: Arrays) -> None:
    """Copy arrays that may come from a file into `mine`, whose shapes and types stay."""
    for name, values in mine.items():
        theirs = saved[name]
        if theirs.shape != values.shape:
            raise ValueError(f"the saved {name} has shape {theirs.shape}, not {values.shape}")
        if not np.can_cast(theirs.dtype, values.dtype, "same_kind"):
            raise ValueError(f"the saved {name} holds {theirs.dtype} values, not {values.dtype}")
        values[...] = theirs
