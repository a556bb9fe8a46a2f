"""How our functions become machine code, and how that code stays cached and current.

Compiled code here never allocates: Python builds the arrays and compiled code fills them. That
lets us switch off Numba's reference counting, which otherwise costs more than the rules do.
"""

import warnings
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache, NullCache
from numba.core.codegen import get_host_cpu_features
from numba.extending import register_jitable

from hetero_mazes.cache_key import cache_key
from hetero_mazes.no_jit import interpreted

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"_nrt": False, "error_model": "numpy"}

# An index of this type spares Numba's test for a negative one. In NumPy it would not mix with ints.
unsigned: Callable[[Any], Any]
unsigned = (lambda number: int(number) % 2**64) if numba.config.DISABLE_JIT else np.uint64


def jitable(function: F) -> F:
    """Let compiled code call `function`, inlined. From Python it stays plain Python."""
    return cast(F, register_jitable(forceinline=True, **_OPTIONS)(function))


def entry_point(function: F) -> F:
    """Compile `function` for calls from Python, on first use, and cache it on disk."""
    if numba.config.DISABLE_JIT:
        return cast(F, interpreted(function))
    copy = FunctionType(  # which the cache may rename
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(copy)
    dispatcher._cache = _Cache(copy)
    return cast(F, dispatcher)


def with_fixed_types(entry: F) -> F:
    """An entry point whose argument types are checked on the first call only.

    The check costs more than a small step. Use this only where we build every argument ourselves.
    """
    if numba.config.DISABLE_JIT:
        return entry
    compiled = None

    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            compiled = cast(Any, entry).compile(tuple(map(numba.typeof, arguments)))
        return compiled(*arguments)

    return cast(F, call)


class _Cache(NullCache):  # type: ignore[misc]
    """Numba's disk cache, with a file for each `cache_key` of a function and its argument types.

    So an edit is never missed, and processes that compile at once never write different code to
    one file. The key includes the kind of CPU, since a cluster may share a home folder.
    """

    def __init__(self, function: FunctionType) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba calls this just before it would compile, when all that is called is defined."""
        config = numba.config
        settings = str(_OPTIONS), config.BOUNDSCHECK, int(config.OPT), get_host_cpu_features()
        key = cache_key(self._function, signature, settings)
        # This names the file, and the symbol, which closures of one function must not share.
        self._function.__qualname__ = f"{self._function.__name__}_{key}"
        try:
            self._files = FunctionCache(self._function)
        except RuntimeError:  # Numba can write neither beside the package nor in the home folder
            self._files = NullCache()
            _warn_of_no_cache()
        return self._files.load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        self._files.save_overload(signature, compiled)


@cache
def _warn_of_no_cache() -> None:
    warnings.warn(
        "hetero-mazes has nowhere to keep compiled code, so every process compiles it again; "
        "set NUMBA_CACHE_DIR to a folder that you can write to",
        stacklevel=1,
    )
