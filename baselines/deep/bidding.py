"""Taking one agent's rollout through PMRL-OM: rewards become internal ones, and bids move.

The network never sees the target, so all of this can wait until the rollout has been played.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from baselines.deep.noticing import NOWHERE, Habits, note_taken_goals, notices_change, own_block
from baselines.deep.team_record import (
    STALLS,
    TeamRecords,
    bid_by_record,
    forget_record,
    share_of_pay,
    time_episode,
)
from baselines.goal_values import (
    TRIP,
    UNKNOWN,
    BidRules,
    GoalValues,
    contested_phi,
    forget,
    is_crossed,
    modified_phi,
    move_bid,
    remember,
    shaped_reward,
    start_trip,
    was_rewarded,
)
from hetero_mazes.engine import Ints, Record, Records, entry_point, jitable, record_type

# A trip that also keeps its own time, since it spans rollouts.
TIMED_TRIP = record_type(
    **{name: TRIP[name] for name in TRIP.names or ()}, steps=np.int64, began_at=np.int64
)


class Knowledge(NamedTuple):
    """What each agent has found out, in all its copies."""

    values: GoalValues
    places: Ints  # (agents, goals): where in its view each goal is, or NOWHERE
    rivals: Ints  # (agents, goals): the fewest steps in which another took it, or UNKNOWN
    records: TeamRecords
    habits: Habits
    changed_at: Ints  # (agents,): the count of steps at which it last noticed a change


class Ways(NamedTuple):
    rules: BidRules
    contests: bool
    follows_record: bool
    patience: int
    notices_changes: bool


class Experience(NamedTuple):
    """One agent's part of a rollout, by step and copy."""

    first_step: int
    paused_at: int  # where these copies' last rollout ended; other workers may have played since
    starts: Any
    timed_out: Any
    views: Any
    final_views: Any
    goals: Any
    rewards: Any  # changed in place


def _bid(
    knowledge: Knowledge, ways: Ways, agent: int, trips: Records, taken: Ints, seen: Experience
) -> bool:
    """Says whether the agent noticed a change. `taken` (copies, goals) goes with the `trips`."""
    values, rules, changed = knowledge.values, ways.rules, False
    for t in range(len(seen.rewards)):
        now = seen.first_step + t * len(trips) if t else seen.paused_at
        for copy in range(len(trips)):
            trip, view, ends = trips[copy], seen.views[t, copy], seen.starts[t + 1, copy]
            if seen.starts[t, copy]:
                if ways.notices_changes and notices_change(knowledge.habits, agent, view, now):
                    _begin_anew(knowledge, agent, now)
                    changed = True
                start_trip(values, rules, agent, trip)
                trip.steps, trip.began_at = 0, now
                for goal in range(taken.shape[1]):
                    taken[copy, goal] = UNKNOWN
            trip.steps += 1
            held, reward = seen.goals[t, copy, agent], seen.rewards[t, copy, agent]
            reached_before, paid_before = trip.goal, trip.is_paid
            shaped = shaped_reward(values, rules, agent, trip, trip.steps, held, reward)
            if ways.follows_record and trip.is_paid and not paid_before:
                shaped = reward * share_of_pay(knowledge.records, agent, trip, ways.patience)
            seen.rewards[t, copy, agent] = shaped
            if trip.began_at < knowledge.changed_at[agent]:  # it is still in the old maze
                continue
            if ways.contests:
                after = seen.final_views[t, copy] if ends else seen.views[t + 1, copy]
                if trip.goal != reached_before:
                    knowledge.places[agent, trip.goal] = own_block(after)
                note_taken_goals(knowledge.places[agent], view, after, trip.steps, taken[copy])
            if ends:
                _end_trip(knowledge, ways, agent, trip, taken[copy])
                time_episode(
                    knowledge.records, agent, trip.steps, seen.timed_out[t, copy], ways.patience
                )
    return changed


@jitable
def _end_trip(knowledge: Knowledge, ways: Ways, agent: int, trip: Record, taken: Ints) -> None:
    values, records, rules = knowledge.values, knowledge.records, ways.rules
    remember(values, agent, trip)
    rewarded = was_rewarded(rules, trip)
    if ways.follows_record:
        bid_by_record(records, values.bids, agent, trip)
    elif ways.contests:
        rivals = knowledge.rivals[agent]
        # While the team still improves, a goal may only seem far for want of practice.
        has_stalled = STALLS * records.stood_for[agent] >= ways.patience
        for goal in range(len(taken)):
            if taken[goal] != UNKNOWN and (rivals[goal] == UNKNOWN or taken[goal] < rivals[goal]):
                rivals[goal] = taken[goal]
            phi = contested_phi(values, agent, goal, rewarded, taken[goal])
            gives_up = has_stalled and is_crossed(values, agent, goal, rivals)
            move_bid(values, rules, agent, goal, 0.0 if gives_up else phi)
    else:
        phi = modified_phi(values, agent, trip.target, rewarded)
        move_bid(values, rules, agent, trip.target, phi)


@jitable
def _begin_anew(knowledge: Knowledge, agent: int, now: int) -> None:
    forget(knowledge.values, agent)
    forget_record(knowledge.records, agent)
    knowledge.changed_at[agent] = now
    for goal in range(knowledge.places.shape[1]):
        knowledge.places[agent, goal], knowledge.rivals[agent, goal] = NOWHERE, UNKNOWN


bid = entry_point(_bid, also=(Path(__file__).parents[1],))
