"""What each agent sees. Every cell passes through `block_of`, so nothing finer can leak."""

from typing import Any

from numpy.typing import NDArray

from hetero_mazes.compiling import jitable
from hetero_mazes.engine.arrays import Layout, Record, Records, State, unsigned
from hetero_mazes.engine.optics import (
    GOAL,
    OTHER,
    RECIPROCAL_BITS,
    ROAD,
    SELF,
    WALL,
    WHOLE_MAP,
    Crowd,
    Optics,
)

Output = NDArray[Any]


@jitable
def row_and_col(optics: Optics, cell: int) -> tuple[int, int]:
    row = cell * optics.per_col >> RECIPROCAL_BITS
    return row, cell - row * optics.cols


@jitable
def block_of(sensor: Record, row: int, col: int) -> tuple[int, int]:
    return row * sensor.per_block >> RECIPROCAL_BITS, col * sensor.per_block >> RECIPROCAL_BITS


@jitable
def see_positions(
    layout: Layout, optics: Optics, state: State, copy: int, crowd: Crowd, positions: Output
) -> None:
    """Each agent's own block number, then as many of the others' as `positions` has room for."""
    agents = state.agents[copy]
    for i in range(len(agents)):
        sensor = optics.sensors[i]
        for slot in range(positions.shape[1]):
            seen = i if slot == 0 else slot - (slot <= i)
            positions[i, slot] = block_number(optics, sensor, agents[seen].cell)


@jitable
def block_number(optics: Optics, sensor: Record, cell: int) -> int:
    if sensor.block_size == 1:
        return cell
    row, col = row_and_col(optics, cell)
    row, col = block_of(sensor, row, col)
    last_col = block_of(sensor, 0, optics.cols - 1)[1]
    return row * (last_col + 1) + col


@jitable
def see_views(
    layout: Layout, optics: Optics, state: State, copy: int, crowd: Crowd, views: Output
) -> None:
    """Draw each agent's five channels into its row of `views`."""
    agents, maze = state.agents[copy], state.episodes[copy].maze
    sort_into_bands(optics, agents, crowd)
    for i in range(len(agents)):
        sensor, view = optics.sensors[i], views[i]
        row, col = row_and_col(optics, agents[i].cell)
        row, col = block_of(sensor, row, col)
        whole = sensor.radius == WHOLE_MAP
        top, left = (0, 0) if whole else (row - sensor.radius, col - sensor.radius)
        floor = layout.mazes[maze].floor
        draw_terrain(optics, sensor, view, floor, 0 if whole else row, col)
        mark(sensor, view, SELF, row - top, col - left)
        draw_others(optics, sensor, view, crowd, i, top, left)

        shared = layout.mazes[maze].shared_goals
        first, last = (0, layout.mazes[maze].num_goals) if shared else (i, i + 1)
        for goal in range(first, last):
            if goal == agents[i].goal or not state.taken[copy, goal]:
                draw_goal(optics, sensor, view, layout.goals[maze, goal].cell, top, left)


@jitable
def draw_terrain(
    optics: Optics, sensor: Record, view: Output, floor: int, row: int, col: int
) -> None:
    """Draw the road and wall channels, and clear the rest."""
    if sensor.is_padded:
        clear_from(view, 0)
    first = sensor.terrain_start + floor * sensor.terrain_per_floor + col * sensor.terrain_per_col
    first += row * sensor.terrain_per_row
    for channel in (ROAD, WALL):
        for run in range(sensor.runs):
            source = unsigned(first + run * sensor.terrain_per_row)
            target = unsigned(channel * sensor.channel_stride + run * sensor.row_stride)
            for at in range(unsigned(sensor.run_length)):
                view[target + at] = optics.terrain[source + at] & (1 << channel) != 0
    clear_from(view, GOAL * sensor.channel_stride)


@jitable
def clear_from(view: Output, first: int) -> None:
    for at in range(unsigned(first), unsigned(len(view))):
        view[at] = 0


@jitable
def draw_goal(optics: Optics, sensor: Record, view: Output, cell: int, top: int, left: int) -> None:
    """A goal outside the window shows at its nearest edge, so the agent knows which way to go."""
    row, col = row_and_col(optics, cell)
    row, col = block_of(sensor, row, col)
    row, col = min(max(row - top, 0), sensor.rows - 1), min(max(col - left, 0), sensor.cols - 1)
    mark(sensor, view, GOAL, row, col)


@jitable
def draw_others(
    optics: Optics,
    sensor: Record,
    view: Output,
    crowd: Crowd,
    observer: int,
    top: int,
    left: int,
) -> None:
    rows, cols = sensor.rows, sensor.cols
    first_band = max(top * sensor.block_size, 0) >> optics.band_shift
    last_band = (min((top + rows) * sensor.block_size, optics.rows) - 1) >> optics.band_shift
    # Others are sifted first and drawn after, since a branch on each would be unpredictable.
    first_col, width, count = left * sensor.block_size, unsigned(cols * sensor.block_size), 0
    for at in range(crowd.band_starts[first_band], crowd.band_starts[last_band + 1]):
        crowd.nearby[unsigned(count)] = at
        count += int(unsigned(crowd.sightings[unsigned(at)].col - first_col) < width)
    for at in range(count):
        other = crowd.sightings[crowd.nearby[at]]
        row, col = block_of(sensor, other.row, other.col)
        if unsigned(row - top) < unsigned(rows):
            mark(sensor, view, SELF if other.agent == observer else OTHER, row - top, col - left)


@jitable
def mark(sensor: Record, view: Output, channel: int, row: int, col: int) -> None:
    """Set `channel` at one block, which then no longer counts as road."""
    zoom, plane = sensor.zoom, channel * sensor.channel_stride
    if zoom == 1:
        at = row * sensor.row_stride + col
        view[unsigned(at)], view[unsigned(plane + at)] = 0, 1
    else:
        mark_zoomed(sensor, view, plane, row * zoom, col * zoom)


@jitable
def mark_zoomed(sensor: Record, view: Output, plane: int, top: int, left: int) -> None:
    for row in range(top, min(top + sensor.zoom, sensor.rows)):
        for col in range(left, min(left + sensor.zoom, sensor.cols)):
            at = row * sensor.row_stride + col
            view[at], view[plane + at] = 0, 1


@jitable
def sort_into_bands(optics: Optics, agents: Records, crowd: Crowd) -> None:
    """A counting sort, after which band b is `sightings[band_starts[b]:band_starts[b + 1]]`."""
    starts = crowd.band_starts
    for band in range(len(starts)):
        starts[band] = 0
    for i in range(len(agents)):
        starts[row_and_col(optics, agents[i].cell)[0] >> optics.band_shift] += agents[i].on_board
    for band in range(1, len(starts)):
        starts[band] += starts[band - 1]
    for i in range(len(agents)):
        if agents[i].on_board:
            row, col = row_and_col(optics, agents[i].cell)
            starts[row >> optics.band_shift] -= 1
            sighting = crowd.sightings[starts[row >> optics.band_shift]]
            sighting.row, sighting.col, sighting.agent = row, col, i
