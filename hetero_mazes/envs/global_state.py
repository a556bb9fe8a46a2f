"""`state()`: everything about a copy as one flat array, for a centralised critic.

In order: four numbers for each agent (row, column, the goal that it holds or -1, whether it has
arrived before); two for each goal (row and column, or -1 and -1 where this maze has fewer goals
than others of the task); whether the goals are shared; and the walls, row by row.
"""

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from hetero_mazes.engine.arrays import Layout, State, distinct_floors
from hetero_mazes.floor import Bools
from hetero_mazes.task import Task

_ALL = slice(None)


class StateEncoder:
    def __init__(self, task: Task, layout: Layout) -> None:
        rows, self._cols = task.shape
        agents, goals = task.num_agents, layout.goals.shape[1]
        self._floor_of_maze = layout.mazes["floor"]
        self._floors = np.stack(distinct_floors(task)[0]).reshape(-1, rows * self._cols)

        places = np.stack(np.divmod(layout.goals["cell"].astype(int), self._cols), axis=-1)
        places[np.arange(goals) >= layout.mazes["num_goals"][:, None]] = -1
        self._goals = np.column_stack([places.reshape(-1, 2 * goals), layout.mazes["shared_goals"]])

        # A side of 1 still gets a range, since libraries divide by it.
        corner = [max(rows - 1, 1), max(self._cols - 1, 1)]
        flags = 1 + rows * self._cols
        low = np.r_[[0, 0, -1, 0] * agents, [-1, -1] * goals, np.zeros(flags)]
        high = np.r_[[*corner, goals - 1, 1] * agents, corner * goals, np.ones(flags)]
        self.space = Box(low.astype(np.float32), high.astype(np.float32))

    def encode(self, state: State, copies: Bools | slice = _ALL) -> NDArray[np.float32]:
        """One row for each of `copies`."""
        agents, mazes = state.agents[copies], state.episodes["maze"][copies]
        columns = (
            *np.divmod(agents["cell"], self._cols),
            agents["goal"],
            agents["has_arrived_before"],
        )
        parts = (
            np.stack(columns, axis=-1).reshape(len(mazes), 4 * agents.shape[1]),
            self._goals[mazes],
            self._floors[self._floor_of_maze[mazes]],
        )
        return np.concatenate(parts, axis=1, dtype=np.float32)
