"""A maze under construction, in which nothing may be put where it would cut the road.

Starts and goals (*endpoints*) are beside the road and never on it. So agents can walk to their
goals one at a time, whoever waits or has frozen meanwhile: the maze is solvable under every rule.

Filling a cell cuts the road only if it closes a loop of filled cells, which may touch by corners.
A union-find of touching cells detects that in nearly constant time.
"""

import numpy as np

from hetero_mazes.compiling import entry_point, jitable
from hetero_mazes.engine.arrays import Ints
from hetero_mazes.floor import Bools, Bytes, Cells
from hetero_mazes.generators.attempts import NoRoom
from hetero_mazes.maze import Maze

ROAD, WALL, ENDPOINT = range(3)
_NO_GAP = -1


class MazeBuilder:
    """Cells are numbered row by row, over the map and a border of wall around it."""

    def __init__(self, walls: Bools) -> None:
        self.shape = rows, cols = walls.shape
        width = cols + 2
        self.kinds = np.pad(walls, 1, constant_values=True).astype(np.uint8).ravel()
        self.numbers = np.arange((rows + 2) * width).reshape(-1, width)[1:-1, 1:-1]
        # Clockwise from above, so that the even places share a side with the middle.
        self.ring = np.array([-width, 1 - width, 1, width + 1, width, width - 1, -1, -width - 1])
        self._parents = np.arange(len(self.kinds), dtype=np.int32)
        border = np.ones((rows + 2, width), bool)
        border[1:-1, 1:-1] = False
        self._parents[border.ravel()] = 0
        self.force(self.numbers[walls], WALL)

    @property
    def walls(self) -> Bools:
        return self.kinds[self.numbers] == WALL  # type: ignore[no-any-return]

    def force(self, cells: Ints, kind: int) -> None:
        """Fill `cells`, whatever that does to the road."""
        self.kinds[cells] = kind
        _union_all(self.kinds, self._parents, self.ring, cells)

    def add_walls(self, candidates: Ints, most: int) -> None:
        """Make walls of the first candidates that do not cut the road."""
        self._fill(candidates, most, WALL)

    def add_endpoints(self, candidates: Ints, count: int) -> Ints:
        """Make endpoints of the first candidates that do not cut the road. They may be walls."""
        ends = self._fill(candidates, count, ENDPOINT)
        if len(ends) < count:
            raise NoRoom
        return ends

    def _fill(self, candidates: Ints, most: int, kind: int) -> Ints:
        filled = np.empty(most, np.int64)
        return filled[: _fill(self.kinds, self._parents, self.ring, candidates, kind, filled)]

    def places(self, cells: Ints) -> Ints:
        """The `(row, col)` of each cell."""
        rows, cols = np.divmod(cells, self.shape[1] + 2)
        return np.column_stack([rows - 1, cols - 1])

    def maze(self, starts: Ints, goals: Ints, shared: bool) -> Maze:
        """Shared goals go row by row, as text numbers them."""
        goals = np.sort(goals) if shared else goals
        return Maze(self.walls, self.places(starts), self.places(goals), shared)


@entry_point
def _fill(
    kinds: Bytes, parents: Cells, ring: Ints, candidates: Ints, kind: int, filled: Ints
) -> int:
    count = 0
    for cell in candidates:
        if count == len(filled):
            break
        if kinds[cell] in (kind, ENDPOINT) or _road_sides(kinds, ring, cell) == 0:
            continue
        if kinds[cell] == WALL or _can_fill(kinds, parents, ring, cell):
            kinds[cell], filled[count] = kind, cell
            _union(kinds, parents, ring, cell)
            count += 1
    return count


@jitable
def _can_fill(kinds: Bytes, parents: Cells, ring: Ints, cell: int) -> bool:
    """Whether the road stays in one piece without `cell`, and still touches every endpoint."""
    for side in range(0, 8, 2):
        neighbour = cell + ring[side]
        if kinds[neighbour] == ENDPOINT and _road_sides(kinds, ring, neighbour) == 1:
            return False
        gap = _gap_after(kinds, parents, ring, cell, side)
        for earlier in range(0, side, 2):
            if gap != _NO_GAP and gap == _gap_after(kinds, parents, ring, cell, earlier):
                return False
    return True


@jitable
def _gap_after(kinds: Bytes, parents: Cells, ring: Ints, cell: int, side: int) -> int:
    """The set of filled cells that separates the road on this side from the next side, if any."""
    if kinds[cell + ring[side]] == ROAD:
        for place in range(side + 1, side + 3):
            if kinds[cell + ring[place % 8]] != ROAD:
                return _find(parents, cell + ring[place % 8])
    return _NO_GAP


@jitable
def _road_sides(kinds: Bytes, ring: Ints, cell: int) -> int:
    count = 0
    for side in range(0, 8, 2):
        count += kinds[cell + ring[side]] == ROAD
    return count


@jitable
def _find(parents: Cells, cell: int) -> int:
    while parents[cell] != cell:
        parents[cell] = parents[parents[cell]]
        cell = parents[cell]
    return cell


@jitable
def _union(kinds: Bytes, parents: Cells, ring: Ints, cell: int) -> None:
    for offset in ring:
        if kinds[cell + offset] != ROAD:
            one, other = _find(parents, cell), _find(parents, cell + offset)
            parents[max(one, other)] = min(one, other)


@entry_point
def _union_all(kinds: Bytes, parents: Cells, ring: Ints, cells: Ints) -> None:
    for cell in cells:
        _union(kinds, parents, ring, cell)
