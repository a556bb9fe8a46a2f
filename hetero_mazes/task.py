"""A task: mazes, their schedule, the rules, the sensors and the rewards, checked as a whole."""

import dataclasses
import reprlib
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Annotated, Any, Literal, get_args

import numpy as np
from pydantic import BeforeValidator, ConfigDict, PlainValidator
from pydantic.dataclasses import dataclass

from hetero_mazes.formats.scenario import parse_scenario, write_scenario
from hetero_mazes.limits import MAX_AGENTS, MAX_GOAL_SLOTS, MAX_SIDE
from hetero_mazes.maze import Maze, Pool
from hetero_mazes.validation import (
    Count,
    Fraction,
    Positive,
    Real,
    refuse_unknown,
    unknown,
    validated,
    whole_number,
)

Changes = tuple[tuple[int, Pool], ...]
Radius = int | None
RenderMode = Literal["ansi", "rgb_array", "human"]
RENDER_MODES = get_args(RenderMode)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or np.ndim(value) == 1


def _pool(mazes: Any) -> Pool:
    pool = tuple(mazes) if isinstance(mazes, list | tuple) else (mazes,)
    if not pool:
        raise ValueError("a pool needs at least one maze")
    for maze in pool:
        if not isinstance(maze, Maze):
            raise ValueError(f"expected a Maze or a list of them, not {maze!r}")
    return pool


def _changes(changes: Any) -> Changes:
    changes = () if changes is None else changes
    if not _is_list(changes) or not all(_is_list(pair) and len(pair) == 2 for pair in changes):
        raise ValueError("must be a list of (step, maze or pool) pairs")
    schedule = tuple((whole_number(step, "a step"), _pool(pool)) for step, pool in changes)
    for (before, _), (after, _) in pairwise(schedule):
        if after <= before:
            raise ValueError(f"steps must rise, but {after:,} follows {before:,}")
    return schedule


def _one_or_each(check: Callable[[Any], Any]) -> PlainValidator:
    def check_all(value: Any) -> Any:
        if not _is_list(value):
            return check(value)
        if len(value) > MAX_AGENTS:
            raise ValueError(f"{len(value):,} values; the limit is {MAX_AGENTS:,} agents")
        return tuple(map(check, value))

    return PlainValidator(check_all)


def _block_size(value: Any) -> int:
    return whole_number(value, "a block size", least=1)


def _radius(value: Any) -> Radius:
    if isinstance(value, str):
        raise ValueError(
            f'a radius must be a whole number or None (in a file, "whole"), not {value!r}'
        )
    return None if value is None else whole_number(value, "a radius", most=MAX_SIDE)


def _dtype_name(value: Any) -> Any:
    return np.dtype(value).name if isinstance(value, type | np.dtype) else value


