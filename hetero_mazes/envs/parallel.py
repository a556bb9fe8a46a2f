"""PettingZoo's parallel interface: a batch of one, with a dict entry for each agent."""

import operator
import struct
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.spaces import Space
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from hetero_mazes.engine.batch import ALL_VALID, Outcome
from hetero_mazes.envs.base import Array, BaseEnv
from hetero_mazes.maze import Maze
from hetero_mazes.registry import DEFAULT_TASK, TaskLike, get_task
from hetero_mazes.task import Task

Observations = dict[str, Array]
Infos = dict[str, dict[str, Any]]
Flags = dict[str, bool]

_NEVER_RESTART = -1
_LEFT_OUT = -1
_INTEGERS = int, np.integer


def parallel_env(task: TaskLike = DEFAULT_TASK, **keywords: Any) -> "MazeEnv":
    """A PettingZoo `ParallelEnv`. The arguments are those of `get_task`."""
    return MazeEnv(get_task(task, **keywords))


class MazeEnv(BaseEnv, ParallelEnv):  # type: ignore[misc]
    """All agents act at once. `step` is tuned: in a small maze, Python is most of its cost."""

    _DERIVED = (*BaseEnv._DERIVED, "_actions", "_pack", "_outcome", "_rewards", "_infos", "_ended")

    def __init__(self, task: Task) -> None:
        super().__init__(task, copies=1, pad_grids=False)
        self.agents: list[str] = []
        # Called with the infos of every step, whatever wrappers then make of them.
        self.on_step: Callable[[Infos], None] | None = None

    def _build(self) -> None:
        super()._build()
        count = self._task.num_agents
        self._names = tuple(self._spaces.agents)
        self._all_false = dict.fromkeys(self._names, False)
        self._leave_on_arrival = self._task.finish == "each"
        self._same_shapes = len(set(self._spaces.shapes)) == 1
        self._shape = count, *self._spaces.padded_shape
        self._actions = np.zeros((1, count), np.int64)
        self._pack: Any = struct.Struct(f"{count}q").pack_into  # takes integers of any kind, only
        self._in_order = operator.itemgetter(*self._names) if count > 1 else _only_action
        rewards, ended = np.zeros((1, count)), np.zeros((2, 1), bool)
        infos = np.zeros(self._info_shape, np.int32)
        self._outcome = Outcome(rewards, ended, infos)
        self._rewards, self._ended, self._infos = rewards[0], ended[:, 0], infos[:, 0].T

    @property
    def maze(self) -> Maze:
        """The maze of the present episode."""
        return self._maze(0)

    @property
    def positions(self) -> NDArray[np.int64]:
        """Each agent's true `(row, col)`."""
        return self._positions()[0]  # type: ignore[no-any-return]

    @cached_property
    def observation_spaces(self) -> dict[str, Space[Any]]:
        """PettingZoo's older form of `observation_space`, which skrl reads."""
        return {name: self.observation_space(name) for name in self._names}

    @cached_property
    def action_spaces(self) -> dict[str, Space[Any]]:
        return {name: self.action_space(name) for name in self._names}

    def state(self) -> NDArray[np.float32]:
        self._require_reset("state()")
        return self._encoder.encode(self._state)[0]  # type: ignore[no-any-return]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        self._restart(seed)
        self.agents = list(self._names)
        if self.render_mode == "human":
            self.render()
        output, infos = self._observe()
        return self._by_agent(output, infos[:, 0].T)

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[Observations, dict[str, float], Flags, Flags, Infos]:
        if not self.agents:
            self._require_reset("step()")
            if not actions:  # SuperSuit's `black_death` notices an end only by such a step
                return {}, {}, {}, {}, {}
            raise RuntimeError("the episode is over; call reset()")
        names = self._names
        try:
            self._pack(self._actions, 0, *self._in_order(actions))
        except (LookupError, TypeError, struct.error):
            self._check_each_action(actions)
        if len(actions) > len(names):
            self._check_each_action(actions)

        output = np.empty(self._output_shape, self._spaces.dtype)
        invalid = self._kernels.step(
            self._world, self._actions, self._outcome, output, output, (0, 1), _NEVER_RESTART
        )
        if invalid != ALL_VALID:
            self.checked_action(names[invalid], actions[names[invalid]])
        self._total_steps += 1
        if self.render_mode == "human":
            self.render()

        observations, infos = self._by_agent(output, self._infos)
        if self.on_step:
            self.on_step(infos)
        rewards = dict(zip(names, self._rewards.tolist()))  # noqa: B905
        terminated, truncated = self._ended.tolist()
        if self._leave_on_arrival:
            return self._remove_arrived_agents(observations, rewards, infos, truncated)
        if terminated or truncated:
            self.agents = []
            flags = dict.fromkeys(names, terminated), dict.fromkeys(names, truncated)
            return observations, rewards, *flags, infos
        return observations, rewards, self._all_false.copy(), self._all_false.copy(), infos

    def checked_action(self, agent: str, action: Any) -> int:
        """`action` as an int, or an error. That of an agent which is not active is ignored."""
        if isinstance(action, _INTEGERS) and 0 <= action < self._task.num_actions:
            return int(action)
        if not self._state.agents["active"][0, self._spaces.number(agent)]:
            return _LEFT_OUT
        if action is None:
            raise ValueError(f"{agent} is active and needs an action")
        try:
            number = operator.index(action)
        except TypeError:
            raise TypeError(f"{agent}'s action must be an integer, not {action!r}") from None
        if not 0 <= number < self._task.num_actions:
            raise ValueError(
                f"{agent}'s action must be 0 to {self._task.num_actions - 1}: {number}"
            )
        return number

    def _check_each_action(self, actions: Mapping[str, Any]) -> None:
        """The slow way, for a dict that is not simply one integer for each agent."""
        if not isinstance(actions, Mapping):
            raise TypeError(f"actions must be a dict by agent name, not {actions!r}") from None
        for name in actions:
            self._spaces.number(name)
        self._actions[0] = [self.checked_action(name, actions.get(name)) for name in self._names]

    def _by_agent(self, output: Array, facts: Array) -> tuple[Observations, Infos]:
        views: Any
        if self._same_shapes:
            views = output.reshape(self._shape)
        else:
            views = [self._spaces.unpadded(output[0], i) for i in range(len(facts))]
        observations, infos, rows = {}, {}, facts.tolist()
        for i, name in enumerate(self._names):
            active, arrived, collided, goal, hit_wall, phase, maze = rows[i]
            observations[name] = views[i]
            infos[name] = {
                "active": active,
                "arrived": arrived,
                "collided": collided,
                "goal": goal,
                "hit_wall": hit_wall,
                "phase": phase,
                "maze": maze,
            }
        return observations, infos

    def _remove_arrived_agents(
        self, observations: Observations, rewards: dict[str, float], infos: Infos, timed_out: bool
    ) -> tuple[Observations, dict[str, float], Flags, Flags, Infos]:
        """Under `finish="each"`, report on those who began the step, and keep those who go on."""
        present = self.agents
        terminated = {name: bool(infos[name]["arrived"]) for name in present}
        self.agents = [] if timed_out else [name for name in present if not terminated[name]]
        return (
            {name: observations[name] for name in present},
            {name: rewards[name] for name in present},
            terminated,
            {name: timed_out and not terminated[name] for name in present},
            {name: infos[name] for name in present},
        )


def _only_action(actions: Mapping[str, Any]) -> tuple[Any]:
    """`itemgetter` gives no tuple for one name."""
    return (actions["agent_0"],)
