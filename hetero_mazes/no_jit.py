"""Running compiled code as plain Python, under `NUMBA_DISABLE_JIT=1`.

Numba reads a record's fields as attributes, and widens small integers before any arithmetic. NumPy
does neither, so entry points get their arrays as views that do both.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np


def interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def call(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):  # hashes and random streams overflow on purpose
            return function(*map(_as_in_numba, arguments))

    return call


def _as_in_numba(value: Any) -> Any:
    if isinstance(value, np.integer | np.bool_) and value.dtype != np.uint64:  # which must wrap
        return value.item()
    if isinstance(value, np.void):
        return _Record(value)
    if isinstance(value, np.ndarray):
        return value.view(_Array)
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_as_in_numba, value))
    return value


class _Array(np.ndarray):
    def __getitem__(self, index: Any) -> Any:
        return _as_in_numba(super().__getitem__(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, value._record if isinstance(value, _Record) else value)

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    __str__ = __repr__


class _Record:
    def __init__(self, record: np.void) -> None:
        vars(self)["_record"] = record

    def __getitem__(self, field: str) -> Any:
        return _as_in_numba(self._record[field])

    def __setitem__(self, field: str, value: Any) -> None:
        self._record[field] = value

    def __getattr__(self, field: str) -> Any:
        if field not in self._record.dtype.names:
            raise AttributeError(field)
        return self[field]

    __setattr__ = __setitem__

    def __repr__(self) -> str:
        return repr({field: self[field] for field in self._record.dtype.names})
