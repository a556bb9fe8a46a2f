"""What each agent sees: block numbers, or five channels."""

from collections.abc import Callable
from functools import cache

from hetero_mazes.compiling import jitable, unsigned
from hetero_mazes.engine.arrays import NO_GOAL, Record, Records
from hetero_mazes.engine.crowd import draw_crowd, sort_into_bands
from hetero_mazes.engine.drawing import (
    Output,
    Place,
    block_of,
    draw_goal,
    draw_terrain,
    mark,
    place_in_view,
    row_and_col,
)
from hetero_mazes.engine.optics import OTHER, SELF, WHOLE_MAP, Optics
from hetero_mazes.engine.outline import draw_free_goals, trace_outline
from hetero_mazes.engine.world import World

_FEW_AGENTS = 4  # among whom sorting costs more than it saves


@jitable
def see_positions(world: World, copy: int, positions: Output) -> None:
    """Each agent's own block number, then as many of the others' as `positions` has room for."""
    optics, agents = world.optics, world.state.agents[copy]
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


@cache
def view_drawer(may_be_crowd: bool, has_many_goals: bool) -> Callable[[World, int, Output], None]:
    """The flags are constants to Numba, which so compiles no part that a task does not need."""

    @jitable
    def see_views(world: World, copy: int, views: Output) -> None:
        """Draw each agent's five channels into its row of `views`."""
        optics, number = world.optics, world.state.episodes[copy].maze
        maze, goals = world.layout.mazes[number], world.layout.goals[number]
        agents, taken = world.state.agents[copy], world.state.taken[copy]
        if may_be_crowd and len(agents) > _FEW_AGENTS:
            sort_into_bands(optics, agents, world.crowd)
        if has_many_goals and maze.shared_goals:
            trace_outline(optics, goals[: maze.num_goals], taken, world.outline)

        for i in range(len(agents)):
            sensor, view = optics.sensors[i], views[i]
            row, col = block_of(sensor, row_and_col(optics, agents[i].cell))
            whole = sensor.radius == WHOLE_MAP
            corner = (0, 0) if whole else (row - sensor.radius, col - sensor.radius)
            draw_terrain(optics, sensor, view, maze.floor, 0 if whole else row, col)
            own = row - corner[0], col - corner[1]
            mark(sensor, view, SELF, own)

            if may_be_crowd and len(agents) > _FEW_AGENTS:
                draw_crowd(optics, sensor, view, world.crowd, i, corner)
            else:
                for nth in range(1, len(agents)):
                    draw_other(optics, sensor, view, nth_other(agents, i, nth), corner, own)

            held = agents[i].goal
            first, last = (0, maze.num_goals) if maze.shared_goals else (i, i + 1)
            if has_many_goals and maze.shared_goals:
                draw_free_goals(optics, sensor, view, world.outline, corner)
                first, last = (0, 0) if held == NO_GOAL else (held, held + 1)
            for goal in range(unsigned(first), unsigned(last)):
                if not taken[goal] or goal == held:
                    draw_goal(optics, sensor, view, goals[goal].cell, corner)

    return see_views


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
