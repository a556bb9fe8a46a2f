"""What a `pmrl-plus` agent notices in its own views: a goal being taken, and the task changing."""

import math
from typing import Any, NamedTuple

import numpy as np

from baselines.goal_values import UNKNOWN
from hetero_mazes.engine import (
    GOAL,
    NUM_CHANNELS,
    SELF,
    Ints,
    Record,
    Records,
    jitable,
    record_type,
)

NOWHERE = NEVER = -1
_SLOTS = 2**14
_LEAST_STARTS = 64
_SURPRISE = math.log(1e12)  # how unlikely a run of strange starts must be to count as a change
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

HABIT = record_type(
    starts=np.int64,
    kinds=np.int64,  # of first view, among those starts
    strange=np.int64,  # how many of the latest starts were all unlike any before them
    kinds_before=np.int64,  # as of the first of those
    latest=np.int64,  # the count of steps at the last start
)


class Habits(NamedTuple):
    """The first views that each agent has been starting from."""

    first_met: Ints  # (agents, slots), by a view's hash: which start first had it, or NEVER
    counts: Records  # (agents,)


def new_habits(agents: int) -> Habits:
    return Habits(np.full((agents, _SLOTS), NEVER, np.int64), np.zeros(agents, HABIT))


@jitable
def notices_change(habits: Habits, agent: int, first_view: Any, now: int) -> bool:
    """Count an episode's start, and say whether the task has changed. If so, begin anew.

    One strange start proves nothing, since a pool may hold many mazes. A run of them does, once it
    is far too long for the rate at which the agent had been meeting new ones.
    """
    habit: Record = habits.counts[agent]
    if now < habit.latest:  # a slower worker's start may be from before the change
        return False
    habit.latest = now
    first_met, slot = habits.first_met[agent], _hash(first_view) % habits.first_met.shape[1]
    usual = habit.starts - habit.strange
    if first_met[slot] == NEVER:
        first_met[slot] = habit.starts
        habit.kinds += 1
    habit.starts += 1
    if first_met[slot] < usual or usual < _LEAST_STARTS:
        habit.strange, habit.kinds_before = 0, habit.kinds
        return False
    habit.strange += 1
    if habit.strange * math.log((usual + 1) / (habit.kinds_before + 1)) < _SURPRISE:
        return False
    habit.starts = habit.kinds = habit.strange = 0
    for place in range(len(first_met)):
        first_met[place] = NEVER
    return True


@jitable
def _hash(view: Any) -> int:
    mixed = np.uint64(0)
    for number in view:
        mixed = (mixed ^ mixed >> np.uint64(29)) * _MULTIPLIER + np.uint64(np.int64(number * 2**20))
    return int(np.int64(mixed * _MULTIPLIER >> np.uint64(32)))


@jitable
def own_block(view: Any) -> int:
    """Where the agent stands in a view of the whole map, which on arrival is its goal's place."""
    blocks = len(view) // NUM_CHANNELS
    for block in range(blocks):
        if view[SELF * blocks + block]:
            return block
    return NOWHERE


@jitable
def note_taken_goals(places: Ints, before: Any, after: Any, steps: int, taken_after: Ints) -> None:
    """A goal leaves the view when another agent takes it. Only those at known `places` count."""
    blocks = len(after) // NUM_CHANNELS
    for goal in range(len(places)):
        if 0 <= places[goal] < blocks and taken_after[goal] == UNKNOWN:
            entry = GOAL * blocks + places[goal]
            if before[entry] and not after[entry]:
                taken_after[goal] = steps
