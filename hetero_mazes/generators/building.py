"""A maze under construction, in which nothing may be put where it would cut the road.

Starts and goals (*ends*) stand beside the road and never on it. So agents can walk to their goals
one at a time, whoever waits or has frozen meanwhile: the maze is solvable under every rule.

Filling a cell cuts the road just if it closes a loop of filled cells, which may touch by corners.
Sets of touching cells, merged as they grow, tell that in near constant time.
"""

import numpy as np

from hetero_mazes.compiling import entry_point, jitable
from hetero_mazes.engine.arrays import Ints
from hetero_mazes.floor import Bools, Bytes, Cells
from hetero_mazes.generators.attempts import NoRoom
from hetero_mazes.maze import Maze

ROAD, WALL, END = range(3)
_NO_GAP = -1


class Site:
    """Cells are numbered row by row, over the map and a border of wall around it."""

    def __init__(self, walls: Bools) -> None:
        self.shape = rows, cols = walls.shape
        width = cols + 2
        self.kinds = np.pad(walls, 1, constant_values=True).astype(np.uint8).ravel()
        self.numbers = np.arange((rows + 2) * width).reshape(-1, width)[1:-1, 1:-1]
        # Clockwise from above, so that the even places share a side with the middle.
        self.ring = np.array([-width, 1 - width, 1, width + 1, width, width - 1, -1, -width - 1])
        self._sets = np.arange(len(self.kinds), dtype=np.int32)
        border = np.ones((rows + 2, width), bool)
        border[1:-1, 1:-1] = False
        self._sets[border.ravel()] = 0
        self.force(self.numbers[walls], WALL)

    @property
    def walls(self) -> Bools:
        return self.kinds[self.numbers] == WALL  # type: ignore[no-any-return]

    def force(self, cells: Ints, kind: int) -> None:
        """Fill `cells`, whatever that does to the road."""
        self.kinds[cells] = kind
        _join_all(self.kinds, self._sets, self.ring, cells)

    def add_walls(self, candidates: Ints, most: int) -> None:
        """Wall up the first candidates that the road can spare."""
        self._fill(candidates, most, WALL)

    def add_ends(self, candidates: Ints, count: int) -> Ints:
        """Make ends of the first candidates that the road can spare. A wall becomes an alcove."""
        ends = self._fill(candidates, count, END)
        if len(ends) < count:
            raise NoRoom
        return ends

    def _fill(self, candidates: Ints, most: int, kind: int) -> Ints:
        filled = np.empty(most, np.int64)
        return filled[: _fill(self.kinds, self._sets, self.ring, candidates, kind, filled)]

    def places(self, cells: Ints) -> Ints:
        """The `(row, col)` of each cell."""
        rows, cols = np.divmod(cells, self.shape[1] + 2)
        return np.column_stack([rows - 1, cols - 1])

    def maze(self, starts: Ints, goals: Ints, shared: bool) -> Maze:
        """Shared goals go row by row, as text numbers them."""
        goals = np.sort(goals) if shared else goals
        return Maze(self.walls, self.places(starts), self.places(goals), shared)


@entry_point
def _fill(kinds: Bytes, sets: Cells, ring: Ints, candidates: Ints, kind: int, filled: Ints) -> int:
    count = 0
    for cell in candidates:
        if count == len(filled):
            break
        if kinds[cell] in (kind, END) or _road_sides(kinds, ring, cell) == 0:
            continue
        if kinds[cell] == WALL or _can_spare(kinds, sets, ring, cell):
            kinds[cell], filled[count] = kind, cell
            _join(kinds, sets, ring, cell)
            count += 1
    return count


@jitable
def _can_spare(kinds: Bytes, sets: Cells, ring: Ints, cell: int) -> bool:
    """Whether the road stays in one piece without `cell`, and still touches every end."""
    for side in range(0, 8, 2):
        neighbour = cell + ring[side]
        if kinds[neighbour] == END and _road_sides(kinds, ring, neighbour) == 1:
            return False
        gap = _gap_after(kinds, sets, ring, cell, side)
        for earlier in range(0, side, 2):
            if gap != _NO_GAP and gap == _gap_after(kinds, sets, ring, cell, earlier):
                return False
    return True


@jitable
def _gap_after(kinds: Bytes, sets: Cells, ring: Ints, cell: int, side: int) -> int:
    """The set of filled cells that parts the road on this side from the next side, if any."""
    if kinds[cell + ring[side]] == ROAD:
        for place in range(side + 1, side + 3):
            if kinds[cell + ring[place % 8]] != ROAD:
                return _set_of(sets, cell + ring[place % 8])
    return _NO_GAP


@jitable
def _road_sides(kinds: Bytes, ring: Ints, cell: int) -> int:
    count = 0
    for side in range(0, 8, 2):
        count += kinds[cell + ring[side]] == ROAD
    return count


@jitable
def _set_of(sets: Cells, cell: int) -> int:
    while sets[cell] != cell:
        sets[cell] = sets[sets[cell]]
        cell = sets[cell]
    return cell


@jitable
def _join(kinds: Bytes, sets: Cells, ring: Ints, cell: int) -> None:
    for offset in ring:
        if kinds[cell + offset] != ROAD:
            one, other = _set_of(sets, cell), _set_of(sets, cell + offset)
            sets[max(one, other)] = min(one, other)


@entry_point
def _join_all(kinds: Bytes, sets: Cells, ring: Ints, cells: Ints) -> None:
    for cell in cells:
        _join(kinds, sets, ring, cell)
