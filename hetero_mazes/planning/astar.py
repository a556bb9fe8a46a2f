"""Partial-expansion A* over joint states.

Each round looks for a plan of one makespan, and the next round for a longer one. A round searches
depth first from the nodes whose successors were over the last round's limit. The heuristic is
consistent, so a state is first reached by a shortest path, and never needs to be reopened.
"""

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
from hetero_mazes.planning.bounds import Bounds
from hetero_mazes.planning.budget import Budget, Unsolvable
from hetero_mazes.planning.captures import Captures, build_captures
from hetero_mazes.planning.matching import Matching, build_matching
from hetero_mazes.planning.move_ordering import MAX_OPTIONS, MOVE, OPTION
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
from hetero_mazes.task import Task

_FIRST_CAPACITY = 64
_WORK_PER_CALL = 5_000_000  # Ctrl-C waits for compiled code to return


class AStar:
    """A search of a one-maze task, which can be run a piece at a time."""

    def __init__(self, task: Task, bounds: Bounds, budget: Budget) -> None:
        maze, count = task.mazes[0], task.num_agents
        self._task, self._budget = task, budget
        layout = build_layout(task)
        self._tree = build_tree(_FIRST_CAPACITY, count, budget)
        self._parts = (
            layout,
            build_rules(task),
            build_state(layout, 1),
            bounds,
            build_captures(task, maze, budget),
            build_matching(count, len(maze.goals)),
        )
        self._scratch = (
            build_claims(layout),
            np.zeros(count, np.int64),
            np.zeros(count, MOVE),
            np.zeros((count, MAX_OPTIONS), OPTION),
        )
        self._progress = np.zeros(1, PROGRESS)

    @property
    def least_makespan(self) -> int:
        """No plan is shorter, by what has been searched so far."""
        return max(1, int(self._progress[0]["makespan"]))

    def run(self, allowance: int) -> Ints | None:
        """An optimal plan's actions, or None if `allowance` is spent first."""
        budget, task, progress = self._budget, self._task, self._progress[0]
        stop_at = budget.spent + allowance
        while budget.spent < stop_at:
            if progress["count"] == len(self._tree.nodes):
                self._tree = doubled(self._tree, budget)
            progress["work"], progress["give_up_at"] = 0, budget.left + 1
            progress["pause_at"] = min(_WORK_PER_CALL, stop_at - budget.spent)
            parts = tuple(map(tuple, (*self._parts, self._tree)))
            outcome = _advance(parts, self._scratch, self._progress)
            if outcome == SOLVED:
                return actions_leading_to(self._tree, int(progress["count"]))
            if outcome == EXHAUSTED:
                raise Unsolvable(
                    f"no plan brings all {task.num_agents} agents to goals with "
                    f"collisions={task.collisions!r}, on_goal={task.on_goal!r} and "
                    f"can_stop={task.can_stop}"
                )
            budget.spend(int(progress["work"]))
        return None


@entry_point
def _advance(parts: Any, scratch: Any, progresses: Records) -> int:
    """Search until there is an answer, the tree is full or it is time to pause."""
    layout, rules, state = Layout(*parts[0]), Rules(*parts[1]), State(*parts[2])
    bounds, captures, matching = Bounds(*parts[3]), Captures(*parts[4]), Matching(*parts[5])
    tree, progress = Tree(*parts[6]), progresses[0]
    search = Search(layout, rules, state, bounds, captures, matching, tree, *scratch)
    if progress.count == 0:
        add_root(search, progress)

    while progress.work < progress.pause_at and progress.count < len(tree.nodes):
        if progress.node == NO_NODE and not select_open_node(tree, progress):
            return EXHAUSTED
        node, outcome = tree.nodes[progress.node], next_successor(search, progress)
        if outcome == SOLVED:
            return SOLVED
        if outcome == NEW_STATE:
            tree.nodes[progress.count].next_f = NEVER
            progress.node = progress.count
            progress.count += 1
        elif outcome == EXHAUSTED:
            progress.next_makespan = min(progress.next_makespan, node.next_f)
            progress.node = NO_NODE if progress.node == progress.resumed else node.parent
    return PAUSED


@jitable
def add_root(search: Search, progress: Record) -> None:
    start_episode(search.layout, search.rules, search.state, 0, 0)
    for i in range(len(search.moves)):
        agent, location = search.state.agents[0, i], search.tree.locations[0, i]
        location.cell, location.goal = agent.cell, agent.goal
    root = search.tree.nodes[0]
    root.parent, root.next_f = NO_NODE, 1
    is_new(search.tree, 0, are_anonymous(search))
    progress.count, progress.node, progress.next_makespan = 1, NO_NODE, 1


@jitable
def select_open_node(tree: Tree, progress: Record) -> bool:
    """Select the newest node with `next_f` within the makespan. False if no node is open."""
    while True:
        if progress.resumed == 0:
            if progress.next_makespan == NEVER:
                return False
            progress.makespan, progress.next_makespan = progress.next_makespan, NEVER
            progress.resumed = progress.count
        progress.resumed -= 1
        progress.work += 1
        node = tree.nodes[progress.resumed]
        if node.next_f <= progress.makespan:
            progress.node, node.next_f = progress.resumed, NEVER
            return True
        progress.next_makespan = min(progress.next_makespan, node.next_f)
