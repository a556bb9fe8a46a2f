"""A spatial index of agents, sorted into bands of rows, so that a view need not test them all."""

from typing import NamedTuple

import numpy as np

from hetero_mazes.compiling import jitable, unsigned
from hetero_mazes.engine.arrays import Record, Records
from hetero_mazes.engine.drawing import Output, Position, block_of, mark, row_and_col
from hetero_mazes.engine.sensor_tables import OTHER, SensorTables
from hetero_mazes.engine.simd import WIDTH, in_range_mask, lowest_set_bit
from hetero_mazes.floor import Cells


class SpatialIndex(NamedTuple):
    """Scratch space: the agents on the board. Band b runs from `band_starts[b]` to the next."""

    rows: Cells
    cols: Cells
    agents: Cells
    band_starts: Cells
    band_sizes: Cells  # all 0 between uses


def build_spatial_index(tables: SensorTables) -> SpatialIndex:
    bands = ((tables.rows - 1) >> tables.band_shift) + 1
    rows, cols, agents = np.zeros((3, len(tables.sensors) + WIDTH), np.int32)
    return SpatialIndex(
        rows, cols, agents, np.zeros(bands + 1, np.int32), np.zeros(bands, np.int32)
    )


@jitable
def update_spatial_index(tables: SensorTables, agents: Records, index: SpatialIndex) -> None:
    """A counting sort."""
    starts, sizes = index.band_starts, index.band_sizes
    for i in range(len(agents)):
        row = row_and_col(tables, agents[i].cell)[0]
        sizes[unsigned(row >> tables.band_shift)] += agents[i].on_board
    total = 0
    for band in range(len(sizes)):
        total += sizes[band]
        starts[band + 1] = total
    for i in range(len(agents)):
        if agents[i].on_board:
            row, col = row_and_col(tables, agents[i].cell)
            own_band = unsigned(row >> tables.band_shift)
            sizes[own_band] -= 1
            at = unsigned(starts[own_band] + sizes[own_band])
            index.rows[at], index.cols[at], index.agents[at] = row, col, i


@jitable
def draw_nearby_agents(
    tables: SensorTables,
    sensor: Record,
    view: Output,
    index: SpatialIndex,
    observer: int,
    corner: Position,
) -> None:
    """Mark the others in the view whose top left block is `corner`."""
    top, left = corner
    size, starts = sensor.block_size, index.band_starts
    first_row, height = top * size, sensor.rows * size
    first_band = max(first_row, 0) >> tables.band_shift
    last_band = (min(first_row + height, tables.rows) - 1) >> tables.band_shift
    end = starts[unsigned(last_band + 1)]
    for first in range(starts[unsigned(first_band)], end, WIDTH):
        in_view = (1 << min(end - first, WIDTH)) - 1  # a bit for each agent from `first` on
        in_view &= in_range_mask(index.rows, first, first_row, height)
        in_view &= in_range_mask(index.cols, first, left * size, sensor.cols * size)
        in_view &= ~in_range_mask(index.agents, first, observer, 1)
        while in_view:
            at = unsigned(first + lowest_set_bit(in_view))
            row, col = block_of(sensor, (index.rows[at], index.cols[at]))
            mark(sensor, view, OTHER, (row - top, col - left))
            in_view &= in_view - 1
