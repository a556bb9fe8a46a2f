"""How our functions become machine code, and how that code stays cached and current.

Compiled code here never allocates: Python builds the arrays and compiled code fills them. That
lets us switch off Numba's reference counting, which otherwise costs more than the rules do.
"""

import hashlib
import inspect
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from numba.core.codegen import get_host_cpu_features
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_ENGINE = Path(__file__).parent / "engine"


def jitable(function: F) -> F:
    """Let compiled code call `function`, inlined. From Python it stays plain Python."""
    return cast(F, register_jitable(forceinline=True, **_OPTIONS)(function))


def entry_point(function: F, variant: str = "", also: tuple[Path, ...] = ()) -> F:
    """Compile `function` for calls from Python, on first use, and cache it on disk.

    Numba notices edits only to the file that defines a function, so the cache is keyed by a hash
    of the engine, of `function`'s folder and of the folders in `also`. Give each set of argument
    types its own `variant`: processes that compile at once then never write different code to
    one cache file. The key has the kind of CPU for the same reason, as a cluster may share a home.
    """
    folders = (_ENGINE, Path(inspect.getfile(function)).parent, *also)
    key = *map(_hash_of_sources, folders), numba.config.BOUNDSCHECK, get_host_cpu_features()
    fingerprint = hashlib.sha256(repr(key).encode()).hexdigest()[:12]
    twin = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    twin.__qualname__ = f"{function.__name__}_{variant}_{fingerprint}"  # names the cache file
    try:
        return cast(F, numba.njit(cache=True, nogil=True, **_OPTIONS)(twin))
    except RuntimeError:  # Numba can write neither beside the package nor in the home folder
        _warn_of_no_cache()
        return cast(F, numba.njit(nogil=True, **_OPTIONS)(twin))


def with_fixed_types(entry: F) -> F:
    """An entry point whose arguments' types are looked at only once, and trusted ever after.

    The look costs more than a small step. Use this only where we build every argument ourselves.
    """
    compiled = None

    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            compiled = cast(Any, entry).compile(tuple(map(numba.typeof, arguments)))
        return compiled(*arguments)

    return cast(F, call)


@cache
def _warn_of_no_cache() -> None:
    warnings.warn(
        "hetero-mazes has nowhere to keep compiled code, so every process compiles it again; "
        "set NUMBA_CACHE_DIR to a folder that you can write to",
        stacklevel=1,
    )


@cache
def _hash_of_sources(folder: Path) -> str:
    sources = b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(sources).hexdigest()
