"""Tables that are built once for each agent's sensor: the shape of its view, and the terrain.

Terrain is the road and wall channels, a byte a block. Local views keep it in *strips*: for each
column of blocks, the window's width of every row, one after another. Any window is then one
contiguous run, which copies several times faster than its short rows would.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hetero_mazes.engine.arrays import Records, distinct_floors, record_type
from hetero_mazes.engine.simd import WIDTH
from hetero_mazes.floor import Bools, Bytes
from hetero_mazes.limits import MAX_OBSERVATION_BYTES
from hetero_mazes.task import Radius, Task

ROAD, WALL, GOAL, SELF, OTHER = range(5)
NUM_CHANNELS = 5
WHOLE_MAP = -1
RECIPROCAL_BITS = 34  # enough for exact quotients of any cell number by any side
_MAX_STRIP_BYTES = 64 * 2**20  # past this, windows are copied from the plain map, row by row

SENSOR = record_type(
    block_size=np.int64,
    reciprocal=np.int64,  # of block_size, to divide by multiplying
    radius=np.int64,
    rows=np.int64,  # of the view, as are cols
    cols=np.int64,
    zoom=np.int64,  # how many rows and columns of the view one block fills
    row_stride=np.int64,  # in the output, as is channel_stride
    channel_stride=np.int64,
    is_contiguous=np.bool_,  # a view's terrain, here and in the output, with room to spill
    terrain_start=np.int64,
    terrain_per_floor=np.int64,
    terrain_per_row=np.int64,
    terrain_per_col=np.int64,
)


class SensorTables(NamedTuple):
    sensors: Records  # (agents,)
    terrain: Bytes  # bit ROAD: the block has a free cell; bit WALL: it has a wall
    rows: int
    cols: int
    cols_reciprocal: int
    band_shift: int  # a row's band is row >> band_shift


def block_counts(task: Task, block_size: int) -> tuple[int, int]:
    """How many rows and columns of blocks cover the map."""
    rows, cols = task.shape
    return -(-rows // block_size), -(-cols // block_size)


def view_shape(task: Task, block_size: int, radius: Radius) -> tuple[int, int]:
    if radius is not None:
        return 2 * radius + 1, 2 * radius + 1
    return task.shape if task.upsample else block_counts(task, block_size)


def build_sensor_tables(task: Task, padded_to: tuple[int, ...] | None = None) -> SensorTables:
    """With `padded_to`, every view is laid out in the corner of that many rows and columns."""
    kinds = list(zip(task.block_sizes, task.view_radii, strict=True))
    floors = distinct_floors(task)[0] if task.observation != "positions" else []
    distinct = {kind: number for number, kind in enumerate(dict.fromkeys(kinds))}
    sensors = np.zeros(len(distinct), SENSOR).view(np.recarray)
    terrains: list[Bytes] = []
    for sensor, (block_size, radius) in zip(sensors, distinct, strict=True):
        sensor.block_size = min(block_size, max(task.shape) + 1)  # any larger sees the same
        sensor.reciprocal = _reciprocal(sensor.block_size)
        if floors:
            sensor.radius = WHOLE_MAP if radius is None else radius
            sensor.rows, sensor.cols = shape = view_shape(task, block_size, radius)
            sensor.zoom = sensor.block_size if radius is None and task.upsample else 1
            rows, sensor.row_stride = padded_to or shape
            sensor.channel_stride = rows * sensor.row_stride
            sensor.terrain_start = sum(map(len, terrains))
            terrains.append(_lay_out_terrain(task, floors, sensor))
    rows, cols = task.shape
    return SensorTables(
        sensors=np.asarray(sensors).view(SENSOR)[[distinct[kind] for kind in kinds]],
        terrain=np.concatenate([*terrains, np.zeros(WIDTH, np.uint8)]),
        rows=rows,
        cols=cols,
        cols_reciprocal=_reciprocal(cols),
        band_shift=(rows * 8 // (task.num_agents + 1)).bit_length(),  # a few agents a band
    )


def _reciprocal(divisor: int) -> int:
    return (1 << RECIPROCAL_BITS) // int(divisor) + 1


def _lay_out_terrain(task: Task, floors: list[Bools], sensor: np.record) -> Bytes:
    """The terrain of all floors for one sensor, whose strides into it are set here."""
    margin = max(sensor.radius, 0)
    rows, cols = (side + 2 * margin for side in block_counts(task, sensor.block_size))
    per_floor = max(rows * cols, sensor.rows * sensor.cols)
    if sensor.terrain_start + len(floors) * per_floor > MAX_OBSERVATION_BYTES:
        raise ValueError("these views of so many mazes need over 2 GiB; use a smaller view_radius")
    terrain = np.stack([_blocks(walls, sensor.block_size) for walls in floors])
    if sensor.radius == WHOLE_MAP:
        terrain = terrain[:, np.arange(sensor.rows) // sensor.zoom]
        terrain = terrain[:, :, np.arange(sensor.cols) // sensor.zoom]
    else:
        terrain = np.pad(terrain, ((0, 0), (margin,) * 2, (margin,) * 2), constant_values=1 << WALL)
        sensor.terrain_per_col = 1
        if sensor.terrain_start + terrain.size * sensor.cols <= _MAX_STRIP_BYTES:
            terrain = sliding_window_view(terrain, sensor.cols, axis=2).transpose(0, 2, 1, 3)
            sensor.terrain_per_col = rows * sensor.cols
    sensor.terrain_per_floor = terrain[0].size
    sensor.terrain_per_row = terrain.shape[-1]
    area = sensor.rows * sensor.cols
    is_contiguous = sensor.channel_stride == area and sensor.terrain_per_row == sensor.cols
    sensor.is_contiguous = is_contiguous and area + WIDTH <= NUM_CHANNELS * area
    return terrain.ravel()


def _blocks(walls: Bools, size: int) -> Bytes:
    blocks = np.where(walls, np.uint8(1 << WALL), np.uint8(1 << ROAD))
    for axis, length in enumerate(walls.shape):
        blocks = np.bitwise_or.reduceat(blocks, np.arange(0, length, size), axis=axis)
        if length % size:  # the last blocks hang over the edge of the map
            blocks.swapaxes(0, axis)[-1] |= 1 << WALL
    return blocks
