"""Value decomposition: VDN (Sunehag et al., 2018) and QMIX (Rashid et al., 2018).

Each agent has Q-values of its own view, and a mixer makes the team's Q-value of them. The mix rises
with each agent's, so the team's best joint action is each agent's own best.

There is no replay buffer and no target network. As in PQN (Gallici et al., 2025), many envs give
varied data, and each rollout's targets are λ-returns worked out once, before its updates.
"""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import torch
from pettingzoo import ParallelEnv
from torch import Tensor, nn

from baselines.algorithm import Arrays
from baselines.config.seeds import LEARNER_STREAM, TRAINER, derived_seed
from baselines.config.settings import settings
from baselines.deep.adam import Adam
from baselines.deep.collector import Rollout
from baselines.deep.env_spec import Array, EnvSpec
from baselines.deep.learner import AboveZero, Logs, Trainer, Units
from baselines.deep.minibatches import MinibatchLearner
from baselines.deep.networks import Flags, Inputs, NetworkConfig
from baselines.deep.policy import DeepPolicy
from hetero_mazes.validation import Fraction, Positive

_SAMPLED_EPSILON = 0.05  # for a test that is not greedy


def epsilon_greedy(q_values: Array, draws: Array, epsilon: float) -> Array:
    """A draw under ε, scaled up to 0–1, also picks the random action."""
    counts = (q_values > -np.inf).sum(axis=2)
    at_random = np.minimum(draws / max(epsilon, 1e-12) * counts, counts - 1).astype(np.int64)
    actions: Array = np.where(draws < epsilon, at_random, q_values.argmax(axis=2))
    return actions


class QPolicy(DeepPolicy):
    def sample(self, scores: Array, draws: Array) -> Array:
        return epsilon_greedy(scores, draws, _SAMPLED_EPSILON)


class SumMixer(nn.Module):
    def forward(self, q_values: Tensor, states: Tensor) -> Tensor:
        return q_values.sum(-1)


class MonotonicMixer(nn.Module):
    """QMIX's Figure 2a: hypernetworks make its weights from the state, and none is negative."""

    def __init__(self, agents: int, state_size: int, units: int) -> None:
        super().__init__()
        self.hidden_weights = nn.Linear(state_size, agents * units)
        self.hidden_bias = nn.Linear(state_size, units)
        self.output_weights = nn.Linear(state_size, units)
        self.output_bias = nn.Sequential(
            nn.Linear(state_size, units), nn.ReLU(), nn.Linear(units, 1)
        )

    def forward(self, q_values: Tensor, states: Tensor) -> Tensor:
        weights = self.hidden_weights(states).abs().unflatten(-1, (q_values.shape[-1], -1))
        hidden = nn.functional.elu(
            (q_values[..., None] * weights).sum(-2) + self.hidden_bias(states)
        )
        mixed: Tensor = (hidden * self.output_weights(states).abs()).sum(-1)
        return mixed + torch.squeeze(self.output_bias(states), -1)


@settings
class Vdn(MinibatchLearner):
    """Value-decomposition networks: the team's Q-value is the sum of its agents'."""

    policy_class: ClassVar[type[DeepPolicy]] = QPolicy

    total_steps: Positive = 500_000
    """Joint steps to play over all copies, rounded up to a step of each."""
    num_envs: Positive = 64
    """Copies of the env that are played as one batch."""
    rollout_steps: Positive = 16
    """Steps of each copy between updates."""
    learning_rate: AboveZero = 0.002
    """Adam's first step size, which falls linearly to 0."""
    gamma: Fraction = 0.9
    """The discount."""
    epochs: Positive = 1
    """Passes over each rollout."""
    max_grad_norm: AboveZero = 10.0
    """Each update's gradient is clipped to this length."""
    td_lambda: Fraction = 0.6
    """From 0, for one-step targets, to 1, for whole returns."""
    final_epsilon: Fraction = 0.05
    """The chance of a random action, once it has fallen from 1."""
    exploration_fraction: Fraction = 0.5
    """The share of total_steps over which it falls."""
    input_gain: AboveZero = 3.0
    """The input is this times the view's difference from the first rollout's mean view."""

    def network_configs(self, env_spec: EnvSpec) -> dict[str, NetworkConfig]:
        configs = self.two_layer_configs(env_spec, critic=None).items()
        return {name: replace(config, input_gain=self.input_gain) for name, config in configs}

    def make_network(self, env_spec: EnvSpec) -> nn.ModuleDict:
        network = super().make_network(env_spec)
        network["mixer"] = self.make_mixer(env_spec)
        return network

    def unused_settings(self, env: ParallelEnv) -> dict[str, str]:
        if self.rollout_steps == 1:
            return {"td_lambda": "it mixes the steps of a rollout, and there is only one"}
        return super().unused_settings(env)

    def make_mixer(self, env_spec: EnvSpec) -> nn.Module:
        return SumMixer()

    def make_trainer(self, env: ParallelEnv, policy: DeepPolicy, seed: int) -> "QTrainer":
        return QTrainer(self, policy, seed)


