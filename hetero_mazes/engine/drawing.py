"""Drawing one agent's view. Every cell goes through `block_of`, so no finer position can leak."""

from typing import Any

from numpy.typing import NDArray

from hetero_mazes.compiling import jitable, unsigned
from hetero_mazes.engine.arrays import Record
from hetero_mazes.engine.sensor_tables import GOAL, RECIPROCAL_BITS, ROAD, WALL, SensorTables
from hetero_mazes.engine.simd import WIDTH, copy_bit

Output = NDArray[Any]
Position = tuple[int, int]  # a row and a column


@jitable
def row_and_col(tables: SensorTables, cell: int) -> Position:
    row = cell * tables.cols_reciprocal >> RECIPROCAL_BITS
    return row, cell - row * tables.cols


@jitable
def block_of(sensor: Record, position: Position) -> Position:
    row, col = position
    return row * sensor.reciprocal >> RECIPROCAL_BITS, col * sensor.reciprocal >> RECIPROCAL_BITS


@jitable
def draw_terrain(
    tables: SensorTables, sensor: Record, view: Output, floor: int, row: int, col: int
) -> None:
    """Draw the road and wall channels, and clear the rest."""
    first = sensor.terrain_start + floor * sensor.terrain_per_floor + col * sensor.terrain_per_col
    first += row * sensor.terrain_per_row
    if sensor.is_contiguous:
        for channel in (ROAD, WALL):  # each spills into channels that are drawn after it
            plane = channel * sensor.channel_stride
            for at in range(0, sensor.channel_stride, WIDTH):
                copy_bit(view, plane + at, tables.terrain, first + at, 1 << channel)
        clear_from(view, GOAL * sensor.channel_stride)
    else:
        clear_from(view, 0)
        copy_row_by_row(tables, sensor, view, first)


@jitable
def copy_row_by_row(tables: SensorTables, sensor: Record, view: Output, first: int) -> None:
    for channel in (ROAD, WALL):
        for row in range(sensor.rows):
            source = unsigned(first + row * sensor.terrain_per_row)
            target = unsigned(channel * sensor.channel_stride + row * sensor.row_stride)
            for at in range(unsigned(sensor.cols)):
                view[target + at] = tables.terrain[source + at] & (1 << channel) != 0


@jitable
def clear_from(view: Output, first: int) -> None:
    for at in range(unsigned(first), unsigned(len(view))):
        view[at] = 0


@jitable
def mark(sensor: Record, view: Output, channel: int, block: Position) -> None:
    """Set `channel` at one block, which then no longer counts as road."""
    row, col = block
    zoom, plane = sensor.zoom, channel * sensor.channel_stride
    if zoom == 1:
        at = row * sensor.row_stride + col
        view[unsigned(at)], view[unsigned(plane + at)] = 0, 1
    else:
        mark_zoomed(sensor, view, plane, row * zoom, col * zoom)


@jitable
def mark_zoomed(sensor: Record, view: Output, plane: int, top: int, left: int) -> None:
    height, width = min(sensor.zoom, sensor.rows - top), min(sensor.zoom, sensor.cols - left)
    stride = sensor.row_stride
    for row in range(top, top + height):
        for col in range(left, left + width):
            at = unsigned(row * stride + col)
            view[at], view[unsigned(plane) + at] = 0, 1


@jitable
def draw_goal(
    tables: SensorTables, sensor: Record, view: Output, cell: int, corner: Position
) -> None:
    """A goal outside the window shows at its nearest edge, so the agent knows which way to go."""
    row, col = position_in_view(tables, sensor, cell, corner)
    nearest = min(max(row, 0), sensor.rows - 1), min(max(col, 0), sensor.cols - 1)
    mark(sensor, view, GOAL, nearest)


@jitable
def position_in_view(tables: SensorTables, sensor: Record, cell: int, corner: Position) -> Position:
    row, col = block_of(sensor, row_and_col(tables, cell))
    return row - corner[0], col - corner[1]
