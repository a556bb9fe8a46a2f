"""The sizes that an env asks of a team's networks."""

import math
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import flatdim, flatten_space
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

import hetero_mazes as hm
from baselines.algorithm import Arrays
from baselines.envs.spaces import action_counts, task_beneath

Array = NDArray[Any]
MISFIT = "the saved policy is damaged: its sizes do not fit its weights"


class EnvSpec(NamedTuple):
    """All that decides the networks' shapes, apart from the settings. The lists go by agent."""

    observation_sizes: list[int]
    action_counts: list[int]
    coarse: list[bool]
    grids: list[tuple[int, ...]]  # the view as (channels, rows, cols), or () if it is no grid
    state_size: int  # 0 if there is no global state

    @classmethod
    def of(cls, env: ParallelEnv) -> "EnvSpec":
        """Nothing is known of the sensors in another library's env, so they count as coarse."""
        task, sizes = task_beneath(env), observation_sizes(env)
        coarse = [size > 1 for size in task.block_sizes] if task else [True] * len(sizes)
        shapes = [env.observation_space(agent).shape or () for agent in env.possible_agents]
        if task and task.observation == "flat" and sizes == observation_sizes(env.unwrapped):
            as_grid = hm.parallel_env(task.replace(observation="grid"))
            shapes = [as_grid.observation_space(a).shape or () for a in as_grid.possible_agents]
        grids = [shape if len(shape) == 3 else () for shape in shapes]
        state_size = flatdim(env.state_space) if hasattr(env, "state_space") else 0
        return cls(sizes, action_counts(env), coarse, grids, state_size)

    def arrays(self) -> Arrays:
        return {
            "agents": np.array(self[:3], np.int64),
            "grids": np.array([grid or (0, 0, 0) for grid in self.grids], np.int64),
            "state_size": np.array([self.state_size]),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "EnvSpec":
        agents, grids, state = (arrays[n].astype(int) for n in ("agents", "grids", "state_size"))
        shaped = agents.T.shape == grids.shape == (len(grids), 3) and state.shape == (1,)
        if not (shaped and agents.size and agents[:2].min() >= 1 and state[0] >= 0):
            raise ValueError(MISFIT)
        sizes, actions, coarse = agents.tolist()
        pairs = zip(grids.tolist(), sizes, strict=True)
        shapes = [tuple(g) if min(g) > 0 and math.prod(g) == size else () for g, size in pairs]
        return cls(sizes, actions, list(map(bool, coarse)), shapes, int(state[0]))


def observation_sizes(env: ParallelEnv) -> list[int]:
    """How many numbers each agent's observation has, with discrete parts made one-hot."""
    spaces = {agent: env.observation_space(agent) for agent in env.possible_agents}
    for agent, space in spaces.items():
        if not space.is_np_flattenable:
            raise ValueError(f"a network needs observations of one size, but {agent} has {space}")
    return [flatdim(space) for space in spaces.values()]


def state_range(env: ParallelEnv) -> tuple[Array, Array]:
    """The least value and the span of each number of `env.state()`; 0 and 1 if it is unbounded."""
    space: Any = flatten_space(env.state_space)
    low, span = space.low, space.high.astype(float) - space.low
    bounded = (span > 0) & (span < np.finfo(np.float32).max)  # some write infinity as this limit
    return np.where(bounded, low, 0).astype("f"), np.where(bounded, span, 1).astype("f")
