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
    routes_of_all,
    target_goals,
)
from hetero_mazes.ground_truth.views import views_alone, views_with_teammates
from hetero_mazes.planning.budget import DEFAULT_BUDGET, Budget
from hetero_mazes.planning.problem import maze_to_plan
from hetero_mazes.registry import DEFAULT_TASK, TaskLike, get_task
from hetero_mazes.task import Task
from hetero_mazes.validation import whole_number

_ALIASED = -1  # in place of the action for a view that has needed two
_COST_OF_A_NODE, _COST_OF_AN_ENTRY = 1000, 100

PartialPolicy = frozenset[tuple[int, int]]  # the action taken for each view that may come again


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
    routes = routes_of_all(task, target_goals(task, goals, budget), account)
    paths, found = [], []
    for agent, own in enumerate(routes):
        views = views_alone(task, agent, own, account)
        paths.append(_least_aliased_path(own, views, task.shape[1], account))
        found.append(_describe(task, agent, own, views, paths[-1]))
    for agent, own in enumerate(routes if teammates else ()):
        views = views_with_teammates(task, agent, own, paths, account)
        path = _least_aliased_path(own, views, task.shape[1], account)
        found[agent] = _describe(task, agent, own, views, path)
    return found


def _least_aliased_path(
    routes: Routes, views: list[Hashable], cols: int, budget: Budget
) -> list[int]:
    """Best-first search over pairs of a cell and the partial policy that led to it."""
    cells, steps, moves = (part.tolist() for part in routes)
    index, offsets = {cell: at for at, cell in enumerate(cells)}, move_offsets(cols).tolist()
    last_place = dict(zip(views[:-1], count()))  # which also serves as the view's number
    ties, seen = count(), set()
    waiting: list[tuple[int, int, int, int, PartialPolicy, Any]] = [(0, 0, 0, 0, frozenset(), None)]
    while True:
        aliases, _, _, at, policy, before = heapq.heappop(waiting)
        if at == len(cells) - 1:
            return _trace_back((cells[at], before))
        if (at, policy) in seen:
            continue
        seen.add((at, policy))
        view = last_place[views[at]]
        for action in (action for action in range(STOP) if moves[at][action]):
            budget.spend(_COST_OF_A_NODE + _COST_OF_AN_ENTRY * len(policy))
            extended = dict(policy)
            earlier = extended.setdefault(view, action)
            if earlier != action:
                extended[view] = _ALIASED
            kept = frozenset(pair for pair in extended.items() if steps[pair[0]] > steps[at])
            rank = aliases + (earlier not in (action, _ALIASED)), -steps[at], next(ties)
            target = index[cells[at] + offsets[action]]
            heapq.heappush(waiting, (*rank, target, kept, (cells[at], before)))


def _trace_back(link: Any) -> list[int]:
    path = []
    while link:
        cell, link = link
        path.append(cell)
    return path[::-1]


def _describe(
    task: Task, agent: int, routes: Routes, views: list[Hashable], path: list[int]
) -> Aliasing:
    maze, size = maze_to_plan(task), task.block_sizes[agent]
    view_at = dict(zip(routes.cells.tolist(), views, strict=True))
    # In a map of one column, the offsets for left and right repeat those for up and down.
    action_for = move_offsets(task.shape[1]).tolist().index
    taken = defaultdict(list)
    for cell, after in pairwise(path):
        taken[view_at[cell]].append((cell, action_for(after - cell)))
    aliases = []
    for cells, actions in (zip(*pairs, strict=True) for pairs in taken.values()):
        if len(set(actions)) > 1:
            places = as_places(maze, list(cells))
            blocks = dict.fromkeys((row // size, col // size) for row, col in places)
            aliases.append(Alias(places, actions, tuple(blocks)))
    return Aliasing(as_places(maze, path), tuple(aliases))
