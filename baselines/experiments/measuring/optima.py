"""The makespans that results are judged against."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

import hetero_mazes as hm
from hetero_mazes.engine import Floats

# In the planner's units. Budgets rather than clocks, so that every machine gives the same table.
_POOL_BUDGET, _MOST_FOR_A_MAZE, _LEAST_FOR_A_MAZE = 4_000_000_000, 500_000_000, 5_000_000
_REFUSALS_BEFORE_GIVING_UP = 3


class Optima(NamedTuple):
    makespans: Floats  # for each maze of the pool
    exact: bool  # if not, some are only lower bounds

    @property
    def kind(self) -> str:
        return "optimum" if self.exact else "lower bound"


def optima(task: hm.Task, phase: int) -> Optima:
    """The planner's makespan for each maze of a phase, or the lower bound where it has none."""
    return _plan_pool(task.pools[phase], task.collisions, task.on_goal, task.can_stop)


@lru_cache(maxsize=1024)
def _plan_pool(pool: tuple[hm.Maze, ...], collisions: str, on_goal: str, can_stop: bool) -> Optima:
    budget = int(np.clip(_POOL_BUDGET // len(pool), _LEAST_FOR_A_MAZE, _MOST_FOR_A_MAZE))
    makespans, exact, refusals = [], True, 0
    for maze in pool:
        plan = None
        if refusals < _REFUSALS_BEFORE_GIVING_UP:
            try:
                plan = hm.solve(
                    maze, budget=budget, collisions=collisions, on_goal=on_goal, can_stop=can_stop
                )
            except (hm.TooLarge, hm.Unsolvable) as refusal:
                refusals += isinstance(refusal, hm.TooLarge)
        exact &= plan is not None
        # An episode takes a step even if everyone starts on a goal.
        makespans.append(plan.makespan if plan else max(hm.lower_bound(maze), 1))
    return Optima(np.array(makespans, float), exact)
