"""Which cells of an agent's shortest routes look alike to it, by the envs' own sensors."""

import hashlib
from collections.abc import Hashable
from math import prod

import numpy as np

from hetero_mazes.envs.copies import Copies
from hetero_mazes.floor import find_regions
from hetero_mazes.ground_truth.routes import Routes
from hetero_mazes.maze import Maze
from hetero_mazes.planning.budget import Budget
from hetero_mazes.planning.problem import maze_to_plan
from hetero_mazes.task import Radius, Task

_COST_OF_A_LOOK = 1000


class _Stage(Copies):
    """An env whose agents are put where we like. Only `viewer` has its real sensor."""

    def __init__(self, maze: Maze, viewer: int, block_size: int, radius: Radius) -> None:
        radii = [radius if agent == viewer else 0 for agent in range(maze.num_agents)]
        task = Task((maze,), coarsen=block_size, upsample=False, dtype="uint8", max_cycles=1)
        super().__init__(task.replace(view_radius=radii), copies=1, pad_grids=False)
        self._restart(seed=0)
        self._viewer = viewer
        self.agents, self.taken = self._state.agents[0], self._state.taken[0]

    def view_from(self, cell: int, budget: Budget) -> bytes:
        budget.spend(_COST_OF_A_LOOK + prod(self._output_shape))
        self.agents["cell"][self._viewer] = cell
        size = prod(self._spaces.shapes[self._viewer])
        return hashlib.sha256(self._look()[0][0, self._viewer, :size].tobytes()).digest()


def views_alone(task: Task, agent: int, routes: Routes, budget: Budget) -> list[Hashable]:
    """For each cell of `routes`, something that is equal just where the views are."""
    maze, size, radius = maze_to_plan(task), task.block_sizes[agent], task.view_radii[agent]
    rows, cols = np.divmod(routes.cells, maze.shape[1])
    blocks: list[Hashable] = [*zip((rows // size).tolist(), (cols // size).tolist(), strict=True)]
    if radius is None:  # the whole map shows the agent's own block, and all else stays the same
        return blocks
    stage = _Stage(_nearly_empty(maze, agent), 0, size, radius)
    stage.agents["on_board"] = False
    one_cell_each = dict(zip(blocks, routes.cells.tolist(), strict=True))
    views = {block: stage.view_from(cell, budget) for block, cell in one_cell_each.items()}
    return [views[block] for block in blocks]


def _nearly_empty(maze: Maze, agent: int) -> Maze:
    """The goals that `agent` sees, and as few starts as a maze with those goals can have."""
    if not maze.shared_goals:
        return Maze(maze.walls, [maze.starts[agent]], [maze.goals[agent]])
    one_a_region = np.unique(find_regions(maze.walls, maze.start_cells)[maze.start_cells])
    return Maze(maze.walls, [maze.starts[i] for i in one_a_region], maze.goals, shared_goals=True)


def views_in_company(
    task: Task, agent: int, routes: Routes, walks: list[list[int]], budget: Budget
) -> list[Hashable]:
    """As `views_alone`, while each other agent follows its walk and then stays or vanishes."""
    maze = maze_to_plan(task)
    stage = _Stage(maze, agent, task.block_sizes[agent], task.view_radii[agent])
    numbers = {cell: number for number, cell in enumerate(maze.goal_cells.tolist())}
    goals = np.array([numbers[walk[-1]] for walk in walks])
    arrivals = np.array([len(walk) - 1 for walk in walks])
    views: list[Hashable] = []
    for time, cells in enumerate(np.split(routes.cells, np.flatnonzero(np.diff(routes.steps)) + 1)):
        arrived = (arrivals <= time) & (np.arange(len(walks)) != agent)
        stage.agents["cell"] = [walk[min(time, len(walk) - 1)] for walk in walks]
        stage.agents["on_board"] = ~(arrived & (task.on_goal == "vanish"))
        stage.taken[goals[arrived]] = maze.shared_goals
        views += [stage.view_from(cell, budget) for cell in cells.tolist()]
    return views
