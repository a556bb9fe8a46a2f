import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hetero_mazes as hm
from hetero_mazes.engine import sensor_tables
from tests.stage import (
    GOAL,
    OTHER,
    RIGHT,
    ROAD,
    SELF,
    STOP,
    WALL,
    cells,
    column,
    mazes,
    rules,
    started,
    step,
)


def reference_view(env, infos, agent):
    """The view as the docs state it, a block at a time."""
    task, maze, where = env.task, env.maze, cells(env)
    size, radius = task.block_sizes[agent], task.view_radii[agent]
    held = column(infos, "goal")
    shape = [-(-side // size) for side in maze.shape] if radius is None else [2 * radius + 1] * 2
    corner = np.zeros(2, int) if radius is None else np.array(where[agent]) // size - radius
    view = np.zeros((5, *shape))
    for block in np.ndindex(*shape):
        for offset in np.ndindex(size, size):
            row, col = (corner + block) * size + offset
            inside = 0 <= row < maze.shape[0] and 0 <= col < maze.shape[1]
            view[ROAD if inside and not maze.walls[row, col] else WALL][block] = 1
    for number, goal in enumerate(maze.goals):
        is_free = number not in held or held[agent] == number
        if is_free if maze.shared_goals else number == agent:
            block = np.clip(np.array(goal) // size - corner, 0, np.array(shape) - 1)
            view[GOAL][tuple(block)] = 1
    for other, cell in enumerate(where):
        block = np.array(cell) // size - corner
        is_shown = other == agent or task.on_goal != "vanish" or held[other] < 0
        if is_shown and (block >= 0).all() and (block < shape).all():
            view[SELF if other == agent else OTHER][tuple(block)] = 1
    view[ROAD] *= 1 - view[GOAL:].max(axis=0)
    if radius is None and task.upsample:
        view = view.repeat(size, 1).repeat(size, 2)[:, : maze.shape[0], : maze.shape[1]]
    return view


@st.composite
def sensing(draw, max_side=9):
    maze = draw(mazes(max_side=max_side, max_agents=10))
    each = {"min_size": maze.num_agents, "max_size": maze.num_agents}
    return maze, {
        "coarsen": draw(st.lists(st.sampled_from([1, 1, 2, 3, 4]), **each)),
        "view_radius": draw(st.lists(st.sampled_from([None, None, 0, 1, 2]), **each)),
        "upsample": draw(st.booleans()),
        "dtype": draw(st.sampled_from(["float32", "uint8"])),
    }


@given(sensing(), rules(), st.integers(0, 30))
def test_views_follow_the_written_rules(drawn, keywords, steps):
    maze, sensors = drawn
    env = hm.parallel_env(maze, observation="grid", slip=1.0, **sensors, **keywords)
    views, infos = env.reset(seed=steps)
    while env.agents and env.total_steps < steps:
        views, _, _, _, infos = step(env, *[0] * maze.num_agents)
    for agent, (name, view) in enumerate(views.items()):
        assert env.observation_space(name).contains(view)
        np.testing.assert_array_equal(view, reference_view(env, infos, agent))


@pytest.mark.parametrize(("size", "agents"), [((3, 90), 150), ((70, 9), 40)])
def test_views_in_a_crowd_follow_the_written_rules(size, agents):
    """More agents than one vector holds, all in a few rows or spread over many."""
    places = np.random.default_rng(0).permutation(list(np.ndindex(size)))
    maze = hm.Maze(np.zeros(size, bool), places[:agents], places[2 : agents + 2])
    sensors = {"coarsen": [1, 2] * (agents // 2), "view_radius": [2] * (agents - 1) + [None]}
    env = started(maze, observation="grid", slip=1.0, on_goal="vanish", **sensors)
    views, _, _, _, infos = step(env, *[0] * agents)
    for agent, view in enumerate(views.values()):
        np.testing.assert_array_equal(view, reference_view(env, infos, agent))


@pytest.mark.parametrize(("agents", "goals"), [(20, 75), (80, 80)])
def test_many_shared_goals_follow_the_written_rules(agents, goals):
    """They are sparse enough for gaps in a window's edges, and are taken until none is left."""
    rng = np.random.default_rng(0)
    places = rng.permutation(list(np.ndindex(23, 31)))
    maze = hm.Maze(np.zeros((23, 31), bool), places[:agents], places[-goals:], shared_goals=True)
    sensors = {"coarsen": [1, 2] * (agents // 2), "view_radius": [2, 1, 4, 0] * (agents // 4)}
    env = started(
        maze, observation="grid", slip=1.0, collisions="none", max_cycles=10**5, **sensors
    )
    while env.agents:
        views, _, _, _, infos = step(env, *[0] * agents)
        if env.total_steps in (1, 30, 300) or not env.agents:
            for agent, view in enumerate(views.values()):
                np.testing.assert_array_equal(view, reference_view(env, infos, agent))
    assert all(column(infos, "arrived"))


@given(mazes(max_side=8, shared=False), st.integers(2, 4), st.sampled_from([None, 0, 1]), st.data())
def test_a_view_depends_only_on_blocks(maze, size, radius, data):
    """Shuffling the cells inside each block, with all that stands on them, changes no view."""
    open_floor = np.zeros(maze.shape, bool)
    rng = np.random.default_rng(data.draw(st.integers(0, 1000)))
    blocks, moved = {}, {}
    for cell in np.ndindex(maze.shape):
        blocks.setdefault((cell[0] // size, cell[1] // size), []).append(cell)
    for block in blocks.values():
        moved |= dict(zip(block, rng.permutation(block).tolist(), strict=True))
    pair = (
        hm.Maze(open_floor, maze.starts, maze.goals),
        hm.Maze(open_floor, [moved[c] for c in maze.starts], [moved[c] for c in maze.goals]),
    )
    for keywords in ({"view_radius": radius}, {"observation": "positions"}):
        first, second = (hm.parallel_env(m, coarsen=size, **keywords).reset()[0] for m in pair)
        np.testing.assert_equal(first, second)


def test_a_move_shows_only_when_it_leaves_the_block():
    env = hm.parallel_env(hm.Maze.from_text("A.#.\n...a\n#..."), coarsen=2)
    start = env.reset()[0]["agent_0"]
    assert (step(env, RIGHT)[0]["agent_0"] == start).all()
    assert (step(env, 1)[0]["agent_0"] == start).all()
    assert (step(env, RIGHT)[0]["agent_0"] != start).any()


def test_positions_are_block_numbers_with_the_observers_first():
    env = hm.parallel_env(
        hm.Maze.from_text("A...B\nabc..\n...C."), observation="positions", coarsen=(1, 2, 10**12)
    )
    seen = env.reset()[0]
    assert [view.tolist() for view in seen.values()] == [[0, 4, 13], [2, 0, 4], [0, 0, 0]]
    assert [env.observation_space(name).nvec[0] for name in seen] == [15, 6, 1]


def test_flat_is_the_grid_raveled():
    keywords = {"coarsen": (1, 2), "view_radius": (1, None), "upsample": False}
    flat, grid = (hm.parallel_env(observation=o, **keywords).reset()[0] for o in ("flat", "grid"))
    np.testing.assert_equal(flat, {name: view.ravel() for name, view in grid.items()})


def test_windows_too_many_for_strips_look_the_same(monkeypatch):
    with_strips = hm.parallel_env(view_radius=(3, 1)).reset()[0]
    monkeypatch.setattr(sensor_tables, "_MAX_STRIP_BYTES", 0)
    np.testing.assert_equal(hm.parallel_env(view_radius=(3, 1)).reset()[0], with_strips)


@pytest.mark.parametrize("size", [1, 3, 2047, 5000])
def test_the_far_corner_of_the_largest_map_falls_in_the_right_block(size):
    maze = hm.Maze(np.zeros((2048, 2047), bool), [(2047, 2046)], [(2047, 2045)])
    env = started(maze, observation="positions", coarsen=size, max_cycles=9)
    assert step(env, STOP)[0]["agent_0"] == [2047 // size * -(-2047 // size) + 2046 // size]
