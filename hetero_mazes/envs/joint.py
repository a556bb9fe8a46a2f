"""Gymnasium's interface: one env in which a single controller moves the whole team."""

from functools import cached_property
from operator import itemgetter
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box, MultiDiscrete, Space, Tuple

from hetero_mazes.engine.batch import INFO_KEYS
from hetero_mazes.envs.adapter import Adapter
from hetero_mazes.envs.base import RENDER_FPS
from hetero_mazes.envs.parallel import Infos, MazeEnv, Observations, parallel_env
from hetero_mazes.maze import Maze
from hetero_mazes.registry import DEFAULT_TASK, JOINT_ENTRY_POINT, TaskLike, task_names
from hetero_mazes.task import RENDER_MODES, Task

_INFO_VALUES = itemgetter(*INFO_KEYS)


def joint_env(
    task: TaskLike = DEFAULT_TASK, per_agent_rewards: bool = False, **keywords: Any
) -> "JointEnv":
    """A Gymnasium `Env` for the whole team. The other arguments are those of `get_task`."""
    return JointEnv(task, per_agent_rewards, **keywords)


class JointEnv(Adapter[MazeEnv], gymnasium.Env[Any, Any]):
    """The agents' views end to end in one array, `MultiDiscrete` actions and a summed reward.

    With `per_agent_rewards` it has EPyMARL's form: `Tuple` spaces and a list of rewards.
    """

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        task: TaskLike = DEFAULT_TASK,
        per_agent_rewards: bool = False,
        *,
        scenario: str | None = None,
        **keywords: Any,
    ) -> None:
        """`scenario` is a task in TOML, as `spec` holds it, and takes the place of `task`."""
        task = task if scenario is None else Task.from_toml(scenario)
        self.inner: MazeEnv = parallel_env(task, **keywords)
        self._first_task = self.task
        if self.task.finish == "each":
            raise ValueError("the team ends its episode as one; use finish='together'")
        self.per_agent_rewards = per_agent_rewards
        self.n_agents = self.task.num_agents
        self.render_mode = self.inner.render_mode

        spaces: list[Any] = [*map(self.inner.observation_space, self.inner.possible_agents)]
        self._view_shape = tuple(map(max, zip(*(space.shape for space in spaces), strict=True)))
        self._ragged = any(space.shape != self._view_shape for space in spaces)
        if per_agent_rewards:
            self.observation_space = Tuple(spaces)
            self.action_space = Tuple(map(self.inner.action_space, self.inner.possible_agents))
        else:
            self.observation_space = self._joined_space(spaces)
            self.action_space = MultiDiscrete([self.task.num_actions] * self.n_agents)

    @cached_property
    def spec(self) -> EnvSpec:  # type: ignore[override]
        """How to make this env again, in values that JSON can hold. `make` sets its own."""
        task = self._first_task
        name = task.name if task.name in task_names() else "custom"
        arguments = {"scenario": task.to_toml(), "per_agent_rewards": self.per_agent_rewards}
        return EnvSpec(
            f"hetero_mazes/{name}", JOINT_ENTRY_POINT, disable_env_checker=True, kwargs=arguments
        )

    def _joined_space(self, spaces: list[Any]) -> Space[Any]:
        if self.task.observation == "positions":
            return MultiDiscrete(np.concatenate([space.nvec for space in spaces]))
        length, *plane = self._view_shape
        return Box(0, 1, (self.n_agents * length, *plane), spaces[0].dtype)

    @property
    def maze(self) -> Maze:
        return self.inner.maze

    @property
    def np_random(self) -> np.random.Generator:
        return self.inner.np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self.inner.np_random = self._np_random = generator
        self._np_random_seed = -1  # Gymnasium's mark for a seed that is not known

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observations, infos = self.inner.reset(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        return self._joined(observations), self._team_info(infos, False, False)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        agents, chosen = self.inner.possible_agents, np.asarray(action)
        if chosen.shape != (self.n_agents,):
            raise ValueError(f"give one action for each of {self.n_agents} agents, not {action!r}")
        observations, rewards, terminations, truncations, infos = self.inner.step(
            dict(zip(agents, chosen.tolist(), strict=True))
        )
        reward = list(rewards.values()) if self.per_agent_rewards else sum(rewards.values())
        terminated, truncated = terminations[agents[0]], truncations[agents[0]]
        info = self._team_info(infos, terminated, truncated)
        return self._joined(observations), reward, terminated, truncated, info

    def _joined(self, observations: Observations) -> Any:
        views = tuple(observations.values())
        if self.per_agent_rewards:
            return views
        if not self._ragged:
            return np.concatenate(views)
        padded = np.zeros((self.n_agents, *self._view_shape), views[0].dtype)
        for place, view in zip(padded, views, strict=True):
            place[tuple(map(slice, view.shape))] = view
        return padded.reshape(-1, *self._view_shape[1:])

    def _team_info(self, infos: Infos, terminated: bool, truncated: bool) -> dict[str, Any]:
        if self.per_agent_rewards:
            # EPyMARL logs each value as one number, and bootstraps if `episode_limit` is set.
            info = {f"{a}_{key}": value for a, own in infos.items() for key, value in own.items()}
            return info | {"is_success": terminated, "episode_limit": truncated}
        columns = np.array(list(map(_INFO_VALUES, infos.values()))).T
        return dict(zip(INFO_KEYS, columns, strict=True)) | {"is_success": terminated}

    def render(self, views: bool | list[str] = False) -> Any:
        return self.inner.render(views)

    def close(self) -> None:
        self.inner.close()
