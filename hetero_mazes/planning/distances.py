"""The longest of the agents' shortest paths: the lower bound, and the step limit that it sets."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from hetero_mazes.compiling import entry_point
from hetero_mazes.floor import DOWN, STOP, Bytes, Cells
from hetero_mazes.maze import Maze
from hetero_mazes.planning.bfs import UNREACHABLE, distances_to, floor_of
from hetero_mazes.planning.problem import maze_to_plan
from hetero_mazes.registry import DEFAULT_TASK, TaskLike, get_task
from hetero_mazes.task import Task

LEAST_STEP_LIMIT = 256
STEP_LIMIT_FACTOR = 4

_longest_routes: WeakKeyDictionary[Maze, int] = WeakKeyDictionary()


def lower_bound(task: TaskLike = DEFAULT_TASK, **keywords: Any) -> int:
    """The longest of the agents' shortest paths to their goals (the nearest goal, if shared)."""
    return longest_route(maze_to_plan(get_task(task, **keywords)))


def step_limit(task: Task) -> int:
    """The task's `max_cycles`, or if it has none, a cap that leaves room on all its mazes."""
    if task.max_cycles is not None:
        return task.max_cycles
    longest = max(longest_route(maze) for pool in task.pools for maze in pool)
    return max(LEAST_STEP_LIMIT, STEP_LIMIT_FACTOR * longest)


def longest_route(maze: Maze) -> int:
    """`lower_bound` for one maze, remembered for as long as the maze lives."""
    if maze not in _longest_routes:
        _longest_routes[maze] = (
            int(distances_to(maze, maze.goal_cells)[maze.start_cells].max())
            if maze.shared_goals
            else _longest_own_route(maze)
        )
    return _longest_routes[maze]


def _longest_own_route(maze: Maze) -> int:
    """Measure only the routes that could be the longest.

    No route is longer than the way through a landmark, and long routes tend to pass near each
    other's middles. So whenever the searches have cost as much as a full BFS, one is run from
    the middle of the last route.
    """
    starts, goals, size = maze.start_cells, maze.goal_cells, maze.walls.size
    floor, distances = floor_of(maze), np.full(size, UNREACHABLE, np.int32)
    scratch = distances, np.empty(size, np.int32), np.empty(2 * size, np.int32)
    # At first these only rank the routes, by how far apart their ends are.
    at_most = 2 * UNREACHABLE + np.abs(np.subtract(maze.starts, maze.goals)).sum(axis=1)
    longest = work = 0
    while at_most[agent := at_most.argmax()] > longest:
        length, middle, visited = _find_route(*floor, starts[agent], goals[agent], *scratch)
        longest, at_most[agent], work = max(longest, length), length, work + visited
        if work > size // 2:
            through = distances_to(maze, np.array([middle]))
            at_most = np.minimum(at_most, through[starts].astype(np.int64) + through[goals])
            work = 0
    return longest


@entry_point
def _find_route(
    exits: Bytes,
    offsets: Cells,
    start: int,
    goal: int,
    distances: Cells,
    visited: Cells,
    stacks: Cells,
) -> tuple[int, int, int]:
    """A*: a shortest route's length, its middle cell, and the number of cells visited.

    A move adds 0 or 2 to the estimate, so the open cells fit two stacks, `now` and `later`.
    """
    cols, size = offsets[DOWN], len(distances)
    goal_row, goal_col = goal // cols, goal % cols
    distances[start], visited[0], stacks[0] = 0, start, start
    count, now, now_top, later, later_top = 1, 0, 1, size, size
    while True:
        if now_top == now:
            now, now_top, later, later_top = later, later_top, now, now
        now_top -= 1
        cell = stacks[now_top]
        if cell == goal:
            break
        row, col = cell // cols, cell % cols
        approaches = row > goal_row, row < goal_row, col > goal_col, col < goal_col
        for move in range(STOP):
            neighbour = cell + offsets[move]
            if exits[cell] >> move & 1 and distances[cell] + 1 < distances[neighbour]:
                if distances[neighbour] == UNREACHABLE:
                    visited[count] = neighbour
                    count += 1
                distances[neighbour] = distances[cell] + 1
                stacks[now_top if approaches[move] else later_top] = neighbour
                now_top += approaches[move]
                later_top += not approaches[move]

    length, move = distances[goal], 0
    while distances[cell] > length // 2:
        move = (move + 1) % STOP
        if exits[cell] >> move & 1 and distances[cell + offsets[move]] < distances[cell]:
            cell = cell + offsets[move]
    for at in range(count):
        distances[visited[at]] = UNREACHABLE
    return length, cell, count
