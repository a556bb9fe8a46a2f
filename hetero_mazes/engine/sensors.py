"""What each agent sees: block numbers, or five channels."""

from hetero_mazes.compiling import jitable
from hetero_mazes.engine.arrays import Layout, Record, Records, State, unsigned
from hetero_mazes.engine.crowd import Crowd, draw_crowd, sort_into_bands
from hetero_mazes.engine.drawing import Output, Place, block_of, draw_terrain, mark, row_and_col
from hetero_mazes.engine.optics import GOAL, OTHER, SELF, WHOLE_MAP, Optics

_FEW = 4  # agents, among whom sorting costs more than it saves


@jitable
def see_positions(
    layout: Layout, optics: Optics, state: State, copy: int, crowd: Crowd, positions: Output
) -> None:
    """Each agent's own block number, then as many of the others' as `positions` has room for."""
    agents = state.agents[copy]
    for i in range(len(agents)):
        sensor = optics.sensors[i]
        positions[i, 0] = block_number(optics, sensor, agents[i].cell)
        for nth in range(1, positions.shape[1]):
            positions[i, nth] = block_number(optics, sensor, nth_other(agents, i, nth).cell)


@jitable
def nth_other(agents: Records, observer: int, nth: int) -> Record:
    """Counting from 1, in order."""
    return agents[unsigned(nth - (nth <= observer))]


@jitable
def block_number(optics: Optics, sensor: Record, cell: int) -> int:
    if sensor.block_size == 1:
        return cell
    row, col = block_of(sensor, row_and_col(optics, cell))
    last_col = block_of(sensor, (0, optics.cols - 1))[1]
    return row * (last_col + 1) + col


@jitable
def see_views(
    layout: Layout, optics: Optics, state: State, copy: int, crowd: Crowd, views: Output
) -> None:
    """Draw each agent's five channels into its row of `views`."""
    agents, maze = state.agents[copy], layout.mazes[state.episodes[copy].maze]
    goals = layout.goals[state.episodes[copy].maze]
    if len(agents) > _FEW:
        sort_into_bands(optics, agents, crowd)
    for i in range(len(agents)):
        sensor, view = optics.sensors[i], views[i]
        row, col = block_of(sensor, row_and_col(optics, agents[i].cell))
        whole = sensor.radius == WHOLE_MAP
        corner = (0, 0) if whole else (row - sensor.radius, col - sensor.radius)
        draw_terrain(optics, sensor, view, maze.floor, 0 if whole else row, col)
        own = row - corner[0], col - corner[1]
        mark(sensor, view, SELF, own)

        if len(agents) > _FEW:
            draw_crowd(optics, sensor, view, crowd, i, corner)
        else:
            for nth in range(1, len(agents)):
                draw_other(optics, sensor, view, nth_other(agents, i, nth), corner, own)

        first, last = (0, maze.num_goals) if maze.shared_goals else (i, i + 1)
        for goal in range(unsigned(first), unsigned(last)):
            if not state.taken[copy, goal] or goal == agents[i].goal:
                draw_goal(optics, sensor, view, goals[goal].cell, corner)


@jitable
def draw_other(
    optics: Optics, sensor: Record, view: Output, other: Record, corner: Place, own: Place
) -> None:
    """One that is out of sight marks the observer again, since a branch would be unpredictable."""
    row, col = place_in_view(optics, sensor, other.cell, corner)
    is_seen = unsigned(row) < unsigned(sensor.rows)  # a negative number turns into a huge one
    is_seen &= (unsigned(col) < unsigned(sensor.cols)) & other.on_board
    row, col = own[0] + is_seen * (row - own[0]), own[1] + is_seen * (col - own[1])
    mark(sensor, view, SELF + is_seen * (OTHER - SELF), (row, col))


@jitable
def draw_goal(optics: Optics, sensor: Record, view: Output, cell: int, corner: Place) -> None:
    """A goal outside the window shows at its nearest edge, so the agent knows which way to go."""
    row, col = place_in_view(optics, sensor, cell, corner)
    nearest = min(max(row, 0), sensor.rows - 1), min(max(col, 0), sensor.cols - 1)
    mark(sensor, view, GOAL, nearest)


@jitable
def place_in_view(optics: Optics, sensor: Record, cell: int, corner: Place) -> Place:
    row, col = block_of(sensor, row_and_col(optics, cell))
    return row - corner[0], col - corner[1]
