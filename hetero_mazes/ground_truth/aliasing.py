"""Aliasing: where a shortest route needs different actions for one view, so that memory matters."""

import heapq
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import count, pairwise
from typing import Any

from hetero_mazes.floor import STOP, move_offsets
from hetero_mazes.formats.text import Cell
from hetero_mazes.ground_truth.routes import (
    GoalChoice,
    Routes,
    as_places,
    goals_to_head_for,
    routes_of_all,
)
from hetero_mazes.ground_truth.views import views_alone, views_in_company
from hetero_mazes.planning.budget import DEFAULT_BUDGET, Budget
from hetero_mazes.planning.problem import maze_to_plan
from hetero_mazes.registry import DEFAULT_TASK, TaskLike, get_task
from hetero_mazes.task import Task
from hetero_mazes.validation import whole_number

_TORN = -1  # in place of the action for a view that has needed two
_COST_OF_A_NODE, _COST_OF_A_HABIT = 1000, 100

Habits = frozenset[tuple[int, int]]  # the action taken for each view that may come again


@dataclass(frozen=True)
class Alias:
    """Cells of one route that look alike, and the actions taken from them, which differ."""

    cells: tuple[Cell, ...]
    actions: tuple[int, ...]
    blocks: tuple[Cell, ...]  # that hold the cells; only a local view can confuse several


@dataclass(frozen=True)
class Aliasing:
    """Of one agent's shortest routes, one with the fewest aliases, and those aliases."""

    route: tuple[Cell, ...]
    aliases: tuple[Alias, ...]

    @property
    def needs_memory(self) -> bool:
        """Whether no shortest route is free of aliases."""
        return bool(self.aliases)

    @property
    def blocks(self) -> tuple[Cell, ...]:
        return tuple(sorted({block for alias in self.aliases for block in alias.blocks}))


def aliasing(
    task: TaskLike = DEFAULT_TASK,
    *,
    teammates: bool = False,
    goals: GoalChoice = "optimal",
    budget: int = DEFAULT_BUDGET,
    **keywords: Any,
) -> list[Aliasing]:
    """For each agent, the views for which its best shortest route needs more than one action.

    The agent sees no others, unless `teammates` puts them in view, each on its own best route.
    Of shared goals it takes the one that an optimal plan gives it, or its nearest.
    """
    task = get_task(task, **keywords)
    account = Budget(whole_number(budget, "budget", least=1), "finding the aliasing")
    routes = routes_of_all(task, goals_to_head_for(task, goals, budget), account)
    walks, found = [], []
    for agent, own in enumerate(routes):
        views = views_alone(task, agent, own, account)
        walks.append(_least_aliased_walk(own, views, task.shape[1], account))
        found.append(_described(task, agent, own, views, walks[-1]))
    for agent, own in enumerate(routes if teammates else ()):
        views = views_in_company(task, agent, own, walks, account)
        walk = _least_aliased_walk(own, views, task.shape[1], account)
        found[agent] = _described(task, agent, own, views, walk)
    return found


def _least_aliased_walk(
    routes: Routes, views: list[Hashable], cols: int, budget: Budget
) -> list[int]:
    """Best-first search over a cell and the habits formed on the way to it, furthest first."""
    cells, steps, moves = (part.tolist() for part in routes)
    index, offsets = {cell: at for at, cell in enumerate(cells)}, move_offsets(cols).tolist()
    last_place = dict(zip(views[:-1], count()))  # which also serves as the view's number
    ties, seen = count(), set()
    waiting: list[tuple[int, int, int, int, Habits, Any]] = [(0, 0, 0, 0, frozenset(), None)]
    while True:
        aliases, _, _, at, habits, before = heapq.heappop(waiting)
        if at == len(cells) - 1:
            return _unwound((cells[at], before))
        if (at, habits) in seen:
            continue
        seen.add((at, habits))
        view = last_place[views[at]]
        for action in (action for action in range(STOP) if moves[at][action]):
            budget.spend(_COST_OF_A_NODE + _COST_OF_A_HABIT * len(habits))
            formed = dict(habits)
            habit = formed.setdefault(view, action)
            if habit != action:
                formed[view] = _TORN
            kept = frozenset(pair for pair in formed.items() if steps[pair[0]] > steps[at])
            rank = aliases + (habit not in (action, _TORN)), -steps[at], next(ties)
            target = index[cells[at] + offsets[action]]
            heapq.heappush(waiting, (*rank, target, kept, (cells[at], before)))


def _unwound(link: Any) -> list[int]:
    walk = []
    while link:
        cell, link = link
        walk.append(cell)
    return walk[::-1]


def _described(
    task: Task, agent: int, routes: Routes, views: list[Hashable], walk: list[int]
) -> Aliasing:
    maze, size = maze_to_plan(task), task.block_sizes[agent]
    view_at = dict(zip(routes.cells.tolist(), views, strict=True))
    # In a map of one column, the offsets for left and right repeat those for up and down.
    action_for = move_offsets(task.shape[1]).tolist().index
    taken = defaultdict(list)
    for cell, after in pairwise(walk):
        taken[view_at[cell]].append((cell, action_for(after - cell)))
    aliases = []
    for cells, actions in (zip(*pairs, strict=True) for pairs in taken.values()):
        if len(set(actions)) > 1:
            places = as_places(maze, list(cells))
            blocks = dict.fromkeys((row // size, col // size) for row, col in places)
            aliases.append(Alias(places, actions, tuple(blocks)))
    return Aliasing(as_places(maze, walk), tuple(aliases))
