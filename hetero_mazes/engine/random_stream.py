"""Random numbers from SplitMix64, whose whole state is the `stream` field of a record."""

import secrets
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetero_mazes.compiling import jitable
from hetero_mazes.engine.arrays import Record
from hetero_mazes.validation import whole_number

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_MULTIPLIERS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


def new_streams(seed: int | None, count: int) -> NDArray[np.uint64]:
    """Stream i is the one that `seed + i` gives alone. `None` takes a seed from the system."""
    seed = secrets.randbits(64) if seed is None else whole_number(seed, "seed", most=2**128)
    first = np.uint64((seed ^ seed >> 64) % 2**64)
    return mix_bits(first + np.arange(count, dtype=np.uint64))  # type: ignore[no-any-return]


@jitable
def mix_bits(bits: Any) -> Any:
    """Of one `uint64`, or an array of them."""
    bits = (bits ^ bits >> np.uint64(30)) * _MULTIPLIERS[0]
    bits = (bits ^ bits >> np.uint64(27)) * _MULTIPLIERS[1]
    return bits ^ bits >> np.uint64(31)


@jitable
def uniform(rng: Record) -> float:
    """A number in [0, 1)."""
    rng.stream += _INCREMENT
    return float(np.int64(mix_bits(rng.stream) >> np.uint64(11))) * 2.0**-53


@jitable
def randint(rng: Record, count: int) -> int:
    """One of 0 to `count` - 1."""
    return int(uniform(rng) * count)
