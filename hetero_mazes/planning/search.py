"""Plans of the least makespan, trying the cheaper methods first."""

from dataclasses import dataclass
from typing import Any

from hetero_mazes.engine import Ints
from hetero_mazes.planning.astar import AStar
from hetero_mazes.planning.bounds import bounds_for_agents, cost_of_pairs, with_pairs
from hetero_mazes.planning.budget import DEFAULT_BUDGET, Budget, TooLarge, Unsolvable
from hetero_mazes.planning.prioritized_planning import plan_by_priority
from hetero_mazes.planning.problem import task_to_plan
from hetero_mazes.registry import DEFAULT_TASK, TaskLike, get_task
from hetero_mazes.task import Task
from hetero_mazes.validation import whole_number

__all__ = ["Plan", "TooLarge", "Unsolvable", "solve"]

_FIRST_ALLOWANCE = 2_000_000
_MAX_BUDGET = 10**11  # so that node numbers fit an int32
_ADVICE = "use fewer agents, raise budget, or take lower_bound, which works at any size"


@dataclass(frozen=True, eq=False)
class Plan:
    """`actions[step, agent]`, which end an episode in `makespan` steps. No actions take fewer."""

    makespan: int
    actions: Ints


def solve(task: TaskLike = DEFAULT_TASK, *, budget: int = DEFAULT_BUDGET, **keywords: Any) -> Plan:
    """An optimal plan for the pinned phase, or phase 0, ignoring `slip` and `max_cycles`.

    Raises `Unsolvable` if there is none, and `TooLarge` if finding out would pass `budget`, which
    bounds time and memory: an elementary check costs 1, and a byte 2.
    """
    limit = whole_number(budget, "budget", least=1, most=_MAX_BUDGET)
    account = Budget(limit, "an exact plan", _ADVICE)
    actions = _optimal_actions(task_to_plan(get_task(task, **keywords)), account)
    return Plan(len(actions), actions)


def _optimal_actions(task: Task, budget: Budget) -> Ints:
    maze = task.mazes[0]
    bounds = bounds_for_agents(task, maze, budget)
    search = AStar(task, bounds, budget)
    actions = search.run(min(_FIRST_ALLOWANCE, budget.left // 2))
    if actions is None:
        actions = plan_by_priority(task, bounds, search.least_makespan, budget)

    cost = cost_of_pairs(task, maze)
    if actions is None and 0 < cost < budget.left // 2:
        actions = search.run(cost // 2)  # it may yet finish for less than the tables cost
        if actions is None:
            search = AStar(task, with_pairs(bounds, task, maze, budget), budget)
    while actions is None:  # each later round gives prioritized planning a longer makespan to try
        tried = search.least_makespan
        actions = search.run(min(max(budget.spent, _FIRST_ALLOWANCE), budget.left + 1))
        if actions is None and search.least_makespan > tried:
            actions = plan_by_priority(task, bounds, search.least_makespan, budget)
    return actions
