"""The Gymnasium spaces of a task."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiDiscrete, Space
from numpy.typing import NDArray

from hetero_mazes.engine.sensor_tables import NUM_CHANNELS, block_counts, view_shape
from hetero_mazes.limits import MAX_BATCH_AGENTS, MAX_GOAL_SLOTS, MAX_OBSERVATION_BYTES
from hetero_mazes.task import Task
from hetero_mazes.validation import unknown


class Spaces:
    """Each agent's spaces, and the shape of an array that holds any agent's observation."""

    def __init__(self, task: Task, copies: int) -> None:
        self._task = task
        self.agents = [f"agent_{i}" for i in range(task.num_agents)]
        self._numbers = {name: i for i, name in enumerate(self.agents)}
        self.dtype = np.dtype("int64" if task.observation == "positions" else task.dtype)
        self.shapes = [self._shape(i) for i in range(task.num_agents)]
        self.padded_shape = tuple(map(max, zip(*self.shapes, strict=True)))
        size = copies * task.num_agents * math.prod(self.padded_shape) * self.dtype.itemsize
        if size > MAX_OBSERVATION_BYTES:
            raise ValueError(
                f"the observations of one step would take {size / 2**30:,.1f} GiB, over the limit "
                "of 2; use local views with a small view_radius, dtype='uint8' or fewer copies"
            )
        if copies * task.num_agents > MAX_BATCH_AGENTS:
            raise ValueError(
                f"{copies:,} copies of {task.num_agents:,} agents are over the limit of "
                f"{MAX_BATCH_AGENTS:,} agents in a batch; use fewer copies"
            )
        goals = task.most_goals
        if copies * goals > MAX_GOAL_SLOTS:
            raise ValueError(
                f"{copies:,} copies of {goals:,} goals are over the limit of "
                f"{MAX_GOAL_SLOTS:,} goals in a batch; use fewer copies"
            )
        self._observation_spaces: dict[str, Space[Any]] = {}

    def _shape(self, agent: int) -> tuple[int, ...]:
        task = self._task
        if task.observation == "positions":
            return (task.num_agents,)
        grid = NUM_CHANNELS, *view_shape(task, task.block_sizes[agent], task.view_radii[agent])
        return grid if task.observation == "grid" else (math.prod(grid),)

    def unpadded(self, rows: NDArray[Any], agent: int) -> NDArray[Any]:
        """An agent's observation in its own shape, from one copy's output."""
        shape = self.shapes[agent]
        return rows[agent, : math.prod(shape)].reshape(shape)

    def number(self, agent: str) -> int:
        if agent not in self._numbers:
            raise unknown("agent", agent, self.agents)
        return self._numbers[agent]

    def observation(self, agent: str) -> Space[Any]:
        """Made on first use, since a box keeps four arrays of the view's size."""
        if agent not in self._observation_spaces:
            self._observation_spaces[agent] = self._observation_space(self.number(agent))
        return self._observation_spaces[agent]

    def _observation_space(self, agent: int) -> Space[Any]:
        if self._task.observation != "positions":
            return Box(0, 1, self.shapes[agent], self.dtype.type)
        blocks = math.prod(block_counts(self._task, self._task.block_sizes[agent]))
        return MultiDiscrete(np.full(self._task.num_agents, blocks))

    def action(self, agent: str) -> Space[Any]:
        return self._action_spaces[self.number(agent)]

    @cached_property
    def _action_spaces(self) -> list[Space[Any]]:
        return [Discrete(self._task.num_actions) for _ in self.agents]
