import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Discrete, Tuple
from gymnasium.utils.env_checker import check_env
from stable_baselines3 import PPO

import hetero_mazes as hm
from tests.stage import FORMS, RIGHT, STOP, by_agent

NEAR = hm.Maze.from_text("Aa.\nBb.")
FAR = hm.Maze.from_text("A.a\nB.b")

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("name", hm.task_names())
def test_gymnasium_makes_each_task_and_finds_no_fault(name):
    env = gymnasium.make(f"hetero_mazes/{name}").unwrapped
    assert env.task == hm.get_task(name)
    check_env(env)


@pytest.mark.parametrize("form", FORMS)
def test_one_made_directly_passes_too(form):
    check_env(hm.joint_env([NEAR, FAR], slip=0.5, name="my maze", **form))


@pytest.mark.parametrize("form", FORMS)
def test_the_team_plays_as_in_the_parallel_env(form):
    task = hm.get_task([NEAR, FAR], slip=0.3, max_cycles=8, wall_reward=-2, **form)
    envs = hm.joint_env(task), hm.joint_env(task, per_agent_rewards=True), hm.parallel_env(task)
    summed, apart, single = envs
    summed.action_space.seed(0)
    endings = set()
    for seed in range(20):
        for env in envs:
            env.reset(seed=seed)
        while single.agents:
            action = summed.action_space.sample()
            views, pay, won, late, facts = single.step(by_agent(action))
            end = won["agent_0"], late["agent_0"]
            np.testing.assert_equal(
                apart.step(action)[:4], ([*views.values()], [*pay.values()], *end)
            )
            joined, *rest, info = summed.step(action)
            assert rest == [sum(pay.values()), *end]
            assert joined in summed.observation_space
            for part, view in zip(np.split(joined, 2), views.values(), strict=True):
                assert np.array_equal(part[tuple(map(slice, view.shape))], view)
                assert part.sum() == view.sum()
            assert info["hit_wall"].tolist() == [each["hit_wall"] for each in facts.values()]
        assert info["is_success"] == end[0]
        endings.add(end)
    assert endings == {(True, False), (False, True)}


def test_per_agent_rewards_give_the_form_that_epymarl_reads():
    env = gymnasium.make("hetero_mazes/Doorway-v0", per_agent_rewards=True, max_cycles=2)
    assert env.unwrapped.n_agents == 2
    assert env.action_space == Tuple([Discrete(5)] * 2)
    observations, _ = env.reset(seed=0)
    assert isinstance(env.observation_space, Tuple)
    assert observations in env.observation_space
    for last in (False, True):
        _, rewards, terminated, truncated, info = env.step([0, STOP])
        assert (rewards, terminated, truncated) == ([-20, 0], False, last)
        assert (info["episode_limit"], info["agent_0_hit_wall"]) == (last, 1)
        assert all(isinstance(value, int) for value in info.values())  # it logs their means


@pytest.mark.parametrize("task", ["Yield-v0", [NEAR, FAR]])
def test_a_spec_goes_through_json_and_makes_the_same_env(task):
    env = hm.joint_env(task, per_agent_rewards=True, slip=0.5, render_mode="ansi")
    again = gymnasium.make(EnvSpec.from_json(env.spec.to_json())).unwrapped
    assert (again.task, again.task.name) == (env.task, env.task.name)
    assert again.action_space == env.action_space


def test_a_name_that_gymnasium_refuses_is_registered_nowhere():
    with pytest.raises(ValueError, match="one has a version"):
        hm.register("Doorway", NEAR)
    assert "Doorway" not in hm.task_names()
    assert "hetero_mazes/Doorway" not in gymnasium.registry


def test_gymnasiums_vector_env_and_frame_lists_work():
    envs = gymnasium.make_vec("hetero_mazes/Doorway-v0", 3, "sync", max_cycles=1)
    envs.reset(seed=0)
    _, rewards, _, truncated, info = envs.step(np.array([[0, STOP], [STOP, STOP], [2, 2]]))
    assert rewards.tolist() == [-20, 0, -40]
    assert truncated.all()
    assert info["hit_wall"].tolist() == [[1, 0], [0, 0], [1, 1]]

    env = gymnasium.make("hetero_mazes/Doorway-v0", render_mode="ansi_list")
    env.reset()
    env.step([RIGHT, RIGHT])
    assert len(set(env.render())) == 2


def test_a_single_agent_library_trains_the_team():
    model = PPO("MlpPolicy", hm.joint_env(NEAR), n_steps=64, n_epochs=1, seed=0).learn(64)
    assert {episode["r"] for episode in model.ep_info_buffer} == {2}


def test_the_human_mode_draws_every_moment_once(capsys):
    env = hm.joint_env(FAR, render_mode="human")
    env.reset()
    env.step([RIGHT, RIGHT])
    assert capsys.readouterr().out.count("step") == 2


def test_the_count_the_phase_and_the_state_are_within_reach():
    env = hm.joint_env(NEAR, changes=[(100, FAR)])
    env.total_steps = 100
    env.reset(seed=np.int64(0))
    env.step([RIGHT, STOP])
    twin = pickle.loads(pickle.dumps(env))
    assert (twin.maze, twin.total_steps, twin.positions.tolist()) == (FAR, 101, [[0, 1], [1, 0]])
    assert twin.state() in twin.state_space
    twin.pin_phase(0)
    assert twin.reset()[1]["phase"].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("action", "message"),
    [(0, "each of 2 agents"), ([0, 0, 0], "each of 2"), ([0, 5], "0 to 4"), ([0.5, 0], "integer")],
)
def test_a_bad_action_is_named_and_changes_nothing(action, message):
    env = hm.joint_env(FAR)
    env.reset()
    with pytest.raises((ValueError, TypeError), match=message):
        env.step(action)
    assert env.total_steps == 0


def test_agents_cannot_leave_one_by_one():
    with pytest.raises(ValueError, match="finish='together'"):
        hm.joint_env(FAR, finish="each")
