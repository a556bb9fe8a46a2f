"""One moment of an episode, as plain data: all that a renderer needs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hetero_mazes.maze import Maze


@dataclass(frozen=True)
class View:
    """What one agent sees, a block to an entry."""

    channels: NDArray[np.uint8]  # (5, rows, cols), never upsampled
    block_size: int
    radius: int | None


@dataclass(frozen=True)
class Scene:
    maze: Maze
    steps: int
    positions: NDArray[np.int64]  # (agents, 2)
    held_goals: NDArray[np.int32]  # (agents,): the index of the goal that it holds, else -1
    on_board: NDArray[np.bool_]
    collided: NDArray[np.bool_]
    views: dict[int, View]  # by agent, for those whose views were asked for
