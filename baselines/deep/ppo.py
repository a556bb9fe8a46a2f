"""Proximal policy optimisation (Schulman et al., 2017) for teams: IPPO and MAPPO."""

from typing import ClassVar, NamedTuple

import numpy as np
import torch
from pettingzoo import ParallelEnv
from torch import Tensor

import hetero_mazes as hm
from baselines.algorithm import Arrays
from baselines.deep.learner import AboveZero, DeepLearner, Logs, NotNegative, Units, by_largest
from baselines.deep.networks import Blueprint
from baselines.deep.optimisers import Adam
from baselines.deep.policy import DeepPolicy
from baselines.deep.replay import Minibatch, Replay, advantages_of, masked_mean
from baselines.deep.rollouts import Rollout
from baselines.deep.roster import Roster
from baselines.runs.arrays import fill, group, under
from baselines.seeds import LEARNER_STREAM, TRAINER, derived_seed
from baselines.settings import settings
from hetero_mazes.validation import Fraction, Positive

_HIDDEN_LAYERS = 2
_MOST_COPIES, _STEPS_A_COPY = 512, 2048  # so that a short run still has updates, and ends episodes


@settings
class Ippo(DeepLearner):
    """Independent PPO (de Witt et al., 2020): an agent's actor and critic see only its own view."""

    keeps_values: ClassVar[bool] = True

    total_steps: Positive = 12_000_000
    """Joint steps to play over all copies. The Yield tasks change at 10 million."""
    num_envs: Positive | None = None  # type: ignore[assignment]
    """Copies of the env that are played as one batch: 512, or fewer if the budget is short."""
    rollout_steps: Positive = 32
    """Steps of each copy between updates."""
    learning_rate: AboveZero = 0.002
    """Adam's step size."""
    shared_weights: bool = False
    """Whether all agents use one actor and one critic, given a one-hot of the agent."""
    recurrent: bool = False
    """Whether the second hidden layer of the actor and of the critic is an LSTM."""
    hidden_units: Units = 64
    """Width of the two hidden layers."""
    epochs: Positive = 2
    """Passes over each rollout."""
    minibatches: Positive = 4
    """Updates in each pass."""
    clip_range: AboveZero = 0.2
    """How far from 1 the ratio of an action's new chance to its old one is worth moving."""
    gae_lambda: Fraction = 0.95
    """From 0, for one-step advantages, to 1, for whole returns."""
    beta: NotNegative = 0.1
    """The weight of the policy's entropy, against standardised advantages."""
    advantage_epsilon: AboveZero = 0.01
    """Added to the advantages' standard deviation before they are divided by it. A policy with
    nothing left to learn then keeps some randomness, to explore with after a change."""
    value_weight: NotNegative = 0.5
    """The weight of the critic's squared error."""
    max_grad_norm: AboveZero = 0.5
    """Each network's gradient is clipped to this length."""

    def __post_init__(self) -> None:
        if self.num_envs is None:
            affordable = self.total_steps // _STEPS_A_COPY
            object.__setattr__(self, "num_envs", min(max(affordable, 1), _MOST_COPIES))

    def adapt(self, task: hm.Task) -> hm.Task:
        """Where weights are shared, an input should stand for the same cell to every agent."""
        return super().adapt(task).replace(upsample=self.shared_weights)

    def unused_settings(self, env: ParallelEnv) -> dict[str, str]:
        unused, rows = {}, self.num_envs or 1
        rows *= len(env.possible_agents) if self.shared_weights else 1
        rows *= 1 if self.recurrent else self.rollout_steps
        if self.minibatches > rows:
            unused["minibatches"] = f"a rollout splits into at most {rows}; raise num_envs"
        if self.epochs == self.minibatches == 1:
            unused["clip_range"] = "the policy is clipped only from a rollout's second update on"
        return unused

    def state_size(self, roster: Roster) -> int:
        """How many numbers of the global state the critic reads."""
        return 0

    def blueprints(self, roster: Roster) -> list[Blueprint]:
        sizes, identity = list(zip(roster.views, roster.actions, strict=True)), 0
        if self.shared_weights:
            if len(set(roster.actions)) > 1:
                raise ValueError(
                    "for shared_weights all agents need the same number of actions, "
                    f"but they have {roster.actions}"
                )
            sizes, identity = [max(sizes)], len(sizes)
        state = self.state_size(roster)
        return [
            Blueprint(
                view + identity,
                actions,
                self.hidden_units,
                lstm="hidden" if self.recurrent else None,
                depth=_HIDDEN_LAYERS,
                separate_critic=True,
                state_inputs=state + identity if state else 0,
            )
            for view, actions in sizes
        ]

    def new_trainer(self, env: ParallelEnv, policy: DeepPolicy, seed: int) -> "PpoTrainer":
        return PpoTrainer(self, policy, seed)


