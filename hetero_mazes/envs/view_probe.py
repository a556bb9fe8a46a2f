"""What agents would see from wherever we put them, by the engine's own sensors."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from hetero_mazes import engine
from hetero_mazes.engine.batch import kernels_for, restart_all
from hetero_mazes.envs.spaces import Spaces
from hetero_mazes.floor import Bytes
from hetero_mazes.maze import Maze
from hetero_mazes.task import Radius, Task
from hetero_mazes.validation import validated


class ViewProbe:
    """One maze, whose `agents` and `taken` goals may be set at will. It begins at the starts."""

    def __init__(self, maze: Maze, block_sizes: Sequence[int], radii: Mapping[int, Radius]) -> None:
        """`radii` names the agents whose views are wanted. The others' are kept tiny."""
        self._viewers = list(radii)
        sight = {
            "coarsen": block_sizes,
            "view_radius": [radii.get(i, 0) for i in range(maze.num_agents)],
        }
        form = {"observation": "grid", "dtype": "uint8", "upsample": False}
        task = validated(Task, {"mazes": (maze,), **sight, **form})
        self._spaces, self._world = Spaces(task, 1), engine.build_single_world(task)
        self._observe = kernels_for(self._world.layout, self._world.sensor_tables, "uint8").observe
        restart_all(self._world, 0)
        self.agents, self.taken = self._world.state.agents[0], self._world.state.taken[0]

    def views(self) -> list[Bytes]:
        """Each viewer's five channels, a block to an entry."""
        output = np.empty((1, len(self.agents), math.prod(self._spaces.padded_shape)), np.uint8)
        self._observe(self._world, output, np.empty((0, 0, 0), np.int32))
        return [self._spaces.unpadded(output[0], agent) for agent in self._viewers]
