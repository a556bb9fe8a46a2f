"""What each agent sees: block numbers, or five channels."""

from collections.abc import Callable
from functools import cache

from hetero_mazes.compiling import jitable, unsigned
from hetero_mazes.engine.arrays import NO_GOAL, Record, Records
from hetero_mazes.engine.drawing import (
    Output,
    Position,
    block_of,
    draw_goal,
    draw_terrain,
    mark,
    position_in_view,
    row_and_col,
)
from hetero_mazes.engine.goal_index import draw_free_goals, update_goal_index
from hetero_mazes.engine.sensor_tables import OTHER, SELF, WHOLE_MAP, SensorTables
from hetero_mazes.engine.spatial_index import draw_nearby_agents, update_spatial_index
from hetero_mazes.engine.world import World

_FEW_AGENTS = 4  # for so few, the spatial index costs more than it saves


@jitable
def observe_positions(world: World, env: int, positions: Output) -> None:
    """Each agent's own block number, then as many of the others' as `positions` has room for."""
    tables, agents = world.sensor_tables, world.state.agents[env]
    for i in range(len(agents)):
        sensor = tables.sensors[i]
        positions[i, 0] = block_number(tables, sensor, agents[i].cell)
        for nth in range(1, positions.shape[1]):
            positions[i, nth] = block_number(tables, sensor, nth_other(agents, i, nth).cell)


@jitable
def nth_other(agents: Records, observer: int, nth: int) -> Record:
    """Counting from 1, in order."""
    return agents[unsigned(nth - (nth <= observer))]


@jitable
def block_number(tables: SensorTables, sensor: Record, cell: int) -> int:
    if sensor.block_size == 1:
        return cell
    row, col = block_of(sensor, row_and_col(tables, cell))
    last_col = block_of(sensor, (0, tables.cols - 1))[1]
    return row * (last_col + 1) + col


@cache
def make_view_observer(
    may_have_many_agents: bool, has_many_goals: bool
) -> Callable[[World, int, Output], None]:
    """Numba treats the flags as constants, and so compiles only the parts that a task needs."""

    @jitable
    def observe_views(world: World, env: int, views: Output) -> None:
        """Draw each agent's five channels into its row of `views`."""
        tables, number = world.sensor_tables, world.state.episodes[env].maze
        maze, goals = world.layout.mazes[number], world.layout.goals[number]
        agents, taken = world.state.agents[env], world.state.taken[env]
        if may_have_many_agents and len(agents) > _FEW_AGENTS:
            update_spatial_index(tables, agents, world.spatial_index)
        if has_many_goals and maze.shared_goals:
            update_goal_index(tables, goals[: maze.num_goals], taken, world.goal_index)

        for i in range(len(agents)):
            sensor, view = tables.sensors[i], views[i]
            row, col = block_of(sensor, row_and_col(tables, agents[i].cell))
            whole = sensor.radius == WHOLE_MAP
            corner = (0, 0) if whole else (row - sensor.radius, col - sensor.radius)
            draw_terrain(tables, sensor, view, maze.floor, 0 if whole else row, col)
            own = row - corner[0], col - corner[1]
            mark(sensor, view, SELF, own)

            if may_have_many_agents and len(agents) > _FEW_AGENTS:
                draw_nearby_agents(tables, sensor, view, world.spatial_index, i, corner)
            else:
                for nth in range(1, len(agents)):
                    draw_other(tables, sensor, view, nth_other(agents, i, nth), corner, own)

            held = agents[i].goal
            first, last = (0, maze.num_goals) if maze.shared_goals else (i, i + 1)
            if has_many_goals and maze.shared_goals:
                draw_free_goals(tables, sensor, view, world.goal_index, corner)
                first, last = (0, 0) if held == NO_GOAL else (held, held + 1)
            for goal in range(unsigned(first), unsigned(last)):
                if not taken[goal] or goal == held:
                    draw_goal(tables, sensor, view, goals[goal].cell, corner)

    return observe_views


@jitable
def draw_other(
    tables: SensorTables,
    sensor: Record,
    view: Output,
    other: Record,
    corner: Position,
    own: Position,
) -> None:
    """For an agent out of sight, mark the observer again: a branch would be unpredictable."""
    row, col = position_in_view(tables, sensor, other.cell, corner)
    is_seen = unsigned(row) < unsigned(sensor.rows)  # a negative number turns into a huge one
    is_seen &= (unsigned(col) < unsigned(sensor.cols)) & other.on_board
    row, col = own[0] + is_seen * (row - own[0]), own[1] + is_seen * (col - own[1])
    mark(sensor, view, SELF + is_seen * (OTHER - SELF), (row, col))
