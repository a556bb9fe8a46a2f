"""A hash of everything that goes into a function's machine code.

Numba notices edits only to the file that defines a function. It also compiles in the functions that
this one calls, the constants that they read, and the field order of their named tuples.
"""

import enum
import hashlib
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types

_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}  # which nobody edits
_CONSTANTS = int, float, complex, str, bytes, enum.Enum, np.generic, np.dtype


def cache_key(*values: Any) -> str:
    """Equal in all processes, for equal constants and Numba types and for unedited functions."""
    return hashlib.sha256("\n".join(_describe(values, (), {})).encode()).hexdigest()[:16]


def _describe(value: Any, names: tuple[str, ...], seen: dict[Any, int]) -> Iterator[str]:
    """`names` are those that the code which refers to `value` may look up in a module."""
    if isinstance(value, FunctionType | ModuleType):
        visit = value, names if isinstance(value, ModuleType) else ()
        if visit in seen:
            yield f"as number {seen[visit]}"
            return
        seen[visit] = len(seen)
    if isinstance(value, FunctionType):
        names = _names_in(value.__code__)
    label, parts = _label_and_parts(value, names)
    yield f"{type(value).__name__} {label} {len(parts)}"
    for part in parts:
        yield from _describe(part, names, seen)


def _label_and_parts(value: Any, names: tuple[str, ...]) -> tuple[Any, list[Any]]:
    match value:
        case FunctionType() if not _is_library(value.__module__):
            closure = [cell.cell_contents for cell in value.__closure__ or ()]
            used = [value.__globals__[name] for name in names if name in value.__globals__]
            # The file has its decorators too, and any `@overload` that stands in for it.
            label = value.__name__, _hash_of_file(value.__code__.co_filename)
            return label, [value.__code__, value.__defaults__, *closure, *used]
        case ModuleType() if not _is_library(value.__name__):
            return value.__name__, [vars(value)[name] for name in names if name in vars(value)]
        case CodeType():
            return (value.co_code, value.co_names, value.co_varnames), list(value.co_consts)
        case tuple():
            return getattr(value, "_fields", ""), list(value)
        case frozenset():
            return sorted(map(repr, value)), []
        case np.ndarray():
            return (value.dtype, value.shape, hashlib.sha256(value.tobytes()).hexdigest()), []
        case types.BaseNamedTuple():
            return "", [value.instance_class, *value.types]
        case types.BaseTuple():
            return "", list(value.types)
        case enum.EnumType():
            return value.__qualname__, list(value)
        case type():
            fields = getattr(value, "_fields", ()), getattr(value, "_field_defaults", {})
            return (value.__module__, value.__qualname__, fields), []
    if isinstance(value, (*_CONSTANTS, types.Type)):
        return repr(value), []
    wrapped = getattr(value, "__wrapped__", None)  # the function under `@njit` or `@intrinsic`
    return getattr(value, "__name__", ""), [wrapped] if isinstance(wrapped, FunctionType) else []


def _names_in(code: CodeType) -> tuple[str, ...]:
    inner = [_names_in(each) for each in code.co_consts if isinstance(each, CodeType)]
    return sum(inner, code.co_names)


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


@cache
def _hash_of_file(name: str) -> str:
    """Empty for code that has no file, such as a notebook's."""
    try:
        return hashlib.sha256(Path(name).read_bytes()).hexdigest()
    except OSError:
        return ""
