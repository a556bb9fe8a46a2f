"""Breadth-first search along the road of a maze under construction.

The planner's BFS visits cells in another order, which would change the mazes that seeds give.
"""

import numpy as np

from hetero_mazes.compiling import entry_point
from hetero_mazes.engine.arrays import Ints
from hetero_mazes.floor import Bytes, Cells
from hetero_mazes.generators.building import ROAD, MazeBuilder

_UNSEEN = -1


class RoadSearch:
    """Each search sees the maze as it then is, and touches only the cells that it reaches."""

    def __init__(self, builder: MazeBuilder) -> None:
        self._kinds, self._sides = builder.kinds, builder.ring[::2].copy()
        self._steps = np.full(len(builder.kinds), _UNSEEN, np.int32)
        self._queue, self._count = np.empty(len(builder.kinds), np.int64), 0

    def road_near(self, start: int, reach: int) -> tuple[Ints, Cells]:
        """The road within `reach` steps of `start`, nearest first, and the steps to each cell."""
        self._steps[self._queue[: self._count]] = _UNSEEN
        self._count = _bfs(self._kinds, self._sides, start, reach, self._steps, self._queue)
        cells = self._queue[1 : self._count].copy()
        return cells, self._steps[cells]

    def route_to(self, goal: int) -> list[int]:
        """A shortest way from the last search's start to a cell that it found."""
        sides, steps_to, route = self._sides.tolist(), self._steps.item, [goal]
        for steps in reversed(range(steps_to(goal))):
            cell = route[-1]
            route.append(next(cell + side for side in sides if steps_to(cell + side) == steps))
        return route[::-1]


@entry_point
def _bfs(kinds: Bytes, sides: Ints, start: int, reach: int, steps: Cells, queue: Ints) -> int:
    queue[0], steps[start] = start, 0
    head, tail = 0, 1
    while head < tail and steps[queue[head]] < reach:
        for side in sides:
            neighbour = queue[head] + side
            if kinds[neighbour] == ROAD and steps[neighbour] == _UNSEEN:
                steps[neighbour], queue[tail] = steps[queue[head]] + 1, neighbour
                tail += 1
        head += 1
    return tail
