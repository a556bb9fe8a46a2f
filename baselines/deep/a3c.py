"""Asynchronous advantage actor-critic (Mnih et al., 2016). The equations are Uwano's."""

from contextlib import AbstractContextManager, nullcontext
from typing import Annotated, Any

import numpy as np
import torch
from pettingzoo import ParallelEnv
from pydantic import Field
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

import hetero_mazes as hm
from baselines.algorithm import Arrays, Recorder, Start
from baselines.deep.batches import Array
from baselines.deep.distinct import distinct_rows
from baselines.deep.learner import (
    AboveZero,
    DeepLearner,
    Logs,
    NotNegative,
    Units,
    by_largest,
    for_each_agent,
)
from baselines.deep.networks import Blueprint, LstmPlace
from baselines.deep.policy import DeepPolicy, Roster, one_thread
from baselines.deep.rollouts import Rollout
from baselines.deep.workers import train_with_workers
from baselines.goal_values import fill
from baselines.settings import settings
from hetero_mazes.engine import entry_point
from hetero_mazes.validation import Positive

_FINE_UNITS, _COARSE_UNITS = 16, 256
_RMSPROP_DECAY, _RMSPROP_EPSILON = 0.99, 0.1


@settings
class A3c(DeepLearner):
    """A3C, with a network of its own for each agent."""

    workers: Annotated[Positive, Field(le=256)] = 1
    """Processes that train asynchronously, each on num_envs copies. Only 1 repeats exactly."""
    hidden_units: Units | tuple[Units, ...] | None = None
    """Width of the hidden layer, for all agents or for each: 16, and 256 for a coarse agent."""
    lstm: LstmPlace | tuple[LstmPlace | None, ...] | None = None
    """Where coarse agents have an LSTM; or a place, or None, for each agent."""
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
            for_each_agent(name, getattr(self, name), [None] * task.num_agents)
        return super().adapt(task)

    def blueprints(self, roster: Roster) -> list[Blueprint]:
        usual = [_COARSE_UNITS if coarse else _FINE_UNITS for coarse in roster.coarse]
        units: Any = [self.hidden_units or each for each in usual]
        units = for_each_agent("hidden_units", self.hidden_units, units)
        places: Any = [self.lstm if coarse else None for coarse in roster.coarse]
        places = for_each_agent("lstm", self.lstm, places)
        return list(map(Blueprint, roster.views, roster.actions, units, places))

    def new_trainer(self, env: ParallelEnv, policy: DeepPolicy, seed: int) -> "A3cTrainer":
        return A3cTrainer(self, policy)

    def train(
        self, env: ParallelEnv, seed: int, recorder: Recorder, start: Start | None = None
    ) -> DeepPolicy:
        if self.workers == 1:
            return super().train(env, seed, recorder, start)
        with one_thread():
            return train_with_workers(self, env, seed, recorder, start or Start())


@entry_point
def n_step_returns(rewards: Any, continues: Any, gamma: float, returns: Any) -> None:
    """Eq. 3, from the last step back. `returns` has a row more, with the values to start from."""
    for step in range(len(rewards) - 1, -1, -1):
        for copy in range(rewards.shape[1]):
            future = returns[step + 1, copy] if continues[step, copy] else 0.0
            returns[step, copy] = rewards[step, copy] + gamma * future


