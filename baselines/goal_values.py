"""PMRL-OM's goal values, finite memory and internal reward, for tabular and deep learners alike.

The equations are Uwano's. Every function works on one agent's own part of `GoalValues`, which its
copies share, and on the state of that agent's present episode in one copy.
"""

from typing import Annotated, Literal, NamedTuple

import numpy as np
from pettingzoo import ParallelEnv
from pydantic import Field

from baselines.config.settings import settings
from baselines.envs.spaces import task_beneath
from hetero_mazes import engine
from hetero_mazes.engine import NO_GOAL, Floats, Ints, Record, jitable, randint, uniform
from hetero_mazes.validation import Fraction, Positive, Real

UNKNOWN = 0  # as a number of steps
PAPERS_REWARD = 10.0
_MOST_GAIN = 1e6  # keeps Eq. 5 finite after a very long way, or with no discount to speak of
_MOST_ENTRIES = 2**27

EPISODE_STATE = engine.record_type(
    stream=np.uint64,
    target=np.int64,
    goal=np.int64,  # the last that it reached
    took=np.int64,  # steps to that goal
    is_paid=np.bool_,
    steps=np.int64,  # so far, for a learner whose episodes span rollouts
)


@settings
class GoalSettings:
    """What the paper leaves open has a value of ours."""

    delta: Annotated[Real, Field(ge=0)] = 1.0
    """The margin of Eq. 5, for a goal that pays the paper's 10. It scales with the goal's pay."""
    xi: Annotated[Real, Field(ge=1)] = 500.0
    """A bid moves by 1/xi of the way at each update."""
    memory_length: Positive = 5000
    """Episodes that an agent remembers."""
    rewarded: Literal["anywhere", "at-target"] = "anywhere"
    """Where an agent must have been paid for its bid to rise: the paper's "received rewards"."""
    random_target: Fraction = 0.0
    """The chance that an episode's target is any goal, instead of the one with the highest bid."""
    goals: Positive | None = None
    """How many goals there are: as many as a maze has, or on another env one for each agent."""

    def count_goals(self, env: ParallelEnv) -> int:
        task = task_beneath(env)
        if task is None:
            return self.goals or len(env.possible_agents)
        most = task.most_goals
        if self.goals and self.goals < most:
            raise ValueError(f"goals is {self.goals}, but a maze of this task has {most}")
        return self.goals or most

    def bid_rules(self, gamma: float) -> "BidRules":
        any_reward = self.rewarded == "anywhere"
        return BidRules(gamma, self.delta, self.xi, self.random_target, any_reward)


class BidRules(NamedTuple):
    gamma: float
    delta: float
    xi: float
    random_target: float
    any_reward: bool


class GoalValues(NamedTuple):
    bids: Floats  # (agents, goals), as are the next three
    pays: Floats  # r_g: what the goal last paid
    fewest: Ints  # t_g: the fewest steps to it in memory, or UNKNOWN
    fewest_in: Ints  # the latest episode that took so few
    reached: Ints  # (agents, memory length): a ring of each episode's goal,
    took: Ints  # and of its steps to that goal
    episodes: Ints  # (agents,): how many it has ever put in the ring


def new_goal_values(agents: int, goals: int, memory_length: int) -> GoalValues:
    if agents * (goals + memory_length) > _MOST_ENTRIES:
        raise ValueError("the agents' memories would take over 2 GiB; lower memory_length or goals")
    by_goal, ring = (agents, goals), (agents, memory_length)
    return GoalValues(
        bids=np.zeros(by_goal),
        pays=np.zeros(by_goal),
        fewest=np.full(by_goal, UNKNOWN, np.int64),
        fewest_in=np.zeros(by_goal, np.int64),
        reached=np.full(ring, NO_GOAL, np.int64),
        took=np.zeros(ring, np.int64),
        episodes=np.zeros(agents, np.int64),
    )


@jitable
def choose_target(values: GoalValues, rules: BidRules, agent: int, episode: Record) -> None:
    """The target is the goal with the highest bid, and any of them on a tie."""
    bids = values.bids[agent]
    episode.goal, episode.took, episode.is_paid = NO_GOAL, UNKNOWN, False
    if rules.random_target > 0 and uniform(episode) < rules.random_target:
        episode.target = randint(episode, len(bids))
        return
    episode.target, ties = 0, 1
    for goal in range(1, len(bids)):
        if bids[goal] > bids[episode.target]:
            episode.target, ties = goal, 1
        elif bids[goal] == bids[episode.target]:
            ties += 1
            if randint(episode, ties) == 0:
                episode.target = goal


