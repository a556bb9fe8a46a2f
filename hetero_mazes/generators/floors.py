"""The kinds of maze that differ only in their walls: agents and goals go wherever they fit."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from hetero_mazes.generators.building import Site
from hetero_mazes.generators.dice import Dice
from hetero_mazes.maze import Maze

Shape = tuple[int, int]

RANDOM_WALL_PERCENT = 20
ROOM_PITCH = 5  # a room and one wall
CLOSED_DOOR_PERCENT = 25
SHELF_LENGTHS = 3, 6


def populated(
    floor: Callable[[Dice, Shape], Site], dice: Dice, shape: Shape, agents: int, shared: bool
) -> Maze:
    """Ends on free cells; once those run out, in alcoves cut into the walls."""
    site = floor(dice, shape)
    walls = site.walls
    candidates = dice.shuffled(site.numbers[~walls], site.numbers[walls])
    # Shuffled again, or the alcoves would all be goals.
    ends = dice.shuffled(site.add_ends(candidates, 2 * agents))
    return site.maze(ends[:agents], ends[agents:], shared)


def scattered(dice: Dice, shape: Shape, percent: int = RANDOM_WALL_PERCENT) -> Site:
    """Single walls at random, none of which seals anything off."""
    site = Site(np.zeros(shape, bool))
    site.add_walls(dice.shuffled(site.numbers.ravel()), site.numbers.size * percent // 100)
    return site


def rooms(dice: Dice, shape: Shape) -> Site:
    """A grid of rooms. Each wall between two has a door, and then some doors are closed."""
    row_lines, col_lines = (_room_lines(side) for side in shape)
    walls = np.zeros(shape, bool)
    walls[row_lines[1:-1]] = walls[:, col_lines[1:-1]] = True
    doors = np.zeros(shape, bool)
    for view, lines, across in ((doors, row_lines, col_lines), (doors.T, col_lines, row_lines)):
        for before, after in pairwise(across):
            places = dice.each_below([after - before - 1] * len(lines[1:-1]))
            view[lines[1:-1], before + 1 + places] = True
    site = Site(walls & ~doors)
    site.add_walls(dice.shuffled(site.numbers[doors]), doors.sum() * CLOSED_DOOR_PERCENT // 100)
    return site


def _room_lines(side: int) -> list[int]:
    """Where the walls run, with those just outside the map."""
    count = max((side + 1) // ROOM_PITCH, 2 if side >= ROOM_PITCH else 1)
    return [line * (side + 1) // count - 1 for line in range(count + 1)]


def labyrinth(dice: Dice, shape: Shape) -> Site:
    """Corridors with one way between any two cells: gaps between pillars close while they can."""
    rows, cols = (side - 1 + side % 2 for side in shape)
    odd_row, odd_col = np.indices((rows, cols)) % 2 == 1
    lattice = Site(odd_row & odd_col)
    lattice.add_walls(dice.shuffled(lattice.numbers[odd_row ^ odd_col]), rows * cols)
    return Site(_stretched(dice, _stretched(dice, lattice.walls, shape[0]).T, shape[1]).T)


def _stretched(dice: Dice, walls: np.ndarray, rows: int) -> np.ndarray:
    """An even side has one row to spare, which thickens a line of wall."""
    if len(walls) == rows:
        return walls
    if len(walls) == 1:
        return np.vstack([walls, np.ones_like(walls)])
    line = 2 * dice.between(1, len(walls) // 2) - 1
    return np.insert(walls, line, walls[line], axis=0)


def warehouse(dice: Dice, shape: Shape) -> Site:
    """Rows of shelves between aisles one cell wide, with open floor at the left and the right."""
    rows, cols = shape
    margin = max(1, cols // 8)
    space = max(0, cols - 2 * margin)
    length = min(dice.between(*SHELF_LENGTHS), space)
    shelves = np.tile([True] * length + [False], (space + 1) // (length + 1))[:-1]
    left = (cols - len(shelves)) // 2
    walls = np.zeros(shape, bool)
    walls[1 : rows - 1 : 2, left : left + len(shelves)] = shelves
    return Site(walls)