class A3cTrainer:
    """`shared` is what workers have in common. The policy's networks are a copy of its weights."""

    def __init__(self, config: A3c, policy: DeepPolicy) -> None:
        self.config, self.networks = config, [squad.network for squad in policy.squads]
        self._parameters = [list(network.parameters()) for network in self.networks]
        self._local = [parameters_to_vector(each).detach() for each in self._parameters]
        self.shared: Arrays = {"largest_rewards": np.zeros(policy.num_agents)}
        for agent, weights in enumerate(self._local):
            vector_to_parameters(weights, self._parameters[agent])  # they become views of it
            self.shared[f"weights_{agent}"] = weights.numpy(force=True).copy()
            self.shared[f"squares_{agent}"] = np.full(len(weights), _RMSPROP_EPSILON, np.float32)
        self.lock: AbstractContextManager[Any] = nullcontext()
        self._terms: dict[int, tuple[Tensor, ...]] = {}

    def learn(self, rollout: Rollout) -> None:
        self.descend(rollout, self.scaled(rollout.rewards))
        self.pull()

    def scaled(self, rewards: Array) -> Array:
        if self.config.largest_reward is None:
            return rewards
        return by_largest(rewards, self.shared["largest_rewards"]) * self.config.largest_reward

    def descend(self, rollout: Rollout, rewards: Array) -> None:
        for agent, parameters in enumerate(self._parameters):
            gradients = torch.autograd.grad(self.loss(agent, rollout, rewards), parameters)
            self._rmsprop(agent, torch.cat([each.reshape(-1) for each in gradients]).cpu())

    def loss(self, agent: int, rollout: Rollout, rewards: Array) -> Tensor:
        """Eq. 1 and 4, summed over the rollout."""
        config, views = self.config, rollout.views[agent]
        logits, values = self.outputs(agent, rollout)

        def mine(array: Array) -> Array:
            return np.ascontiguousarray(array[..., agent])

        returns = values.numpy(force=True).copy()
        n_step_returns(mine(rewards), mine(rollout.continues), config.gamma, returns)
        targets, actions, active, counted = (
            torch.from_numpy(array).to(views.device)
            for array in (
                returns[:-1],
                *map(mine, (rollout.actions, rollout.active, rollout.counted)),
            )
        )
        advantages = (targets - values[:-1]) * counted  # Eq. 2
        log_policy = logits[:, :-1].log_softmax(0)
        gain = log_policy.gather(0, actions[None])[0] * advantages.detach()
        entropy = -(log_policy.exp() * log_policy).sum(0)
        squared = advantages.square().sum()
        self._terms[agent] = gain.detach(), entropy.detach(), squared.detach(), active
        return config.value_weight * squared - ((gain + config.beta * entropy) * active).sum()

    def outputs(self, agent: int, rollout: Rollout) -> tuple[Tensor, Tensor]:
        """Logits (actions, steps, copies), since a long last axis is faster, and values."""
        network, views = self.networks[agent], rollout.views[agent]
        past = rollout.memories[agent], rollout.starts
        if network.is_recurrent:
            logits, values = network(views, *past)
            return logits.permute(2, 0, 1), values
        distinct, places = distinct_rows(views.flatten(0, 1))
        logits, values = network(distinct, *past)
        places = places.view(views.shape[:2])
        return logits.T[:, places], values[places]

    def _rmsprop(self, agent: int, gradient: Tensor) -> None:
        """Unlike in torch, ε is inside the root. `squares` has it added, which spares a pass."""
        length = float(gradient.dot(gradient)) ** 0.5
        if not np.isfinite(length):
            raise ValueError("training diverged; lower learning_rate, or scale the rewards down")
        clip = self.config.max_grad_norm / max(length, self.config.max_grad_norm)
        weights, squares = (
            torch.from_numpy(self.shared[f"{n}_{agent}"]) for n in ("weights", "squares")
        )
        latest = torch.addcmul(torch.tensor(_RMSPROP_EPSILON), gradient, gradient, value=clip**2)
        squares.lerp_(latest, 1 - _RMSPROP_DECAY)
        weights.addcmul_(gradient, squares.rsqrt(), value=-self.config.learning_rate * clip)

    def pull(self) -> None:
        """Bring the networks up to date."""
        for agent, weights in enumerate(self._local):
            weights.copy_(torch.from_numpy(self.shared[f"weights_{agent}"]))

    def logs(self) -> Logs:
        row = {}
        for agent, terms in self._terms.items():
            gain, entropy, squared, active = (term.numpy(force=True) for term in terms)
            count = max(int(active.sum()), 1)
            row[f"agent_{agent}/policy"] = -float((gain * active).sum()) / count
            row[f"agent_{agent}/value"] = float(squared) / count
            row[f"agent_{agent}/entropy"] = float((entropy * active).sum()) / count
        return {"losses": row}

    def arrays(self) -> Arrays:
        return self.shared

    def take(self, arrays: Arrays) -> None:
        fill(self.arrays(), arrays)
        self.pull()
