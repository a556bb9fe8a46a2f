"""PMRL-OM as first proposed (Section 3 of Uwano): Q-learning on an internal reward."""

import dataclasses
from typing import Annotated, NamedTuple, Self

import numpy as np
from pettingzoo import ParallelEnv
from pydantic import Field

from baselines.algorithm import Arrays
from baselines.config.settings import settings
from baselines.goal_values import (
    EPISODE_STATE,
    BidRules,
    GoalSettings,
    GoalValues,
    choose_target,
    move_bid,
    new_goal_values,
    original_phi,
    remember,
    shaped_reward,
    was_rewarded,
)
from baselines.runs.arrays import fill, group, under
from baselines.tabular import q_learning
from baselines.tabular.learner import TabularLearner
from baselines.tabular.policy import TabularPolicy
from baselines.tabular.steps import Method
from baselines.tabular.table import Table, new_table
from hetero_mazes.engine import Floats, Ints, Record, Records, jitable
from hetero_mazes.validation import Fraction, Positive, Real

_DEFAULT_EPISODES = 20_000  # several times the memory, and many times xi


class PmrlMemory(NamedTuple):
    q: Table
    alpha: float
    gamma: float
    longest: Ints  # (agents,): the most steps that it has taken in an episode
    goals: "Goals"


class Goals(NamedTuple):
    values: GoalValues
    rules: BidRules
    episode_states: Records  # (agents,)


@jitable
def act(
    memory: PmrlMemory,
    agent: int,
    agent_state: Record,
    observation: Ints,
    epsilon: float,
    learning: bool,
) -> int:
    if learning and agent_state.steps == 0:
        values, rules, episode_states = memory.goals
        episode_states[agent].stream = agent_state.stream
        choose_target(values, rules, agent, episode_states[agent])
        agent_state.stream = episode_states[agent].stream
    return q_learning.act(memory, agent, agent_state, observation, epsilon, learning)  # type: ignore[arg-type]


@jitable
def update(
    memory: PmrlMemory, agent: int, agent_state: Record, observation: Ints, is_last: bool
) -> None:
    values, rules, episode_states = memory.goals
    agent_state.pending_reward = shaped_reward(
        values,
        rules,
        agent,
        episode_states[agent],
        agent_state.steps,
        agent_state.goal,
        agent_state.pending_reward,
    )
    q_learning.update(memory, agent, agent_state, observation, is_last)  # type: ignore[arg-type]


@jitable
def end_episode(memory: PmrlMemory, agent: int, agent_state: Record) -> None:
    if agent_state.steps == 0:  # it began on its goal
        return
    values, rules, episode_states = memory.goals
    episode_state = episode_states[agent]
    memory.longest[agent] = max(memory.longest[agent], agent_state.steps)
    remember(values, agent, episode_state)
    phi = original_phi(
        values,
        agent,
        episode_state.target,
        was_rewarded(rules, episode_state),
        memory.longest[agent],
    )
    move_bid(values, rules, agent, episode_state.target, phi)


class PmrlPolicy(TabularPolicy):
    method = Method(q_learning.room_for_a_step, act, update, end_episode)
    sees_others = False

    def new_memory(self) -> PmrlMemory:
        config, agents = self.config, self.num_agents
        q = new_table(agents, self.width, self.num_actions.max(), config.initial_q)
        values = new_goal_values(agents, config.goals, config.memory_length)
        goals = Goals(values, config.bid_rules(config.gamma), np.zeros(agents, EPISODE_STATE))
        return PmrlMemory(q, config.alpha, config.gamma, np.zeros(agents, np.int64), goals)

    @property
    def bids(self) -> Floats:
        """(agents, goals)."""
        return np.array(self.memory.goals.values.bids)

    def arrays(self) -> Arrays:
        values = {name: each.copy() for name, each in self.memory.goals.values._asdict().items()}
        return super().arrays() | under("goals", values)

    def load_state_dict(self, arrays: Arrays) -> None:
        super().load_state_dict(arrays)
        fill(self.memory.goals.values._asdict(), group("goals", arrays))


@settings
class PmrlOmQ(GoalSettings, TabularLearner):
    """PMRL-OM on Q-learning over the agent's own position. The defaults are the author's."""

    policy_class = PmrlPolicy

    episodes: Positive | None = None
    """Episodes to play: 20,000, unless total_steps is given."""
    alpha: Annotated[Fraction, Field(gt=0)] = 0.1
    """The learning rate."""
    epsilon: Fraction = 0.7
    """The chance of a random action while exploring."""
    initial_q: Real = 0.0
    """The value at which every action starts."""
    delta: Annotated[Real, Field(ge=0)] = 10.0
    """The margin of Eq. 5, for a goal that pays the paper's 10. It scales with the goal's pay."""
    random_target: Fraction = 0.15
    """The chance that an episode's target is any goal, instead of the one with the highest bid."""

    def __post_init__(self) -> None:
        if not (self.episodes or self.total_steps):
            object.__setattr__(self, "episodes", _DEFAULT_EPISODES)
        super().__post_init__()

    def _with_defaults_for(self, env: ParallelEnv | None) -> Self:
        return self if env is None else dataclasses.replace(self, goals=self.count_goals(env))

    def load_policy(self, arrays: Arrays) -> TabularPolicy:
        goals = arrays["goals/bids"].size // max(arrays["num_actions"].size, 1)
        return TabularLearner.load_policy(dataclasses.replace(self, goals=goals), arrays)
