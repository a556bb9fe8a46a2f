"""Asynchronous advantage actor-critic (Mnih et al., 2016). The equations are Uwano's."""

from contextlib import AbstractContextManager, nullcontext
from typing import Annotated, Any, TypeVar

import numpy as np
import torch
from pettingzoo import ParallelEnv
from pydantic import Field
from torch import Tensor

import hetero_mazes as hm
from baselines.algorithm import Arrays, Recorder, Start
from baselines.deep.batches import Array
from baselines.deep.distinct import distinct_rows
from baselines.deep.learner import AboveZero, DeepLearner, Logs, NotNegative, Units, by_largest
from baselines.deep.networks import Blueprint, LstmPlace
from baselines.deep.optimisers import FlatWeights, flat_gradients, new_squares, rmsprop
from baselines.deep.policy import DeepPolicy, one_thread
from baselines.deep.rollouts import Rollout
from baselines.deep.roster import Roster
from baselines.deep.workers import train_with_workers
from baselines.runs.arrays import fill
from baselines.settings import settings
from hetero_mazes.engine import entry_point
from hetero_mazes.validation import Positive

T = TypeVar("T")

_FINE_UNITS, _COARSE_UNITS = 16, 256
_AGENTS_A_PASS = 4  # they share the calls of one loss, but hold their activations all at once


@settings
class A3c(DeepLearner):
    """A3C, with a network of its own for each agent."""

    workers: Annotated[Positive, Field(le=256)] = 1
    """Processes that train asynchronously, each on num_envs copies. Only 1 repeats exactly."""
    hidden_units: Units | tuple[Units, ...] | None = None
    """Width of the hidden layer, for all agents or for each: 16, and 256 for a coarse agent."""
    lstm: LstmPlace | tuple[LstmPlace | None, ...] | None = None
    """Where coarse agents, if any, have an LSTM; or a place, or None, for each agent."""
    beta: NotNegative = 0.01
    """The weight of the policy's entropy."""
    value_weight: NotNegative = 0.25
    """The weight of the squared advantage."""
    max_grad_norm: AboveZero = 40.0
    """Each agent's gradient is clipped to this length."""
    largest_reward: AboveZero | None = 10.0
    """Each agent scales its rewards so that the largest it has met is this, the paper's; with
    None it takes them as they come."""

    def adapt(self, task: hm.Task) -> hm.Task:
        for name in ("hidden_units", "lstm"):  # so that a sweep refuses them before any run
            for_each_agent(name, getattr(self, name), task.num_agents)
        return super().adapt(task)

    def unused_settings(self, env: ParallelEnv) -> dict[str, str]:
        if isinstance(self.lstm, str) and not any(Roster.of(env).coarse):
            each = (self.lstm,) * len(env.possible_agents)
            return {"lstm": f"one place is for coarse agents, and there is none; try lstm={each}"}
        return {}

    def blueprints(self, roster: Roster) -> list[Blueprint]:
        usual = [_COARSE_UNITS if coarse else _FINE_UNITS for coarse in roster.coarse]
        units = for_each_agent("hidden_units", self.hidden_units, len(usual))
        places = for_each_agent("lstm", self.lstm, len(usual))
        if not isinstance(self.lstm, tuple):
            places = [self.lstm if coarse else None for coarse in roster.coarse]
        return [
            Blueprint(roster.views[i], roster.actions[i], units[i] or usual[i], places[i])
            for i in range(len(usual))
        ]

    def new_trainer(self, env: ParallelEnv, policy: DeepPolicy, seed: int) -> "A3cTrainer":
        return A3cTrainer(self, policy)

    def train(
        self, env: ParallelEnv, seed: int, recorder: Recorder, start: Start | None = None
    ) -> DeepPolicy:
        if self.workers == 1:
            return super().train(env, seed, recorder, start)
        with one_thread():
            return train_with_workers(self, env, seed, recorder, start or Start())


def for_each_agent(name: str, value: T | tuple[T, ...], agents: int) -> list[T]:
    values = list(value) if isinstance(value, tuple) else [value] * agents
    if len(values) != agents:
        raise ValueError(
            f"{name} has {len(values)} values for {agents} agents; "
            "give one for all, or one per agent"
        )
    return values


@entry_point
def n_step_returns(rewards: Any, continues: Any, gamma: float, returns: Any) -> None:
    """Eq. 3, by agent, step and copy. `returns` has a step more, with the values to start from."""
    for agent in range(rewards.shape[0]):
        for step in range(rewards.shape[1] - 1, -1, -1):
            for copy in range(rewards.shape[2]):
                future = returns[agent, step + 1, copy] if continues[agent, step, copy] else 0.0
                returns[agent, step, copy] = rewards[agent, step, copy] + gamma * future


