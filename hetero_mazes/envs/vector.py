"""Many copies of a task stepped in one call, with arrays in and out."""

from collections.abc import Mapping
from functools import partial
from itertools import pairwise
from typing import Any

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from hetero_mazes.engine.arrays import State
from hetero_mazes.engine.batch import ALL_VALID, INFO_KEYS, InfoArray, Outcome, check_actions
from hetero_mazes.envs.base import Array, BaseEnv
from hetero_mazes.envs.buffer_pool import BufferPool
from hetero_mazes.envs.thread_pool import ThreadPool
from hetero_mazes.floor import Bools
from hetero_mazes.maze import Maze
from hetero_mazes.registry import DEFAULT_TASK, TaskLike, get_task
from hetero_mazes.task import Task
from hetero_mazes.validation import whole_number

Info = dict[str, Array]

_CORES = numba.config.NUMBA_DEFAULT_NUM_THREADS  # threads beyond these would wait on each other


def vector_env(
    task: TaskLike = DEFAULT_TASK, num_envs: int = 1, num_threads: int = 1, **keywords: Any
) -> "VectorEnv":
    """`num_envs` copies of a task. The other arguments are those of `get_task`."""
    return VectorEnv(get_task(task, **keywords), num_envs, num_threads)


class VectorEnv(BaseEnv):
    """Arrays have the axes `(num_envs, agents, ...)`. A finished copy restarts in the same step.

    After `reset(seed=s)`, copy i plays as a single env would after `reset(seed=s + i)`.
    """

    _DERIVED = (*BaseEnv._DERIVED, "_buffers", "_pool", "_shares")

    def __init__(self, task: Task, num_envs: int = 1, num_threads: int = 1) -> None:
        if task.finish == "each":
            raise ValueError("a batch keeps every agent in every step; use finish='together'")
        copies = whole_number(num_envs, "num_envs", least=1)
        self._threads = min(whole_number(num_threads, "num_threads", least=1), copies, _CORES)
        super().__init__(task, copies, pad_grids=True)
        self._shape = copies, task.num_agents, *self._spaces.padded_shape

    def _build(self) -> None:
        super()._build()
        self._buffers = BufferPool(self._output_shape, self._spaces.dtype)
        self._pool = ThreadPool()

    def _bind(self) -> None:
        super()._bind()
        bounds = [self._num_envs * i // self._threads for i in range(self._threads + 1)]
        worlds = [self._world, *(self._new_world() for _ in range(self._threads - 1))]
        self._shares = list(zip(worlds, pairwise(bounds), strict=True))

    @property
    def num_envs(self) -> int:
        return self._num_envs

    @property
    def num_agents(self) -> int:
        return self._task.num_agents

    @property
    def observation_shape(self) -> tuple[int, ...]:
        """One agent's part of `obs`: the largest of the agents' spaces, along each axis."""
        return self._spaces.padded_shape

    @property
    def mazes(self) -> list[Maze]:
        """The maze of each copy's present episode."""
        return [self._maze(copy) for copy in range(self._num_envs)]

    @property
    def positions(self) -> NDArray[np.int64]:
        """Each agent's true `(row, col)` in each copy."""
        return self._positions()

    @property
    def unwrapped(self) -> "VectorEnv":
        return self

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, Info]:
        self._pool.wait()
        self._restart(seed)
        return self._present()

    def restore(self, snapshot: Mapping[str, Array]) -> tuple[Array, Info]:
        """Go on from a `snapshot()`. Returns what `reset` does, for that moment."""
        self._pool.wait()
        self._restore(snapshot)
        return self._present()

    def _present(self) -> tuple[Array, Info]:
        self._final.episodes["steps"] = 0
        observations, infos = self._observe()
        return observations.reshape(self._shape), _by_key(infos)

    def present_info(self) -> Info:
        """The `info` of each copy as it is now, which for a finished one is its new start."""
        self._require_reset("present_info()")
        infos = np.empty(self._info_shape, np.int32)
        self._kernels.observe(self._world, np.empty((0, 0, 0), self._spaces.dtype), infos)
        return _by_key(infos)

    def step(self, actions: ArrayLike) -> tuple[Array, NDArray[np.float64], Bools, Bools, Info]:
        self._require_reset("step()")
        chosen = self._integer_array(actions)
        observations, final_observations = self._buffers.empty(), self._buffers.mostly_zeros()
        rewards, ended = np.empty(chosen.shape), np.empty((2, self._num_envs), bool)
        infos = np.empty(self._info_shape, np.int32)

        total = self._total_steps + self._num_envs
        invalid = self._play(
            (chosen, Outcome(rewards, ended, infos), observations, final_observations), total
        )
        if invalid != ALL_VALID:
            copy, agent = divmod(invalid, self.num_agents)
            raise ValueError(
                f"actions[{copy}, {agent}] must be 0 to {self._task.num_actions - 1}: "
                f"{np.asarray(actions)[copy, agent]}"
            )
        self._total_steps = total

        info = _by_key(infos)
        info["final_obs"] = final_observations.reshape(self._shape)
        return observations.reshape(self._shape), rewards, ended[0], ended[1], info

    def _integer_array(self, actions: ArrayLike) -> NDArray[np.int64]:
        array = np.asarray(actions)
        if array.dtype.kind not in "iu":
            raise TypeError(f"actions must be integers, not {array.dtype}")
        if array.shape != self._shape[:2]:
            raise ValueError(
                f"actions must have shape (num_envs, agents) = {self._shape[:2]}, not {array.shape}"
            )
        return array.astype(np.int64, order="C")  # a copy: one compiled type, and ours alone

    def _play(self, arrays: tuple[Any, ...], total: int) -> int:
        if self._threads == 1:
            return self._kernels.step(self._world, *arrays, (0, self._num_envs), total)
        self._pool.wait()
        invalid = check_actions(self._world, arrays[0])  # before any thread moves
        if invalid == ALL_VALID:
            step = self._kernels.step
            self._pool.run([partial(step, w, *arrays, span, total) for w, span in self._shares])
        return invalid

    def state(self) -> NDArray[np.float32]:
        """The global state of each copy, which for a finished one is its new start."""
        self._require_reset("state()")
        return self._encoder.encode(self._state)

    def final_state(self) -> NDArray[np.float32]:
        """The global state of each copy after the last step, before any restart."""
        restarted = (self._state.episodes["steps"] == 0) & (self._final.episodes["steps"] > 0)
        states = self.state()
        states[restarted] = self._encoder.encode(State(*(part[restarted] for part in self._final)))
        return states


def _by_key(infos: InfoArray) -> Info:
    return {key: infos[i] for i, key in enumerate(INFO_KEYS)}
