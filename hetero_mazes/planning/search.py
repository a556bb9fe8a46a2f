"""Plans of the least makespan, by A* with partial expansion over joint states.

The search asks for a plan of some makespan, and raises that only once there is none. Each round
dives, depth first, from the states whose successors the last round had to put off. The bounds are
consistent, so a state is first reached by a shortest way, and never needs to be reopened.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hetero_mazes.compiling import entry_point, jitable
from hetero_mazes.engine import (
    Ints,
    Layout,
    Record,
    Records,
    Rules,
    State,
    build_claims,
    build_layout,
    build_rules,
    build_state,
    start_episode,
)
from hetero_mazes.planning.bounds import Bounds, bounds_for_agents, cost_of_pairs, with_pairs
from hetero_mazes.planning.budget import DEFAULT_BUDGET, Budget, TooLarge, Unsolvable
from hetero_mazes.planning.captures import Captures, build_captures
from hetero_mazes.planning.distances import maze_to_plan
from hetero_mazes.planning.matching import Matching, build_matching
from hetero_mazes.planning.options import MOST_OPTIONS, OPTION, WALKER
from hetero_mazes.planning.successors import (
    EXHAUSTED,
    NEVER,
    NEW_STATE,
    PAUSED,
    PROGRESS,
    SOLVED,
    Search,
    are_anonymous,
    next_successor,
)
from hetero_mazes.planning.tree import (
    NO_NODE,
    Tree,
    actions_leading_to,
    build_tree,
    doubled,
    is_new,
)
from hetero_mazes.registry import DEFAULT_TASK, TaskLike, get_task
from hetero_mazes.task import Task
from hetero_mazes.validation import whole_number

__all__ = ["DEFAULT_BUDGET", "Plan", "TooLarge", "Unsolvable", "solve"]

_FIRST_CAPACITY = 64
_WORK_PER_CALL = 5_000_000  # Ctrl-C waits for compiled code to return
_MOST_BUDGET = 10**11  # it cannot buy more nodes than an int32 counts


@dataclass(frozen=True, eq=False)
class Plan:
    """`actions[step, agent]`, which end an episode in `makespan` steps. No actions take fewer."""

    makespan: int
    actions: Ints


def solve(task: TaskLike = DEFAULT_TASK, *, budget: int = DEFAULT_BUDGET, **keywords: Any) -> Plan:
    """An optimal plan for the pinned phase, or phase 0, ignoring `slip` and `max_cycles`.

    Raises `Unsolvable` if there is none, and `TooLarge` if finding out would pass `budget`, which
    counts the search's elementary checks plus the bytes that it allocates.
    """
    account = Budget(whole_number(budget, "budget", least=1, most=_MOST_BUDGET))
    task = get_task(task, **keywords)
    maze = maze_to_plan(task)
    task = Task((maze,), can_stop=task.can_stop, collisions=task.collisions, on_goal=task.on_goal)
    bounds = bounds_for_agents(task, maze, account)
    price = cost_of_pairs(task, maze)
    if 0 < price < account.left // 2:
        # Most tasks are solved for less than the tables of pairs would cost.
        trial = Budget(price // 2)
        try:
            return _search(task, bounds, trial)
        except TooLarge:
            account.spend(trial.limit)
        bounds = with_pairs(bounds, task, maze, account)
    return _search(task, bounds, account)


def _search(task: Task, bounds: Bounds, budget: Budget) -> Plan:
    layout, rules, count = build_layout(task), build_rules(task), task.num_agents
    state, tree = build_state(layout, 1), build_tree(_FIRST_CAPACITY, count, budget)
    captures = build_captures(task, task.mazes[0], budget)
    fixed = layout, rules, state, bounds, captures, build_matching(count, layout.goals.shape[1])
    scratch = (
        build_claims(layout),
        np.zeros(count, np.int64),
        np.zeros(count, WALKER),
        np.zeros((count, MOST_OPTIONS), OPTION),
    )
    progress = np.zeros(1, PROGRESS)
    while True:
        progress["work"], progress["pause_at"] = 0, min(_WORK_PER_CALL, budget.left + 1)
        outcome = _advance(tuple(map(tuple, (*fixed, tree))), scratch, progress)
        if outcome == SOLVED:
            actions = actions_leading_to(tree, int(progress["count"][0]))
            return Plan(len(actions), actions)
        if outcome == EXHAUSTED:
            raise Unsolvable(
                f"no plan brings all {count} agents to goals with collisions={task.collisions!r}, "
                f"on_goal={task.on_goal!r} and can_stop={task.can_stop}"
            )
        budget.spend(int(progress["work"][0]))
        if progress["count"][0] == len(tree.nodes):
            tree = doubled(tree, budget)


@entry_point
def _advance(parts: Any, scratch: Any, progresses: Records) -> int:
    """Search on, until there is an answer, the tree is full or it is time to pause."""
    layout, rules, state = Layout(*parts[0]), Rules(*parts[1]), State(*parts[2])
    bounds, captures, matching = Bounds(*parts[3]), Captures(*parts[4]), Matching(*parts[5])
    tree, progress = Tree(*parts[6]), progresses[0]
    search = Search(layout, rules, state, bounds, captures, matching, tree, *scratch)
    if progress.count == 0:
        plant_root(search, progress)

    while progress.work < progress.pause_at and progress.count < len(tree.nodes):
        if progress.node == NO_NODE and not wake_next_node(tree, progress):
            return EXHAUSTED
        node, outcome = tree.nodes[progress.node], next_successor(search, progress)
        if outcome == SOLVED:
            return SOLVED
        if outcome == NEW_STATE:
            tree.nodes[progress.count].wakes_at = NEVER
            progress.node = progress.count
            progress.count += 1
        elif outcome == EXHAUSTED:
            progress.next_makespan = min(progress.next_makespan, node.wakes_at)
            progress.node = NO_NODE if progress.node == progress.woken else node.parent
    return PAUSED


@jitable
def plant_root(search: Search, progress: Record) -> None:
    start_episode(search.layout, search.rules, search.state, 0, 0)
    for i in range(len(search.walkers)):
        agent, place = search.state.agents[0, i], search.tree.places[0, i]
        place.cell, place.goal = agent.cell, agent.goal
    root = search.tree.nodes[0]
    root.parent, root.wakes_at = NO_NODE, 1
    is_new(search.tree, 0, are_anonymous(search))
    progress.count, progress.node, progress.next_makespan = 1, NO_NODE, 1


@jitable
def wake_next_node(tree: Tree, progress: Record) -> bool:
    """Turn to the latest node that is due, in the next round if need be. False if none ever is."""
    while True:
        if progress.woken == 0:
            if progress.next_makespan == NEVER:
                return False
            progress.makespan, progress.next_makespan = progress.next_makespan, NEVER
            progress.woken = progress.count
        progress.woken -= 1
        progress.work += 1
        node = tree.nodes[progress.woken]
        if node.wakes_at <= progress.makespan:
            progress.node, node.wakes_at = progress.woken, NEVER
            return True
        progress.next_makespan = min(progress.next_makespan, node.wakes_at)
