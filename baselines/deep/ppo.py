"""Proximal policy optimisation (Schulman et al., 2017) for teams: IPPO and MAPPO."""

from typing import ClassVar, NamedTuple

import numpy as np
import torch
from pettingzoo import ParallelEnv
from torch import Tensor

from baselines.config.seeds import LEARNER_STREAM, TRAINER, derived_seed
from baselines.config.settings import settings
from baselines.deep.adam import Adam
from baselines.deep.collector import Rollout
from baselines.deep.env_spec import Array, EnvSpec
from baselines.deep.learner import AboveZero, Logs, NotNegative, Trainer
from baselines.deep.minibatches import MinibatchLearner, masked_mean
from baselines.deep.networks import Flags, NetworkConfig
from baselines.deep.policy import DeepPolicy
from hetero_mazes.validation import Fraction, Positive

_MOST_ENVS, _STEPS_AN_ENV = 512, 2048  # so that a short run still has updates, and ends episodes
_TERMS = "policy", "value", "entropy", "kl"


@settings
class Ippo(MinibatchLearner):
    """Independent PPO (de Witt et al., 2020): an agent's actor and critic see only its own view."""

    total_steps: Positive = 12_000_000
    """Joint steps to play over all copies. The Yield tasks change at 10 million."""
    num_envs: Positive | None = None  # type: ignore[assignment]
    """Copies of the env that are played as one batch: 512, or fewer if the budget is short."""
    rollout_steps: Positive = 32
    """Steps of each copy between updates."""
    clip_range: AboveZero = 0.2
    """How far from 1 the ratio of an action's new probability to its old one is worth moving."""
    gae_lambda: Fraction = 0.95
    """From 0, for one-step advantages, to 1, for whole returns."""
    beta: NotNegative = 0.1
    """The weight of the policy's entropy, against standardised advantages."""
    advantage_epsilon: AboveZero = 0.01
    """Added to the advantages' standard deviation before they are divided by it. A policy with
    nothing left to learn then keeps some randomness, to explore with after a change."""
    value_weight: NotNegative = 0.5
    """The weight of the critic's squared error."""

    def __post_init__(self) -> None:
        if self.num_envs is None:
            affordable = self.total_steps // _STEPS_AN_ENV
            object.__setattr__(self, "num_envs", min(max(affordable, 1), _MOST_ENVS))

    def unused_settings(self, env: ParallelEnv) -> dict[str, str]:
        if self.epochs == self.minibatches == 1:
            return {"clip_range": "the policy is clipped only from a rollout's second update on"}
        if self.rollout_steps == 1:
            return {"gae_lambda": "it mixes the steps of a rollout, and there is only one"}
        return super().unused_settings(env)

    def network_configs(self, env_spec: EnvSpec) -> dict[str, NetworkConfig]:
        return self.two_layer_configs(env_spec, critic="separate")

    def make_trainer(self, env: ParallelEnv, policy: DeepPolicy, seed: int) -> "PpoTrainer":
        return PpoTrainer(self, policy, seed)


@settings
class Mappo(Ippo):
    """Multi-agent PPO (Yu et al., 2022). In training, the critic reads the env's global `state()`.

    The actors see only their own views, so the policy plays without it.
    """

    needs_states: ClassVar[bool] = True

    def network_configs(self, env_spec: EnvSpec) -> dict[str, NetworkConfig]:
        return self.two_layer_configs(env_spec, "separate", env_spec.state_size)


class Samples(NamedTuple):
    """One network's part of a rollout, each as (steps, sequences)."""

    actions: Tensor
    log_probs: Tensor  # of those actions, when they were drawn
    advantages: Tensor  # standardised
    returns: Tensor
    active: Tensor
    value_mask: Tensor


