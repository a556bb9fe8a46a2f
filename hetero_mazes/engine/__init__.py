"""The rules, once, as compiled functions over plain arrays.

The envs, the planner and compiled training loops all call these. Nothing here checks its
arguments, and nothing here is covered by the compatibility promise.

data          arrays, sensor_tables, world
rules         moves, goals, episode, sensors, random_stream
views         drawing; for many agents or goals, spatial_index (with simd) and goal_index
entry points  batch
"""

from hetero_mazes.compiling import entry_point, jitable
from hetero_mazes.engine.arrays import (
    NO_GOAL,
    Floats,
    Ints,
    Layout,
    Record,
    Records,
    Rules,
    State,
    build_claims,
    build_layout,
    build_rules,
    build_state,
    record_type,
)
from hetero_mazes.engine.episode import play_step, start_episode
from hetero_mazes.engine.random_stream import new_streams, randint, uniform
from hetero_mazes.engine.sensor_tables import (
    GOAL,
    NUM_CHANNELS,
    SELF,
    SensorTables,
    build_sensor_tables,
)
from hetero_mazes.engine.sensors import observe_positions
from hetero_mazes.engine.world import World, build_single_world, build_world

__all__ = [
    "GOAL",
    "NO_GOAL",
    "NUM_CHANNELS",
    "SELF",
    "Floats",
    "Ints",
    "Layout",
    "Record",
    "Records",
    "Rules",
    "SensorTables",
    "State",
    "World",
    "build_claims",
    "build_layout",
    "build_rules",
    "build_sensor_tables",
    "build_single_world",
    "build_state",
    "build_world",
    "entry_point",
    "jitable",
    "new_streams",
    "observe_positions",
    "play_step",
    "randint",
    "record_type",
    "start_episode",
    "uniform",
]
