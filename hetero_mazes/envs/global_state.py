"""`state()`: everything about a copy as one flat array, for a centralised critic.

In order: four numbers for each agent (row, column, the goal that it holds or -1, whether it has
arrived before); two for each goal (row and column, or -1 and -1 where this maze has fewer goals
than others of the task); whether the goals are shared; and the walls, row by row.
"""

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from hetero_mazes.compiling import entry_point, with_fixed_types
from hetero_mazes.engine.arrays import Layout, State, distinct_floors
from hetero_mazes.floor import Bools
from hetero_mazes.task import Task


class StateEncoder:
    def __init__(self, task: Task, layout: Layout) -> None:
        rows, cols = task.shape
        agents, goals = task.num_agents, layout.goals.shape[1]
        self._fixed = layout, np.stack(distinct_floors(task)[0]).reshape(-1, rows * cols), cols

        # A side of 1 still gets a range, since libraries divide by it.
        corner = [max(rows - 1, 1), max(cols - 1, 1)]
        flags = 1 + rows * cols
        low = np.r_[[0, 0, -1, 0] * agents, [-1, -1] * goals, np.zeros(flags)]
        high = np.r_[[*corner, goals - 1, 1] * agents, corner * goals, np.ones(flags)]
        self.space = Box(low.astype(np.float32), high.astype(np.float32))

    def encode(self, state: State) -> NDArray[np.float32]:
        """One row for each copy."""
        rows = np.empty((len(state.episodes), *self.space.shape), np.float32)
        _encode(*self._fixed, state, rows)
        return rows


@with_fixed_types
@entry_point
def _encode(
    layout: Layout, floors: Bools, cols: int, state: State, rows: NDArray[np.float32]
) -> None:
    for copy in range(len(rows)):
        row, number, at = rows[copy], state.episodes[copy].maze, 0
        maze, goals = layout.mazes[number], layout.goals[number]
        for agent in state.agents[copy]:
            row[at], row[at + 1] = divmod(agent.cell, cols)
            row[at + 2], row[at + 3] = agent.goal, agent.has_arrived_before
            at += 4
        for goal in range(len(goals)):
            row[at], row[at + 1] = (
                divmod(goals[goal].cell, cols) if goal < maze.num_goals else (-1, -1)
            )
            at += 2
        row[at] = maze.shared_goals
        walls = row[at + 1 :]
        for cell in range(len(walls)):
            walls[cell] = floors[maze.floor, cell]
