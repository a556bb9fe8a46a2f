"""What tests set the stage with: started envs, and strategies for crowded, non-square mazes."""

from pathlib import Path

import numpy as np
import pettingzoo
import pytest
from hypothesis import strategies as st
from pettingzoo.utils import BaseParallelWrapper

import hetero_mazes as hm
from hetero_mazes.floor import find_regions

ROOT = Path(__file__).parents[1]

UP, DOWN, LEFT, RIGHT, STOP = range(5)
ROAD, WALL, GOAL, SELF, OTHER = range(5)
FORMS = [
    {},
    {"observation": "grid", "dtype": "uint8"},
    {"observation": "grid", "view_radius": (1, 2)},
    {"coarsen": (2, 1), "upsample": False},
    {"observation": "positions", "coarsen": (2, 1)},
]

needs_registry = pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="it came in 1.27")


def started(maze, seed=0, **keywords):
    env = hm.parallel_env(hm.Maze.from_text(maze) if isinstance(maze, str) else maze, **keywords)
    env.reset(seed=seed)
    return env


def by_agent(values):
    return {f"agent_{i}": value for i, value in enumerate(values)}


def step(env, *actions):
    return env.step(by_agent(actions))


def cells(env):
    return [tuple(cell) for cell in env.unwrapped.positions.tolist()]


def column(infos, key):
    return [info[key] for info in infos.values()]


def wrapped(task, **keywords):
    """One of our envs that `baselines` can reach only through PettingZoo's calls."""
    return BaseParallelWrapper(hm.parallel_env(task, **keywords))


@st.composite
def mazes(draw, max_side=6, max_agents=8, shared=None):
    rows, cols = draw(st.integers(1, max_side)), draw(st.integers(2, max_side))
    if draw(st.booleans()):
        rows, cols = cols, rows
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    walls = rng.random((rows, cols)) < draw(st.sampled_from([0, 0.15, 0.3]))
    first = int(rng.integers(walls.size - 1))
    first -= cols > 1 and first % cols == cols - 1
    walls.flat[[first, first + 1]] = False
    room = np.argwhere(find_regions(walls, np.array([first], np.int32)).reshape(walls.shape) == 0)

    shared = draw(st.booleans()) if shared is None else shared
    most = min(max_agents, len(room) // 2 if shared else len(room))
    agents = most - draw(st.integers(0, most - 1))
    order = rng.permutation(room)
    if shared:
        goals = order[agents : 2 * agents + draw(st.integers(0, 2))]
    else:
        goals = rng.permutation(room)[:agents]
    return hm.Maze(walls, order[:agents], goals, shared)


def rules():
    return st.fixed_dictionaries(
        {
            "collisions": st.sampled_from(["block", "priority", "none"]),
            "on_goal": st.sampled_from(["freeze", "vanish", "roam"]),
            "can_stop": st.booleans(),
        }
    )
