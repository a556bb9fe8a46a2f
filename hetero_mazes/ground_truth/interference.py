"""The true interference states: the cells from which agents on shortest routes can collide.

On a shortest route, an agent reaches a given cell at one time only. So no pair of routes need be
tried: a conflict is two agents' visits to one cell, or to one edge both ways, at about one time.
"""

from typing import Any

import numpy as np

from hetero_mazes.engine import Ints
from hetero_mazes.floor import DOWN, LEFT, RIGHT, STOP, UP, Bools, move_offsets
from hetero_mazes.formats.text import Cell
from hetero_mazes.ground_truth.routes import (
    GoalChoice,
    Routes,
    as_places,
    routes_of_all,
    target_goals,
)
from hetero_mazes.planning.budget import DEFAULT_BUDGET, Budget
from hetero_mazes.planning.problem import maze_to_plan
from hetero_mazes.registry import DEFAULT_TASK, TaskLike, get_task
from hetero_mazes.task import Task
from hetero_mazes.validation import whole_number

_MAX_TIME = 2**24  # past any route, and any delay that makes a difference
_OPPOSITES = {UP: DOWN, DOWN: UP, LEFT: RIGHT, RIGHT: LEFT}


def interference_states(
    task: TaskLike = DEFAULT_TASK,
    *,
    delay: int = 0,
    goals: GoalChoice = "optimal",
    budget: int = DEFAULT_BUDGET,
    **keywords: Any,
) -> list[tuple[Cell, ...]]:
    """For each agent, the cells from which its next step can end in a collision.

    Each agent takes any of its shortest routes as if it were alone, and sets off up to `delay`
    steps late. Of shared goals it takes the one that an optimal plan gives it, or its nearest.
    """
    task, delay = get_task(task, **keywords), min(whole_number(delay, "delay"), _MAX_TIME)
    account = Budget(whole_number(budget, "budget", least=1), "finding the interference states")
    maze, targets = maze_to_plan(task), target_goals(task, goals, budget)
    if task.collisions == "none":
        return [()] * task.num_agents
    routes = routes_of_all(task, targets, account)
    ends = np.cumsum([len(each.cells) for each in routes])
    everyone = Routes(*map(np.concatenate, zip(*routes, strict=True)))
    conflicts = np.split(_can_collide(task, everyone, delay), ends[:-1])
    return [
        as_places(maze, sorted(each.cells[can].tolist()))
        for each, can in zip(routes, conflicts, strict=True)
    ]


class _Visits:
    """Places and times, sorted so that those in a span of time can be counted."""

    def __init__(self, places: Ints, times: Ints) -> None:
        self._keys = np.sort(places * _MAX_TIME + times)

    def count(self, places: Ints, first: Ints | int, last: Ints | int) -> Ints:
        begin, end = (places * _MAX_TIME + np.clip(t, 0, _MAX_TIME - 1) for t in (first, last))
        return np.asarray(self._keys.searchsorted(end, "right") - self._keys.searchsorted(begin))


def _can_collide(task: Task, routes: Routes, delay: int) -> Bools:
    """For each entry of all agents' routes. A count of visits includes the agent's own."""
    cells, steps, moves = routes
    is_start, is_goal = steps == 0, ~moves.any(axis=1)
    own_goal = cells[is_goal][np.cumsum(is_start) - 1]
    passing = _Visits(cells[~(is_start & is_goal)], steps[~(is_start & is_goal)])
    parked = _Visits(cells[is_goal], steps[is_goal])
    by_cell = np.argsort(cells)  # counting in this order stays in the processor's cache
    conflicts = np.zeros(len(cells), bool)

    for action, offset in enumerate(move_offsets(task.shape[1])[:STOP]):
        at, back = by_cell[moves[by_cell, action]], moves[:, _OPPOSITES[action]]
        targets, arrivals = cells[at] + offset, steps[at] + 1
        oncoming = _Visits(cells[back], steps[back] + 1)
        meets = passing.count(targets, arrivals - delay, arrivals + delay) > 1
        meets |= oncoming.count(targets, arrivals - delay, arrivals + delay) > 0
        if task.on_goal != "vanish":
            meets |= parked.count(targets, 0, arrivals + delay) > (targets == own_goal[at])
        conflicts[at[meets]] = True

    # One that stands still and is active collides too, when another walks into it.
    waits = is_start & ~is_goal
    conflicts[waits] |= passing.count(cells[waits], 0, delay) > 1
    if task.on_goal == "roam":
        since = np.maximum(steps[is_goal] + 1 - delay, 1)
        visits = passing.count(cells[is_goal], since, _MAX_TIME)
        conflicts[is_goal] |= visits > (steps[is_goal] >= since)
    return conflicts
