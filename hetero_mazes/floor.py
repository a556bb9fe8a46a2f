"""A floor: the walls of a maze as a graph, which everything that walks on it shares.

Compiled code numbers cells row by row, so a move adds an offset to a cell's number.
"""

import numpy as np
from numpy.typing import NDArray

from hetero_mazes.compiling import entry_point

UP, DOWN, LEFT, RIGHT, STOP = range(5)
NO_REGION = -1

Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Cells = NDArray[np.int32]


def move_offsets(cols: int) -> Cells:
    """What each action adds to a cell's number."""
    return np.array([-cols, cols, -1, 1, 0], np.int32)


def rows_and_cols(cells: NDArray[np.integer], cols: int) -> NDArray[np.int64]:
    """The `(row, col)` of each cell number, along a new last axis."""
    return np.stack(np.divmod(cells.astype(np.int64), cols), axis=-1)


def find_exits(walls: Bools) -> Bytes:
    """For each cell, a mask with bit `action` set unless that action hits a wall or the edge."""
    free = (~walls).view(np.uint8)
    exits = np.full(walls.shape, 1 << STOP, np.uint8)
    exits[1:] |= free[:-1] << UP
    exits[:-1] |= free[1:] << DOWN
    exits[:, 1:] |= free[:, :-1] << LEFT
    exits[:, :-1] |= free[:, 1:] << RIGHT
    return exits.ravel()


def find_regions(walls: Bools, seeds: Cells) -> Cells:
    """For each cell, the index of the first of `seeds` that can walk there, or `NO_REGION`."""
    regions = np.full(walls.size, NO_REGION, np.int32)
    _flood_fill(
        find_exits(walls), move_offsets(walls.shape[1]), seeds, regions, np.empty_like(regions)
    )
    return regions


@entry_point
def _flood_fill(exits: Bytes, offsets: Cells, seeds: Cells, regions: Cells, stack: Cells) -> None:
    for region in range(len(seeds)):
        if regions[seeds[region]] != NO_REGION:
            continue
        regions[seeds[region]] = region
        stack[0], height = seeds[region], 1
        while height:
            height -= 1
            cell = stack[height]
            for move in range(STOP):
                neighbour = cell + offsets[move]
                if exits[cell] >> move & 1 and regions[neighbour] == NO_REGION:
                    regions[neighbour] = region
                    stack[height] = neighbour
                    height += 1
