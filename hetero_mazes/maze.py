"""A maze: walls, starts and goals, checked so that every agent can reach a goal."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from hetero_mazes.floor import Bools, Cells, find_regions
from hetero_mazes.formats.text import Cell, draw_text, parse_text
from hetero_mazes.limits import MAX_AGENTS, MAX_SIDE
from hetero_mazes.validation import whole_number

CellList = Sequence[Sequence[int]] | np.ndarray


class BadCell(ValueError):
    """A mistake in the start or goal with this `number`, for a reader to trace to its line."""

    def __init__(self, message: str, number: int = 0) -> None:
        super().__init__(message)
        self.number = number


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Maze:
    """An immutable layout. Cells are `(row, col)` from the top left.

    Agent i starts at `starts[i]`. Its goal is `goals[i]`, or with `shared_goals` any of them.
    """

    walls: Bools
    starts: tuple[Cell, ...]
    goals: tuple[Cell, ...]
    shared_goals: bool

    def __init__(
        self, walls: ArrayLike, starts: CellList, goals: CellList, shared_goals: bool = False
    ) -> None:
        if not isinstance(shared_goals, bool | np.bool_):
            raise ValueError(f"shared_goals must be true or false, not {shared_goals!r}")
        grid = _frozen_walls(walls)
        vars(self).update(
            walls=grid,
            starts=_distinct_free_cells("start", starts, grid, MAX_AGENTS),
            goals=_distinct_free_cells("goal", goals, grid, grid.size),
            shared_goals=bool(shared_goals),
        )
        regions = _regions_of(self.shape, self.wall_bytes)
        check = self._check_shared_goals if shared_goals else self._check_own_goals
        check(regions[self.start_cells].tolist(), regions[self.goal_cells].tolist())

    @classmethod
    def from_text(cls, text: str) -> "Maze":
        """Read `#` walls, `.` roads, starts `A`-`Z`, own goals `a`-`z` and shared goals `*`."""
        return cls(**{"starts": [], "goals": [], **parse_text(text)})

    def to_text(self) -> str:
        """The text that `from_text` reads. Raises `ValueError` if letters cannot express it."""
        return draw_text(self.walls, self.starts, self.goals, self.shared_goals)

    @property
    def shape(self) -> tuple[int, int]:
        rows, cols = self.walls.shape
        return rows, cols

    @property
    def num_agents(self) -> int:
        return len(self.starts)

    @property
    def wall_bytes(self) -> bytes:
        """The memory under `walls`, which mazes made from one another's walls share."""
        return cast(bytes, self.walls.base)

    @property
    def start_cells(self) -> Cells:
        """The starts as row-major cell numbers."""
        return self._numbered(self.starts)

    @property
    def goal_cells(self) -> Cells:
        """The goals as row-major cell numbers."""
        return self._numbered(self.goals)

    def _numbered(self, cells: tuple[Cell, ...]) -> Cells:
        cols = self.shape[1]
        return np.array([row * cols + col for row, col in cells], np.int32)

    def _check_own_goals(self, start_regions: list[int], goal_regions: list[int]) -> None:
        if len(self.goals) != self.num_agents:
            raise ValueError(
                f"{self.num_agents} starts but {len(self.goals)} goals; "
                "each agent needs one goal of its own, unless the goals are shared"
            )
        for agent, (start, goal) in enumerate(zip(self.starts, self.goals, strict=True)):
            if start_regions[agent] != goal_regions[agent]:
                raise BadCell(
                    f"goal {agent} at {goal} is unreachable from its start at {start}", agent
                )

    def _check_shared_goals(self, start_regions: list[int], goal_regions: list[int]) -> None:
        goals = set(self.goals)
        for agent, start in enumerate(self.starts):
            if start in goals:
                raise ValueError(f"start {agent} at {start} is on a shared goal")
        starts_in, goals_in = Counter(start_regions), Counter(goal_regions)
        for region, count in starts_in.items():
            if goals_in[region] < count:
                start = self.starts[start_regions.index(region)]
                raise ValueError(
                    f"the region around {start} has fewer shared goals "
                    f"({goals_in[region]}) than starts ({count})"
                )
        for number, goal in enumerate(self.goals):
            if goal_regions[number] not in starts_in:
                raise ValueError(f"goal {number} at {goal} is unreachable from every start")

    @cached_property
    def _identity(self) -> tuple[Any, ...]:
        return self.shape, self.wall_bytes, self.starts, self.goals, self.shared_goals

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Maze) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, self._identity

    def __deepcopy__(self, memo: dict[int, Any]) -> "Maze":
        return self

    def __repr__(self) -> str:
        rows, cols = self.shape
        goals = f"{len(self.goals)} {'shared' if self.shared_goals else 'own'} goals"
        return f"<Maze {rows}x{cols}, {self.num_agents} agents, {goals}>"


