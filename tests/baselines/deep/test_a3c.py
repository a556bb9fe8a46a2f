from functools import partial

import numpy as np
import pytest
import torch
from mpe2 import simple_speaker_listener_v4, simple_spread_v4
from pandas.testing import assert_frame_equal

import baselines
import hetero_mazes as hm
from baselines.deep.a3c import A3c, n_step_returns
from baselines.deep.collector import Collector
from baselines.deep.env_spec import EnvSpec
from baselines.experiments.study import Study
from baselines.runs.arrays import group
from baselines.training.recorder import RunRecorder

SIMPLE = hm.get_task("YieldSimple-v0", phase=0)
SMALL = {"total_steps": 1600, "num_envs": 8, "hidden_units": 8, "tests": 0}


def test_n_step_returns_stop_at_an_episodes_end_and_bootstrap_at_the_rollouts():
    rewards = np.array([[1.0, 0], [2, 8], [4, 0]])
    continues = np.array([[True, True], [True, False], [True, True]])
    returns = np.zeros((4, 2), np.float32)
    returns[3] = 16, 6
    n_step_returns(rewards, continues, 0.5, returns)
    assert returns[:3].T.tolist() == [[1 + 1 + 1 + 2, 2 + 2 + 4, 4 + 8], [4, 8, 3]]


def test_one_update_follows_eq_1_to_4_and_rmsprop():
    config = A3c(
        num_envs=2,
        rollout_steps=20,
        hidden_units=4,
        gamma=0.9,
        beta=0.3,
        max_grad_norm=2,
        learning_rate=0.1,
    )
    env = hm.parallel_env(hm.Maze.from_text("A.*\nB.*"), goal_reward=10, max_cycles=8)
    policy = config.make_policy(EnvSpec.of(env), seed=0)
    trainer = config.make_trainer(env, policy, seed=0)
    rollout, _ = Collector(config, env, policy, seed=0).collect(0, 20, trainer.explore)
    assert rollout.rewards[..., 0].any()

    network, loss = policy.network["agent_0"], 0
    for copy in range(2):
        logits, values, _ = network(rollout.inputs[0].observations[:, copy], {})
        future = values[-1].item()
        for t in reversed(range(20)):
            at = t, copy, 0
            future = rollout.rewards[at] + 0.9 * future * rollout.continues[at]
            if rollout.active[at]:
                choice, advantage = (
                    torch.distributions.Categorical(logits=logits[t]),
                    future - values[t],
                )
                gain = choice.log_prob(torch.tensor(rollout.actions[at])) * advantage.item()
                loss += 0.25 * advantage**2 - gain - 0.3 * choice.entropy()
    flat = torch.nn.utils.parameters_to_vector
    gradient = flat(torch.autograd.grad(loss, list(network.parameters())))
    assert gradient.norm() > 2
    gradient *= 2 / gradient.norm()
    expected = flat(network.parameters()) - 0.1 * gradient / (0.01 * gradient**2 + 0.1).sqrt()

    trainer.learn(rollout)
    torch.testing.assert_close(flat(network.parameters()), expected)


@pytest.mark.parametrize("reward_on", ["arrival", "team"])
def test_it_learns_the_shortest_ways(reward_on):
    task = hm.get_task(hm.Maze.from_text("A..a\n.#..\nb..B\n...."), reward_on=reward_on)
    run = baselines.train("a3c", task, total_steps=60_000, learning_rate=0.005, tests=0)
    assert baselines.evaluate(run, episodes=1).steps[0] == hm.solve(task).makespan


def test_coarse_agents_get_the_large_network_and_the_lstm_unless_each_has_its_own_setting():
    def shapes(**settings):
        policy = baselines.train("a3c", SIMPLE, total_steps=1, tests=0, **settings).policy
        return [(n.config.inputs, n.config.units, n.config.lstm) for n in policy.network.values()]

    assert shapes(lstm="policy") == [(160, 16, None), (40, 256, "policy")]
    assert shapes(lstm=["value", None], hidden_units=[3, 5]) == [(160, 3, "value"), (40, 5, None)]


def test_a_seed_gives_one_run_whatever_is_evaluated_and_torch_is_left_as_it_was():
    before = torch.get_rng_state(), torch.get_num_threads()
    plain, watched, other = (
        baselines.train("pmrl-plus", SIMPLE.replace(max_cycles=20), **SMALL | options)
        for options in ({}, {"eval_every": 20, "tests": 3}, {"seed": 1})
    )
    assert len(watched.evaluations)
    assert_frame_equal(plain.episodes, watched.episodes)
    np.testing.assert_equal(plain.policy_arrays, watched.policy_arrays)
    assert not plain.episodes.equals(other.episodes)
    assert torch.equal(before[0], torch.get_rng_state())
    assert before[1] == torch.get_num_threads()


def test_a_trained_policy_plays_on_one_thread_and_gives_the_others_back(request):
    run, threads = baselines.train("a3c", SIMPLE.replace(max_cycles=2), total_steps=1), []
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(2)
    head = run.policy.network["agent_0"].action_head
    head.register_forward_hook(lambda *_: threads.append(torch.get_num_threads()))
    baselines.evaluate(run, episodes=1, greedy=True)
    assert (threads, torch.get_num_threads()) == ([1, 1], 2)


