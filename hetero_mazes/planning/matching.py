"""Whether shared goals can be dealt out so that every agent reaches its own in time.

This is bipartite matching by augmenting paths. The least time that passes the test is the
bottleneck-assignment bound.
"""

from typing import NamedTuple

import numpy as np

from hetero_mazes.compiling import jitable
from hetero_mazes.engine.arrays import NO_GOAL, NOBODY, Ints, Records
from hetero_mazes.floor import Cells
from hetero_mazes.planning.bounds import Bounds

HELD_FOR_GOOD = -2


class Matching(NamedTuple):
    """Scratch, which a test leaves clean but for `goal` and `work`."""

    goal: Cells  # (agents,): what each was dealt
    holder: Cells  # (goals,)
    wanted_by: Cells  # (goals,): the agent from which the present path came to it
    queue: Cells  # (agents,)
    work: Ints  # (1,): the checks that the last test made


def build_matching(agents: int, goals: int) -> Matching:
    goal, holder, wanted_by, queue = (
        np.full(size, NOBODY, np.int32) for size in (agents, goals, goals, agents)
    )
    return Matching(goal, holder, wanted_by, queue, np.zeros(1, np.int64))


@jitable
def can_deal_goals(
    bounds: Bounds, matching: Matching, walkers: Records, moved: int, steps: int, roam: bool
) -> bool:
    """The first `moved` walkers have `steps` left, and the others one more.

    Unless agents roam, the first walker on a goal keeps it, so holders must come first.
    """
    for i in range(len(walkers)):
        cell = walkers[i].cell
        matching.goal[i] = NO_GOAL
        nearest = bounds.goals[0, cell]
        if not roam and bounds.steps[0, cell] == 0 and matching.holder[nearest] == NOBODY:
            matching.goal[i], matching.holder[nearest] = nearest, HELD_FOR_GOOD
    possible, matching.work[0] = True, 3 * len(walkers)
    for i in range(len(walkers)):
        if possible and matching.goal[i] == NO_GOAL:
            possible = deal_one_more(bounds, matching, walkers, moved, steps, i)
    for i in range(len(walkers)):
        if matching.goal[i] != NO_GOAL:
            matching.holder[matching.goal[i]] = NOBODY
    return possible


@jitable
def deal_one_more(
    bounds: Bounds, matching: Matching, walkers: Records, moved: int, steps: int, newcomer: int
) -> bool:
    """Find the newcomer a goal, shifting others to further goals if need be."""
    matching.queue[0] = newcomer
    head, tail, free = 0, 1, NO_GOAL
    while head < tail and free == NO_GOAL:
        i = matching.queue[head]
        head += 1
        for rank in range(len(walkers)):
            if bounds.steps[rank, walkers[i].cell] > steps + (i >= moved):
                break
            goal = bounds.goals[rank, walkers[i].cell]
            matching.work[0] += 1
            if matching.holder[goal] == NOBODY:
                matching.wanted_by[goal], free = i, goal
                break
            if matching.holder[goal] != HELD_FOR_GOOD and matching.wanted_by[goal] == NOBODY:
                matching.wanted_by[goal] = i
                matching.queue[tail] = matching.holder[goal]
                tail += 1

    goal = free
    while goal != NO_GOAL:
        i = matching.holder[goal] = matching.wanted_by[goal]
        matching.wanted_by[goal] = NOBODY
        matching.goal[i], goal = goal, matching.goal[i]
    for at in range(1, tail):  # those off the path still have the goal that they were asked for
        matching.wanted_by[matching.goal[matching.queue[at]]] = NOBODY
    return free != NO_GOAL


@jitable
def steps_to_dealt_goal(bounds: Bounds, goal: int, cell: int) -> int:
    """If the goal is not among the cell's nearest, the steps to the last of those."""
    rank = 0
    while rank < len(bounds.goals) - 1 and bounds.goals[rank, cell] != goal:
        rank += 1
    return int(bounds.steps[rank, cell])
