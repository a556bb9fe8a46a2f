"""What the envs in other libraries' forms pass on from the env of ours beneath them."""

from typing import Generic, TypeVar

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike, NDArray

from hetero_mazes.envs.parallel import MazeEnv
from hetero_mazes.envs.vector import VectorEnv
from hetero_mazes.task import Task

Inner = TypeVar("Inner", MazeEnv, VectorEnv)


class Adapter(Generic[Inner]):
    """Gives `env.unwrapped` the same attributes in every interface."""

    inner: Inner

    @property
    def task(self) -> Task:
        return self.inner.task

    @property
    def positions(self) -> NDArray[np.int64]:
        return self.inner.positions

    @property
    def total_steps(self) -> int:
        return self.inner.total_steps

    @total_steps.setter
    def total_steps(self, steps: int) -> None:
        self.inner.total_steps = steps

    @property
    def max_cycles(self) -> int:
        return self.inner.max_cycles

    @max_cycles.setter
    def max_cycles(self, steps: int) -> None:
        self.inner.max_cycles = steps

    @property
    def np_random(self) -> np.random.Generator:
        return self.inner.np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self.inner.np_random = generator

    @property
    def state_space(self) -> Box:
        return self.inner.state_space

    def state(self) -> NDArray[np.float32]:
        return self.inner.state()

    def pin_phase(self, phase: int | None) -> None:
        self.inner.pin_phase(phase)

    def pin_maze(self, index: ArrayLike | None) -> None:
        self.inner.pin_maze(index)
