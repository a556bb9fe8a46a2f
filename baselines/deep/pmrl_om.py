"""Uwano's PMRL-OM (2022): A3C on an internal reward. `baselines.goal_values` has the equations.

The network never sees the target, so bids and rewards can wait until a rollout has been played.
"""

from typing import Any, NamedTuple

import numpy as np
from pettingzoo import ParallelEnv

from baselines import goal_values as gv
from baselines.algorithm import Arrays
from baselines.config.seeds import LEARNER_STREAM, TRAINER, derived_seed
from baselines.config.settings import settings
from baselines.deep.a3c import A3c, A3cTrainer
from baselines.deep.collector import Rollout
from baselines.deep.env_spec import Array
from baselines.deep.learner import Logs
from baselines.deep.networks import LstmPlace
from baselines.deep.policy import DeepPolicy
from baselines.runs.arrays import under
from hetero_mazes.engine import Record, Records, entry_point, jitable, new_streams

_MOST_LOGGED_BIDS = 256


@settings
class PmrlOm(gv.GoalSettings, A3c):
    """Uwano's PMRL-OM on A3C, as published."""

    lstm: LstmPlace | tuple[LstmPlace | None, ...] | None = "hidden"
    """Where coarse agents, if any, have an LSTM; or a place, or None, for each agent."""

    def make_trainer(self, env: ParallelEnv, policy: DeepPolicy, seed: int) -> "PmrlOmTrainer":
        return PmrlOmTrainer(self, policy, self.count_goals(env), seed)


class PmrlOmTrainer(A3cTrainer):
    def __init__(self, config: PmrlOm, policy: DeepPolicy, goals: int, seed: int) -> None:
        super().__init__(config, policy)
        self.rules, agents = config.bid_rules(config.gamma), policy.num_agents
        self.state |= gv.new_goal_values(agents, goals, config.memory_length)._asdict()
        self.episodes = np.zeros((agents, config.num_envs), gv.EPISODE_STATE)
        streams = new_streams(derived_seed(seed, LEARNER_STREAM, TRAINER), self.episodes.size)
        self.episodes["stream"] = streams.reshape(self.episodes.shape)

    def rewards_of(self, rollout: Rollout) -> Array:
        rewards = super().rewards_of(rollout)
        values = gv.GoalValues(*(self.state[name] for name in gv.GoalValues._fields))
        with self.lock:
            for agent, episodes in enumerate(self.episodes):
                steps = rollout.starts, rollout.goals[..., agent], rewards[..., agent]
                self.bid(Bidder(values, self.rules, agent, episodes, *steps), rollout)
        return rewards

    def bid(self, bidder: "Bidder", rollout: Rollout) -> None:
        _bid(bidder)

    def logs(self) -> Logs:
        bids = self.state["bids"]
        shown = bids[: max(_MOST_LOGGED_BIDS // bids.shape[1], 1)]
        row = {f"agent_{a}/goal_{g}": float(bid) for (a, g), bid in np.ndenumerate(shown)}
        return {**super().logs(), "bids": row}

    def state_dict(self) -> dict[str, Any]:
        fields = {name: self.episodes[name] for name in gv.EPISODE_STATE.names or ()}
        return super().state_dict() | under("episode_states", fields)

    def load_state_dict(self, saved: Arrays) -> None:
        super().load_state_dict(saved)
        targets = self.episodes["target"]
        if not 0 <= targets.min() <= targets.max() < self.state["bids"].shape[1]:
            raise ValueError("the checkpoint is damaged: an agent aims at a goal that is not there")


class Bidder(NamedTuple):
    """One agent, and its part of a rollout by step and env."""

    values: gv.GoalValues
    rules: gv.BidRules
    agent: int
    episodes: Records  # (envs,)
    starts: Any
    goals: Any
    rewards: Any  # made internal ones in place


@entry_point
def _bid(bidder: Bidder) -> None:
    for t in range(len(bidder.rewards)):
        for env in range(len(bidder.episodes)):
            episode = count_step(bidder, t, env)
            shape_reward(bidder, t, env)
            if bidder.starts[t + 1, env]:
                gv.remember(bidder.values, bidder.agent, episode)
                move_targets_bid(bidder, episode)


@jitable
def count_step(bidder: Bidder, t: int, env: int) -> Record:
    """Gives the episode's state. Its first step chooses its target."""
    episode = bidder.episodes[env]
    if bidder.starts[t, env]:
        gv.choose_target(bidder.values, bidder.rules, bidder.agent, episode)
        episode.steps = 0
    episode.steps += 1
    return episode


@jitable
def shape_reward(bidder: Bidder, t: int, env: int) -> None:
    """Eq. 5, if the step reached the target."""
    values, rules, agent, episodes, _, goals, rewards = bidder
    episode, goal, reward = episodes[env], goals[t, env], rewards[t, env]
    rewards[t, env] = gv.shaped_reward(values, rules, agent, episode, episode.steps, goal, reward)


@jitable
def move_targets_bid(bidder: Bidder, episode: Record) -> None:
    """Eq. 10, with the φ of Eq. 11."""
    values, rules, agent = bidder.values, bidder.rules, bidder.agent
    phi = gv.modified_phi(values, agent, episode.target, gv.was_rewarded(rules, episode))
    gv.move_bid(values, rules, agent, episode.target, phi)