class PpoTrainer(Trainer):
    def __init__(self, config: Ippo, policy: DeepPolicy, seed: int) -> None:
        super().__init__(policy)
        self.config, self._seed = config, derived_seed(seed, LEARNER_STREAM, TRAINER)
        self._terms = {group.name: torch.full((4,), torch.nan) for group in policy.groups}
        for group in policy.groups:
            self.optimizers[group.name] = Adam(policy.network_of(group), config.max_grad_norm)

    def learn(self, rollout: Rollout) -> None:
        config, rewards = self.config, self.scaled(rollout.rewards)
        random = np.random.default_rng([self._seed, rollout.first_step])
        for number, group in enumerate(self.policy.groups):
            network, inputs = self.policy.network_of(group), rollout.inputs[number]
            samples = self.samples(rollout, rewards, number)
            useful = np.flatnonzero(samples.value_mask.numpy(force=True).any(axis=0))
            for chosen in config.shuffled(useful, random):
                index = self.as_tensor(chosen)
                batch = Samples(*(part.gather(1, index.expand(len(part), -1)) for part in samples))
                steps = len(batch.actions)
                logits, values = (output[:steps] for output in inputs.unroll(network, chosen))
                loss, self._terms[group.name] = ppo_loss(batch, logits, values, config)
                self.optimizers[group.name].step(loss, config.learning_rate)

    @torch.no_grad()
    def samples(self, rollout: Rollout, rewards: Array, number: int) -> Samples:
        """Those of group `number`, by the network as it was when it acted."""
        config, group = self.config, self.policy.groups[number]
        network = self.policy.network_of(group)

        def rows(array: Array) -> Array:
            return array[:, :, group.agents].reshape(len(array), -1)

        def sequences(array: Array | Tensor) -> Tensor:
            return config.as_sequences(self.as_tensor(array))

        logits, values = rollout.inputs[number].unroll(network)
        final_values = np.zeros(rollout.rewards.shape, np.float32)
        for final in rollout.finals:
            found = final.inputs[number].unroll(network)[1].numpy(force=True)
            final_values[final.t, final.envs, group.agents] = found.reshape(-1, group.size)
        bootstrap = rows(final_values * rollout.truncated)
        steps = rows(rewards), values.numpy(force=True), bootstrap, rows(rollout.continues)
        advantages = sequences(gae(*steps, config))
        actions, active = sequences(rows(rollout.actions)), sequences(rows(rollout.active))
        centred = advantages - masked_mean(advantages, active)
        deviation = masked_mean(centred.square(), active).sqrt()
        return Samples(
            actions=actions,
            log_probs=_log_softmax(sequences(logits[:-1])).gather(0, actions[None])[0],
            advantages=centred / (deviation + config.advantage_epsilon),
            returns=advantages + sequences(values[:-1]),
            active=active,
            value_mask=sequences(rows(rollout.value_mask)),
        )

    def logs(self) -> Logs:
        names = (f"{owner}/{term}" for owner in self._terms for term in _TERMS)
        values = torch.cat([terms.cpu() for terms in self._terms.values()]).tolist()
        return {"losses": dict(zip(names, values, strict=True))}


def gae(rewards: Array, values: Array, bootstrap: Array, continues: Flags, config: Ippo) -> Array:
    """Generalised advantage estimation (Schulman et al., 2016, Eq. 16), by step and row.

    Where a return does not continue, `bootstrap` stands for the rest: 0, unless time ran out.
    """
    next_values = np.where(continues, values[1:], bootstrap)
    advantages: Array = (rewards + config.gamma * next_values - values[:-1]).astype(np.float32)
    for t in reversed(range(len(advantages) - 1)):
        advantages[t] += config.gamma * config.gae_lambda * advantages[t + 1] * continues[t]
    return advantages


def ppo_loss(batch: Samples, logits: Tensor, values: Tensor, config: Ippo) -> tuple[Tensor, Tensor]:
    """Eq. 9, negated, and its terms. Steps at which an agent only waits train only its critic."""
    log_probs = _log_softmax(logits)
    log_ratios = log_probs.gather(0, batch.actions[None])[0] - batch.log_probs
    ratios = log_ratios.exp()
    clipped = ratios.clamp(1 - config.clip_range, 1 + config.clip_range)
    gains = torch.minimum(ratios * batch.advantages, clipped * batch.advantages)  # Eq. 7
    policy = -masked_mean(gains, batch.active)
    value = masked_mean((values - batch.returns).square(), batch.value_mask)
    entropy = -masked_mean((log_probs.exp() * log_probs).sum(0), batch.active)
    kl = masked_mean((ratios - 1 - log_ratios).detach(), batch.active)  # only logged
    loss = policy + config.value_weight * value - config.beta * entropy
    return loss, torch.stack([policy, value, entropy, kl]).detach()


def _log_softmax(logits: Tensor) -> Tensor:
    """With the actions first, since a short last axis is slow."""
    return logits.permute(2, 0, 1).log_softmax(0)
