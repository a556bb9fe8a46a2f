"""Finding repeats in a batch. A maze shows the same few views again and again, and a network
without memory need only work through each once.
"""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hetero_mazes.engine import entry_point

_EMPTY = -1


def distinct_rows(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Where each distinct float32 row first stands, and each row's place among those.

    `torch.unique` would sort them, which is slow.
    """
    bits = np.ascontiguousarray(rows.numpy(force=True)).view(np.uint32)
    firsts, places = np.empty((2, len(bits)), np.int64)
    slots = np.full(4 << len(bits).bit_length(), _EMPTY, np.int32)
    count = _find(bits, _multipliers(bits.shape[1]), slots, firsts, places)
    return torch.from_numpy(firsts[:count]).to(rows.device), torch.from_numpy(places).to(
        rows.device
    )


@cache
def _multipliers(width: int) -> Any:
    return np.random.default_rng(0).integers(2**32, size=width, dtype=np.uint32)


@entry_point
def _find(bits: Any, multipliers: Any, slots: Any, firsts: Any, places: Any) -> int:
    count, last = 0, len(slots) - 1
    for row in range(len(bits)):
        mixed = np.uint32(0)
        for i in range(bits.shape[1]):
            word = bits[row, i]
            mixed = np.uint32(mixed + np.uint32(word ^ word >> np.uint32(20)) * multipliers[i])
        slot = np.int64(mixed >> np.uint32(8)) & last
        while slots[slot] != _EMPTY:
            first, differences = firsts[slots[slot]], np.uint32(0)
            for i in range(bits.shape[1]):
                differences = np.uint32(differences | bits[row, i] ^ bits[first, i])
            if not differences:
                break
            slot = (slot + 1) & last
        if slots[slot] == _EMPTY:
            slots[slot], firsts[count] = count, row
            count += 1
        places[row] = slots[slot]
    return count
