"""Every joint state of a maze, and where the engine takes it under every joint action.

An agent's local state is its free cell or, once it holds a shared goal, that goal: standing on a
goal that another agent holds is a different state. A joint state is a number with one digit for
each agent, and so is a joint action.
"""

from typing import NamedTuple

import numpy as np

from hetero_mazes.compiling import entry_point, jitable
from hetero_mazes.engine.arrays import (
    NO_GOAL,
    Ints,
    Layout,
    Records,
    Rules,
    State,
    build_claims,
    build_layout,
    build_rules,
    build_state,
    record_type,
)
from hetero_mazes.engine.episode import play_step
from hetero_mazes.engine.moves import Claims
from hetero_mazes.floor import Cells
from hetero_mazes.maze import Maze
from hetero_mazes.planning.problem import restore_state
from hetero_mazes.task import Task

_STEPS_PER_CALL = 2**20  # so that Ctrl-C is not kept waiting
_LOCATION = record_type(cell=np.int32, goal=np.int32)


class LocalStates(NamedTuple):
    locations: Records  # (agents, local states)
    of_cell: Cells  # the local state on each free cell, without a shared goal
    of_goal: Cells  # the one that holds each shared goal; empty if goals are own


def count_local_states(maze: Maze) -> int:
    return maze.walls.size - int(np.count_nonzero(maze.walls)) + maze.shared_goals * len(maze.goals)


def start_state(maze: Maze) -> int:
    """Its number, which needs no goals: nobody starts on a shared one."""
    digits = _local_states(maze).of_cell[maze.start_cells]
    return int(np.ravel_multi_index(tuple(digits), (count_local_states(maze),) * maze.num_agents))


def build_transitions(task: Task) -> Cells:
    """`[state, joint action]`: the next state, in a task from `task_to_plan`.

    The end of the episode counts as one more state, after all the others.
    """
    local, layout, count = _local_states(task.mazes[0]), build_layout(task), task.num_agents
    actions = np.indices((task.num_actions,) * count, np.int64).reshape(count, -1).T.copy()
    engine = layout, build_rules(task), build_state(layout, 1), build_claims(layout)
    table = np.empty((local.locations.shape[1] ** count, len(actions)), np.int32)
    chunk, locations = _STEPS_PER_CALL // len(actions) + 1, np.empty(count, _LOCATION)
    for first in range(0, len(table), chunk):
        _fill(*engine, local, actions, locations, table, first, min(first + chunk, len(table)))
    return table


def _local_states(maze: Maze) -> LocalStates:
    free, goals = np.flatnonzero(~maze.walls), np.arange(len(maze.goals), dtype=np.int32)
    of_cell = np.cumsum(~maze.walls, dtype=np.int32) - 1
    of_goal = len(free) + goals if maze.shared_goals else goals[:0]
    locations = np.empty((maze.num_agents, count_local_states(maze)), _LOCATION)
    locations["cell"][:, : len(free)], locations["goal"] = free, NO_GOAL
    if maze.shared_goals:
        locations["cell"][:, of_goal], locations["goal"][:, of_goal] = maze.goal_cells, goals
    else:
        locations["goal"][goals, of_cell[maze.goal_cells]] = goals
    return LocalStates(locations, of_cell, of_goal)


@entry_point
def _fill(
    layout: Layout,
    rules: Rules,
    state: State,
    claims: Claims,
    local: LocalStates,
    actions: Ints,
    locations: Records,
    table: Cells,
    first: int,
    last: int,
) -> None:
    for number in range(first, last):
        rest = number
        for i in range(len(locations) - 1, -1, -1):
            rest, digit = divmod(rest, local.locations.shape[1])
            locations[i] = local.locations[i, digit]
        for joint in range(len(actions)):
            restore_state(rules, state, locations)
            play_step(layout, rules, state, 0, claims, actions[joint])
            has_ended = state.episodes[0].terminated
            table[number, joint] = len(table) if has_ended else _state_number(state, local)


@jitable
def _state_number(state: State, local: LocalStates) -> int:
    number = 0
    for i in range(state.agents.shape[1]):
        agent = state.agents[0, i]
        holds_shared_goal = 0 <= agent.goal < len(local.of_goal)
        digit = local.of_goal[agent.goal] if holds_shared_goal else local.of_cell[agent.cell]
        number = number * local.locations.shape[1] + digit
    return number
