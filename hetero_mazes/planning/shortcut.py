"""A quick try for many agents with goals of their own: route them one after another.

This can miss a plan, so failing proves nothing. But a plan that meets a proven lower bound is
optimal, and where there is room to pass, one usually does.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetero_mazes.compiling import entry_point
from hetero_mazes.engine.arrays import (
    NOBODY,
    ROAM,
    VANISH,
    Ints,
    Layout,
    Rules,
    State,
    build_claims,
    build_layout,
    build_rules,
    build_state,
)
from hetero_mazes.engine.episode import play_step, start_episode
from hetero_mazes.engine.moves import Claims
from hetero_mazes.floor import STOP, UP, Cells
from hetero_mazes.planning.bounds import Bounds
from hetero_mazes.planning.budget import COST_OF_A_BYTE, Budget
from hetero_mazes.task import Task

_COST_OF_A_VISIT, _COST_OF_A_CALL = 10, 5000
_TRIES_PER_AGENT = 4


def route_in_turn(task: Task, bounds: Bounds, makespan: int, budget: Budget) -> Ints | None:
    """An optimal plan's actions, if half of what is left of `budget` finds one.

    No plan may be shorter than `makespan`.
    """
    maze, count = task.mazes[0], task.num_agents
    shape, reserve = (makespan + 1, maze.walls.size), budget.left // 2
    price = 6 * COST_OF_A_BYTE * shape[0] * shape[1]
    if maze.shared_goals or price > reserve:
        return None
    budget.spend(price)
    layout, rules, starts = build_layout(task), build_rules(task), maze.start_cells
    world = tuple(layout), tuple(rules)
    owners, visits = np.full(shape, NOBODY, np.int16), np.zeros(shape, np.int32)
    paths, times = np.zeros((count, makespan + 1), np.int32), np.arange(makespan + 1)
    actions = np.full((count, makespan), STOP if task.can_stop else UP, np.int64)
    order = np.argsort(-bounds.steps[np.arange(count), starts], kind="stable").tolist()

    for attempt in range(_TRIES_PER_AGENT * count):
        owners[times, paths] = NOBODY
        for agent in order:
            if budget.left < reserve:
                return None
            path, steps, mark = paths[agent], bounds.steps[agent], attempt * count + agent + 1
            path[0] = starts[agent]
            length, visited = _route(world, steps, owners, visits, mark, path, actions[agent])
            budget.spend(_COST_OF_A_CALL + _COST_OF_A_VISIT * visited)
            if not length and task.collisions == "none":  # nobody was in the way: a proof
                return route_in_turn(task, bounds, makespan + 1, budget)
            if not length:
                order.remove(agent)
                order.insert(0, agent)
                break
            if task.collisions != "none":
                owners[times[:length], path[:length]] = agent
        else:
            plan = np.ascontiguousarray(actions.T)
            done = _finishes(world, tuple(build_state(layout, 1)), build_claims(layout), plan)
            return plan if done else None
    return None


@entry_point
def _route(
    world: Any,
    steps: Cells,
    owners: NDArray[np.int16],
    visits: Cells,
    mark: int,
    path: Cells,
    actions: Ints,
) -> tuple[int, int]:
    """Depth first through space and time from `path[0]`, around the `owners` of cells.

    Returns the number of cells in the path, which is 0 if there is none, and the number visited.
    """
    layout, rules = Layout(*world[0]), Rules(*world[1])
    time = visited = 0
    while 0 <= time < len(actions):
        cell, nearest = path[time], len(actions) - time
        if steps[cell] == 0 and rules.on_goal == VANISH:
            break
        frozen, found = steps[cell] == 0 and rules.on_goal != ROAM, False
        for action in range(rules.num_actions):
            is_open = layout.exits[0, cell] >> action & 1
            target = cell if frozen else cell + is_open * layout.offsets[action]
            if steps[target] >= nearest or visits[time + 1, target] == mark:
                continue
            leaver = owners[time, target]
            swaps = leaver != NOBODY and leaver == owners[time + 1, cell]
            if owners[time + 1, target] == NOBODY and not swaps:
                path[time + 1], actions[time], nearest, found = target, action, steps[target], True
        time += 1 if found else -1
        if found:
            visits[time, path[time]] = mark
            visited += 1
    return time + 1, visited


@entry_point
def _finishes(world: Any, arrays: Any, claims: Claims, actions: Ints) -> bool:
    """The engine has the last word on a plan."""
    layout, rules, state = Layout(*world[0]), Rules(*world[1]), State(*arrays)
    start_episode(layout, rules, state, 0, 0)
    for step in range(len(actions)):
        play_step(layout, rules, state, 0, claims, actions[step])
    return bool(state.episodes[0].terminated)
