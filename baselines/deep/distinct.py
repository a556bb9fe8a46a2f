"""Finding repeats in a batch. A maze shows the same few views again and again, and a network
without memory need only work through each once. benchmarks/deep.py measures the gain.
"""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from hetero_mazes.engine import entry_point


class DistinctRows:
    """As `torch.unique(rows, dim=0)`, but by a 64-bit hash of each row, which is far quicker."""

    def __init__(self, rows: Tensor) -> None:
        bits = np.ascontiguousarray(rows.numpy(force=True)).view(np.uint32)
        self._rows, self._hashes = rows, np.empty(len(rows), np.uint64)
        _hash_rows(bits, _multipliers(bits.shape[1]), self._hashes)

    def select(self, index: Any = None) -> tuple[Tensor, Tensor]:
        """The distinct rows among `rows[index]`, and each row's place among those."""
        index = np.arange(len(self._rows)) if index is None else index
        places, hashes = pd.factorize(self._hashes[index])
        examples = np.empty(len(hashes), np.int64)
        examples[places] = index
        distinct = self._rows.index_select(0, torch.as_tensor(examples, device=self._rows.device))
        return distinct, torch.as_tensor(places, device=distinct.device)


@cache
def _multipliers(width: int) -> Any:
    return np.random.default_rng(0).integers(2**64, size=width, dtype=np.uint64)


@entry_point
def _hash_rows(bits: Any, multipliers: Any, hashes: Any) -> None:
    for row in range(len(bits)):
        total = np.uint64(0)
        for i in range(bits.shape[1]):
            word = np.uint64(bits[row, i])
            # A float's low bits are often 0, so its high ones are mixed in.
            total += (word ^ word >> np.uint64(23)) * multipliers[i]
        hashes[row] = total
