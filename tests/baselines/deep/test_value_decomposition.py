import numpy as np
import pytest
import torch
from mpe2 import simple_speaker_listener_v4

import baselines
import hetero_mazes as hm
from baselines.algorithm import Start
from baselines.deep.collector import Collector
from baselines.deep.value_decomposition import (
    MonotonicMixer,
    Qmix,
    Vdn,
    epsilon_greedy,
    lambda_returns,
)

ROOM = hm.get_task(hm.Maze.from_text("A..b\nB..a"), coarsen=(1, 2), max_cycles=7, slip=0.1)
BRIEF = {"total_steps": 400, "num_envs": 8, "rollout_steps": 10, "hidden_units": 8, "tests": 0}
either = pytest.mark.parametrize("algorithm", [Vdn, Qmix])


def test_lambda_returns_blend_values_and_returns_and_stop_at_an_episodes_end():
    rewards, values = np.array([1.0, 0, 8]), np.array([2.0, 4, 6, 10])
    bootstrap, ended = np.array([0, 20, 0]), np.array([False, True, False])
    found = lambda_returns(rewards, values, bootstrap, ended, Vdn(gamma=0.5, td_lambda=0.25))
    assert found.tolist() == [1 + 0.5 * (0.75 * 4 + 0.25 * 10), 0.5 * 20, 8 + 0.5 * 10]


def test_epsilon_greedy_spreads_epsilon_over_the_actions_that_an_agent_has():
    q_values = np.tile([0, 5, 1, -np.inf], (100, 1, 1))
    actions = epsilon_greedy(q_values, np.linspace(0.005, 0.995, 100)[:, None], 0.3)
    assert np.bincount(actions.ravel()).tolist() == [10, 80, 10]


def test_the_qmix_mixer_rises_with_every_agents_value():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        q_values, states = torch.randn(200, 3, requires_grad=True), torch.randn(200, 4)
        MonotonicMixer(3, 4, 8)(q_values, states).sum().backward()
    assert (q_values.grad > 0).all()


@either
def test_a_time_out_is_worth_its_last_view(algorithm):
    config = algorithm(td_lambda=1, num_envs=4, recurrent=True, shared_weights=True)
    task, rollouts = hm.get_task(hm.Maze.from_text("A......a\nB......b")), []
    for max_cycles in (3, 9):
        env = hm.parallel_env(task, max_cycles=max_cycles)
        trainer, _ = config.start_trainer(env, 0, Start())
        rollouts.append(Collector(config, env, trainer.policy, 0).collect(0, 3, trainer.explore)[0])
    assert rollouts[0].truncated.any()
    np.testing.assert_allclose(*map(trainer.targets, rollouts), atol=1e-6)


@either
def test_a_team_learns_to_take_turns_at_a_door(algorithm):
    task = hm.get_task(hm.Maze.from_text("A.b\n#.#\nB.a"), reward_on="team", max_cycles=30)
    run = baselines.train(algorithm, task, total_steps=30_000, num_envs=32, tests=0)
    steps = baselines.evaluate(run, episodes=1, greedy=True).steps[0]
    assert steps <= hm.solve(task).makespan + 1


def test_a_stopped_run_resumes_exactly(tmp_path, monkeypatch):
    whole = baselines.train("qmix", ROOM, recurrent=True, **BRIEF)
    with monkeypatch.context() as patch:
        patch.setattr("baselines.training.recorder.RunRecorder.finish", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            baselines.train(
                "qmix", ROOM, recurrent=True, out=tmp_path, checkpoint_every=240, **BRIEF
            )
    np.testing.assert_equal(baselines.resume(tmp_path).policy_arrays, whole.policy_arrays)


def test_agents_may_have_different_actions():
    run = baselines.train("qmix", simple_speaker_listener_v4.parallel_env(), **BRIEF)
    assert np.isfinite(run.logs["losses"].to_numpy()).all()