@settings
class Qmix(Vdn):
    """QMIX: a network that reads the global `state()` mixes the agents' Q-values, in training."""

    needs_states: ClassVar[bool] = True

    mixer_units: Units = 32
    """Width of the mixer's hidden layer."""

    def make_mixer(self, env_spec: EnvSpec) -> nn.Module:
        return MonotonicMixer(len(env_spec.coarse), env_spec.state_size, self.mixer_units)


class QTrainer(Trainer):
    def __init__(self, config: Vdn, policy: DeepPolicy, seed: int) -> None:
        super().__init__(policy)
        self.config, self._seed = config, derived_seed(seed, LEARNER_STREAM, TRAINER)
        self.optimizers["team"] = Adam(policy.network, config.max_grad_norm)
        self.state["largest_rewards"] = np.zeros(1)  # of the team
        self.state["epsilon"] = np.ones(1)  # so that `init=` goes on from where it had fallen to

    def go_on_from(self, saved: Arrays) -> None:
        """A schedule of the user's own starts again from 1."""
        super().go_on_from(saved)
        if self.config.exploration_fraction != Vdn().exploration_fraction:
            self.state["epsilon"][:] = 1

    def explore(self, scores: Array, draws: Array, total_steps: int) -> Array:
        final, epsilon = self.config.final_epsilon, self.state["epsilon"]
        progress = total_steps / max(self.config.exploration_fraction * self.config.total_steps, 1)
        epsilon[0] = max(min(epsilon[0], 1 - progress * (1 - final)), final)
        return epsilon_greedy(scores, draws, epsilon[0])

    def learn(self, rollout: Rollout) -> None:
        config, mixer = self.config, self.policy.network["mixer"]
        for group, inputs in zip(self.policy.groups, rollout.inputs, strict=True):
            if not (mean := self.policy.network_of(group).centering.mean).any():
                mean.copy_(inputs.observations.mean((0, 1)))
        steps = rollout.actions, rollout.active, rollout.states[:-1], self.targets(rollout)
        samples = [config.as_sequences(self.as_tensor(array)) for array in steps]
        remaining = 1 - rollout.first_step / config.total_steps
        random = np.random.default_rng([self._seed, rollout.first_step])
        for chosen in config.shuffled(np.arange(samples[0].shape[1]), random):
            actions, active, states, targets = (part[:, chosen] for part in samples)
            q_values = self.q_values(rollout.inputs, chosen)[: len(actions)]
            taken = q_values.gather(3, actions[..., None])[..., 0]
            # The env ignores a waiting agent's action, so its best stands in, as in the targets.
            taken = torch.where(active, taken, q_values.amax(3))
            self._loss = nn.functional.mse_loss(mixer(taken, states), targets)
            self.optimizers["team"].step(self._loss, config.learning_rate * remaining)

    @torch.no_grad()
    def targets(self, rollout: Rollout) -> Array:
        """The team's λ-returns (steps, envs), for the sum of its rewards."""
        rewards = self.scaled(rollout.rewards.sum(axis=2, keepdims=True))[..., 0]
        bootstrap = np.zeros(rewards.shape)
        for final in rollout.finals:
            bootstrap[final.t, final.envs] = self.best_values(final.inputs, final.states)[0]
        values = self.best_values(rollout.inputs, rollout.states)
        return lambda_returns(rewards, values, bootstrap, rollout.starts[1:], self.config)

    def best_values(self, inputs: list[Inputs], states: Array) -> Array:
        mixed = self.policy.network["mixer"](self.q_values(inputs).amax(3), self.as_tensor(states))
        return np.asarray(mixed.numpy(force=True))

    def q_values(self, inputs: list[Inputs], chosen: Array | None = None) -> Tensor:
        """(steps, sequences, agents, actions), with -inf for an action that an agent lacks."""
        parts = []
        for group, own in zip(self.policy.groups, inputs, strict=True):
            index = None if chosen is None else group.rows(chosen)
            scores, _ = own.unroll(self.policy.network_of(group), index)
            parts.append(torch.unflatten(self.policy.padded(scores), 1, (-1, group.size)))
        return torch.cat(parts, dim=2)

    def logs(self) -> Logs:
        return {"losses": {"team/td": self._loss.item(), "team/epsilon": self.state["epsilon"][0]}}


def lambda_returns(
    rewards: Array, values: Array, bootstrap: Array, ended: Flags, config: Vdn
) -> Array:
    """Peng's Q(λ). After an episode's end comes `bootstrap`: 0, unless time ran out."""
    returns = values.copy()
    for t in reversed(range(len(rewards))):
        future = values[t + 1] + config.td_lambda * (returns[t + 1] - values[t + 1])
        returns[t] = rewards[t] + config.gamma * np.where(ended[t], bootstrap[t], future)
    return returns[:-1]
