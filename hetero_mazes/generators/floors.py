"""The kinds of maze that differ only in their walls: agents and goals go wherever they fit."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from hetero_mazes.generators.building import MazeBuilder
from hetero_mazes.generators.rng import Rng
from hetero_mazes.maze import Maze

Shape = tuple[int, int]

RANDOM_WALL_PERCENT = 20
ROOM_PITCH = 5  # a room and one wall
CLOSED_DOOR_PERCENT = 25
SHELF_LENGTHS = 3, 6


def place_agents(
    floor: Callable[[Rng, Shape], MazeBuilder], rng: Rng, shape: Shape, agents: int, shared: bool
) -> Maze:
    """Starts and goals go on free cells and, once those run out, replace walls."""
    builder = floor(rng, shape)
    walls = builder.walls
    candidates = rng.shuffled(builder.numbers[~walls], builder.numbers[walls])
    # Shuffled again, or those in walls would all be goals.
    endpoints = rng.shuffled(builder.add_endpoints(candidates, 2 * agents))
    return builder.maze(endpoints[:agents], endpoints[agents:], shared)


def random_walls(rng: Rng, shape: Shape, percent: int = RANDOM_WALL_PERCENT) -> MazeBuilder:
    """Single walls at random, none of which seals anything off."""
    builder = MazeBuilder(np.zeros(shape, bool))
    builder.add_walls(rng.shuffled(builder.numbers.ravel()), builder.numbers.size * percent // 100)
    return builder


def rooms(rng: Rng, shape: Shape) -> MazeBuilder:
    """A grid of rooms. Each wall between two has a door, and then some doors are closed."""
    row_lines, col_lines = (_room_lines(side) for side in shape)
    walls = np.zeros(shape, bool)
    walls[row_lines[1:-1]] = walls[:, col_lines[1:-1]] = True
    doors = np.zeros(shape, bool)
    for view, lines, across in ((doors, row_lines, col_lines), (doors.T, col_lines, row_lines)):
        for before, after in pairwise(across):
            places = rng.integers([after - before - 1] * len(lines[1:-1]))
            view[lines[1:-1], before + 1 + places] = True
    builder = MazeBuilder(walls & ~doors)
    builder.add_walls(
        rng.shuffled(builder.numbers[doors]), doors.sum() * CLOSED_DOOR_PERCENT // 100
    )
    return builder


def _room_lines(side: int) -> list[int]:
    """Where the walls run, with those just outside the map."""
    count = max((side + 1) // ROOM_PITCH, 2 if side >= ROOM_PITCH else 1)
    return [line * (side + 1) // count - 1 for line in range(count + 1)]


def labyrinth(rng: Rng, shape: Shape) -> MazeBuilder:
    """Corridors with one way between any two cells: gaps between pillars close while they can."""
    rows, cols = (side - 1 + side % 2 for side in shape)
    odd_row, odd_col = np.indices((rows, cols)) % 2 == 1
    lattice = MazeBuilder(odd_row & odd_col)
    lattice.add_walls(rng.shuffled(lattice.numbers[odd_row ^ odd_col]), rows * cols)
    return MazeBuilder(_stretched(rng, _stretched(rng, lattice.walls, shape[0]).T, shape[1]).T)


def _stretched(rng: Rng, walls: np.ndarray, rows: int) -> np.ndarray:
    """An even side has one row to spare, which thickens a line of wall."""
    if len(walls) == rows:
        return walls
    if len(walls) == 1:
        return np.vstack([walls, np.ones_like(walls)])
    line = 2 * rng.between(1, len(walls) // 2) - 1
    return np.insert(walls, line, walls[line], axis=0)


def warehouse(rng: Rng, shape: Shape) -> MazeBuilder:
    """Rows of shelves between aisles one cell wide, with open floor at the left and the right."""
    rows, cols = shape
    margin = max(1, cols // 8)
    space = max(0, cols - 2 * margin)
    length = min(rng.between(*SHELF_LENGTHS), space)
    shelves = np.tile([True] * length + [False], (space + 1) // (length + 1))[:-1]
    left = (cols - len(shelves)) // 2
    walls = np.zeros(shape, bool)
    walls[1 : rows - 1 : 2, left : left + len(shelves)] = shelves
    return MazeBuilder(walls)
