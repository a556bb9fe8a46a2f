"""Which cells of an agent's shortest routes look alike to it, by the envs' own sensors."""

import hashlib
from collections.abc import Hashable

import numpy as np

from hetero_mazes.envs.view_probe import ViewProbe
from hetero_mazes.floor import find_regions
from hetero_mazes.ground_truth.routes import Routes
from hetero_mazes.maze import Maze
from hetero_mazes.planning.budget import Budget
from hetero_mazes.planning.problem import maze_to_plan
from hetero_mazes.task import Radius, Task

_COST_OF_A_VIEW = 1000


class _Observer(ViewProbe):
    """Only `viewer` has its real sensor."""

    def __init__(self, maze: Maze, viewer: int, block_size: int, radius: Radius) -> None:
        super().__init__(maze, [block_size] * maze.num_agents, {viewer: radius})
        self._viewer = viewer

    def view_from(self, cell: int, budget: Budget) -> bytes:
        self.agents["cell"][self._viewer] = cell
        (view,) = self.views()
        budget.spend(_COST_OF_A_VIEW + view.size * len(self.agents))
        return hashlib.sha256(view.tobytes()).digest()


def views_alone(task: Task, agent: int, routes: Routes, budget: Budget) -> list[Hashable]:
    """For each cell of `routes`, something that is equal exactly where the views are."""
    maze, size, radius = maze_to_plan(task), task.block_sizes[agent], task.view_radii[agent]
    rows, cols = np.divmod(routes.cells, maze.shape[1])
    blocks: list[Hashable] = [*zip((rows // size).tolist(), (cols // size).tolist(), strict=True)]
    if radius is None:  # the whole map shows the agent's own block, and all else stays the same
        return blocks
    probe = _Observer(_nearly_empty(maze, agent), 0, size, radius)
    probe.agents["on_board"] = False
    one_cell_each = dict(zip(blocks, routes.cells.tolist(), strict=True))
    views = {block: probe.view_from(cell, budget) for block, cell in one_cell_each.items()}
    return [views[block] for block in blocks]


def _nearly_empty(maze: Maze, agent: int) -> Maze:
    """The goals that `agent` sees, and as few starts as a maze with those goals can have."""
    if not maze.shared_goals:
        return Maze(maze.walls, [maze.starts[agent]], [maze.goals[agent]])
    one_a_region = np.unique(find_regions(maze.walls, maze.start_cells)[maze.start_cells])
    return Maze(maze.walls, [maze.starts[i] for i in one_a_region], maze.goals, shared_goals=True)


def views_with_teammates(
    task: Task, agent: int, routes: Routes, paths: list[list[int]], budget: Budget
) -> list[Hashable]:
    """As `views_alone`, while each other agent follows its path and then stays or vanishes."""
    maze = maze_to_plan(task)
    probe = _Observer(maze, agent, task.block_sizes[agent], task.view_radii[agent])
    numbers = {cell: number for number, cell in enumerate(maze.goal_cells.tolist())}
    goals = np.array([numbers[path[-1]] for path in paths])
    arrivals = np.array([len(path) - 1 for path in paths])
    views: list[Hashable] = []
    for time, cells in enumerate(np.split(routes.cells, np.flatnonzero(np.diff(routes.steps)) + 1)):
        arrived = (arrivals <= time) & (np.arange(len(paths)) != agent)
        probe.agents["cell"] = [path[min(time, len(path) - 1)] for path in paths]
        probe.agents["on_board"] = ~(arrived & (task.on_goal == "vanish"))
        probe.taken[goals[arrived]] = maze.shared_goals
        views += [probe.view_from(cell, budget) for cell in cells.tolist()]
    return views
