import pickle
import threading
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hetero_mazes as hm
from hetero_mazes.envs import vector
from tests.stage import RIGHT, STOP, column, mazes, rules, step

NEAR, FAR = hm.Maze.from_text("Aa..\nBb.."), hm.Maze.from_text("A..a\nB..b")


def padded(views, shape):
    return [np.pad(v, [(0, n - m) for n, m in zip(shape, v.shape, strict=True)]) for v in views]


@settings(max_examples=60)
@given(mazes(), rules(), st.sampled_from(["flat", "grid", "positions"]), st.integers(1, 3))
def test_a_batch_equals_as_many_single_envs(maze, keywords, observation, threads):
    each = range(maze.num_agents)
    radii = None if observation == "positions" else [(1, None, 0, 2)[i % 4] for i in each]
    task = hm.get_task(
        [maze, hm.Maze(maze.walls, maze.starts, maze.starts[::-1])]
        if not maze.shared_goals and maze.num_agents > 1
        else maze,
        observation=observation,
        view_radius=radii,
        coarsen=[1 + i % 3 for i in each],
        upsample=threads == 1,
        slip=0.2,
        max_cycles=5,
        collision_reward=-0.1,
        **keywords,
    )
    batch, singles = hm.vector_env(task, 3, threads), [hm.parallel_env(task) for _ in range(3)]
    shape, rng = batch.observation_shape, np.random.default_rng(0)
    views = batch.reset(seed=7)[0]
    for copy, env in enumerate(singles):
        assert np.array_equal(views[copy], padded(env.reset(seed=7 + copy)[0].values(), shape))
    for _ in range(12):
        actions = rng.integers(task.num_actions, size=(3, maze.num_agents))
        views, rewards, terminated, truncated, info = batch.step(actions)
        for copy, env in enumerate(singles):
            seen, paid, ended, cut, infos = step(env, *actions[copy])
            assert rewards[copy].tolist() == list(paid.values())
            assert (terminated[copy], truncated[copy]) == (ended["agent_0"], cut["agent_0"])
            for key in infos["agent_0"]:
                assert info[key][copy].tolist() == column(infos, key)
            assert np.array_equal(batch.final_state()[copy], env.state())
            if not env.agents:
                assert np.array_equal(info["final_obs"][copy], padded(seen.values(), shape))
                seen = env.reset()[0]
            assert np.array_equal(views[copy], padded(seen.values(), shape))
            assert np.array_equal(batch.state()[copy], env.state())


def test_copies_share_one_count_and_restart_after_it_moves():
    env = hm.vector_env(NEAR, num_envs=2, changes=[(2, FAR)])
    env.reset(seed=0)
    info = env.step([[RIGHT, RIGHT], [STOP, STOP]])[4]
    assert (env.total_steps, info["phase"].max(), env.mazes) == (2, 0, [FAR, NEAR])


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([[1, 1], [1, 5]], r"actions\[1, 1\] must be 0 to 4: 5"),
        ([[1, 1], [-1, 1]], r"actions\[1, 0\]"),
        (np.array([[1, 1], [1, 2**63]], np.uint64), r"actions\[1, 1\]"),
        ([1, 1], r"shape .* = \(2, 2\)"),
        (np.ones((2, 2)), "integers, not float64"),
    ],
)
def test_a_bad_action_anywhere_changes_no_copy(actions, message, threads):
    env = hm.vector_env(FAR, 2, threads, slip=0.5)
    env.reset(seed=0)
    before = env.snapshot()
    with pytest.raises((ValueError, TypeError), match=message):
        env.step(actions)
    np.testing.assert_equal(env.snapshot(), before)


def test_a_snapshot_or_a_pickle_goes_on_exactly():
    env, restored = (hm.vector_env("YieldSimple-v0", 8, 2, slip=1.0) for _ in range(2))
    actions = np.broadcast_to(np.int8(0), (8, 2))
    env.reset(seed=0)
    for _ in range(40):
        views = env.step(actions)[0]
    assert np.array_equal(restored.restore(env.snapshot())[0], views)
    unpickled = pickle.loads(pickle.dumps(env))
    for _ in range(40):
        expected = env.step(actions)
        np.testing.assert_equal(restored.step(actions), expected)
        np.testing.assert_equal(unpickled.step(actions), expected)


@pytest.mark.parametrize(("name", "value"), [("cell", 8), ("goal", -2), ("goal", 2), ("maze", 1)])
def test_a_snapshot_cannot_point_outside_the_arrays(name, value):
    env = hm.vector_env(NEAR, 2)
    env.reset()
    snapshot = env.snapshot()
    snapshot[name][0] = value
    with pytest.raises(ValueError, match=f"'{name}' is out of range"):
        env.restore(snapshot)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"finish": "each"}, "finish='together'"),
        ({"num_envs": 0}, "num_envs must be at least 1"),
        ({"num_envs": 10**9}, "GiB"),
        ({"num_envs": 10**8, "view_radius": 0, "dtype": "uint8"}, "agents in a batch"),
        ({"num_threads": 1.5}, "num_threads must be a whole number"),
    ],
)
def test_what_a_batch_cannot_be(keywords, message):
    with pytest.raises(ValueError, match=message):
        hm.vector_env(NEAR, **keywords)


def test_a_large_batch_never_writes_to_views_that_the_caller_still_holds():
    env = hm.vector_env(FAR, num_envs=4096)
    env.reset()
    right = np.full((4096, 2), RIGHT)
    held = [env.step(right)[0][-1, 0, 3:] for _ in range(2)]  # mere parts of them
    copies = [view.copy() for view in held]
    addresses = {env.step(right)[0].ctypes.data for _ in range(6)}
    assert len(addresses) == 1  # while memory that was let go is used again
    assert all(map(np.array_equal, held, copies))


def test_present_info_describes_the_new_start_of_a_finished_copy():
    env = hm.vector_env(NEAR, num_envs=2)
    env.reset()
    info = env.step([[RIGHT, RIGHT], [RIGHT, STOP]])[4]
    assert info["arrived"].tolist() == [[1, 1], [1, 0]]
    assert env.present_info()["arrived"].tolist() == [[0, 0], [1, 0]]


@pytest.mark.skipif(vector._CORES < 2, reason="one core gets one thread")
def test_a_reset_waits_for_a_thread_that_ctrl_c_left_at_work():
    def interrupted(*arguments):
        if threading.current_thread().name != "hetero-mazes":
            raise KeyboardInterrupt
        time.sleep(0.05)
        kernels.step(*arguments)
        done.set()

    env, done = hm.vector_env(FAR, num_envs=2, num_threads=2), threading.Event()
    env.reset()
    kernels, env._kernels = env._kernels, env._kernels._replace(step=interrupted)
    with pytest.raises(KeyboardInterrupt):
        env.step([[RIGHT, RIGHT]] * 2)
    env.reset()
    assert done.wait(timeout=60)
    assert not env.positions[..., 1].any()
