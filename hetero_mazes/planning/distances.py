"""Shortest paths around walls, for an agent that is alone."""

from functools import lru_cache
from typing import Any

import numpy as np

from hetero_mazes.compiling import entry_point
from hetero_mazes.floor import STOP, Bytes, Cells, find_exits, move_offsets
from hetero_mazes.maze import Maze
from hetero_mazes.registry import DEFAULT_TASK, TaskLike, get_task
from hetero_mazes.task import Task

UNREACHABLE = np.iinfo(np.int32).max
LEAST_STEP_LIMIT = 256
STEP_LIMIT_FACTOR = 4


def lower_bound(task: TaskLike = DEFAULT_TASK, **keywords: Any) -> int:
    """The longest of the agents' shortest paths to their goals (the nearest goal, if shared)."""
    return longest_route(maze_to_plan(get_task(task, **keywords)))


def step_limit(task: Task) -> int:
    """The task's `max_cycles`, or if it has none, a cap that leaves room on all its mazes."""
    if task.max_cycles is not None:
        return task.max_cycles
    longest = max(longest_route(maze) for pool in task.pools for maze in pool)
    return max(LEAST_STEP_LIMIT, STEP_LIMIT_FACTOR * longest)


def maze_to_plan(task: Task) -> Maze:
    """The one maze of the pinned phase, or of phase 0."""
    pool = task.pools[task.phase or 0]
    if len(pool) > 1:
        raise ValueError(f"this phase is a pool of {len(pool)} mazes; plan for them one at a time")
    return pool[0]


def distances_to(maze: Maze, targets: Cells) -> Cells:
    """For each cell number, the steps to the nearest of `targets`, or `UNREACHABLE`."""
    distances = np.full(maze.walls.size, UNREACHABLE, np.int32)
    exits, offsets = find_exits(maze.walls), move_offsets(maze.shape[1])
    _spread(exits, offsets, np.array(targets, np.int32), distances, np.empty_like(distances))
    return distances


@lru_cache(maxsize=256)
def longest_route(maze: Maze) -> int:
    starts, goals = maze.start_cells, maze.goal_cells
    if maze.shared_goals:
        return int(distances_to(maze, goals)[starts].max())
    return max(int(distances_to(maze, goals[[i]])[start]) for i, start in enumerate(starts))


@entry_point
def _spread(exits: Bytes, offsets: Cells, targets: Cells, distances: Cells, queue: Cells) -> None:
    for tail in range(len(targets)):
        queue[tail] = targets[tail]
        distances[targets[tail]] = 0
    head, tail = 0, len(targets)
    while head < tail:
        cell = queue[head]
        head += 1
        for move in range(STOP):
            neighbour = cell + offsets[move]
            if exits[cell] >> move & 1 and distances[neighbour] == UNREACHABLE:
                distances[neighbour] = distances[cell] + 1
                queue[tail] = neighbour
                tail += 1
