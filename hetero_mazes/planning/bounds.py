"""The heuristic: lower bounds on the steps left, for each agent and for each pair of agents.

Every bound here is exact for an easier problem, in which an agent may always wait. So it is
admissible and consistent, and the search relies on both.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from hetero_mazes.compiling import entry_point, jitable
from hetero_mazes.engine.arrays import NO_GOAL, Ints
from hetero_mazes.floor import STOP, Bytes, Cells
from hetero_mazes.maze import Maze
from hetero_mazes.planning.bfs import UNREACHABLE, cells_after_actions, distances_to, floor_of
from hetero_mazes.planning.budget import COST_OF_A_BYTE, COST_OF_BFS, Budget
from hetero_mazes.task import Task

_COST_OF_A_PAIR_OF_CELLS = 25  # the joint moves of two agents


class Bounds(NamedTuple):
    """With own goals, row i of `steps` is agent i's. With shared ones, it is for a cell's i-th
    nearest goal, which `goals` names: among n agents, none needs a goal beyond its n nearest.
    """

    steps: Cells  # (agents, cells)
    goals: Cells  # (agents, cells), or empty if goals are own
    numbers: Cells  # (cells,): each free cell's index into `pairs`
    pairs: Cells  # (pairs of agents, free cells, free cells), or empty


def bounds_for_agents(task: Task, maze: Maze, budget: Budget) -> Bounds:
    count, size = maze.num_agents, maze.walls.size
    budget.spend(count * size * (16 * COST_OF_A_BYTE + count if maze.shared_goals else COST_OF_BFS))
    steps = np.full((count, size), UNREACHABLE, np.int32)
    goals = np.full((count * maze.shared_goals, size), NO_GOAL, np.int32)
    if maze.shared_goals:
        # Whether it is free or has a frozen holder, nobody gets past a goal.
        dead_ends = task.on_goal == "freeze" and task.collisions != "none"
        queue = np.empty(steps.size, np.int64)
        _find_nearest_goals(*floor_of(maze), maze.goal_cells, dead_ends, steps, goals, queue)
    else:
        for agent, goal in enumerate(maze.goal_cells):
            steps[agent] = distances_to(maze, np.array([goal]))
    return Bounds(steps, goals, np.zeros(0, np.int32), np.zeros((0, 0, 0), np.int32))


def cost_of_pairs(task: Task, maze: Maze) -> int:
    """What `with_pairs` takes from a budget, or 0 if it has nothing to add."""
    if maze.shared_goals or task.collisions == "none":
        return 0
    pairs = maze.num_agents * (maze.num_agents - 1) // 2
    return pairs * int(np.count_nonzero(~maze.walls)) ** 2 * _COST_OF_A_PAIR_OF_CELLS


def with_pairs(bounds: Bounds, task: Task, maze: Maze, budget: Budget) -> Bounds:
    """Add the steps that each two agents need from any two cells, with the others gone."""
    budget.spend(cost_of_pairs(task, maze))
    free = np.flatnonzero(~maze.walls)
    numbers = np.zeros(maze.walls.size, np.int32)
    numbers[free] = np.arange(len(free))
    moves = numbers[cells_after_actions(maze, free)]

    goals = numbers[maze.goal_cells].tolist()
    agent_pairs = sorted(combinations(range(len(goals)), 2), key=lambda pair: pair_index(*pair))
    pairs = np.full((len(agent_pairs), len(free), len(free)), UNREACHABLE, np.int32)
    queue = np.empty((len(free) ** 2, 2), np.int32)
    for table, (i, j) in zip(pairs, agent_pairs, strict=True):
        ends = goals[i], goals[j]
        _bfs_for_pair(moves, ends, task.on_goal == "roam", task.on_goal == "vanish", table, queue)
    return bounds._replace(numbers=numbers, pairs=pairs)


@jitable
def pair_index(lower: int, higher: int) -> int:
    return higher * (higher - 1) // 2 + lower


@jitable
def steps_for_pair(bounds: Bounds, agent: int, cell: int, other: int, other_cell: int) -> int:
    if agent > other:
        agent, cell, other, other_cell = other, other_cell, agent, cell
    table = pair_index(agent, other)
    return int(bounds.pairs[table, bounds.numbers[cell], bounds.numbers[other_cell]])


@jitable
def is_conflict(origin: int, cell: int, other_origin: int, other_cell: int) -> bool:
    """Whether two moves have a vertex conflict or a swap conflict."""
    return (cell == other_cell) | ((cell == other_origin) & (other_cell == origin))


@entry_point
def _bfs_for_pair(
    moves: Cells, goals: tuple[int, int], roam: bool, vanish: bool, steps: Cells, queue: Cells
) -> None:
    """Breadth first, backwards in time from both agents' goals."""
    steps[goals] = 0
    queue[0, 0], queue[0, 1] = goals
    head, tail = 0, 1
    while head < tail:
        cell, other_cell = queue[head, 0], queue[head, 1]
        head += 1
        for move in range(STOP + 1):
            origin = moves[cell, move]
            if (move != STOP and origin == cell) or (
                origin == goals[0] and origin != cell and not roam
            ):
                continue
            for other_move in range(STOP + 1):
                other_origin = moves[other_cell, other_move]
                if steps[origin, other_origin] != UNREACHABLE:
                    continue
                if other_origin == goals[1] and other_origin != other_cell and not roam:
                    continue
                alone = vanish and (origin == goals[0] or other_origin == goals[1])
                if alone or not (
                    origin == other_origin or is_conflict(origin, cell, other_origin, other_cell)
                ):
                    steps[origin, other_origin] = steps[cell, other_cell] + 1
                    queue[tail, 0], queue[tail, 1] = origin, other_origin
                    tail += 1


@entry_point
def _find_nearest_goals(
    exits: Bytes,
    offsets: Cells,
    goal_cells: Cells,
    dead_ends: bool,
    steps: Cells,
    goals: Cells,
    queue: Ints,
) -> None:
    """Breadth first from all goals at once. Each cell keeps the first few that reach it."""
    ranks, size = steps.shape
    for goal in range(len(goal_cells)):
        cell = queue[goal] = goal_cells[goal]
        steps[0, cell], goals[0, cell] = 0, goal
    head, tail = 0, len(goal_cells)
    while head < tail:
        rank, cell = queue[head] // size, queue[head] % size
        goal = goals[rank, cell]
        head += 1
        for move in range(STOP):
            neighbour = cell + offsets[move]
            if not exits[cell] >> move & 1 or (dead_ends and steps[0, neighbour] == 0):
                continue
            for slot in range(ranks):
                if goals[slot, neighbour] == NO_GOAL:
                    steps[slot, neighbour], goals[slot, neighbour] = steps[rank, cell] + 1, goal
                    queue[tail] = slot * size + neighbour
                    tail += 1
                if goals[slot, neighbour] == goal:
                    break
