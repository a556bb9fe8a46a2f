"""A sharper bound for shared goals that stop the first agent to come, and are road afterwards.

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
from hetero_mazes.planning.budget import COST_OF_FLOODING, Budget
from hetero_mazes.planning.flood import UNREACHABLE, distances_to
from hetero_mazes.task import Task

_MOST_ASSIGNMENTS = 2000
_MOST_GOALS = 16

CAPTURE = record_type(walker=np.int64, goal=np.int64, time=np.int64)


class Captures(NamedTuple):
    legs: Cells  # (goals, cells): steps without passing another goal; empty if the test is unused
    between: Cells  # (goals, goals): the same, from goal to goal
    order: Records  # (agents,): the captures being tried
    times: Ints  # (agents, agents + goals, goals): by depth, from each walker or goal to each goal


def build_captures(task: Task, maze: Maze, budget: Budget) -> Captures:
    agents, goals = maze.num_agents, maze.goal_cells
    becomes_road = task.on_goal == "vanish" or (task.on_goal, task.collisions) == ("freeze", "none")
    few = len(goals) <= _MOST_GOALS and perm(len(goals), agents) <= _MOST_ASSIGNMENTS
    if not (maze.shared_goals and becomes_road and few):
        agents, goals = 0, goals[:0]
    budget.spend(COST_OF_FLOODING * len(goals) * maze.walls.size)
    legs = np.empty((len(goals), maze.walls.size), np.int32)
    for goal in range(len(goals)):
        legs[goal] = distances_to(maze, goals[[goal]], dead_ends=np.delete(goals, goal))
    between = np.ascontiguousarray(legs[:, goals])
    legs[:, goals] = np.where(between == 0, 0, UNREACHABLE)  # on a goal, one must wait for it too
    times = np.zeros((agents, agents + len(goals), len(goals)), np.int64)
    return Captures(legs, between, np.zeros(agents, CAPTURE), times)


@jitable
def can_capture_goals(
    captures: Captures, walkers: Records, moved: int, steps: int, progress: Record
) -> bool:
    """The first `moved` walkers have `steps` left, and the others one more."""
    order, times, count, goals = captures.order, captures.times, len(walkers), len(captures.legs)
    for goal in range(goals):
        for i in range(count):
            head_start = i >= moved or not walkers[i].active
            times[0, i, goal] = captures.legs[goal, walkers[i].cell] - head_start
        for other in range(goals):
            times[0, count + other, goal] = captures.between[other, goal]

    depth, order[0].walker, order[0].goal = 0, 0, -1
    while depth >= 0:
        capture = order[depth]
        capture.goal += 1
        if capture.goal == goals:
            capture.walker, capture.goal = capture.walker + 1, 0
        if capture.walker == count:
            depth -= 1
            continue
        capture.time = times[depth, capture.walker, capture.goal]
        if capture.time <= steps and can_come_next(order, depth):
            if depth == count - 1:
                return True
            open_goal(times[depth], capture, count, times[depth + 1])
            progress.work += times[depth].size + count * goals
            depth += 1
            order[depth].walker, order[depth].goal = 0, -1
    return False


@jitable
def can_come_next(order: Records, depth: int) -> bool:
    capture = order[depth]
    for at in range(depth):
        earlier = order[at]
        used = earlier.walker == capture.walker or earlier.goal == capture.goal
        if used or earlier.time > capture.time:
            return False
    return True


@jitable
def open_goal(before: Ints, capture: Record, walkers: int, after: Ints) -> None:
    """Allow routes through the captured goal: one round of Floyd and Warshall's algorithm."""
    for row in range(len(before)):
        passing = before[row, capture.goal]
        if row < walkers:
            passing = max(passing, capture.time)
        for goal in range(before.shape[1]):
            onward = before[walkers + capture.goal, goal]
            after[row, goal] = min(before[row, goal], passing + onward)
