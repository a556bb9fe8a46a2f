"""The plain data that the rules work on, and how a task becomes it.

Types are fixed here, once: an int in place of a float would compile everything again. Fields that
serve as indices are unsigned, so that Numba need not test for a negative one.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hetero_mazes.floor import Bools, Bytes, Cells, find_exits, move_offsets
from hetero_mazes.limits import MAX_COUNT
from hetero_mazes.task import Task

NOBODY = NO_GOAL = -1
BLOCK, PRIORITY, PASS_THROUGH = range(3)
FREEZE, VANISH, ROAM = range(3)

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Records = NDArray[Any]  # an array of one of the record types below
Record = Any  # one element of it: compiled code reads and writes its fields in place


def record_type(**fields: Any) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


AGENT = record_type(
    reward=np.float64,  # for the last step
    cell=np.uint32,
    target=np.uint32,  # where it tried to go
    goal=np.int32,  # the one that it holds, or NO_GOAL
    active=np.bool_,
    on_board=np.bool_,
    has_arrived_before=np.bool_,
    collided=np.bool_,
    hit_wall=np.bool_,
)
EPISODE = record_type(
    stream=np.uint64,
    steps=np.int64,
    maze=np.uint32,  # an index into the layout's mazes
    terminated=np.bool_,
    truncated=np.bool_,
)
MAZE = record_type(
    floor=np.uint32,
    num_goals=np.int32,
    phase=np.int32,
    index_in_pool=np.int32,
    shared_goals=np.bool_,
)
MAZE_GOAL = record_type(cell=np.uint32, next_by_cell=np.uint32)  # next_by_cell is an argsort
PHASE = record_type(begins_at=np.int64, first_maze=np.int32, num_mazes=np.int32)


class Layout(NamedTuple):
    """All mazes of all phases. Mazes with the same walls share a floor."""

    exits: Bytes  # (floors, cells)
    offsets: Cells  # (actions,)
    phases: Records
    mazes: Records
    starts: Cells  # (mazes, agents)
    goals: Records  # (mazes, most goals)


class Rules(NamedTuple):
    num_actions: int
    slip: float
    collisions: int
    on_goal: int
    arrival_reward: float
    team_reward: float
    collision_reward: float
    wall_reward: float
    step_reward: float
    max_cycles: int


class State(NamedTuple):
    """Everything that a step changes, for a batch of envs."""

    episodes: Records  # (envs,)
    agents: Records  # (envs, agents)
    taken: Bools  # (envs, most goals): whether a shared goal has a holder


def distinct_floors(task: Task) -> tuple[list[Bools], list[int]]:
    """The different wall arrays of a task, and each maze's index into them."""
    numbers: dict[bytes, int] = {}
    mazes = [maze for pool in task.pools for maze in pool]
    floor_of_maze = [numbers.setdefault(maze.wall_bytes, len(numbers)) for maze in mazes]
    return [np.frombuffer(walls, bool).reshape(task.shape) for walls in numbers], floor_of_maze


def build_layout(task: Task) -> Layout:
    floors, floor_of_maze = distinct_floors(task)
    placed = [(p, i, maze) for p, pool in enumerate(task.pools) for i, maze in enumerate(pool)]
    mazes = np.zeros(len(placed), MAZE)
    goals = np.zeros((len(placed), task.most_goals), MAZE_GOAL)
    for number, (phase, index, maze) in enumerate(placed):
        cells = maze.goal_cells
        mazes[number] = floor_of_maze[number], len(cells), phase, index, maze.shared_goals
        goals["cell"][number, : len(cells)] = cells
        goals["next_by_cell"][number, : len(cells)] = np.argsort(cells)
    return Layout(
        exits=np.stack([find_exits(walls) for walls in floors]),
        offsets=move_offsets(task.shape[1]),
        phases=build_phases(task),
        mazes=mazes,
        starts=np.stack([maze.start_cells for *_, maze in placed]),
        goals=goals,
    )


def build_phases(task: Task) -> Records:
    sizes = [len(pool) for pool in task.pools]
    phases = np.zeros(len(sizes), PHASE)
    phases["begins_at"] = (0, *task.change_at)
    phases["first_maze"] = np.cumsum(sizes) - sizes
    phases["num_mazes"] = sizes
    return phases if task.phase is None else phases[[task.phase]]


def build_rules(task: Task, max_cycles: int = MAX_COUNT) -> Rules:
    return Rules(
        num_actions=task.num_actions,
        slip=task.slip,
        collisions={"block": BLOCK, "priority": PRIORITY, "none": PASS_THROUGH}[task.collisions],
        on_goal={"freeze": FREEZE, "vanish": VANISH, "roam": ROAM}[task.on_goal],
        arrival_reward=task.goal_reward if task.reward_on == "arrival" else 0.0,
        team_reward=task.goal_reward if task.reward_on == "team" else 0.0,
        collision_reward=task.collision_reward,
        wall_reward=task.wall_reward,
        step_reward=task.step_reward,
        max_cycles=max_cycles,
    )


def build_state(layout: Layout, envs: int) -> State:
    return State(
        episodes=np.zeros(envs, EPISODE),
        agents=np.zeros((envs, layout.starts.shape[1]), AGENT),
        taken=np.zeros((envs, layout.goals.shape[1]), bool),
    )


def build_claims(layout: Layout) -> NDArray[np.int16]:
    """Who has claimed each cell. A step clears it again, so one array serves all envs."""
    return np.full(layout.exits.shape[1], NOBODY, np.int16)
