"""What a perfect team would score on a maze, or a lower bound on that."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import hetero_mazes as hm
from hetero_mazes.engine import Floats

OPTIMUM, LOWER_BOUND, NONE = "optimum", "lower bound", "none"  # the kinds of reference
_MOST_REFUSALS = 3  # each has cost the planner's whole budget, some seconds


Rules = tuple[tuple[str, Any], ...]


class References(NamedTuple):
    makespans: Floats
    kind: str


def references(task: hm.Task, phase: int, mazes: ArrayLike, step_limit: int) -> References:
    """A makespan for each of `mazes`, which are indices into the phase's pool."""
    pool, indices = task.pools[phase], np.asarray(mazes, np.int64)
    rules = tuple((name, getattr(task, name)) for name in ("collisions", "on_goal", "can_stop"))
    by_index, exact, refusals = np.zeros(len(pool)), True, 0
    for index in np.flatnonzero(np.bincount(indices)):
        maze, best = pool[index], None
        if task.slip:
            best = _expected_makespan(maze, rules, task.slip, step_limit)
        exact &= best is not None or not task.slip
        if best is None and refusals < _MOST_REFUSALS:
            best, is_too_large = _least_makespan(maze, rules)  # under slip, a bound too
            refusals += is_too_large
        exact &= best is not None
        # An episode takes a step even if everyone starts on a goal.
        by_index[index] = max(hm.lower_bound(maze), 1) if best is None else best
    return References(by_index[indices], OPTIMUM if exact else LOWER_BOUND)


def weakest(kinds: Iterable[str]) -> str:
    """What several references amount to together."""
    return max(kinds, key=(OPTIMUM, LOWER_BOUND, NONE).index)


@lru_cache(maxsize=2**16)
def _least_makespan(maze: hm.Maze, rules: Rules) -> tuple[int | None, bool]:
    """With whether the search was too large."""
    try:
        return hm.solve(maze, **dict(rules)).makespan, False
    except (hm.TooLarge, hm.Unsolvable) as refusal:
        return None, isinstance(refusal, hm.TooLarge)


@lru_cache(maxsize=2**16)
def _expected_makespan(maze: hm.Maze, rules: Rules, slip: float, step_limit: int) -> float | None:
    with suppress(hm.TooLarge):
        return hm.expected_makespan(maze, slip=slip, max_cycles=step_limit, **dict(rules))
    return None
