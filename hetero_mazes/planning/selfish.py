"""The makespan if nobody yields: each shared goal goes to whoever can be there first.

Pairing the closest agent and goal again and again gives the one stable matching. So does Gale and
Shapley's deferred acceptance, in which an agent searches again only if another displaces it.
"""

import heapq
from typing import Any

import numpy as np

from hetero_mazes.compiling import entry_point
from hetero_mazes.engine.arrays import NO_GOAL, NOBODY, Records, record_type
from hetero_mazes.floor import Bytes, Cells
from hetero_mazes.maze import Maze
from hetero_mazes.planning.bfs import UNREACHABLE, distances_to, floor_of, queue_neighbours
from hetero_mazes.planning.distances import longest_route
from hetero_mazes.planning.problem import maze_to_plan
from hetero_mazes.registry import DEFAULT_TASK, TaskLike, get_task

_CLAIM = record_type(steps=np.int32, agent=np.int32)  # the best so far on a goal


def selfish_makespan(task: TaskLike = DEFAULT_TASK, **keywords: Any) -> int:
    """The makespan if nobody yields: each goal goes to whoever can be there first.

    The agent and the free goal that are closest to each other are paired, again and again, with
    ties to the lower agent and then the lower goal. Each agent walks straight to its goal, and
    collisions are ignored. Own goals leave no choice, so for them this is `lower_bound`.
    """
    maze = maze_to_plan(get_task(task, **keywords))
    if not maze.shared_goals:
        return longest_route(maze)
    return last_selfish_arrival(maze, maze.start_cells, maze.goal_cells)


def last_selfish_arrival(maze: Maze, starts: Cells, goals: Cells, enough: int = UNREACHABLE) -> int:
    """For the maze's starts and goals, numbered in the given order. It counts up to `enough`."""
    numbers = np.full(maze.walls.size, NO_GOAL, np.int32)
    numbers[goals] = np.arange(len(goals))
    claims = np.array([(UNREACHABLE, NOBODY)], _CLAIM).repeat(len(goals))
    floor, scratch = floor_of(maze), (np.full_like(numbers, UNREACHABLE), np.empty_like(numbers))
    # Any order gives the same pairs, but with the nearest first, few are displaced.
    nearest = distances_to(maze, goals)[starts].tolist()
    waiting, last = sorted(zip(nearest, range(len(starts)), strict=True)), 0
    while waiting:
        _, agent = heapq.heappop(waiting)
        goal, steps = _best_goal(*floor, numbers, claims, agent, starts[agent], enough, *scratch)
        if steps == enough:
            return enough
        if claims[goal]["agent"] != NOBODY:
            heapq.heappush(waiting, claims[goal].item())
        claims[goal], last = (steps, agent), max(last, steps)
    return last


@entry_point
def _best_goal(
    exits: Bytes,
    offsets: Cells,
    numbers: Cells,
    claims: Records,
    agent: int,
    start: int,
    reach: int,
    steps: Cells,
    queue: Cells,
) -> tuple[int, int]:
    """The nearest goal on which `agent` would have the best claim, and the steps, up to `reach`."""
    queue[0], steps[start] = start, 0
    head, tail, best = 0, 1, len(claims)
    while head < tail and steps[queue[head]] <= reach:
        cell = queue[head]
        goal = numbers[cell]
        if goal != NO_GOAL and (steps[cell], agent) < (claims[goal].steps, claims[goal].agent):
            best, reach = min(best, goal), steps[cell]
        tail = queue_neighbours(exits, offsets, cell, steps, queue, tail)
        head += 1
    for at in range(tail):
        steps[queue[at]] = UNREACHABLE
    return best, reach
