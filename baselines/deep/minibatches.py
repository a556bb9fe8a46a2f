"""What the learners that make several passes over each rollout share: PPO, VDN and QMIX."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pettingzoo import ParallelEnv
from torch import Tensor

import hetero_mazes as hm
from baselines.config.settings import settings
from baselines.deep.env_spec import Array, EnvSpec
from baselines.deep.learner import AboveZero, DeepLearner, Units
from baselines.deep.networks import NetworkConfig
from baselines.deep.policy import SHARED
from hetero_mazes.validation import Positive


@settings
class MinibatchLearner(DeepLearner):
    """Two hidden layers, trained by Adam on minibatches of the latest rollout."""

    learning_rate: AboveZero = 0.002
    """Adam's step size."""
    shared_weights: bool = False
    """Whether all agents use one network, which is given a one-hot of the agent."""
    recurrent: bool = False
    """Whether the second hidden layer is an LSTM."""
    hidden_units: Units = 64
    """Width of the two hidden layers."""
    epochs: Positive = 2
    """Passes over each rollout."""
    minibatches: Positive = 4
    """Updates in each pass."""
    max_grad_norm: AboveZero = 0.5
    """Each update's gradient is clipped to this length."""

    def adapt(self, task: hm.Task) -> hm.Task:
        """Where weights are shared, an input should stand for the same cell to every agent."""
        return super().adapt(task).replace(upsample=self.shared_weights)

    def unused_settings(self, env: ParallelEnv) -> dict[str, str]:
        most = self.num_envs * (1 if self.recurrent else self.rollout_steps)
        if self.minibatches > most * (len(env.possible_agents) if self.shared_weights else 1):
            return {"minibatches": "a rollout has too few parts for so many; raise num_envs"}
        return {}

    def two_layer_configs(
        self, env_spec: EnvSpec, critic: Literal["separate"] | None, state_size: int = 0
    ) -> dict[str, NetworkConfig]:
        sizes, counts, _, grids, _ = env_spec
        agents = enumerate(zip(sizes, counts, grids, strict=True))
        shapes, identity = {f"agent_{agent}": shape for agent, shape in agents}, 0
        if self.shared_weights:
            if len(set(counts)) > 1:
                raise ValueError(f"shared_weights needs the same number of actions, not {counts}")
            grid = grids[0] if len(set(grids)) == 1 else ()
            shapes, identity = {SHARED: (max(sizes), counts[0], grid)}, len(sizes)
        return {
            name: NetworkConfig(
                inputs=size + identity,
                actions=actions,
                units=self.hidden_units,
                layers=2,
                lstm="hidden" if self.recurrent else None,
                critic=critic,
                state_inputs=state_size + identity if state_size else 0,
                grid=grid,
            )
            for name, (size, actions, grid) in shapes.items()
        }

    def as_sequences(self, array: Tensor) -> Tensor:
        """(steps, rows, ...) as minibatches take it: without memory, each step stands alone."""
        return array if self.recurrent else array.flatten(0, 1)[None]

    def shuffled(self, sequences: Array, random: np.random.Generator) -> Iterator[Array]:
        """The minibatches of all epochs. None is empty."""
        for _ in range(self.epochs if len(sequences) else 0):
            order = random.permutation(sequences)
            yield from np.array_split(order, min(self.minibatches, len(order)))


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)