@jitable
def internal_reward(values: GoalValues, rules: BidRules, agent: int, goal: int, took: int) -> float:
    """Eq. 5: just enough for `goal` to beat every other goal after discounting.

    Eq. 12 prints the exponent the other way round, which would break Eq. 6. `took` stands in for
    t_g until that is known, and the goal's own pay for the maximum until another goal is.
    δ is for the paper's reward of 10, so we scale it to tasks that pay otherwise.
    """
    pays, fewest = values.pays[agent], values.fewest[agent]
    steps = took if fewest[goal] == UNKNOWN else fewest[goal]
    best = -1.0
    for other in range(len(pays)):
        if other != goal and fewest[other] != UNKNOWN and pays[other] > 0:
            gain = min(rules.gamma ** float(fewest[other] - steps), _MOST_GAIN)
            best = max(best, pays[other] * gain)
    return float((pays[goal] if best < 0 else best) + rules.delta * pays[goal] / PAPERS_REWARD)


@jitable
def is_goals_pay(values: GoalValues, episode: Record, steps: int, goal: int, reward: float) -> bool:
    """Note a step that left the agent on `goal`, and say whether its `reward` is that goal's.

    That is the first gain that comes while the agent holds it, which for a team is late.
    """
    if goal < 0 or episode.is_paid:
        return False
    if goal >= values.bids.shape[1]:
        raise ValueError("the env has more goals than agents; say how many with the setting goals")
    if goal != episode.goal:
        episode.goal, episode.took = goal, steps
    episode.is_paid = reward > 0
    return bool(episode.is_paid)


@jitable
def shaped_reward(
    values: GoalValues,
    rules: BidRules,
    agent: int,
    episode: Record,
    steps: int,
    goal: int,
    reward: float,
) -> float:
    """What to learn from: the internal reward for reaching the target, or else `reward`."""
    if not is_goals_pay(values, episode, steps, goal, reward):
        return reward
    values.pays[agent, goal] = reward
    return (
        internal_reward(values, rules, agent, goal, episode.took)
        if goal == episode.target
        else reward
    )


@jitable
def remember(values: GoalValues, agent: int, episode: Record) -> None:
    """Section 3.3: the episode takes the place of the oldest in memory."""
    now, length = values.episodes[agent], values.reached.shape[1]
    values.reached[agent, now % length], values.took[agent, now % length] = (
        episode.goal,
        episode.took,
    )
    values.episodes[agent] = now + 1
    for goal in range(values.bids.shape[1]):
        first = now
        if values.fewest[agent, goal] != UNKNOWN and values.fewest_in[agent, goal] <= now - length:
            values.fewest[agent, goal], first = UNKNOWN, now - length + 1
        for number in range(first, now + 1):
            took, fewest = values.took[agent, number % length], values.fewest[agent, goal]
            is_fewest = fewest == UNKNOWN or took <= fewest
            if values.reached[agent, number % length] == goal and is_fewest:
                values.fewest[agent, goal], values.fewest_in[agent, goal] = took, number


@jitable
def was_rewarded(rules: BidRules, episode: Record) -> bool:
    return bool(episode.is_paid and (rules.any_reward or episode.goal == episode.target))


@jitable
def move_bid(values: GoalValues, rules: BidRules, agent: int, goal: int, phi: float) -> None:
    """Eq. 10."""
    values.bids[agent, goal] = (rules.xi - 1) / rules.xi * values.bids[agent, goal] + phi / rules.xi


@jitable
def original_phi(values: GoalValues, agent: int, goal: int, rewarded: bool, longest: int) -> float:
    """Eq. 9, where a goal that is not in memory counts as the `longest` way."""
    fewest = values.fewest[agent, goal]
    return float(longest if fewest == UNKNOWN else fewest) if rewarded else 0.0


@jitable
def modified_phi(values: GoalValues, agent: int, goal: int, rewarded: bool) -> float:
    """Eq. 11."""
    if values.fewest[agent, goal] != UNKNOWN:
        return float(values.fewest[agent, goal]) if rewarded else 0.0
    highest = 0.0
    for bid in values.bids[agent]:
        highest = max(highest, bid)
    return highest
