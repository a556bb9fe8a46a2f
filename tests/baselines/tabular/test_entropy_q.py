import math

import numpy as np
import pytest

import baselines
import hetero_mazes as hm
from baselines.tabular.entropy_q import count_waves, policy_entropy


def converged_steps(runs):
    """The length at which each run settled, for those that did."""
    lengths = [set(run.episodes["steps"][-20:]) for run in runs]
    return [min(last) for last in lengths if len(last) == 1 and min(last) < 500]


def test_entropy_by_hand():
    values = np.array([[5.0, 5.0], [10 * math.log(3), 0.0], [1e6, 0.0]])
    expected = [math.log(2), -0.75 * math.log(0.75) - 0.25 * math.log(0.25), 0]
    assert policy_entropy(values, tau=10) == pytest.approx(expected)


def test_waves_by_hand():
    entropy = np.array([[0, 1, 0, 1, 0], [0, 1, 2, 3, 0], [0, 0.005, 0, 1, 1]]).T
    assert count_waves(entropy, 0.01, "peak").tolist() == [2, 1, 0]
    assert count_waves(entropy, 0.01, "rises").tolist() == [0, 2, 0]


def test_it_is_an_independent_learner_until_it_marks_states():
    kept_apart = 0
    for seed in range(5):
        entropy, independent = (
            baselines.train(name, "Doorway-v0", seed=seed)
            for name in ("entropy-q", "independent-q")
        )
        assert entropy.episodes[:50].equals(independent.episodes[:50])
        assert entropy.episodes.equals(independent.episodes) == (entropy.table_rows == 35)
        kept_apart += entropy.table_rows > 35
    assert kept_apart


@pytest.mark.parametrize("seed", range(3))
def test_marked_states_are_those_with_waves_and_count_as_expanded(seed):
    run = baselines.train("entropy-q", "Doorway-v0", seed=seed)
    marked = [run.policy.interference_states(agent) for agent in range(2)]
    for agent in range(2):
        entropy = np.array([run.policy.entropy_of(agent, state) for state in range(35)]).T
        assert np.flatnonzero(count_waves(entropy, 0.01, "peak") >= 2).tolist() == marked[agent]
    assert run.table_rows == 35 + 34 * (len(marked[0]) + len(marked[1])) / 2


def test_the_doorway_separates_the_three_learners():
    runs = {
        name: [baselines.train(name, "Doorway-v0", seed=seed) for seed in range(60)]
        for name in ("independent-q", "joint-q", "entropy-q")
    }
    independent, joint, entropy = map(converged_steps, runs.values())
    assert len(independent) < 8 < 15 < len(entropy) < 55 < len(joint)
    assert 13 <= np.mean(entropy) < 14.5 < 16.5 < np.mean(joint) < 19
    rows = [np.mean([run.table_rows for run in group]) for group in runs.values()]
    assert rows[:2] == [35, 1225]
    assert 90 < rows[2] < 180


@pytest.mark.parametrize("scale", [2**-20, 2**20])  # powers of two round alike
def test_the_scale_of_rewards_changes_nothing(scale):
    rewards = {"goal_reward": 500, "collision_reward": -50, "wall_reward": -20}
    task = hm.get_task("Doorway-v0", **{name: scale * pay for name, pay in rewards.items()})
    for seed in range(5):
        scaled, usual = (baselines.train("entropy-q", t, seed=seed) for t in (task, "Doorway-v0"))
        assert scaled.episodes["steps"].equals(usual.episodes["steps"])
        assert scaled.table_rows == usual.table_rows
