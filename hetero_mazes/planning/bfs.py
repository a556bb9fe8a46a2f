"""Breadth-first search around walls, for an agent that is alone."""

import numpy as np

from hetero_mazes.compiling import entry_point, jitable, unsigned
from hetero_mazes.engine.arrays import Ints
from hetero_mazes.floor import STOP, Bytes, Cells, find_exits, move_offsets
from hetero_mazes.maze import Maze

UNREACHABLE = np.iinfo(np.int32).max


def floor_of(maze: Maze) -> tuple[Bytes, Cells]:
    """The exits of each cell and the offset of each action, as compiled searches take them."""
    return find_exits(maze.walls), move_offsets(maze.shape[1])


def cells_after_actions(maze: Maze, cells: Ints) -> Ints:
    """`(cells, actions)`: where each action leads, which after a bump is the same cell."""
    exits, offsets = floor_of(maze)
    is_open = exits[cells, None] >> np.arange(STOP + 1, dtype=np.uint8) & 1
    return np.asarray(cells[:, None] + is_open * offsets)


def distances_to(maze: Maze, targets: Cells, dead_ends: Cells | None = None) -> Cells:
    """For each cell number, the steps to the nearest of the distinct `targets`, or `UNREACHABLE`.

    A route may start on one of `dead_ends`, but not pass through it.
    """
    exits, offsets = floor_of(maze)
    if dead_ends is not None:
        exits[dead_ends] = 0
    steps, queue = np.full(len(exits), UNREACHABLE, np.int32), np.empty(len(exits), np.int32)
    steps[targets], queue[: len(targets)] = 0, targets
    _bfs(exits, offsets, steps, queue, len(targets))
    return steps


@entry_point
def _bfs(exits: Bytes, offsets: Cells, steps: Cells, queue: Cells, tail: int) -> None:
    head = 0
    while head < tail:
        tail = queue_neighbours(exits, offsets, queue[head], steps, queue, tail)
        head += 1


@jitable
def queue_neighbours(
    exits: Bytes, offsets: Cells, cell: int, steps: Cells, queue: Cells, tail: int
) -> int:
    """Give those not yet reached their `steps`. Returns the new end of the queue."""
    ways, further = exits[unsigned(cell)], steps[unsigned(cell)] + 1
    for move in range(STOP):
        neighbour = unsigned(cell + offsets[move])
        if ways >> move & 1 and steps[neighbour] == UNREACHABLE:
            steps[neighbour], queue[unsigned(tail)] = further, neighbour
            tail += 1
    return tail
