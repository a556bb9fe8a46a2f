"""A tighter bound for shared goals that stop the first agent to arrive, and can then be crossed.

Matching would send a near agent through a free goal to a far one. Here it has to wait until
another has taken that goal. The test tries the orders in which goals can be taken, so it is used
only where those are few. It is exact for agents that can stop and never collide.
"""

from math import perm
from typing import NamedTuple

import numpy as np

from hetero_mazes.compiling import jitable
from hetero_mazes.engine.arrays import Ints, Record, Records, record_type
from hetero_mazes.floor import Cells
from hetero_mazes.maze import Maze
from hetero_mazes.planning.bfs import UNREACHABLE, distances_to
from hetero_mazes.planning.budget import COST_OF_BFS, Budget
from hetero_mazes.task import Task

_MAX_ASSIGNMENTS = 2000
_MAX_GOALS = 16

CAPTURE = record_type(agent=np.int64, goal=np.int64, time=np.int64)


class Captures(NamedTuple):
    distances: Cells  # (goals, cells): without passing another goal; empty if the test is unused
    between: Cells  # (goals, goals): the same, from goal to goal
    order: Records  # (agents,): the captures being tried
    times: Ints  # (agents, agents + goals, goals): by depth, from each agent or goal to each goal


def build_captures(task: Task, maze: Maze, budget: Budget) -> Captures:
    agents, goals = maze.num_agents, maze.goal_cells
    becomes_road = task.on_goal == "vanish" or (task.on_goal, task.collisions) == ("freeze", "none")
    few = len(goals) <= _MAX_GOALS and perm(len(goals), agents) <= _MAX_ASSIGNMENTS
    if not (maze.shared_goals and becomes_road and few):
        agents, goals = 0, goals[:0]
    budget.spend(COST_OF_BFS * len(goals) * maze.walls.size)
    distances = np.empty((len(goals), maze.walls.size), np.int32)
    for goal in range(len(goals)):
        distances[goal] = distances_to(maze, goals[[goal]], dead_ends=np.delete(goals, goal))
    between = np.ascontiguousarray(distances[:, goals])
    # A route that starts on another goal passes through it, and so must wait until it is taken.
    distances[:, goals] = np.where(between == 0, 0, UNREACHABLE)
    times = np.zeros((agents, agents + len(goals), len(goals)), np.int64)
    return Captures(distances, between, np.zeros(agents, CAPTURE), times)


@jitable
def can_capture_goals(
    captures: Captures, moves: Records, moved: int, steps: int, progress: Record
) -> bool:
    """The first `moved` agents have `steps` left, and the others one more."""
    order, times, count, goals = captures.order, captures.times, len(moves), len(captures.distances)
    for goal in range(goals):
        for i in range(count):
            head_start = i >= moved or not moves[i].active
            times[0, i, goal] = captures.distances[goal, moves[i].cell] - head_start
        for other in range(goals):
            times[0, count + other, goal] = captures.between[other, goal]

    depth, order[0].agent, order[0].goal = 0, 0, -1
    while depth >= 0:
        capture = order[depth]
        capture.goal += 1
        if capture.goal == goals:
            capture.agent, capture.goal = capture.agent + 1, 0
        if capture.agent == count:
            depth -= 1
            continue
        capture.time = times[depth, capture.agent, capture.goal]
        if capture.time <= steps and can_come_next(order, depth):
            if depth == count - 1:
                return True
            open_goal(times[depth], capture, count, times[depth + 1])
            progress.work += times[depth].size + count * goals
            depth += 1
            order[depth].agent, order[depth].goal = 0, -1
    return False


@jitable
def can_come_next(order: Records, depth: int) -> bool:
    capture = order[depth]
    for at in range(depth):
        earlier = order[at]
        used = earlier.agent == capture.agent or earlier.goal == capture.goal
        if used or earlier.time > capture.time:
            return False
    return True


@jitable
def open_goal(before: Ints, capture: Record, agents: int, after: Ints) -> None:
    """Allow routes through the captured goal: one round of Floyd-Warshall."""
    for row in range(len(before)):
        passing = before[row, capture.goal]
        if row < agents:
            passing = max(passing, capture.time)
        for goal in range(before.shape[1]):
            onward = before[agents + capture.goal, goal]
            after[row, goal] = min(before[row, goal], passing + onward)
