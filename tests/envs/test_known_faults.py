"""Faults that users have met in similar suites, each looked for in every interface that has it."""

import copy
import os
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pettingzoo
import pytest
import supersuit
from pettingzoo.utils import aec_to_parallel

import hetero_mazes as hm
from tests.stage import (
    DOWN,
    GOAL,
    LEFT,
    OTHER,
    RIGHT,
    SELF,
    STOP,
    UP,
    WALL,
    by_agent,
    needs_registry,
)

WIDE = hm.Maze.from_text("A.#..b\n.B..a.")
OTHER_WIDE = hm.Maze.from_text(".A..#b\nB..a..")


class Parallel:
    """One way to drive every interface: actions in, and views and rewards by agent out."""

    make = staticmethod(hm.parallel_env)

    def __init__(self, task, **keywords):
        self.env = self.make(hm.Maze.from_text(task) if isinstance(task, str) else task, **keywords)
        self.agents = self.env.unwrapped.task.num_agents

    def reset(self, seed=None):
        return list(self.env.reset(seed=seed, options={"unknown": 1})[0].values())

    def step(self, *actions):
        """The last two results are whether the episode ended, and all that the env returned."""
        raw = self.env.step(by_agent(actions))
        return list(raw[0].values()), list(raw[1].values()), not self.env.agents, raw

    def cells(self):
        return [*map(tuple, self.env.unwrapped.positions.reshape(-1, 2).tolist())]


class AecEnv(Parallel):
    make = staticmethod(lambda task, **keywords: aec_to_parallel(hm.env(task, **keywords)))


class Joint(Parallel):
    make = staticmethod(lambda task, **keywords: hm.joint_env(task, True, **keywords))

    def reset(self, seed=None):
        return self.env.reset(seed=seed, options={"unknown": 1})[0]

    def step(self, *actions):
        views, rewards, terminated, truncated, _ = raw = self.env.step(actions)
        return views, rewards, terminated or truncated, raw


class Vector(Parallel):
    make = staticmethod(hm.vector_env)

    def reset(self, seed=None):
        return self.env.reset(seed=seed, options={"unknown": 1})[0][0]

    def step(self, *actions):
        views, rewards, terminated, truncated, info = raw = self.env.step([actions])
        ended = terminated[0] or truncated[0]
        return (info["final_obs"] if ended else views)[0], rewards[0].tolist(), ended, raw


class Sb3(Parallel):
    make = staticmethod(hm.sb3_env)

    def reset(self, seed=None):
        if seed is not None:
            self.env.seed(seed)
        self.env.set_options({"unknown": 1})
        return self.env.reset()

    def step(self, *actions):
        views, rewards, dones, infos = raw = self.env.step(np.array(actions))
        if dones[0]:
            views = [info["terminal_observation"] for info in infos]
        return views, rewards.tolist(), dones[0], raw


@pytest.fixture(params=[Parallel, AecEnv, Joint, Vector, Sb3])
def interface(request):
    return request.param


def started(interface, task, **keywords):
    game = interface(task, **keywords)
    game.reset(seed=0)
    return game


def wander(game, steps=25):
    """The views along fixed actions, through any resets."""
    seen = []
    for actions in np.random.default_rng(0).integers(4, size=(steps, game.agents)):
        views, _, ended, _ = game.step(*actions)
        seen += [views, game.reset()] if ended else [views]
    return np.array(seen)


def test_a_seed_arrives_and_zero_is_one(interface):
    def luck(seed):
        game = interface([WIDE, OTHER_WIDE], slip=0.5, max_cycles=5)
        game.reset(seed)
        return wander(game)

    assert np.array_equal(luck(0), luck(0))
    assert not np.array_equal(luck(0), luck(1))
    assert not np.array_equal(luck(None), luck(None))


@pytest.mark.parametrize(
    "make",
    [
        lambda: hm.env("Doorway-v0"),
        *(
            pytest.param(
                lambda kind=kind: pettingzoo.make(kind, "hetero_mazes/Doorway-v0"),
                marks=needs_registry,
            )
            for kind in ("aec", "parallel")
        ),
        lambda: gymnasium.make("hetero_mazes/Doorway-v0"),
        lambda: supersuit.agent_indicator_v0(hm.parallel_env("Doorway-v0")),
    ],
)
def test_no_wrapper_drops_the_seed_or_the_options(make, monkeypatch):
    env, reset, given = make(), hm.MazeEnv.reset, []

    def spy(self, seed=None, options=None):
        given.append((seed, options))
        return reset(self, seed, options)

    monkeypatch.setattr(hm.MazeEnv, "reset", spy)
    env.reset(seed=0, options={"unknown": 1})
    assert given == [(0, {"unknown": 1})]


def test_what_a_step_returned_never_changes_later(interface):
    game = interface(WIDE, max_cycles=2, wall_reward=-1)
    kept = [game.reset(0)]
    copies = copy.deepcopy(kept)
    for action in (UP, RIGHT):
        kept.append(game.step(action, action)[3])
        copies.append(copy.deepcopy(kept[-1]))
    game.reset()
    wander(game)
    np.testing.assert_equal(kept, copies)


@pytest.mark.parametrize("name", hm.task_names())
@pytest.mark.parametrize(
    "form",
    [
        {},
        {"observation": "grid", "dtype": "uint8", "upsample": False},
        {"view_radius": 1, "on_goal": "vanish", "reward_on": "arrival"},
        {"observation": "positions", "view_radius": None},
    ],
)
def test_views_and_states_lie_inside_their_spaces(name, form):
    for phase in range(len(hm.get_task(name).pools)):
        env = hm.parallel_env(name, phase=phase, max_cycles=20, **form)
        rng = np.random.default_rng(0)
        views, _ = env.reset(seed=0)
        while env.agents:
            assert all(view in env.observation_space(agent) for agent, view in views.items())
            assert env.state() in env.state_space
            views = env.step({agent: rng.integers(4) for agent in env.agents})[0]


