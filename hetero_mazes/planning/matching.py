"""Whether shared goals can be assigned so that every agent reaches its own in time.

This is bipartite matching by augmenting paths. The least time that passes the test is the
bottleneck-assignment bound.
"""

from typing import NamedTuple

import numpy as np

from hetero_mazes.compiling import jitable
from hetero_mazes.engine.arrays import NO_GOAL, NOBODY, Ints, Records
from hetero_mazes.floor import Cells
from hetero_mazes.planning.bounds import Bounds

LOCKED = -2


class Matching(NamedTuple):
    """Scratch space. A test resets all of it except `goal` and `work`."""

    goal: Cells  # (agents,): the goal matched to each
    holder: Cells  # (goals,)
    parent: Cells  # (goals,): the agent before it on the augmenting path
    queue: Cells  # (agents,)
    work: Ints  # (1,): the checks that the last test made


def build_matching(agents: int, goals: int) -> Matching:
    goal, holder, parent, queue = (
        np.full(size, NOBODY, np.int32) for size in (agents, goals, goals, agents)
    )
    return Matching(goal, holder, parent, queue, np.zeros(1, np.int64))


@jitable
def can_match_goals(
    bounds: Bounds, matching: Matching, moves: Records, moved: int, steps: int, roam: bool
) -> bool:
    """The first `moved` agents have `steps` left, and the others one more.

    Unless agents roam, the first agent on a goal keeps it, so holders must come first.
    """
    for i in range(len(moves)):
        cell = moves[i].cell
        matching.goal[i] = NO_GOAL
        nearest = bounds.goals[0, cell]
        if not roam and bounds.steps[0, cell] == 0 and matching.holder[nearest] == NOBODY:
            matching.goal[i], matching.holder[nearest] = nearest, LOCKED
    possible, matching.work[0] = True, 3 * len(moves)
    for i in range(len(moves)):
        if possible and matching.goal[i] == NO_GOAL:
            possible = augment(bounds, matching, moves, moved, steps, i)
    for i in range(len(moves)):
        if matching.goal[i] != NO_GOAL:
            matching.holder[matching.goal[i]] = NOBODY
    return possible


@jitable
def augment(
    bounds: Bounds, matching: Matching, moves: Records, moved: int, steps: int, agent: int
) -> bool:
    """Match one more agent, along an augmenting path."""
    matching.queue[0] = agent
    head, tail, free = 0, 1, NO_GOAL
    while head < tail and free == NO_GOAL:
        i = matching.queue[head]
        head += 1
        for rank in range(len(moves)):
            if bounds.steps[rank, moves[i].cell] > steps + (i >= moved):
                break
            goal = bounds.goals[rank, moves[i].cell]
            matching.work[0] += 1
            if matching.holder[goal] == NOBODY:
                matching.parent[goal], free = i, goal
                break
            if matching.holder[goal] != LOCKED and matching.parent[goal] == NOBODY:
                matching.parent[goal] = i
                matching.queue[tail] = matching.holder[goal]
                tail += 1

    goal = free
    while goal != NO_GOAL:
        i = matching.holder[goal] = matching.parent[goal]
        matching.parent[goal] = NOBODY
        matching.goal[i], goal = goal, matching.goal[i]
    for at in range(1, tail):  # reset the goals that were visited but are not on the path
        matching.parent[matching.goal[matching.queue[at]]] = NOBODY
    return free != NO_GOAL


@jitable
def steps_to_matched_goal(bounds: Bounds, goal: int, cell: int) -> int:
    """If the goal is not among the cell's nearest, the steps to the last of those."""
    rank = 0
    while rank < len(bounds.goals) - 1 and bounds.goals[rank, cell] != goal:
        rank += 1
    return int(bounds.steps[rank, cell])
