"""Stable-Baselines3's `VecEnv` over our vector env. Importing this module imports SB3."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from gymnasium import Wrapper
from gymnasium.spaces import Box, Discrete, MultiDiscrete, Space
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from hetero_mazes.engine.batch import INFO_KEYS
from hetero_mazes.envs.adapter import Adapter
from hetero_mazes.envs.base import Array
from hetero_mazes.envs.vector import Info, VectorEnv
from hetero_mazes.limits import MAX_OBSERVATION_BYTES
from hetero_mazes.task import KEYWORDS
from hetero_mazes.validation import whole_number

_FIXED_KEYWORDS = {*KEYWORDS, "change_at", "mazes"} - {"max_cycles"}


class SlotEnv(Adapter[VectorEnv], VecEnv):
    """Slot `copy * agents + agent` is that agent in that copy. A copy's slots end together."""

    def __init__(self, inner: VectorEnv, agent_id: bool = False) -> None:
        self.inner: VectorEnv = inner
        self._agent_id = agent_id
        self._actions: Array | None = None
        self.num_envs = inner.num_envs * inner.num_agents
        super().__init__(self.num_envs, self._shared_space(), Discrete(inner.task.num_actions))
        self.metadata: dict[str, Any] = inner.metadata  # for the frame rate of a video

    def _shared_space(self) -> Space[Any]:
        """A space that holds every agent's observation, with its identity if that is wanted."""
        inner, task = self.inner, self.inner.task
        identity = inner.num_agents if self._agent_id else 0
        if task.observation == "positions":
            finest = inner.possible_agents[int(np.argmin(task.block_sizes))]
            space: Any = inner.observation_space(finest)
            return MultiDiscrete([*space.nvec, *[2] * identity])
        length, *plane = inner.observation_shape
        shape, dtype = (length + identity, *plane), np.dtype(task.dtype)
        if self.num_envs * math.prod(shape) * dtype.itemsize > MAX_OBSERVATION_BYTES:
            raise ValueError(
                "with agent_id, the observations of one step would take over 2 GiB; "
                "use observation='flat', a small view_radius or fewer copies"
            )
        # With an upper bound of 1, SB3 does not take a uint8 grid for a picture and rescale it.
        return Box(0, 1, shape, dtype.type)

    def _by_slot(self, views: Array) -> Array:
        """From `(copies, agents, ...)`. An identity goes at the end of a view's first axis."""
        if self._agent_id:
            copies, agents, length, *plane = views.shape
            longer = np.zeros((copies, agents, length + agents, *plane), views.dtype)
            longer[:, :, :length] = views
            longer[:, np.arange(agents), np.arange(length, length + agents)] = 1
            views = longer
        return views.reshape(-1, *views.shape[2:])

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """At the next reset, copy i gets `seed + i`. The slots of one copy share its seed."""
        first = whole_number(super().seed(seed)[0], "seed")
        self._seeds = [first + slot // self.inner.num_agents for slot in range(self.num_envs)]
        return self._seeds

    def reset(self) -> Array:
        observations, info = self.inner.reset(seed=self._seeds[0])
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = _slot_infos(info)
        return self._by_slot(observations)

    def step_async(self, actions: Array) -> None:
        actions = np.asarray(actions)
        if actions.shape not in ((self.num_envs,), (self.num_envs, 1)):
            raise ValueError(
                f"actions must have shape ({self.num_envs},), one for each agent of each copy, "
                f"not {actions.shape}"
            )
        self._actions = actions.reshape(self.inner.num_envs, -1)

    def step_wait(self) -> VecEnvStepReturn:
        actions, self._actions = self._actions, None
        if actions is None:
            raise RuntimeError("call step_async() before step_wait()")
        observations, rewards, terminated, truncated, info = self.inner.step(actions)
        infos, ended = _slot_infos(info), terminated | truncated
        dones = ended.repeat(self.inner.num_agents)
        if ended.any():
            slots = np.flatnonzero(dones).tolist()
            timed_out = truncated[ended].repeat(self.inner.num_agents).tolist()
            last_views = self._by_slot(info["final_obs"][ended])
            starts = _slot_infos({k: v[ended] for k, v in self.inner.present_info().items()})
            for slot, late, view, start in zip(slots, timed_out, last_views, starts, strict=True):
                infos[slot]["TimeLimit.truncated"] = late
                infos[slot]["is_success"] = not late
                infos[slot]["terminal_observation"] = view
                self.reset_infos[slot] = start
        return self._by_slot(observations), rewards.astype(np.float32).ravel(), dones, infos

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """`maze` and `positions` are those of a slot's copy; the rest is the same for all."""
        copies = self._copies_of(indices)
        if attr_name in ("maze", "positions"):
            values = self.inner.mazes if attr_name == "maze" else self.inner.positions
            return [values[copy] for copy in copies]
        owner = self if attr_name in ("observation_space", "action_space") else self.inner
        return [getattr(owner, attr_name)] * len(copies)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if attr_name in _FIXED_KEYWORDS:
            raise ValueError(f"{attr_name} belongs to the task; give it to a new sb3_env")
        self._require_all(indices, attr_name)
        setattr(self.inner, attr_name, value)

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        """`render`, `scene` and `state` answer for a slot's copy; the rest run once, for all."""
        method, copies = getattr(self.inner, method_name), self._copies_of(indices)
        if method_name in ("render", "scene"):
            results = {c: method(*arguments, copy=c, **keywords) for c in dict.fromkeys(copies)}
        elif method_name in ("state", "final_state"):
            results = method(*arguments, **keywords)
        else:
            self._require_all(indices, method_name)
            return [method(*arguments, **keywords)] * len(copies)
        return [results[copy] for copy in copies]

    def _slots(self, indices: VecEnvIndices) -> list[int]:
        chosen = [indices] if isinstance(indices, np.integer) else self._get_indices(indices)
        return [range(self.num_envs)[index] for index in chosen]

    def _copies_of(self, indices: VecEnvIndices) -> list[int]:
        return [slot // self.inner.num_agents for slot in self._slots(indices)]

    def _require_all(self, indices: VecEnvIndices, name: str) -> None:
        if len(set(self._slots(indices))) < self.num_envs:
            raise ValueError(f"all slots share {name}, so leave out indices")

    def env_is_wrapped(
        self, wrapper_class: type[Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False] * len(self._slots(indices))

    def get_images(self) -> Sequence[Array | None]:
        """One picture for each copy, which `render` tiles."""
        if self.render_mode != "rgb_array":
            raise ValueError("for pictures, make the env with render_mode='rgb_array'")
        return self._frames()

    def render(self, mode: str | None = None) -> Any:
        if self.render_mode == "ansi" and mode in (None, "ansi"):  # SB3 would drop the text
            return "\n\n".join(self._frames())
        return super().render(mode)

    def _frames(self) -> list[Any]:
        return [self.inner.render(copy=copy) for copy in range(self.inner.num_envs)]

    def close(self) -> None:
        self.inner.close()


def _slot_infos(info: Info) -> list[dict[str, Any]]:
    """These dicts are most of a step's cost, and copying one is quicker than filling one."""
    columns = [info[key].ravel().tolist() for key in INFO_KEYS]
    return list(map(dict.copy, map(_model_info, *columns)))


@lru_cache(4096)
def _model_info(*values: int) -> dict[str, Any]:
    return dict(zip(INFO_KEYS, values, strict=True)) | {"TimeLimit.truncated": False}
