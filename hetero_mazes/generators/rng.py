"""The generators' random numbers: our own stream, so that no library's update changes a maze."""

import numpy as np
from numpy.typing import ArrayLike

from hetero_mazes.compiling import entry_point
from hetero_mazes.engine.arrays import Ints, Records
from hetero_mazes.engine.random_stream import new_streams, randint


class Rng:
    def __init__(self, seed: int) -> None:
        self._state = new_streams(seed, 1).view([("stream", np.uint64)])

    def between(self, least: int, most: int) -> int:
        """A whole number, with both ends included."""
        return least + int(self.integers([most - least + 1])[0])

    def integers(self, counts: ArrayLike) -> Ints:
        """For each count, one of 0 to count - 1."""
        numbers = np.array(counts, np.int64, order="C")
        _draw(self._state, numbers.ravel())
        return numbers

    def shuffled(self, *groups: Ints) -> Ints:
        """One group after another, each in random order."""
        copies = [np.array(group, np.int64) for group in groups]
        for items in copies:
            _shuffle(self._state, items)
        return np.concatenate(copies)


@entry_point
def _draw(state: Records, counts: Ints) -> None:
    for at in range(len(counts)):
        counts[at] = randint(state[0], counts[at])


@entry_point
def _shuffle(state: Records, items: Ints) -> None:
    for last in range(len(items) - 1, 0, -1):
        other = randint(state[0], last + 1)
        items[last], items[other] = items[other], items[last]
