"""The base of every env interface: the engine's arrays, and the checks on all that enters them."""

import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Space
from numpy.typing import ArrayLike, NDArray

from hetero_mazes import engine
from hetero_mazes.engine.arrays import build_phases
from hetero_mazes.engine.batch import (
    INFO_KEYS,
    InfoArray,
    kernels_for,
    restart_all,
    restart_in_mazes,
)
from hetero_mazes.envs.global_state import StateEncoder
from hetero_mazes.envs.scenes import take_scene
from hetero_mazes.envs.snapshots import Snapshot, read_snapshot, take_snapshot
from hetero_mazes.envs.spaces import Spaces
from hetero_mazes.floor import rows_and_cols
from hetero_mazes.maze import Maze
from hetero_mazes.planning.distances import step_limit
from hetero_mazes.rendering.scene import Scene
from hetero_mazes.task import RENDER_MODES, Task
from hetero_mazes.validation import whole_number

Array = NDArray[Any]
RENDER_FPS = 4


class BaseEnv:
    """A batch of copies that share one count of steps. A single env is a batch of one."""

    # What `_build` makes, which a pickle leaves out.
    _DERIVED: tuple[str, ...] = (
        "_layout",
        "_sensor_tables",
        "_state",
        "_final",
        "_world",
        "_kernels",
        "_encoder",
    )
    # Made on first use, from the last seed: making one costs more than a reset.
    _np_random: np.random.Generator | None = None
    _seed: int | None = None

    def __init__(self, task: Task, copies: int, pad_grids: bool) -> None:
        self._task, self._num_envs, self._pad_grids = task, copies, pad_grids
        self._spaces = Spaces(task, copies)
        self._max_cycles = step_limit(task)
        self._total_steps = 0
        self._has_reset = False
        self._pinned_mazes: Array | None = None
        self.possible_agents = list(self._spaces.agents)
        self.render_mode = task.render_mode
        self.metadata = {
            "name": task.name,
            "render_modes": list(RENDER_MODES),
            "render_fps": RENDER_FPS,
            "is_parallelizable": True,
        }
        self._build()

    def _build(self) -> None:
        shape = self._spaces.padded_shape
        self._layout = engine.build_layout(self._task)
        self._sensor_tables = engine.build_sensor_tables(
            self._task, shape[1:] if self._pad_grids else None
        )
        self._state = engine.build_state(self._layout, self._num_envs)
        self._final = engine.build_state(self._layout, self._num_envs)
        self._kernels = kernels_for(self._layout, self._sensor_tables, self._spaces.dtype.name)
        self._output_shape = self._num_envs, self._task.num_agents, math.prod(shape)
        self._info_shape = len(INFO_KEYS), self._num_envs, self._task.num_agents
        self._bind()

    def _bind(self) -> None:
        """Gather the engine's arguments again, after one of them was replaced."""
        self._world = self._new_world()

    def _new_world(self) -> engine.World:
        rules = engine.build_rules(self._task, self._max_cycles)
        return engine.build_world(
            self._layout, rules, self._sensor_tables, self._state, self._final
        )

    def _restart(self, seed: int | None) -> None:
        mazes = None if self._pinned_mazes is None else self._in_layout(self._pinned_mazes)
        if seed is not None:
            self._seed_engine(seed)
            self._np_random = None
        elif self._seed is None and not self._has_reset:
            self._seed_engine(None)
        if mazes is None:
            restart_all(self._world, self._total_steps)
        else:
            restart_in_mazes(self._world, mazes)
        self._has_reset = True

    def _seed_engine(self, seed: int | None) -> None:
        self._state.episodes["stream"] = engine.new_streams(seed, self._num_envs)
        self._seed = seed

    def _in_layout(self, indices: Array) -> Array:
        """The layout's numbers for these mazes of the present pool."""
        phase = self._task.phase_at(self._total_steps)
        pool = self._layout.phases[phase if self._task.phase is None else 0]
        if indices.max() >= pool["num_mazes"]:
            raise ValueError(
                f"maze {indices.max()} is pinned, but phase {phase} has only {pool['num_mazes']}"
            )
        return np.asarray(indices + pool["first_maze"], np.int64)

    def _observe(self) -> tuple[Array, InfoArray]:
        observations = np.empty(self._output_shape, self._spaces.dtype)
        infos = np.empty(self._info_shape, np.int32)
        self._kernels.observe(self._world, observations, infos)
        return observations, infos

    def _require_reset(self, action: str) -> None:
        if not self._has_reset:
            raise RuntimeError(f"call reset() before {action}")

    @property
    def task(self) -> Task:
        return self._task

    @property
    def total_steps(self) -> int:
        """Joint steps over all episodes and copies. The task's changes go by this count."""
        return self._total_steps

    @total_steps.setter
    def total_steps(self, steps: int) -> None:
        self._total_steps = whole_number(steps, "total_steps")

    @property
    def np_random(self) -> np.random.Generator:
        """For wrappers. The engine has its own streams, which setting this seeds as well."""
        if self._np_random is None:
            self._np_random = np.random.default_rng(None if self._seed is None else int(self._seed))
        return self._np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        if not isinstance(generator, np.random.Generator):
            raise TypeError(f"np_random must be a numpy.random.Generator, not {generator!r}")
        self._seed_engine(int(generator.integers(2**63)))
        self._np_random = generator

    @property
    def max_cycles(self) -> int:
        return self._max_cycles

    @max_cycles.setter
    def max_cycles(self, steps: int) -> None:
        self._max_cycles = whole_number(steps, "max_cycles", least=1)
        self._task = self._task.replace(max_cycles=self._max_cycles)
        self._bind()

    def pin_phase(self, phase: int | None) -> None:
        """Start every later episode in `phase`; with `None`, follow the schedule again."""
        self._task = self._task.replace(phase=phase)
        self._layout = self._layout._replace(phases=build_phases(self._task))
        self._bind()

    def pin_maze(self, index: ArrayLike | None) -> None:
        """Make `reset` start in this maze of the pool, or a batch's copies each in its own.

        With `None`, it draws one again. Copies that restart within a step always do.
        """
        if index is None:
            self._pinned_mazes = None
            return
        indices = [whole_number(each, "a maze's index") for each in np.ravel(index).tolist()]
        if len(indices) not in (1, self._num_envs):
            raise ValueError(f"give one index, or one for each of {self._num_envs} copies")
        self._pinned_mazes = np.resize(indices, self._num_envs)

    def observation_space(self, agent: str) -> Space[Any]:
        return self._spaces.observation(agent)

    def action_space(self, agent: str) -> Space[Any]:
        return self._spaces.action(agent)

    @cached_property
    def _encoder(self) -> StateEncoder:
        return StateEncoder(self._task, self._layout)

    @property
    def state_space(self) -> Box:
        return self._encoder.space

    def _maze(self, copy: int) -> Maze:
        if not self._has_reset:
            return self._task.pools[self._task.phase_at(self._total_steps)][0]
        record = self._layout.mazes[self._state.episodes["maze"][copy]]
        return self._task.pools[int(record["phase"])][int(record["index_in_pool"])]

    def _positions(self) -> NDArray[np.int64]:
        self._require_reset("asking for positions")
        positions = rows_and_cols(self._state.agents["cell"], self._task.shape[1])
        positions.flags.writeable = False  # a copy, so a write would move no agent
        return positions

    def scene(self, views: bool | Iterable[str] = False, copy: int = 0) -> Scene:
        """What a renderer draws. `views` adds what all agents see, or the named ones."""
        self._require_reset("rendering")
        copy = whole_number(copy, "copy", most=self._num_envs - 1)
        if isinstance(views, bool):
            views = self._spaces.agents if views else ()
        viewers = [*map(self._spaces.number, [views] if isinstance(views, str) else views)]
        return take_scene(self._task, self._maze(copy), self._state, copy, viewers)

    def render(self, views: bool | Iterable[str] = False, copy: int = 0) -> Any:
        """Draw the maze as `render_mode` says, with the agents' own `views` beside it if asked."""
        from hetero_mazes.rendering.modes import render

        return render(self.scene(views, copy), self.render_mode)

    def close(self) -> None:
        """Nothing is held open."""

    def snapshot(self) -> Snapshot:
        """The whole state as plain arrays, for a checkpoint that needs no pickle."""
        self._require_reset("snapshot()")
        return take_snapshot(self._state) | {"total_steps": np.array([self._total_steps])}

    def _restore(self, snapshot: Mapping[str, Array]) -> None:
        state = read_snapshot(snapshot, self._layout, self._num_envs)
        self.total_steps = next(np.ravel(snapshot.get("total_steps", ())).flat, -1)
        self._state, self._has_reset = state, True
        self._bind()

    def __getstate__(self) -> dict[str, Any]:
        kept = {name: value for name, value in vars(self).items() if name not in self._DERIVED}
        return kept | {"_snapshots": [take_snapshot(self._state), take_snapshot(self._final)]}

    def __setstate__(self, kept: dict[str, Any]) -> None:
        vars(self).update(kept)
        snapshots = vars(self).pop("_snapshots")
        self._build()
        self._state, self._final = (
            read_snapshot(s, self._layout, self._num_envs) for s in snapshots
        )
        self._bind()
