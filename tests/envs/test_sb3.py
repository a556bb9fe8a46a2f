import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

import hetero_mazes as hm
from tests.stage import FORMS, RIGHT, STOP, by_agent

NEAR = hm.Maze.from_text("Aa.\nBb.")
FAR = hm.Maze.from_text("A.a\nB.b")
SMALL = {"n_steps": 8, "batch_size": 16, "n_epochs": 1, "policy_kwargs": {"net_arch": [8]}}


def padded(view, shape):
    return np.pad(view, [(0, size - own) for size, own in zip(shape, view.shape, strict=True)])


def random_actions(env, steps):
    return np.random.default_rng(0).integers(env.action_space.n, size=(steps, env.num_envs))


def weights(model):
    return torch.nn.utils.parameters_to_vector(model.policy.parameters())


@pytest.mark.parametrize("form", FORMS)
def test_each_slot_is_one_agent_of_a_single_env_with_its_copys_seed(form):
    task = hm.get_task([NEAR, FAR], slip=0.3, max_cycles=8, collision_reward=-1, **form)
    env, singles = hm.sb3_env(task, num_envs=3), [hm.parallel_env(task) for _ in range(3)]
    shape = env.observation_space.shape

    def check_start(copy, observations, seed=None):
        views, infos = singles[copy].reset(seed=seed)
        for slot, agent in enumerate(views, 2 * copy):
            assert np.array_equal(observations[slot], padded(views[agent], shape))
            assert env.reset_infos[slot].items() >= infos[agent].items()

    assert env.seed(5) == [5, 5, 6, 6, 7, 7]
    observations = env.reset()
    for copy in range(3):
        check_start(copy, observations, 5 + copy)

    endings = set()
    for actions in random_actions(env, 150):
        observations, rewards, dones, infos = env.step(actions)
        assert all(view in env.observation_space for view in observations)
        for copy, single in enumerate(singles):
            views, pay, won, late, facts = single.step(by_agent(actions[2 * copy : 2 * copy + 2]))
            for slot, agent in enumerate(views, 2 * copy):
                expected = facts[agent] | {"TimeLimit.truncated": late[agent]}
                view = observations[slot]
                if not single.agents:
                    view = infos[slot].pop("terminal_observation")
                    expected["is_success"] = won[agent]
                    endings.add(won[agent])
                assert np.array_equal(view, padded(views[agent], shape))
                assert (rewards[slot], dones[slot]) == (pay[agent], not single.agents)
                assert infos[slot] == expected
            if not single.agents:
                check_start(copy, observations)
    assert endings == {True, False}


@pytest.mark.parametrize("form", FORMS)
def test_an_identity_follows_the_view_and_the_last_view_too(form):
    plain, named = (hm.sb3_env(FAR, 2, agent_id, max_cycles=1, **form) for agent_id in (0, 1))

    def views(env):
        first = env.reset()
        after, _, _, infos = env.step(np.full(4, RIGHT))
        return [*first, *after, *(info["terminal_observation"] for info in infos)]

    for slot, (view, longer) in enumerate(zip(views(plain), views(named), strict=True)):
        assert longer in named.observation_space
        assert np.array_equal(longer[:-2], view)
        assert (np.eye(2)[slot % 2] == longer[-2:].T).all()


@pytest.mark.parametrize("form", FORMS)
def test_ppo_trains_on_every_form_as_it_is(form):
    env = hm.sb3_env(FAR, 2, agent_id=True, max_cycles=3, **form)
    model = PPO("MlpPolicy", env, seed=0, **SMALL)
    before = weights(model)
    assert model.learn(32).get_env() is env  # not wrapped to be transposed
    assert not is_image_space(env.observation_space)  # nor divided by 255
    assert not torch.equal(weights(model), before)


def test_sb3s_seed_repeats_a_training_and_is_used_once():
    def trained(seed):
        env = hm.sb3_env([NEAR, FAR], 2, slip=0.5)
        return weights(PPO("MlpPolicy", env, seed=seed, **SMALL).learn(64))

    assert torch.equal(trained(0), trained(0))
    assert not torch.equal(trained(0), trained(1))

    env = hm.sb3_env([NEAR, FAR], 40)
    env.seed(0)
    assert not np.array_equal(env.reset(), env.reset())


def test_ppo_bootstraps_a_time_out_but_not_a_completion():
    def stored_rewards(maze, **keywords):
        env = hm.sb3_env(maze, 2, goal_reward=0, max_cycles=1, **keywords)
        return PPO("MlpPolicy", env, seed=0, **SMALL).learn(32).rollout_buffer.rewards

    assert stored_rewards(FAR).all()
    assert not stored_rewards(hm.Maze([[False, False]], [(0, 0), (0, 1)], [(0, 0), (0, 1)])).any()


def test_monitors_normalisers_and_evaluation_see_whole_episodes(tmp_path):
    def wrapped(**keywords):
        env = hm.sb3_env("Doorway-v0", 2, max_cycles=4, wall_reward=0, step_reward=-1, **keywords)
        return VecNormalize(VecMonitor(env, info_keywords=("collided",)))

    trial = EvalCallback(wrapped(phase=0), eval_freq=8, log_path=tmp_path, verbose=0)
    model = PPO("MlpPolicy", wrapped(), seed=0, **SMALL).learn(64, trial)
    assert {episode["l"] for episode in model.ep_info_buffer} == {4}
    assert model.get_env().total_steps == 32
    with np.load(tmp_path / "evaluations.npz") as results:
        assert results["ep_lengths"].tolist() == [[4] * 5] * 2
        assert (results["results"] <= -4).all()
        assert results["successes"].tolist() == [[False] * 5] * 2