class A3cTrainer:
    """`shared` is what workers have in common. The policy's networks are a copy of its weights."""

    def __init__(self, config: A3c, policy: DeepPolicy) -> None:
        self.config, self.networks = config, [squad.network for squad in policy.squads]
        self._local = [FlatWeights(network) for network in self.networks]
        self.shared: Arrays = {"largest_rewards": np.zeros(policy.num_agents)}
        for agent, weights in enumerate(self._local):
            self.shared[f"weights_{agent}"] = weights.vector.numpy(force=True).copy()
            self.shared[f"squares_{agent}"] = new_squares(len(weights.vector))
        self.lock: AbstractContextManager[Any] = nullcontext()
        size = _AGENTS_A_PASS if len(set(policy.roster.actions)) == 1 else 1
        team = range(policy.num_agents)
        self._passes = [team[first : first + size] for first in team[::size]]
        self._terms: dict[range, tuple[Tensor, ...]] = {}

    def learn(self, rollout: Rollout) -> None:
        self.descend(rollout, self.scaled(rollout.rewards))
        self.pull()

    def scaled(self, rewards: Array) -> Array:
        if self.config.largest_reward is None:
            return rewards
        return by_largest(rewards, self.shared["largest_rewards"]) * self.config.largest_reward

    def descend(self, rollout: Rollout, rewards: Array) -> None:
        config = self.config
        for agents in self._passes:
            loss = self.loss(agents, rollout, rewards)
            gradients = flat_gradients(loss, [self._local[agent] for agent in agents])
            for agent, gradient in zip(agents, gradients, strict=True):
                weights, squares = self.shared[f"weights_{agent}"], self.shared[f"squares_{agent}"]
                rmsprop(
                    weights, squares, gradient.cpu(), config.learning_rate, config.max_grad_norm
                )

    def loss(self, agents: range, rollout: Rollout, rewards: Array) -> Tensor:
        """Eq. 1 and 4, summed over the rollout and over `agents`, who share no weights."""
        config, outputs = self.config, [self.outputs(agent, rollout) for agent in agents]
        logits, values = map(torch.stack, zip(*outputs, strict=True))

        def theirs(array: Array, dtype: type) -> Array:
            """As (agents, steps, copies)."""
            return array.transpose(2, 0, 1)[agents.start : agents.stop].astype(dtype, order="C")

        returns = values.numpy(force=True).copy()
        n_step_returns(
            theirs(rewards, float), theirs(rollout.continues, bool), config.gamma, returns
        )
        masks = (theirs(mask, np.float32) for mask in (rollout.active, rollout.counted))
        targets, actions, active, counted = (
            torch.from_numpy(array).to(values.device)
            for array in (returns[:, :-1], theirs(rollout.actions, np.int64)[:, None], *masks)
        )
        advantages = (targets - values[:, :-1]) * counted  # Eq. 2
        log_policy = logits[:, :, :-1].log_softmax(1)
        gain = log_policy.gather(1, actions).squeeze(1) * advantages.detach()
        entropy = -(log_policy.exp() * log_policy).sum(1)
        squared = advantages * advantages
        self._terms[agents] = gain.detach(), entropy.detach(), squared.detach(), active
        return (config.value_weight * squared - (gain + config.beta * entropy) * active).sum()

    def outputs(self, agent: int, rollout: Rollout) -> tuple[Tensor, Tensor]:
        """Logits (actions, steps, copies), since a long last axis is faster, and values."""
        network, views = self.networks[agent], rollout.views[agent]
        past = rollout.memories[agent], rollout.starts
        if network.is_recurrent:
            logits, values = network(views, *past)
            return logits.permute(2, 0, 1), values
        rows, shape = views.flatten(0, 1), views.shape[:2]
        firsts, places = distinct_rows(rows)
        logits, values = network(rows.index_select(0, firsts), *past)
        logits = logits.T.gather(1, places.expand(logits.shape[1], -1))
        return logits.view(-1, *shape), values.gather(0, places).view(shape)

    def pull(self) -> None:
        """Bring the networks up to date."""
        for agent, weights in enumerate(self._local):
            weights.vector.copy_(torch.from_numpy(self.shared[f"weights_{agent}"]))

    def logs(self) -> Logs:
        row = {}
        for agents, terms in self._terms.items():
            arrays = (term.numpy(force=True) for term in terms)
            for agent, gain, entropy, squared, active in zip(agents, *arrays, strict=True):
                count = max(int(active.sum()), 1)
                row[f"agent_{agent}/policy"] = -float((gain * active).sum()) / count
                row[f"agent_{agent}/value"] = float(torch.from_numpy(squared).sum()) / count
                row[f"agent_{agent}/entropy"] = float((entropy * active).sum()) / count
        return {"losses": row}

    def arrays(self) -> Arrays:
        return self.shared

    def take(self, arrays: Arrays) -> None:
        fill(self.arrays(), arrays)
        self.pull()

    def go_on_from(self, arrays: Arrays) -> None:
        """A state of another shape, as after a change of `memory_length`, starts afresh."""
        if all(arrays[name].shape == each.shape for name, each in self.shared.items()):
            fill(self.shared, arrays)
        else:
            names = ["largest_rewards", *(n for n in self.shared if n.startswith("squares_"))]
            fill({name: self.shared[name] for name in names}, arrays)
        self.pull()