@pytest.mark.parametrize("algorithm", ["a3c", "pmrl-plus"])
def test_the_scale_of_rewards_makes_no_difference(algorithm):
    small, large = (
        baselines.train(algorithm, SIMPLE.replace(goal_reward=pay), **SMALL) for pay in (0.001, 5e4)
    )
    assert small.episodes.success.any()
    np.testing.assert_equal(*(group("network", r.policy_arrays) for r in (small, large)))


def test_the_budget_is_passed_by_less_than_a_step_of_each_copy():
    run = baselines.train("a3c", SIMPLE.replace(max_cycles=1), total_steps=1001, num_envs=10)
    assert len(run.episodes) == run.episodes.total_steps.max() == 1010


@pytest.mark.parametrize("algorithm", ["a3c", "pmrl-plus"])
def test_a_resumed_run_equals_an_uninterrupted_one(algorithm, tmp_path, monkeypatch):
    before, after = map(hm.Maze.from_text, ("A.*\nB.*", "*.A\n*.B"))
    task = hm.get_task(before, changes=[(1190, after)], slip=0.1, max_cycles=9)
    settings = SMALL | {"total_steps": 3000, "lstm": ("hidden", "value")}
    whole = baselines.train(algorithm, task, **settings)
    offer = RunRecorder.checkpoint

    def interrupt(recorder, total_steps, state):
        offer(recorder, total_steps, state)
        if total_steps in (1200, 1400):  # as the change is being noticed, and soon after
            raise KeyboardInterrupt

    monkeypatch.setattr(RunRecorder, "checkpoint", interrupt)
    with pytest.raises(KeyboardInterrupt):
        baselines.train(algorithm, task, out=tmp_path, checkpoint_every=200, **settings)
    with pytest.raises(KeyboardInterrupt):
        baselines.resume(tmp_path)
    resumed = baselines.resume(tmp_path)
    assert_frame_equal(resumed.episodes, whole.episodes)
    np.testing.assert_equal(resumed.policy_arrays, whole.policy_arrays)
    for name, table in whole.logs.items():
        assert_frame_equal(resumed.logs[name], table)


def test_a_saved_policy_plays_as_before_and_training_can_go_on_from_it(tmp_path):
    run = baselines.train("pmrl-plus", SIMPLE, out=tmp_path, **SMALL)
    played = (
        baselines.evaluate(r, episodes=2, greedy=False) for r in (run, baselines.load(tmp_path))
    )
    assert_frame_equal(*played)
    later = baselines.train("pmrl-plus", SIMPLE, init=run, seed=1, learning_rate=1e-9, **SMALL)
    for name, values in run.policy_arrays.items():
        if name.endswith(("weight", "bias")):
            np.testing.assert_allclose(later.policy_arrays[name], values, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("agents", lambda a: a * 10**9, "sizes do not fit"),
        ("agents", lambda a: a.repeat(1000, axis=1), "sizes do not fit"),
        ("agents", np.ravel, "sizes do not fit"),
        ("network/agent_0.encoder.0.weight", np.transpose, "other layers or sizes"),
        ("network/agent_1.value_head.bias", lambda a: a * np.nan, "not finite"),
    ],
)
def test_a_damaged_policy_is_refused(name, damage, message):
    run = baselines.train("a3c", SIMPLE, total_steps=1, tests=0)
    with pytest.raises(ValueError, match=message):
        run.learner.load_policy(run.policy_arrays | {name: damage(run.policy_arrays[name])})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lstm": "hiden"}, "lstm: should be 'hidden', 'policy' or 'value'"),
        ({"hidden_units": (1, 2, 3)}, "3 values for 2 agents"),
        ({"device": "gpu"}, "'gpu' is not a torch device"),
        ({"device": "meta"}, "device 'meta' cannot be used"),
        ({"rollout_steps": 10**9}, "lower num_envs or rollout_steps"),
        ({"learning_rate": 1e30, "total_steps": 8000}, "diverged"),
    ],
)
def test_a_bad_setting_is_refused_with_its_cause(settings, message):
    with pytest.raises(ValueError, match=message):
        baselines.train("a3c", SIMPLE, **{"total_steps": 1, "tests": 0} | settings)


def test_a_misspelt_device_is_refused_with_the_settings_but_an_absent_one_is_not():
    with pytest.raises(ValueError, match="not a torch device"):
        A3c(device="gpu")
    assert A3c(device="cuda:7").adapt(SIMPLE)


def test_a_study_refuses_settings_for_the_wrong_number_of_agents_as_it_is_read():
    algorithms = [{"name": "a3c", "hidden_units": [4]}, {"name": "pmrl-om", "lstm": ["none"] * 3}]
    with pytest.raises(ValueError, match=r"(?s)hidden_units has 1 values.*lstm has 3 values"):
        Study.from_table({"algorithms": algorithms, "tasks": ["Yield-v0"], "seeds": 1})


@pytest.mark.parametrize(
    ("algorithm", "module"), [("a3c", simple_speaker_listener_v4), ("pmrl-plus", simple_spread_v4)]
)
def test_it_trains_on_another_librarys_env(algorithm, module):
    env = module.parallel_env(max_cycles=10)
    run = baselines.train(algorithm, env, total_steps=100, num_envs=2, hidden_units=8, tests=0)
    assert run.episodes.steps.tolist() == [10] * 10
    assert (baselines.evaluate(run, episodes=1, greedy=False).filter(like="return") < 0).all(
        axis=None
    )