Pool = tuple[Maze, ...]


def _frozen_walls(walls: ArrayLike) -> Bools:
    if isinstance(walls, list | tuple) and walls and isinstance(walls[0], Sequence | np.ndarray):
        _check_sides((len(walls), len(walls[0])))  # before NumPy copies every row
    try:
        grid = np.asarray(walls)
    except ValueError:
        raise ValueError("walls has ragged rows; give them all one length") from None
    if grid.ndim != 2 or not grid.size:
        raise ValueError(f"walls must have rows and columns, but its shape is {grid.shape}")
    _check_sides(grid.shape)
    if grid.dtype != bool and not (grid.dtype.kind in "iuf" and np.isin(grid, (0, 1)).all()):
        raise ValueError("walls must hold only True and False, or 1 and 0")
    # An array over bytes cannot be made writable again. Pillow's True is the byte 255, not 1.
    is_frozen = isinstance(grid.base, bytes) and len(grid.base) == grid.size
    is_frozen &= grid.dtype == bool and grid.flags.c_contiguous and not grid.flags.writeable
    if is_frozen and grid.view(np.uint8).max() <= 1:
        return grid
    return np.ndarray(grid.shape, bool, (grid != 0).tobytes())


@lru_cache(maxsize=1)  # the mazes of a pool often share one floor
def _regions_of(shape: tuple[int, int], wall_bytes: bytes) -> Cells:
    walls = np.ndarray(shape, bool, wall_bytes)
    return find_regions(walls, np.arange(walls.size, dtype=np.int32)[~walls.ravel()])


def _check_sides(shape: tuple[int, ...]) -> None:
    if max(shape) > MAX_SIDE:
        raise ValueError(f"walls has shape {shape}; the limit is {MAX_SIDE:,} a side")


def _from_bytes(shape: tuple[int, int], walls: bytes, *rest: Any) -> Maze:
    return Maze(np.ndarray(shape, bool, walls), *rest)


def _distinct_free_cells(kind: str, cells: CellList, walls: Bools, most: int) -> tuple[Cell, ...]:
    if isinstance(cells, str) or not isinstance(cells, Sequence | np.ndarray):
        raise ValueError(f"{kind}s must be a list of (row, col) cells, not {cells!r}")
    if len(cells) == 0:
        raise ValueError(f"the maze has no {kind}s")
    if len(cells) > most:
        raise ValueError(f"{len(cells):,} {kind}s; the limit is {most:,}")
    rows, cols = walls.shape
    numbers: dict[Cell, int] = {}
    for number, given in enumerate(cells):
        try:
            row, col = (whole_number(part, kind, least=-(2**62)) for part in given)
        except (TypeError, ValueError):
            raise BadCell(
                f"{kind} {number} must be two whole numbers, (row, col), not {given!r}", number
            ) from None
        cell = row, col
        if not (0 <= row < rows and 0 <= col < cols):
            raise BadCell(f"{kind} {number} at {cell} is outside the {rows}x{cols} map", number)
        if walls[cell]:
            raise BadCell(f"{kind} {number} at {cell} is on a wall", number)
        if cell in numbers:
            raise BadCell(f"{kind}s {numbers[cell]} and {number} are both at {cell}", number)
        numbers[cell] = number
    return tuple(numbers)
