"""What all deep learners have in common."""

import numpy as np
import pytest

import baselines
import hetero_mazes as hm
from baselines.deep.a3c import A3c
from baselines.experiments.study import Study
from baselines.runs.arrays import group
from tests.stage import wrapped

TWO_GOALS = hm.get_task(hm.Maze.from_text("A.*\nB.*"), max_cycles=9)
THREE_GOALS = hm.get_task(hm.Maze.from_text("A.*\nB.*\n..*"), max_cycles=9)
BRIEF = {"total_steps": 400, "num_envs": 4, "hidden_units": 4, "tests": 0}


@pytest.mark.parametrize(
    ("algorithm", "task", "settings"),
    [
        ("a3c", TWO_GOALS, {"lstm": "hidden"}),
        ("pmrl-om", TWO_GOALS, {"lstm": "hidden"}),
        ("pmrl-plus", TWO_GOALS, {"team_bids": True}),
        ("pmrl-plus", TWO_GOALS, {"patience": 9, "contested_bids": False}),
        ("pmrl-plus", THREE_GOALS, {"xi": 9}),
        ("pmrl-plus", THREE_GOALS, {"others_pay": True}),
        ("pmrl-plus", THREE_GOALS, {"soften_on_switch": True}),
        ("ippo", TWO_GOALS, {"clip_range": 0.1, "epochs": 1, "minibatches": 1}),
        ("mappo", TWO_GOALS, {"minibatches": 5, "recurrent": True}),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(algorithm, task, settings):
    with pytest.raises(ValueError, match=f"{next(iter(settings))}=.* would do nothing: "):
        baselines.train(algorithm, task, **BRIEF, **settings)


def test_it_is_refused_in_an_instance_and_in_a_study_too():
    with pytest.raises(ValueError, match=r"try lstm=\('value', 'value'\)"):
        baselines.train(A3c(lstm="value", total_steps=1), TWO_GOALS)
    algorithms = [{"name": "a3c", "lstm": "hidden"}]
    with pytest.raises(ValueError, match="would do nothing"):
        Study.from_table({"algorithms": algorithms, "tasks": ["Doorway-v0"], "seeds": 1})


@pytest.mark.parametrize("algorithm", ["pmrl-om", "pmrl-plus"])
def test_defaults_and_whole_records_of_settings_are_never_refused(algorithm):
    run = baselines.train(algorithm, THREE_GOALS, **BRIEF)
    again = baselines.train(algorithm, THREE_GOALS, tests=0, **run.settings)
    assert again.episodes.equals(run.episodes)


def weights(run):
    return np.concatenate([w.ravel() for w in group("network", run.policy_arrays).values()])


@pytest.mark.parametrize("algorithm", ["a3c", "pmrl-om", "pmrl-plus", "ippo", "mappo", "qmix"])
def test_going_on_from_a_saved_run_carries_the_trainers_state_if_it_has_one(algorithm, tmp_path):
    first = baselines.train(algorithm, TWO_GOALS, out=tmp_path, **BRIEF)
    saved, held = (
        baselines.train(algorithm, TWO_GOALS, init=i, **BRIEF) for i in (tmp_path, first)
    )
    first.policy.trainer_state = {}
    afresh = baselines.train(algorithm, TWO_GOALS, init=first, **BRIEF)
    assert np.array_equal(weights(saved), weights(held))
    assert not np.allclose(weights(saved), weights(afresh))


@pytest.mark.parametrize("algorithm", ["a3c", "ippo"])
def test_the_scale_of_rewards_is_carried_over_unless_the_rewards_differ(algorithm):
    first = baselines.train(algorithm, TWO_GOALS.replace(goal_reward=500), **BRIEF)
    for goal_reward, scale in ((500, 500), (1, 0)):  # one step is too few to meet a reward
        task = TWO_GOALS.replace(goal_reward=goal_reward)
        later = baselines.train(algorithm, task, init=first, **BRIEF | {"total_steps": 1})
        assert set(later.policy_arrays["trainer/largest_rewards"]) == {scale}


def test_pmrl_plus_does_not_read_positions_as_channels():
    env = wrapped(TWO_GOALS, observation="positions")
    with pytest.raises(ValueError, match=r"five channels.*contested_bids=False"):
        baselines.train("pmrl-plus", env, **BRIEF)
    assert len(baselines.train("pmrl-plus", env, contested_bids=False, **BRIEF).episodes)


def test_a_map_too_large_for_a_rollout_is_refused_before_the_memory_is_taken():
    maze = hm.Maze(np.zeros((256, 256), bool), starts=[(0, 0), (0, 1)], goals=[(9, 9), (9, 8)])
    with pytest.raises(ValueError, match="lower num_envs or rollout_steps"):
        baselines.train("pmrl-plus", maze, total_steps=1, tests=0)
