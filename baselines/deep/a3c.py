"""Asynchronous advantage actor-critic (Mnih et al., 2016). The equations are Uwano's."""

import math
from typing import Annotated, Any

import numpy as np
import torch
from pettingzoo import ParallelEnv
from pydantic import Field
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from baselines.algorithm import Recorder, Start
from baselines.config.settings import settings
from baselines.deep.collector import Rollout
from baselines.deep.env_spec import Array, EnvSpec
from baselines.deep.learner import AboveZero, DeepLearner, Logs, NotNegative, Trainer, Units
from baselines.deep.networks import LstmPlace, NetworkConfig
from baselines.deep.policy import DeepPolicy
from baselines.deep.workers import train_with_workers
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
    None it takes them as they come. This is ours, for tasks that pay otherwise."""

    def unused_settings(self, env: ParallelEnv) -> dict[str, str]:
        if isinstance(self.lstm, str) and not any(EnvSpec.of(env).coarse):
            each = (self.lstm,) * len(env.possible_agents)
            return {"lstm": f"one place is for coarse agents, and there is none; try lstm={each}"}
        return {}

    def network_configs(self, env_spec: EnvSpec) -> dict[str, NetworkConfig]:
        units = _for_each_agent("hidden_units", self.hidden_units, len(env_spec.coarse))
        places = _for_each_agent("lstm", self.lstm, len(env_spec.coarse))
        return {
            f"agent_{agent}": NetworkConfig(
                inputs=env_spec.observation_sizes[agent],
                actions=env_spec.action_counts[agent],
                units=units[agent] or (_COARSE_UNITS if is_coarse else _FINE_UNITS),
                lstm=places[agent] if is_coarse or isinstance(self.lstm, tuple) else None,
                grid=env_spec.grids[agent],
            )
            for agent, is_coarse in enumerate(env_spec.coarse)
        }

    def make_trainer(self, env: ParallelEnv, policy: DeepPolicy, seed: int) -> "A3cTrainer":
        return A3cTrainer(self, policy)

    def train(
        self, env: ParallelEnv, seed: int, recorder: Recorder, start: Start | None = None
    ) -> DeepPolicy:
        if self.workers == 1:
            return super().train(env, seed, recorder, start)
        return train_with_workers(self, self.workers, env, seed, recorder, start or Start())


class A3cTrainer(Trainer):
    """As in the paper, the global weights take the steps, and the networks are a local copy."""

    def __init__(self, config: A3c, policy: DeepPolicy) -> None:
        super().__init__(policy)
        self.config, self.networks = config, [policy.network_of(g) for g in policy.groups]
        self._parameters = [[p for p in n.parameters() if p.requires_grad] for n in self.networks]
        self._weights = [parameters_to_vector(each).detach() for each in self._parameters]
        self._terms: dict[int, tuple[Tensor, ...]] = {}
        for agent, weights in enumerate(self._weights):
            vector_to_parameters(weights, self._parameters[agent])  # they become views of it
            self.state[f"weights_{agent}"] = weights.numpy(force=True).copy()
            self.state[f"mean_squares_{agent}"] = np.zeros(len(weights), np.float32)

    def learn(self, rollout: Rollout) -> None:
        rewards = self.rewards_of(rollout)
        for agent, parameters in enumerate(self._parameters):
            loss = self.loss(agent, rollout, rewards)
            gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
            self.rmsprop(agent, torch.cat([gradient.ravel() for gradient in gradients]).cpu())
        self.pull()

    def rewards_of(self, rollout: Rollout) -> Array:
        """Those to learn from, in a new array."""
        if self.config.largest_reward is None:
            return rollout.rewards.copy()
        return self.scaled(rollout.rewards) * self.config.largest_reward

    def loss(self, agent: int, rollout: Rollout, rewards: Array) -> Tensor:
        """Eq. 1 and 4, summed over the rollout."""
        config = self.config
        logits, values = rollout.inputs[agent].unroll(self.networks[agent])
        returns = values.numpy(force=True).copy()
        n_step_returns(rewards[..., agent], rollout.continues[..., agent], config.gamma, returns)
        own = (array[..., agent] for array in (rollout.actions, rollout.active, rollout.value_mask))
        actions, active, value_mask, targets = map(self.as_tensor, (*own, returns[:-1]))
        advantages = (targets - values[:-1]) * value_mask  # Eq. 2
        log_probs = logits[:-1].permute(2, 0, 1).log_softmax(0)  # quicker than on the last axis
        gain = log_probs.gather(0, actions[None])[0] * advantages.detach()
        entropy = -(log_probs.exp() * log_probs).sum(0)
        squared = advantages * advantages
        self._terms[agent] = gain.detach(), entropy.detach(), squared.detach(), active
        return (config.value_weight * squared - (gain + config.beta * entropy) * active).sum()

    def rmsprop(self, agent: int, gradient: Tensor) -> None:
        """One step of the global weights. As in the paper, and unlike torch, ε is in the root."""
        norm, limit = float(gradient.dot(gradient)) ** 0.5, self.config.max_grad_norm
        if not math.isfinite(norm):
            raise ValueError("training diverged; lower learning_rate, or scale the rewards down")
        gradient *= limit / max(norm, limit)
        weights = torch.from_numpy(self.state[f"weights_{agent}"])
        mean_squares = torch.from_numpy(self.state[f"mean_squares_{agent}"])
        mean_squares.lerp_(gradient * gradient, 1 - _RMSPROP_DECAY)
        scales = (mean_squares + _RMSPROP_EPSILON).rsqrt_()
        weights.addcmul_(gradient, scales, value=-self.config.learning_rate)

    def pull(self) -> None:
        for agent, weights in enumerate(self._weights):
            weights.copy_(torch.from_numpy(self.state[f"weights_{agent}"]))

    def push(self, agent: int) -> None:
        """Make an edit to an agent's network global."""
        self.state[f"weights_{agent}"][:] = self._weights[agent].numpy(force=True)

    def state_dict(self) -> dict[str, Any]:
        return {n: a for n, a in super().state_dict().items() if not n.startswith("weights_")}

    def logs(self) -> Logs:
        row = {}
        for agent, terms in self._terms.items():
            gain, entropy, squared, active = (term.numpy(force=True) for term in terms)
            count = max(int(active.sum()), 1)
            row[f"agent_{agent}/policy"] = -float(gain[active].sum(dtype=float)) / count
            row[f"agent_{agent}/value"] = float(squared.sum(dtype=float)) / count
            row[f"agent_{agent}/entropy"] = float(entropy[active].sum()) / count
        return {"losses": row}


@entry_point
def n_step_returns(rewards: Any, continues: Any, gamma: float, returns: Any) -> None:
    """Eq. 3, by step and env. `returns` has a step more, with the values to bootstrap from."""
    for t in range(len(rewards) - 1, -1, -1):
        for env in range(rewards.shape[1]):
            future = returns[t + 1, env] if continues[t, env] else 0.0
            returns[t, env] = rewards[t, env] + gamma * future


def _for_each_agent(name: str, value: Any, agents: int) -> list[Any]:
    values = list(value) if isinstance(value, tuple) else [value] * agents
    if len(values) != agents:
        raise ValueError(f"{name} has {len(values)} values for {agents} agents; give 1 or {agents}")
    return values
