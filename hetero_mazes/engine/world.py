"""All that compiled code needs to play a task, in one argument."""

from typing import NamedTuple

from hetero_mazes.engine.arrays import (
    Layout,
    Rules,
    State,
    build_claims,
    build_layout,
    build_rules,
    build_state,
)
from hetero_mazes.engine.goal_index import GoalIndex, build_goal_index
from hetero_mazes.engine.moves import Claims
from hetero_mazes.engine.sensor_tables import SensorTables, build_sensor_tables
from hetero_mazes.engine.spatial_index import SpatialIndex, build_spatial_index
from hetero_mazes.limits import MAX_COUNT
from hetero_mazes.task import Task


class World(NamedTuple):
    """A batch of envs, with scratch space for one thread."""

    layout: Layout
    rules: Rules
    sensor_tables: SensorTables
    state: State
    final: State  # each env's, when it last restarted
    spatial_index: SpatialIndex
    goal_index: GoalIndex
    claims: Claims


def build_world(
    layout: Layout, rules: Rules, tables: SensorTables, state: State, final: State
) -> World:
    scratch = build_spatial_index(tables), build_goal_index(layout, tables), build_claims(layout)
    return World(layout, rules, tables, state, final, *scratch)


def build_single_world(task: Task, max_cycles: int = MAX_COUNT) -> World:
    layout = build_layout(task)
    state, final = build_state(layout, 1), build_state(layout, 1)
    return build_world(
        layout, build_rules(task, max_cycles), build_sensor_tables(task), state, final
    )
