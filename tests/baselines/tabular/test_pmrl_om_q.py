import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from pettingzoo.utils import BaseParallelWrapper

import baselines
import hetero_mazes as hm
from tests.stage import wrapped

ROOM = hm.get_task("YieldSimple-v0", phase=0, coarsen=1)
THREE_GOALS = hm.Maze.from_text("*A.*...*")


def test_agents_yield_where_independent_learners_do_not():
    def makespans(algorithm):
        runs = (baselines.train(algorithm, ROOM, seed=s, episodes=20_000) for s in range(100, 110))
        return np.array([baselines.evaluate(run, episodes=1).steps[0] for run in runs])

    optimum = hm.solve(ROOM).makespan
    assert (makespans("pmrl-om-q") == optimum).sum() >= 7
    assert (makespans("independent-q") == optimum).sum() <= 2


def test_each_bid_settles_at_the_fewest_steps_to_its_goal_and_the_farthest_is_taken():
    task = hm.get_task(hm.Maze.from_text("*A.*\n....\n...*"))
    run = baselines.train("pmrl-om-q", task, episodes=3000, xi=10, random_target=0.5)
    assert run.policy.bids[0] == pytest.approx([1, 2, 4], abs=0.01)
    assert baselines.evaluate(run, episodes=1).steps[0] == 4


def test_a_target_that_was_never_reached_counts_as_the_longest_episode():
    maze = hm.Maze.from_text("A**")  # the first goal holds the agent, so it never gets further
    run = baselines.train("pmrl-om-q", maze, episodes=80, xi=1, random_target=1)
    steps = run.episodes["steps"]
    assert steps.max() > steps.iloc[-1]
    assert run.policy.bids.tolist() == [[1, steps.max()]]


def test_a_wrapped_env_gives_the_same_episodes():
    task = hm.get_task("YieldSimple-v0", slip=0.1, change_at=300, observation="positions")
    bare, plain = (baselines.train("pmrl-om-q", e, episodes=30) for e in (task, wrapped(task)))
    assert_frame_equal(bare.episodes, plain.episodes)
    assert np.array_equal(bare.policy.bids, plain.policy.bids)


def test_the_scale_of_rewards_makes_no_difference():
    small, large = (
        baselines.train("pmrl-om-q", ROOM.replace(goal_reward=pay), episodes=500).episodes.steps
        for pay in (2.0**-10, 2.0**10)
    )
    assert small.equals(large)


def test_a_saved_run_keeps_its_bids_and_memory(tmp_path):
    run = baselines.train("pmrl-om-q", THREE_GOALS, episodes=50, out=tmp_path)
    loaded = baselines.load(tmp_path).policy
    assert loaded.bids.shape == (1, 3)
    assert loaded.bids.any()
    np.testing.assert_equal(loaded.arrays(), run.policy.arrays())


def test_an_env_that_hides_its_maze_must_say_how_many_goals_it_has():
    class Opaque(BaseParallelWrapper):
        unwrapped = property(lambda self: self)

    env = Opaque(hm.parallel_env(THREE_GOALS, observation="positions"))
    with pytest.raises(ValueError, match="the setting goals"):
        baselines.train("pmrl-om-q", env, episodes=50)
    assert baselines.train("pmrl-om-q", env, episodes=5, goals=3).policy.bids.shape == (1, 3)
