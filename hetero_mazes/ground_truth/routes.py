"""All of an agent's shortest routes at once, as if it were alone, and the goal they lead to."""

from typing import Literal, NamedTuple

import numpy as np

from hetero_mazes.engine import Ints
from hetero_mazes.floor import STOP, Bools, Cells
from hetero_mazes.formats.text import Cell
from hetero_mazes.maze import Maze
from hetero_mazes.planning.bfs import UNREACHABLE, cells_after_actions, distances_to
from hetero_mazes.planning.budget import COST_OF_BFS, Budget, TooLarge
from hetero_mazes.planning.problem import maze_to_plan, state_after, task_to_plan
from hetero_mazes.planning.search import solve
from hetero_mazes.task import Task
from hetero_mazes.validation import refuse_unknown

GoalChoice = Literal["optimal", "nearest"]

_COST_OF_A_CELL = 200  # on a route, with the bytes that it takes to compare it with others


class Routes(NamedTuple):
    """Every cell on some shortest route, from the start to the goal in order of `steps`."""

    cells: Ints
    steps: Ints  # from the start
    moves: Bools  # (cells, 4): whether the action stays on a shortest route


def target_goals(task: Task, choice: GoalChoice, budget: int) -> list[int] | None:
    """Each agent's goal: its own, or the shared one that an optimal plan gives it.

    `None` leaves each to its nearest.
    """
    refuse_unknown("goals", [choice], ("optimal", "nearest"))
    maze = maze_to_plan(task)
    if not maze.shared_goals:
        return list(range(maze.num_agents))
    if choice == "nearest":
        return None
    try:
        plan = solve(task, budget=budget)
    except TooLarge as refusal:
        raise TooLarge(f"{refusal}; goals='nearest' needs no plan") from None
    return list(state_after(task_to_plan(task), plan.actions).agents["goal"][0].tolist())


def routes_of_all(task: Task, goals: list[int] | None, budget: Budget) -> list[Routes]:
    maze, routes = maze_to_plan(task), []
    budget.spend(2 * COST_OF_BFS * maze.walls.size * maze.num_agents)
    goal_cells = maze.goal_cells
    # Stepping on a shared goal takes it, so a route to another must go round, if it can.
    obstacles = goal_cells if maze.shared_goals and task.on_goal != "roam" else goal_cells[:0]
    for agent, start in enumerate(maze.start_cells[:, None]):
        from_start = distances_to(maze, start, dead_ends=obstacles)
        goal = goal_cells[from_start[goal_cells].argmin() if goals is None else goals[agent]]
        avoided = obstacles[obstacles != goal]
        if from_start[goal] == UNREACHABLE:
            from_start, avoided = distances_to(maze, start), obstacles[:0]
        routes.append(_shortest_routes(maze, from_start, goal, avoided))
        budget.spend(_COST_OF_A_CELL * len(routes[-1].cells))
    return routes


def _shortest_routes(maze: Maze, from_start: Cells, goal: int, avoided: Cells) -> Routes:
    to_goal = distances_to(maze, np.array([goal]), dead_ends=avoided)
    to_goal[avoided] = UNREACHABLE
    cells = np.flatnonzero(to_goal == from_start[goal] - from_start)
    cells = cells[np.argsort(from_start[cells], kind="stable")]
    targets = cells_after_actions(maze, cells)[:, :STOP]
    return Routes(
        cells, from_start[cells].astype(np.int64), to_goal[targets] < to_goal[cells, None]
    )


def as_places(maze: Maze, cells: list[int]) -> tuple[Cell, ...]:
    return tuple(divmod(cell, maze.shape[1]) for cell in cells)
