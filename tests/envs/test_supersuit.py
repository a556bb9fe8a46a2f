from contextlib import contextmanager

import numpy as np
import pytest
import supersuit
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecMonitor

import hetero_mazes as hm
from tests.stage import RIGHT, STOP, by_agent, step

NEAR = hm.Maze.from_text("Aa.\nBb.")
FAR = hm.Maze.from_text("A.a\nB.b")

every_task = pytest.mark.parametrize("name", hm.task_names())
with_and_without_processes = pytest.mark.parametrize("processes", [0, 2])


@contextmanager
def two_copies(env, processes=0, base_class="gymnasium"):
    single = supersuit.pettingzoo_env_to_vec_env_v1(env)
    envs = supersuit.concat_vec_envs_v1(single, 2, processes, base_class)
    bare = envs if base_class == "gymnasium" else envs.venv
    bare.graceful_shutdown_timeout = 0  # its workers never leave, so `close` would wait 10 s
    try:
        yield envs
    finally:
        envs.close()


def random_actions(task, steps):
    return np.random.default_rng(0).integers(task.num_actions, size=(steps, 2, task.num_agents))


@every_task
@with_and_without_processes
def test_the_usual_route_plays_as_our_own_batch_does(name, processes):
    ours = hm.vector_env(name, 2)
    with two_copies(hm.parallel_env(name), processes) as theirs:
        assert np.array_equal(theirs.reset(seed=0)[0], np.vstack(ours.reset(seed=0)[0]))
        for actions in random_actions(ours.task, ours.max_cycles):
            views, rewards, terminated, truncated, info = ours.step(actions)
            *results, infos = theirs.step(actions.ravel())
            flags = (flag.repeat(ours.num_agents) for flag in (terminated, truncated))
            expected = np.vstack(views), rewards.astype(np.float32).ravel(), *flags
            assert all(map(np.array_equal, results, expected))
            if (terminated | truncated)[0]:
                break
        assert np.array_equal(infos[0]["terminal_observation"], info["final_obs"][0, 0])


@every_task
@with_and_without_processes
def test_the_wrappers_stack_up_on_that_route(name, processes):
    ours = hm.vector_env(name, 2, max_cycles=2)
    env = supersuit.pad_observations_v0(hm.parallel_env(name, max_cycles=2))
    env = supersuit.frame_stack_v1(supersuit.agent_indicator_v0(env), 2)
    identities = np.tile(np.eye(ours.num_agents), (2, 1))

    def frame(views):
        return np.hstack([np.vstack(views), identities])

    with two_copies(env, processes) as theirs:
        start = frame(ours.reset(seed=0)[0])
        opening = np.hstack([0 * start, start])
        assert np.array_equal(theirs.reset(seed=0)[0], opening)
        first, second = random_actions(ours.task, 2)
        views = theirs.step(first.ravel())[0]
        assert np.array_equal(views, np.hstack([start, frame(ours.step(first)[0])]))
        views, _, _, truncated, _ = theirs.step(second.ravel())
        assert truncated.all()
        assert np.array_equal(views[:, : start.shape[1]], 0 * start)


@every_task
@with_and_without_processes
def test_black_death_goes_on_into_the_next_episode(name, processes):
    env = supersuit.black_death_v3(hm.parallel_env(name, max_cycles=2))
    with two_copies(env, processes) as envs:
        envs.reset(seed=0)
        ends = [envs.step(each.ravel())[2].all() for each in random_actions(env.task, 6)]
    assert ends == [False, False, True] * 2  # SuperSuit notices an end one step late


def test_frame_skip_repeats_an_action_as_often_as_the_seed_says():
    env = supersuit.frame_skip_v0(hm.parallel_env(FAR), (1, 9))

    def steps_taken(seed):
        env.reset(seed=seed)
        before = env.unwrapped.total_steps
        step(env, STOP, STOP)
        return env.unwrapped.total_steps - before

    counts = [steps_taken(seed) for seed in range(10)]
    assert len(set(counts)) > 1
    assert counts == [steps_taken(seed) for seed in range(10)]


def test_black_death_blanks_an_agent_that_has_left():
    env = supersuit.black_death_v3(hm.parallel_env(NEAR, finish="each"))
    env.reset(seed=0)
    step(env, RIGHT, STOP)
    views, rewards, *_ = step(env, STOP, RIGHT)
    assert [view.any() for view in views.values()] == [False, True]
    assert rewards == by_agent([0, 1])


@pytest.mark.parametrize("observation", ["flat", "grid"])
def test_supersuit_pads_ragged_views_as_our_batch_does(observation):
    task = hm.get_task("Yield-v0", upsample=False, observation=observation)
    with two_copies(supersuit.pad_observations_v0(hm.parallel_env(task))) as theirs:
        assert np.array_equal(theirs.reset()[0], np.vstack(hm.vector_env(task, 2).reset()[0]))


@with_and_without_processes
@pytest.mark.filterwarnings("ignore:The `render_mode` attribute")
def test_sb3_trains_on_that_route(processes):
    with two_copies(hm.parallel_env(NEAR), processes, "stable_baselines3") as envs:
        model = PPO("MlpPolicy", VecMonitor(envs), n_steps=64, n_epochs=1).learn(256)
    assert {episode["r"] for episode in model.ep_info_buffer} == {1}


@with_and_without_processes
def test_unseeded_copies_have_their_own_luck(processes):
    with two_copies(hm.parallel_env([NEAR, FAR]), processes) as envs:
        starts = np.array([envs.reset()[0] for _ in range(40)])
    assert (starts[:, 0] != starts[:, 2]).any()


def test_each_copy_counts_only_its_own_steps():
    task = hm.get_task(NEAR, changes=[(6, FAR)], max_cycles=1)
    ours = hm.vector_env(task, 2)
    ours.reset()
    with two_copies(hm.parallel_env(task, change_at=6 // 2)) as theirs:
        theirs.reset()
        for steps in (2, 4, 6, 8):
            views = theirs.step(np.full(4, STOP))[0]
            assert np.array_equal(views, np.vstack(ours.step(np.full((2, 2), STOP))[0]))
            assert ours.mazes == [FAR if steps >= 6 else NEAR] * 2
