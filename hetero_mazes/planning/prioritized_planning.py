"""Prioritized planning, for many agents with their own goals: route them one after another.

This can miss a plan, so failing proves nothing. But a plan that meets a proven lower bound is
optimal, and where there is room to pass, one usually does.
"""

from typing import Any

import numpy as np

from hetero_mazes.compiling import entry_point
from hetero_mazes.engine.arrays import (
    NOBODY,
    ROAM,
    VANISH,
    Ints,
    Layout,
    Rules,
    build_layout,
    build_rules,
)
from hetero_mazes.floor import STOP, UP, Cells
from hetero_mazes.planning.bounds import Bounds
from hetero_mazes.planning.budget import Budget
from hetero_mazes.planning.problem import state_after
from hetero_mazes.planning.reservation_table import (
    ReservationTable,
    build_reservation_table,
    slot_of,
    visit,
)
from hetero_mazes.task import Task

_COST_OF_A_VISIT, _COST_OF_A_CALL = 10, 5000
_TRIES_PER_AGENT = 4
_OUT_OF_PAGES = -1  # in place of a path's length


def plan_by_priority(task: Task, bounds: Bounds, makespan: int, budget: Budget) -> Ints | None:
    """An optimal plan's actions, if half of what is left of `budget` finds one.

    No plan may be shorter than `makespan`.
    """
    maze, count, reserve = task.mazes[0], task.num_agents, budget.left // 2
    table = (
        None
        if maze.shared_goals
        else build_reservation_table(makespan + 1, maze.walls.size, budget)
    )
    if table is None:
        return None
    world = tuple(build_layout(task)), tuple(build_rules(task)), tuple(table)
    starts = maze.start_cells
    paths, times = np.zeros((count, makespan + 1), np.int32), np.arange(makespan + 1)
    actions = np.full((count, makespan), STOP if task.can_stop else UP, np.int64)
    order = np.argsort(-bounds.steps[np.arange(count), starts], kind="stable").tolist()

    for attempt in range(_TRIES_PER_AGENT * count):
        table.owners[slot_of(table, times, paths)] = NOBODY
        for agent in order:
            if budget.left < reserve:
                return None
            path, steps, mark = paths[agent], bounds.steps[agent], attempt * count + agent + 1
            path[0] = starts[agent]
            length, visited = _route(world, steps, mark, path, actions[agent])
            budget.spend(_COST_OF_A_CALL + _COST_OF_A_VISIT * visited)
            if length == _OUT_OF_PAGES:
                return None
            if not length and task.collisions == "none":  # even alone, it needs more steps
                return plan_by_priority(task, bounds, makespan + 1, budget)
            if not length:
                order.remove(agent)
                order.insert(0, agent)
                break
            if task.collisions != "none":
                table.owners[slot_of(table, times[:length], path[:length])] = agent
        else:
            plan = np.ascontiguousarray(actions.T)  # checked by the engine below
            return plan if state_after(task, plan).episodes[0]["terminated"] else None
    return None


@entry_point
def _route(world: Any, steps: Cells, mark: int, path: Cells, actions: Ints) -> tuple[int, int]:
    """Depth first through space and time from `path[0]`, around the owners of cells.

    Returns the number of cells in the path, which is 0 if there is none, and the number visited.
    """
    layout, rules, table = Layout(*world[0]), Rules(*world[1]), ReservationTable(*world[2])
    time, visited, found = 0, 0, True
    while time >= 0:
        cell, nearest = path[time], len(actions) - time
        if found and not visit(table, time, cell, mark):
            return _OUT_OF_PAGES, visited
        if time == len(actions) or (steps[cell] == 0 and rules.on_goal == VANISH):
            break
        frozen, found = steps[cell] == 0 and rules.on_goal != ROAM, False
        for action in range(rules.num_actions):
            is_open = layout.exits[0, cell] >> action & 1
            target = cell if frozen else cell + is_open * layout.offsets[action]
            slot = slot_of(table, time + 1, target)
            if steps[target] >= nearest or table.visits[slot] == mark:
                continue
            leaver = table.owners[slot_of(table, time, target)]
            swaps = leaver != NOBODY and leaver == table.owners[slot_of(table, time + 1, cell)]
            if table.owners[slot] == NOBODY and not swaps:
                path[time + 1], actions[time], nearest, found = target, action, steps[target], True
        time += 1 if found else -1
        visited += found
    return time + 1, visited
