"""What a task asks of its agents, beyond finding the way."""

import heapq
from collections.abc import Iterator
from typing import Any

import numpy as np

from hetero_mazes.compiling import entry_point
from hetero_mazes.floor import STOP, Bools, Bytes, Cells, find_exits, move_offsets
from hetero_mazes.maze import Maze
from hetero_mazes.planning.distances import UNREACHABLE, longest_route, maze_to_plan
from hetero_mazes.registry import DEFAULT_TASK, TaskLike, get_task


def selfish_makespan(task: TaskLike = DEFAULT_TASK, **keywords: Any) -> int:
    """The makespan if nobody yields: each goal goes to whoever can be there first.

    The agent and the free goal that are closest to each other are paired, again and again, with
    ties to the lower agent and then the lower goal. Each agent walks straight to its goal, and
    collisions are ignored. Own goals leave no choice, so for them this is `lower_bound`.
    """
    maze = maze_to_plan(get_task(task, **keywords))
    return _last_selfish_arrival(maze) if maze.shared_goals else longest_route(maze)


def _last_selfish_arrival(maze: Maze) -> int:
    floor = find_exits(maze.walls), move_offsets(maze.shape[1])
    distances = np.full(maze.walls.size, UNREACHABLE, np.int32)
    queue, is_free = np.empty_like(distances), np.zeros(maze.walls.size, bool)
    is_free[maze.goal_cells] = True
    numbers = np.empty_like(distances)
    numbers[maze.goal_cells] = np.arange(len(maze.goals))

    def claims(agent: int, start: int) -> Iterator[tuple[int, int, int]]:
        """The steps to each goal, the agent, and the goal's cell, nearest first."""
        wanted = 1
        while True:
            reached = queue[: _spread_to_goals(*floor, start, is_free, wanted, distances, queue)]
            goals = reached[is_free[reached]]
            goals = goals[np.lexsort((numbers[goals], distances[goals]))[:wanted]]
            steps = distances[goals]
            distances[reached] = UNREACHABLE
            for at, goal in enumerate(goals):
                yield int(steps[at]), agent, int(goal)
            wanted *= 8  # others took them all, so look further ahead

    choices = [claims(agent, start) for agent, start in enumerate(maze.start_cells.tolist())]
    waiting = sorted(map(next, choices))
    while waiting:
        steps, agent, goal = heapq.heappop(waiting)
        if is_free[goal]:
            is_free[goal] = False
        else:
            heapq.heappush(waiting, next(claim for claim in choices[agent] if is_free[claim[2]]))
    return steps


@entry_point
def _spread_to_goals(
    exits: Bytes,
    offsets: Cells,
    start: int,
    is_goal: Bools,
    wanted: int,
    distances: Cells,
    queue: Cells,
) -> int:
    """Flood as far as the `wanted`-th nearest goal. Returns how many cells `queue` then lists."""
    queue[0], distances[start] = start, 0
    head, tail = 0, 1
    while head < tail:
        cell = queue[head]
        head += 1
        wanted -= is_goal[cell]
        if wanted == 0:  # all cells this far away are in the queue already
            break
        for move in range(STOP):
            neighbour = cell + offsets[move]
            if exits[cell] >> move & 1 and distances[neighbour] == UNREACHABLE:
                distances[neighbour] = distances[cell] + 1
                queue[tail] = neighbour
                tail += 1
    return tail
