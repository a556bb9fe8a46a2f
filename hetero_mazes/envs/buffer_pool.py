"""Memory for a batch's observations, which are the caller's to keep."""

import math
import mmap
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LARGE_BYTES = 2**20
_KEPT = 2  # a caller usually holds one step's observations while the next are drawn


class BufferPool:
    """Hands out arrays of one shape. The system clears new memory, which for a large array costs
    as much as the step, so memory is used again once nothing refers to the array that was in it.
    """

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._shape, self._dtype = shape, dtype
        self._bytes = math.prod(shape) * dtype.itemsize
        self._issued: list[tuple[weakref.ref[Any], memoryview]] = []

    def empty(self) -> NDArray[Any]:
        if self._bytes < _LARGE_BYTES:
            return np.empty(self._shape, self._dtype)
        memory = self._free_memory()
        array = np.asarray(memory)  # NumPy makes this the base of every view that is taken of it
        self._issued = [*self._issued, (weakref.ref(array), memory)][-_KEPT:]
        return array

    def _free_memory(self) -> memoryview:
        for place, (array, _) in enumerate(self._issued):
            if array() is None:
                return self._issued.pop(place)[1]
        return np.empty(self._shape, self._dtype).data

    def mostly_zeros(self) -> NDArray[Any]:
        """For final observations, of which a step writes few: untouched pages cost nothing."""
        if self._bytes < _LARGE_BYTES:
            return np.zeros(self._shape, self._dtype)
        pages = mmap.mmap(-1, self._bytes, access=mmap.ACCESS_COPY)
        return np.ndarray(self._shape, self._dtype, pages)