@dataclass(frozen=True, repr=False, config=ConfigDict(arbitrary_types_allowed=True, extra="forbid"))
class Task:
    """Everything that defines an environment. Make one with `get_task`; docs/rules.md explains."""

    mazes: Annotated[Pool, PlainValidator(_pool)]
    changes: Annotated[Changes, PlainValidator(_changes)] = ()
    phase: Count | None = None

    coarsen: Annotated[int | tuple[int, ...], _one_or_each(_block_size)] = 1
    view_radius: Annotated[Radius | tuple[Radius, ...], _one_or_each(_radius)] = None
    observation: Literal["flat", "grid", "positions"] = "flat"
    upsample: bool = True
    dtype: Annotated[Literal["float32", "uint8"], BeforeValidator(_dtype_name)] = "float32"

    can_stop: bool = True
    slip: Fraction = 0.0
    collisions: Literal["block", "priority", "none"] = "block"
    on_goal: Literal["freeze", "vanish", "roam"] = "freeze"

    reward_on: Literal["arrival", "team"] = "arrival"
    goal_reward: Real = 1.0
    collision_reward: Real = 0.0
    wall_reward: Real = 0.0
    step_reward: Real = 0.0

    finish: Literal["together", "each"] = "together"
    max_cycles: Positive | None = None  # None leaves it to the mazes: see `step_limit`
    render_mode: RenderMode | None = None

    name: str = dataclasses.field(default="custom", compare=False)
    description: str = dataclasses.field(default="", compare=False)

    def __post_init__(self) -> None:
        self._check_mazes_agree()
        self._check_goals_fit()
        if self.phase is not None and self.phase > len(self.changes):
            raise ValueError(f"phase is {self.phase}, but the last one is {len(self.changes)}")
        for keyword in ("coarsen", "view_radius"):
            values = getattr(self, keyword)
            if isinstance(values, tuple) and len(values) != self.num_agents:
                raise ValueError(
                    f"{keyword} has {len(values)} values for {self.num_agents} agents; "
                    "give one for all, or one per agent"
                )
        if self.observation == "positions" and set(self.view_radii) != {None}:
            raise ValueError("observation='positions' covers the whole map; set view_radius=None")
        if self.finish == "each" and self.on_goal == "roam":
            raise ValueError("finish='each' ends an agent on arrival, so on_goal cannot be 'roam'")
        if self.finish == "each" and self.reward_on == "team":
            raise ValueError("finish='each' ends an agent before reward_on='team' could pay it")

    def _check_mazes_agree(self) -> None:
        for phase, pool in enumerate(self.pools):
            for index, maze in enumerate(pool):
                if (maze.shape, maze.num_agents) != (self.shape, self.num_agents):
                    raise ValueError(
                        f"maze {index} of phase {phase} has shape {maze.shape} and "
                        f"{maze.num_agents} agents, but the first has shape {self.shape} and "
                        f"{self.num_agents}; all mazes of a task must agree in both"
                    )

    @property
    def most_goals(self) -> int:
        """In any one maze."""
        return max(len(maze.goals) for pool in self.pools for maze in pool)

    def _check_goals_fit(self) -> None:
        mazes, goals = sum(map(len, self.pools)), self.most_goals
        if mazes * goals > MAX_GOAL_SLOTS:
            raise ValueError(
                f"{mazes:,} mazes over all phases, times {goals:,} goals in the largest, "
                f"is over the limit of {MAX_GOAL_SLOTS:,}; use fewer mazes or goals"
            )

    @property
    def pools(self) -> tuple[Pool, ...]:
        """The mazes of each phase."""
        return (self.mazes, *(pool for _, pool in self.changes))

    @property
    def change_at(self) -> tuple[int, ...]:
        return tuple(step for step, _ in self.changes)

    @property
    def shape(self) -> tuple[int, int]:
        return self.mazes[0].shape

    @property
    def num_agents(self) -> int:
        return self.mazes[0].num_agents

    @property
    def num_actions(self) -> int:
        return 5 if self.can_stop else 4

    @property
    def block_sizes(self) -> tuple[int, ...]:
        """`coarsen`, for each agent."""
        sizes = self.coarsen
        return sizes if isinstance(sizes, tuple) else (sizes,) * self.num_agents

    @property
    def view_radii(self) -> tuple[Radius, ...]:
        """`view_radius`, for each agent."""
        radii = self.view_radius
        return radii if isinstance(radii, tuple) else (radii,) * self.num_agents

    def phase_at(self, total_steps: int) -> int:
        """The phase of an episode that starts after `total_steps` steps."""
        return bisect_right(self.change_at, total_steps) if self.phase is None else self.phase

    def replace(self, **keywords: Any) -> "Task":
        """A copy with other values for `keywords`, which may include `change_at`."""
        refuse_unknown("keyword", keywords, (*KEYWORDS, "change_at"))
        change_at = keywords.pop("change_at", None)
        for keyword, choices in _CHOICES.items():
            if isinstance(keywords.get(keyword), str) and keywords[keyword] not in choices:
                raise unknown(keyword, keywords[keyword], choices)
        task = validated(Task, vars(self) | keywords) if keywords else self
        return task if change_at is None else task._rescheduled(change_at)

    def _rescheduled(self, change_at: int | Sequence[int]) -> "Task":
        steps: Any = change_at if _is_list(change_at) else [change_at]
        if len(steps) != len(self.changes):
            raise ValueError(
                f"change_at needs one step per change: it has {len(steps)}, "
                f"and the task has {len(self.changes)}"
            )
        steps = [whole_number(step, "change_at") for step in steps]
        return self.replace(changes=list(zip(steps, self.pools[1:], strict=True)))

    def to_toml(self) -> str:
        """A scenario file that gives this task back."""
        return write_scenario(self.mazes, self._changed_keywords())

    @staticmethod
    def from_toml(text: str, name: str = "custom") -> "Task":
        """The task in the text of a scenario file, called `name` unless it names itself."""
        mazes, keywords = parse_scenario(text, KEYWORDS)
        return Task(mazes, name=name).replace(**keywords)

    def _changed_keywords(self) -> dict[str, Any]:
        """Those that are not at their defaults."""
        return {
            field.name: value
            for field in dataclasses.fields(self)
            if field.name in KEYWORDS and (value := getattr(self, field.name)) != field.default
        }

    def __repr__(self) -> str:
        rows, cols = self.shape
        parts = [
            f"{rows}x{cols}",
            f"agents={self.num_agents}",
            f"mazes={sum(map(len, self.pools))}",
        ]
        keywords = self._changed_keywords() | (
            {"change_at": self.change_at} if self.changes else {}
        )
        parts += [
            f"{keyword}={reprlib.repr(value)}"
            for keyword, value in keywords.items()
            if keyword not in ("changes", "name", "description")
        ]
        return f"<Task {self.name!r}: {', '.join(parts)}>"


KEYWORDS = tuple(field.name for field in dataclasses.fields(Task) if field.name != "mazes")
_CHOICES = {
    field.name: field.type.__args__  # type: ignore[union-attr]
    for field in dataclasses.fields(Task)
    if getattr(field.type, "__origin__", None) is Literal
}
