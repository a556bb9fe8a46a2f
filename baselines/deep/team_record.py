"""How `pmrl-plus` agents share out three or more goals: by the team's quickest episode.

Every agent lives through every episode and sees it end. So all agree on which was the quickest,
without a word, and the goals that they held in it are a way to share them out. Until that record
has stood for a while they search, each spreading its arrivals over the goals that could beat it.
"""

from typing import NamedTuple

import numpy as np

from baselines.goal_values import UNKNOWN
from hetero_mazes.engine import Floats, Ints, Record, jitable

STALLS = 5  # a search is over when its record has stood for this many stalls
_LATE_PAY = 0.1  # so that an episode that has missed the record still ends soon
_SHARE_EPISODES = 30  # few, or the policy would run ahead of its pay and swing between goals
_NOVELTY_POWER = 4


class TeamRecords(NamedTuple):
    quickest: Ints  # (agents,): the steps of the quickest episode, or UNKNOWN
    stood_for: Ints  # (agents,): episodes since that one, up to the agent's patience
    shares: Floats  # (agents, goals): of its latest episodes, those with an arrival there in time


def new_team_records(agents: int, goals: int) -> TeamRecords:
    quickest = np.full(agents, UNKNOWN, np.int64)
    return TeamRecords(quickest, np.zeros(agents, np.int64), np.zeros((agents, goals)))


@jitable
def beats_record(records: TeamRecords, agent: int, steps: int) -> bool:
    return bool(records.quickest[agent] == UNKNOWN or steps < records.quickest[agent])


@jitable
def share_of_pay(records: TeamRecords, agent: int, trip: Record, patience: int) -> float:
    """How much of a goal's pay the agent lets itself have, for the arrival that it has made."""
    if records.stood_for[agent] < patience:
        novelty = (1 - records.shares[agent, trip.goal]) ** _NOVELTY_POWER
        return float(_LATE_PAY + novelty * beats_record(records, agent, trip.took))
    return float((trip.goal == trip.target) * (_LATE_PAY + (trip.took <= records.quickest[agent])))


@jitable
def bid_by_record(records: TeamRecords, bids: Floats, agent: int, trip: Record) -> None:
    """An agent bids only for the goal that it held in the record episode."""
    in_time = beats_record(records, agent, trip.took)
    for goal in range(bids.shape[1]):
        arrived = in_time and goal == trip.goal
        records.shares[agent, goal] += (arrived - records.shares[agent, goal]) / _SHARE_EPISODES
        if beats_record(records, agent, trip.steps):
            bids[agent, goal] = trip.took if goal == trip.goal else 0


@jitable
def time_episode(
    records: TeamRecords, agent: int, steps: int, timed_out: bool, patience: int
) -> None:
    """A search that is over stays over, even if the record falls later."""
    if timed_out and records.quickest[agent] == UNKNOWN:
        return
    is_record = beats_record(records, agent, steps)
    if is_record:
        records.quickest[agent] = steps
    if records.stood_for[agent] < patience:
        records.stood_for[agent] = 0 if is_record else records.stood_for[agent] + 1


@jitable
def forget_record(records: TeamRecords, agent: int) -> None:
    records.quickest[agent], records.stood_for[agent] = UNKNOWN, 0
    for goal in range(records.shares.shape[1]):
        records.shares[agent, goal] = 0.0
