import numpy as np

import hetero_mazes as hm
from hetero_mazes.planning.bfs import UNREACHABLE, distances_to


def test_distances_go_around_walls():
    maze = hm.Maze.from_text("A#a#.\n...##")
    distances = distances_to(maze, maze.goal_cells).reshape(maze.shape)
    assert np.where(distances == UNREACHABLE, -1, distances).tolist() == [
        [4, -1, 0, -1, -1],
        [3, 2, 1, -1, -1],
    ]