@settings
class Mappo(Ippo):
    """Multi-agent PPO (Yu et al., 2022). In training, the critic reads the env's global `state()`.

    The actors see only their own views, so the policy plays without it.
    """

    def state_size(self, roster: Roster) -> int:
        if not roster.state:
            raise ValueError(
                "mappo's critic reads state(), but this env has no state_space; use ippo"
            )
        return roster.state


class Terms(NamedTuple):
    """Means over a minibatch."""

    policy: Tensor
    value: Tensor
    entropy: Tensor
    kl: Tensor  # an estimate of how far the policy has moved since the rollout; only logged

    def loss(self, config: Ippo) -> Tensor:
        """Eq. 9, negated."""
        return self.policy + config.value_weight * self.value - config.beta * self.entropy


def terms_of(batch: Minibatch, clip_range: float) -> Terms:
    """Steps at which an agent only waits for its team teach its critic, and not its actor."""
    samples, log_policy, values = batch
    log_ratios = log_policy.gather(0, samples.actions[None])[0] - samples.log_chances
    ratios = log_ratios.exp()
    clipped = ratios.clamp(1 - clip_range, 1 + clip_range)
    gains = torch.minimum(ratios * samples.advantages, clipped * samples.advantages)  # Eq. 7
    return Terms(
        policy=-masked_mean(gains, samples.active),
        value=masked_mean((values - samples.returns).square(), samples.counted),
        entropy=-masked_mean((log_policy.exp() * log_policy).sum(0), samples.active),
        kl=masked_mean((ratios - 1 - log_ratios).detach(), samples.active),
    )


class PpoTrainer:
    def __init__(self, config: Ippo, policy: DeepPolicy, seed: int) -> None:
        self._config, self._squads = config, policy.squads
        self._seed = derived_seed(seed, LEARNER_STREAM, TRAINER)
        self._optimisers = [
            Adam(squad.network, config.learning_rate, config.max_grad_norm)
            for squad in policy.squads
        ]
        self._largest_rewards = np.zeros(len(policy.squads))
        self._terms = [Terms(*torch.full((4,), torch.nan))] * len(policy.squads)

    def learn(self, rollout: Rollout) -> None:
        config, rewards = self._config, by_largest(rollout.rewards, self._largest_rewards)
        advantages = advantages_of(rollout, rewards, config.gamma, config.gae_lambda)
        random = np.random.default_rng([self._seed, rollout.first_step])
        for number, squad in enumerate(self._squads):
            replay = Replay(rollout, number, squad, advantages, config.advantage_epsilon)
            for _ in range(config.epochs):
                for batch in replay.minibatches(config.minibatches, random):
                    self._terms[number] = terms = terms_of(batch, config.clip_range)
                    self._optimisers[number].descend(terms.loss(config))

    def logs(self) -> Logs:
        row: dict[str, float] = {}
        for number, terms in enumerate(self._terms):
            owner = "shared" if self._config.shared_weights else f"agent_{number}"
            row |= {f"{owner}/{name}": value.item() for name, value in terms._asdict().items()}
        return {"losses": row}

    def arrays(self) -> Arrays:
        arrays: Arrays = {"largest_rewards": self._largest_rewards}
        for number, optimiser in enumerate(self._optimisers):
            arrays |= under(f"adam_{number}", optimiser.arrays())
        return arrays

    def take(self, arrays: Arrays) -> None:
        fill({"largest_rewards": self._largest_rewards}, arrays)
        for number, optimiser in enumerate(self._optimisers):
            optimiser.take(group(f"adam_{number}", arrays))

    go_on_from = take
