"""How `pmrl-plus` agents share out three or more goals: by the team's quickest episode.

Every agent lives through every episode and sees it end. So all agree on which was the quickest,
without communicating, and the goals that they held in it are a way to share them out. Until that
record has stood for a while they search, each spreading its arrivals over the goals that could beat
it. None of the paper's Eq. 5, 10 and 11 is used.
"""

from typing import Any, NamedTuple

from baselines.deep.pmrl_om import Bidder, count_step
from baselines.goal_values import UNKNOWN, is_goals_pay
from hetero_mazes.engine import Floats, Ints, Record, entry_point, jitable

_SHARE_EPISODES = 30  # with more, the bonus lags, and the policy swings between goals


class TeamRecord(NamedTuple):
    quickest: Ints  # (agents,): the steps of the quickest episode, or UNKNOWN
    stood_for: Ints  # (agents,): episodes since that one, up to the agent's patience
    shares: Floats  # (agents, goals): of its latest episodes, those with an arrival there in time


class Search(NamedTuple):
    patience: int
    late_pay: float = 0.1  # so that an episode that has missed the record still ends soon
    novelty_power: int = 4


class StepFlags(NamedTuple):
    is_current: Any  # (steps, envs): the episode began after the last change that was noticed
    truncated: Any


@entry_point
def bid_by_record(bidder: Bidder, flags: StepFlags, record: TeamRecord, search: Search) -> None:
    values, agent, rewards = bidder.values, bidder.agent, bidder.rewards
    for t in range(len(rewards)):
        for env in range(len(bidder.episodes)):
            episode = count_step(bidder, t, env)
            if is_goals_pay(values, episode, episode.steps, bidder.goals[t, env], rewards[t, env]):
                rewards[t, env] *= share_of_pay(record, search, agent, episode)
            if bidder.starts[t + 1, env] and flags.is_current[t, env]:
                move_bids(record, values.bids, agent, episode)
                time_episode(record, agent, episode.steps, flags.truncated[t, env], search.patience)


@jitable
def beats_record(record: TeamRecord, agent: int, steps: int) -> bool:
    return bool(record.quickest[agent] == UNKNOWN or steps < record.quickest[agent])


@jitable
def share_of_pay(record: TeamRecord, search: Search, agent: int, episode: Record) -> float:
    """How much of a goal's reward the agent learns from, for the arrival that it has made."""
    if record.stood_for[agent] < search.patience:
        novelty = (1 - record.shares[agent, episode.goal]) ** search.novelty_power
        return float(search.late_pay + novelty * beats_record(record, agent, episode.took))
    in_time = episode.took <= record.quickest[agent]
    return float((episode.goal == episode.target) * (search.late_pay + in_time))


@jitable
def move_bids(record: TeamRecord, bids: Floats, agent: int, episode: Record) -> None:
    """An agent bids only for the goal that it held in the record episode."""
    in_time = beats_record(record, agent, episode.took)
    for goal in range(bids.shape[1]):
        arrived = in_time and goal == episode.goal
        record.shares[agent, goal] += (arrived - record.shares[agent, goal]) / _SHARE_EPISODES
        if beats_record(record, agent, episode.steps):
            bids[agent, goal] = episode.took if goal == episode.goal else 0


@jitable
def time_episode(
    record: TeamRecord, agent: int, steps: int, timed_out: bool, patience: int
) -> None:
    """A search that is over stays over, even if the record falls later."""
    if timed_out and record.quickest[agent] == UNKNOWN:
        return
    is_record = beats_record(record, agent, steps)
    if is_record:
        record.quickest[agent] = steps
    if record.stood_for[agent] < patience:
        record.stood_for[agent] = 0 if is_record else record.stood_for[agent] + 1
