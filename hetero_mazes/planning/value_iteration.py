"""The least expected makespan under slip, by finite-horizon value iteration over joint states.

With t steps left, a state's value is V(t) = 1 + the least expected V(t - 1) of the next state, and
V(0) = 0. That is the least, over all policies, of the mean of min(makespan, t). So V is concave in
t: no sweep adds more to a state's value than the one before did.
"""

from dataclasses import dataclass, field
from functools import lru_cache, partial
from statistics import fmean
from typing import Any

import numpy as np

from hetero_mazes.compiling import entry_point, jitable, unsigned
from hetero_mazes.engine.arrays import Floats, Ints
from hetero_mazes.floor import Cells
from hetero_mazes.maze import Maze
from hetero_mazes.planning.budget import Budget
from hetero_mazes.planning.distances import longest_route, step_limit
from hetero_mazes.planning.problem import task_to_plan
from hetero_mazes.planning.transitions import build_transitions, count_local_states, start_state
from hetero_mazes.registry import DEFAULT_TASK, TaskLike, get_task
from hetero_mazes.task import Task
from hetero_mazes.validation import whole_number

DEFAULT_BUDGET = 30_000_000_000
_MAX_BUDGET = 10**12  # so that state numbers fit an int32
_COST_OF_STORING = 500  # a transition; reading it in a sweep costs 1
_COST_OF_A_SWEEP = 10_000  # in Python, however few states it updates
_TOLERANCE = 1e-8
_ROUNDING = 1e-13  # in what one sweep adds to a value
_SWEEPS_BETWEEN_EXTRAPOLATIONS = 32
_BLOCK = 64  # states updated side by side, which lets the compiler vectorise


def expected_makespan(
    task: TaskLike = DEFAULT_TASK, *, budget: int = DEFAULT_BUDGET, **keywords: Any
) -> float:
    """The least expected makespan of one controller that sees everything, under the task's `slip`.

    It is for the pinned phase, or phase 0, and is the mean over a pool. An episode that has not
    finished at the step limit counts that limit. Raises `TooLarge` if a maze would pass `budget`:
    storing a transition costs 500, and reading it in a sweep 1.
    """
    budget = whole_number(budget, "budget", least=1, most=_MAX_BUDGET)
    task = get_task(task, **keywords)
    pool = task.pools[task.phase or 0]
    for maze in pool:  # to refuse at once what would run out of budget later
        account, transitions = _account(budget), _count_transitions(maze, task.num_actions)
        account.spend(_COST_OF_STORING * transitions)
        account.spend(min(longest_route(maze), task.max_cycles or budget) * transitions)
    horizon = step_limit(task)
    return fmean(_values(_problem(task, m), horizon, budget)[start_state(m)] for m in pool)


def _account(budget: int) -> Budget:
    return Budget(budget, "the expected makespan", "use fewer agents or cells, or raise budget")


def _count_transitions(maze: Maze, num_actions: int) -> int:
    return int((count_local_states(maze) * num_actions) ** maze.num_agents)


@dataclass(frozen=True)
class _Problem:
    """Problems that differ only in their starts are equal, and so share their values."""

    task: Task = field(compare=False)
    layout: tuple[Any, ...]
    rules: tuple[Any, ...]
    slip: float


def _problem(task: Task, maze: Maze) -> _Problem:
    planned = task_to_plan(task, maze)
    layout = maze.shape, maze.wall_bytes, maze.goals, maze.shared_goals, maze.num_agents
    rules = tuple(value for name, value in vars(planned).items() if name != "mazes")
    return _Problem(planned, layout, rules, task.slip)


@lru_cache(maxsize=4)
def _values(problem: _Problem, horizon: int, budget: int) -> Floats:
    """Each joint state's value with `horizon` steps left."""
    account, num_actions = _account(budget), problem.task.num_actions
    table = build_transitions(problem.task)
    account.spend(_COST_OF_STORING * table.size)
    scratch = np.zeros((table.shape[1] + 1, _BLOCK))
    backup = partial(_backup, table, num_actions, problem.slip, scratch)
    values, states = np.zeros(len(table) + 1), np.arange(len(table))

    for left in range(horizon - 1, -1, -1):
        account.spend(_COST_OF_A_SWEEP + len(states) * table.shape[1])
        updated = np.empty(len(states))
        backup(values, states, updated)
        gains = updated - values[states]
        values[states] = updated
        may_rise = gains * left > _TOLERANCE  # by concavity, the others have converged
        states, gains = states[may_rise], gains[may_rise]
        if not len(states):
            break
        if left % _SWEEPS_BETWEEN_EXTRAPOLATIONS == 0:
            # Where the team may get stuck, values rise for ever, but in the end along a line.
            # If the last sweep would keep to that line, then by concavity all before it would.
            before_last, last = values.copy(), np.empty(len(states))
            before_last[states] += (left - 1) * gains
            backup(before_last, states, last)
            if np.allclose(last, before_last[states] + gains, rtol=0, atol=_ROUNDING * left):
                values[states] = last
                break
    return values


@entry_point
def _backup(
    table: Cells,
    num_actions: int,
    slip: float,
    scratch: Floats,
    values: Floats,
    states: Ints,
    updated: Floats,
) -> None:
    """The Bellman update of each of `states`."""
    q, mean = scratch[:-1], scratch[-1]
    for first in range(0, len(states), _BLOCK):
        count = min(_BLOCK, len(states) - first)
        for k in range(count):
            next_states = table[states[first + k]]
            for joint in range(len(q)):
                q[joint, k] = values[unsigned(next_states[joint])]
        stride = 1
        while stride < len(q):  # slips are independent, so take one agent's at a time
            _average_over_slip(q, num_actions, stride, slip, mean)
            stride *= num_actions
        for joint in range(1, len(q)):
            for k in range(count):
                q[0, k] = min(q[0, k], q[joint, k])
        for k in range(count):
            updated[first + k] = 1 + q[0, k]


@jitable
def _average_over_slip(q: Floats, num_actions: int, stride: int, slip: float, mean: Floats) -> None:
    """Turn values of one agent's played actions, `stride` rows apart, into those of its choices."""
    for group in range(0, len(q), stride * num_actions):
        for first in range(group, group + stride):
            for k in range(len(mean)):
                mean[k] = 0.0
            for action in range(num_actions):
                played = q[first + action * stride]
                for k in range(len(mean)):
                    mean[k] += played[k]
            for k in range(len(mean)):
                mean[k] /= num_actions
            for action in range(num_actions):
                chosen = q[first + action * stride]
                for k in range(len(mean)):
                    chosen[k] += slip * (mean[k] - chosen[k])