def test_recurrent_ppo_is_told_where_episodes_start():
    keywords = SMALL | {"policy_kwargs": {"net_arch": [8], "lstm_hidden_size": 8}}
    env = hm.sb3_env("Yield-v0", 2, agent_id=True, max_cycles=4)
    model = RecurrentPPO("MlpLstmPolicy", env, seed=0, **keywords).learn(32)
    assert model.rollout_buffer.episode_starts.ravel().tolist() == [1, 0, 0, 0] * 8


def test_a_replay_buffer_gets_the_last_view_and_a_saved_model_loads(tmp_path):
    env = hm.sb3_env(FAR, 1, max_cycles=1, observation="positions")
    model = DQN("MlpPolicy", env, buffer_size=80, learning_starts=60, seed=0).learn(72)
    buffer = model.replay_buffer
    assert buffer.timeouts[: buffer.pos].all()
    assert (buffer.observations != buffer.next_observations).any()
    model.save(tmp_path / "model")
    assert torch.equal(weights(DQN.load(tmp_path / "model", env)), weights(model))


def test_attributes_and_methods_reach_the_copies():
    env = VecMonitor(hm.sb3_env(NEAR, 2, changes=[(100, FAR)]))
    env.reset()
    env.step(np.array([STOP, STOP, RIGHT, STOP]))
    assert env.get_attr("total_steps") == [2] * 4
    assert [each.tolist() for each in env.get_attr("positions", [1, -1])] == [
        [[0, 0], [1, 0]],
        [[0, 1], [1, 0]],
    ]
    assert np.array_equal(env.env_method("state", indices=np.int64(2))[0], env.state()[1])
    assert env.get_attr("observation_space", 0) == [env.observation_space]
    assert not env.has_attr("action_masks")

    env.set_attr("total_steps", 100)
    env.reset()
    assert env.get_attr("maze") == [FAR] * 4
    env.env_method("pin_phase", 0)
    env.reset()
    assert env.get_attr("maze") == [NEAR] * 4
    env.unwrapped.max_cycles = 1
    assert env.step(np.full(4, STOP))[2].all()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda env: env.step(np.zeros(2, int)), r"shape \(4,\), one for each agent"),
        (lambda env: env.step(np.full(4, 7)), "must be 0 to 4"),
        (lambda env: env.step(np.zeros(4)), "integers"),
        (lambda env: env.step_wait(), "step_async"),
        (lambda env: env.seed(-1), "seed must be at least 0"),
        (lambda env: env.set_attr("slip", 0.5), "belongs to the task"),
        (lambda env: env.set_attr("total_steps", 5, indices=0), "all slots share"),
        (lambda env: env.env_method("pin_phase", 0, indices=[0, 1]), "all slots share"),
        (lambda env: env.get_images(), "render_mode='rgb_array'"),
        (lambda env: hm.sb3_env(FAR, finish="each"), "finish='together'"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(mistake, message):
    env = hm.sb3_env(FAR, 2)
    env.reset()
    with pytest.raises((ValueError, TypeError, RuntimeError), match=message):
        mistake(env)
    assert (env.total_steps, env.task) == (0, hm.get_task(FAR))


def test_identities_count_towards_the_limit_on_observations():
    cells = [(row, col) for row in range(32) for col in range(32)]
    crowd = hm.Maze(np.zeros((32, 32), bool), cells, cells)
    with pytest.raises(ValueError, match=r"agent_id.*2 GiB"):
        hm.sb3_env(crowd, agent_id=True, observation="grid")


def test_each_copy_is_drawn_once(capsys):
    def pair(render_mode):
        env, single = (make(FAR, render_mode=render_mode) for make in (four, hm.parallel_env))
        env.reset()
        single.reset()
        return env, single

    def four(task, **keywords):
        return hm.sb3_env(task, 4, **keywords)

    env, single = pair("rgb_array")
    assert np.array_equal(env.render(), np.tile(single.render(), (2, 2, 1)))
    env, single = pair("ansi")
    assert env.render().count(single.render()) == 4
    env, single = pair("human")
    capsys.readouterr()  # a reset draws too
    single.render()
    picture = capsys.readouterr().out
    env.render()
    assert capsys.readouterr().out == picture * 4


def test_a_pickle_goes_on_exactly():
    env = hm.sb3_env([NEAR, FAR], 3, agent_id=True, slip=0.5, max_cycles=5)
    env.seed(0)
    env.reset()
    env.step(np.full(6, RIGHT))
    twin = pickle.loads(pickle.dumps(env))
    for actions in random_actions(env, 20):
        np.testing.assert_equal(twin.step(actions), env.step(actions))


def test_sb3_is_needed_only_by_sb3_env():
    script = """
import sys
sys.modules["stable_baselines3"] = None  # as if it were not installed
import hetero_mazes as hm
assert "torch" not in sys.modules
hm.sb3_env()
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stderr.strip().endswith('pip install ".[sb3]"')