def test_a_view_is_channels_then_rows_then_columns_and_flat_is_it_raveled(interface):
    grid = interface(WIDE, observation="grid").reset(0)[0]
    assert grid.shape == (5, 2, 6)
    marks = [np.argwhere(grid[channel]).tolist() for channel in (WALL, GOAL, SELF, OTHER)]
    assert marks == [[[0, 2]], [[1, 4]], [[0, 0]], [[1, 1]]]
    assert (grid.sum(axis=0) == 1).all()  # so the first channel is the rest: road
    assert np.array_equal(interface(WIDE).reset(0)[0], grid.ravel())


def test_rows_and_columns_are_not_swapped_on_a_wide_map(interface):
    game = started(interface, WIDE, observation="positions")
    views, *_ = game.step(DOWN, RIGHT)
    assert game.cells() == [(1, 0), (1, 2)]
    assert views[0].tolist() == [1 * 6 + 0, 1 * 6 + 2]


def test_an_agent_can_follow_another_into_the_cell_that_it_leaves(interface):
    for maze, way, cells in (
        ("AB..ab", RIGHT, [(0, 1), (0, 2)]),
        ("ab..AB", LEFT, [(0, 3), (0, 4)]),
    ):
        game = started(interface, maze, collision_reward=-1)
        assert game.step(way, way)[1] == [0, 0]
        assert game.cells() == cells


@pytest.mark.parametrize("observation", ["flat", "grid", "positions"])
def test_one_agent_alone_can_finish(interface, observation):
    game = started(interface, "A.a", observation=observation)
    assert [game.step(RIGHT)[1:3] for _ in range(2)] == [([0], False), ([1], True)]


@pytest.mark.parametrize("maze", ["Aa.\nB.b", "A*.\nB.*"])
@pytest.mark.parametrize(
    ("on_goal", "path"), [("freeze", [STOP] * 4), ("roam", [STOP, RIGHT, LEFT, STOP])]
)
def test_a_goal_pays_once_and_only_on_the_goal(interface, maze, on_goal, path):
    game = started(interface, maze, on_goal=on_goal)
    pay = [game.step(action, STOP)[1] for action in (STOP, RIGHT, *path)]
    assert pay == [[0, 0], [1, 0], *[[0, 0]] * 4]


def test_anothers_goal_pays_nothing(interface):
    assert started(interface, "Ab.a\nB...").step(RIGHT, STOP)[1] == [0, 0]


@pytest.mark.parametrize("batch", [Vector, Sb3])
@pytest.mark.parametrize(("maze", "completes"), [("Aa.\nBb.", True), ("A.a\nB.b", False)])
def test_the_last_view_of_an_episode_survives_the_restart(batch, maze, completes):
    game = batch(maze, max_cycles=1)
    start = game.reset(0)
    last, rewards, ended, (following, *_) = game.step(RIGHT, RIGHT)
    assert (ended, rewards) == (True, [completes] * 2)
    assert np.array_equal(last, started(Parallel, maze).step(RIGHT, RIGHT)[0])
    assert np.array_equal(following.reshape(start.shape), start)


def test_rendering_needs_no_display():
    script = """
import hetero_mazes as hm
for mode in "ansi", "rgb_array", "human":
    env = hm.parallel_env(render_mode=mode)
    env.reset()
    print(type(env.render()).__name__)
"""
    headless = {key: value for key, value in os.environ.items() if "DISPLAY" not in key}
    lines = subprocess.check_output([sys.executable, "-c", script], env=headless).split()
    assert [*lines[:2], lines[-1]] == [b"str", b"ndarray", b"NoneType"]


def test_rendering_works_through_wrappers(interface):
    picture = started(Parallel, WIDE, render_mode="rgb_array").env.render()
    assert np.array_equal(started(interface, WIDE, render_mode="rgb_array").env.render(), picture)


def test_rendering_works_through_supersuit():
    env = started(Parallel, WIDE, render_mode="rgb_array").env
    stacked = supersuit.frame_stack_v1(supersuit.agent_indicator_v0(env))
    envs = supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(stacked), 2)
    envs.reset()
    assert np.array_equal(envs.render(), env.render())


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_pickled_env_remembers_its_episode_its_count_and_its_luck(interface, clone):
    game = started(interface, WIDE, changes=[(12, OTHER_WIDE)], slip=0.5, max_cycles=5)
    wander(game, 8)
    twin = copy.copy(game)
    twin.env = clone(game.env)
    assert (twin.cells(), twin.env.unwrapped.total_steps) == (game.cells(), 8)
    assert np.array_equal(wander(twin), wander(game))


def test_a_tree_in_a_movingai_map_blocks_the_way(tmp_path):
    (tmp_path / "wood.map").write_text("type octile\nheight 2\nwidth 3\nmap\n.T.\n...\n")
    (tmp_path / "wood.scen").write_text("version 1\n0\twood.map\t3\t2\t0\t0\t2\t0\t4\n")
    maze = hm.load_movingai(tmp_path / "wood.map", tmp_path / "wood.scen", 1)
    assert (maze, hm.solve(maze).makespan) == (hm.Maze.from_text("A#a\n..."), 4)
