"""Scores come from fixed tests. Each case here is one that training episodes would get wrong."""

import random
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from gymnasium.spaces import Discrete
from pandas.testing import assert_frame_equal
from pettingzoo import ParallelEnv

import baselines
import hetero_mazes as hm
from baselines.experiments.measuring.groups import group_runs
from baselines.experiments.reporting import figures
from baselines.experiments.reporting.formatting import in_words
from baselines.experiments.reporting.learning_curves import learning_figure
from tests.stage import LEFT, RIGHT, STOP, wrapped

NEAR, FAR, BACK = map(hm.Maze.from_text, ("A.a...", "A....a", "a..A.."))


def rows(*runs, **options):
    return baselines.summarize(runs, per_run=True, **options).to_dict("records")


def series_of(run):
    """The steps, the phase and whether it is whole, for each test on the training task."""
    own = run.tests.query("test_task == 0")[["total_steps", "phase", "whole"]]
    return own.drop_duplicates().to_numpy().tolist()


class Script:
    """Plays `actions(agent, step, greedy)`, and reports episodes of ten steps that all succeed."""

    def __init__(self, actions, total_steps=100):
        self.actions, self.total_steps, self.trained = actions, total_steps, 0

    def train(self, env, seed, recorder):
        recorder.watch(self)
        while self.trained < self.total_steps:
            self.trained += 10
            ends = {"total_steps": self.trained, "steps": 10, "success": True, "maze": 0}
            recorder.add(ends | {"returns": [0] * len(env.possible_agents)})
        return self

    def reset(self, env, seed):
        self.step = 0

    def act(self, observations, infos, greedy):
        self.step += 1
        return {name: self.actions(self, int(name[6:] or 0), greedy) for name in observations}


def test_episodes_still_under_way_do_not_make_a_learner_look_good():
    run = baselines.train("a3c", "Doorway-v0", total_steps=15_000)
    (row,) = rows(run)
    truth = baselines.evaluate(run, episodes=500, greedy=False)["success"].mean()
    assert run.episodes["success"].all()
    assert 0.03 < truth < 0.3
    assert row["success_rate"] == pytest.approx(truth, abs=0.15)
    assert (row["judged_on"], row["played"], row["test_episodes"]) == ("tests", "sampled", 32)
    assert run.total_steps == 15_008
    run.tests = run.tests[:0]
    assert pd.isna(rows(run)[0]["success_rate"])


@pytest.mark.parametrize("tests", [20, 0])
def test_a_learner_that_ends_in_long_failures_has_no_success(tests):
    run = baselines.train("independent-q", "Doorway-v0", seed=2, total_steps=200_000, tests=tests)
    (row,) = rows(run)
    assert run.episodes["success"].tail(len(run.episodes) // 20).mean() > 0.5
    assert (row["success_rate"], row["judged_on"]) == (0, "tests" if tests else "training")
    assert run.tests.empty == (not tests)


def test_a_phase_of_a_batch_is_judged_by_the_policy_with_which_it_ended():
    task = hm.get_task(NEAR, changes=[(6000, BACK)], max_cycles=300)
    run = baselines.train("ippo", task, total_steps=6500, num_envs=16, rollout_steps=16)
    before, after = rows(run)
    assert (before["ends_optimal"], before["ends_failing"]) == (True, False)
    assert not after["ends_optimal"]
    assert [test for test in series_of(run) if test[2]] == [
        [6144, 0, 1],
        [6512, 1, 1],
        [6512, 0, 1],
    ]


def test_a_team_that_cannot_finish_in_time_is_worse_than_the_optimum():
    run = baselines.train("random", hm.get_task("Doorway-v0", max_cycles=10), episodes=20)
    (row,) = rows(run)
    assert (row["success_rate"], row["makespan_ratio"], row["regret"]) == (0, 14 / 13, 20)
    assert (row["never_steady"], row["ends_optimal"]) == (True, False)
    assert in_words(baselines.summarize(run))["Makespan / optimum"][0] == "never finishes"


def test_under_slip_the_optimum_is_what_a_perfect_team_expects():
    (row,) = rows(baselines.train("random", "Slippery-v0", episodes=2))
    assert (round(row["optimum"], 2), row["reference"]) == (10.61, "optimum")
    assert pd.isna(row["ends_optimal"])


def test_under_slip_a_task_too_large_for_that_gets_a_bound():
    maze = hm.generate("random", 12, 5, seed=0)
    (row,) = rows(baselines.train("random", hm.get_task(maze, slip=0.1), episodes=1))
    assert (row["optimum"], row["reference"]) == (hm.solve(maze).makespan, "lower bound")


@pytest.mark.parametrize(("good", "way"), [(True, "greedy"), (False, "sampled")])
@pytest.mark.parametrize("eval_every", [None, 3])
def test_the_better_way_to_play_is_scored_and_named(good, way, eval_every):
    script = Script(lambda _, __, greedy: RIGHT if greedy == good else STOP)
    run = baselines.train(script, hm.get_task(FAR, max_cycles=9), eval_every=eval_every)
    (row,) = rows(run)
    assert (row["played"], row["makespan_ratio"], row["steps_to_steady"]) == (way, 1, 10)
    assert baselines.evaluate(run).attrs["played"] == way
    assert baselines.evaluate(run)["success"].all()
    assert not baselines.evaluate(run, greedy=not good)["success"].any()
    assert len(baselines.replay(run)) == 6


def test_the_way_is_chosen_on_other_episodes_than_are_scored():
    class Noting(Script):
        def reset(self, env, seed):
            super().reset(env, seed)
            streams.append(env.unwrapped.snapshot()["stream"].item())

    streams = []
    baselines.train(Noting(lambda *_: RIGHT), FAR, tests=1)
    greedy, sampled, scored = map(set, np.reshape(streams, (3, 32)).tolist())
    assert greedy == sampled
    assert (len(scored), scored & greedy) == (32, set())


def test_the_planner_is_perfect_on_a_large_pool():
    pool = [hm.generate("doorway", 7, 4, seed) for seed in range(800)]
    run = baselines.train("planner", pool, episodes=20)
    (row,) = rows(run)
    assert (row["makespan_ratio"], row["regret"], row["never_steady"]) == (1, 0, False)
    assert run.tests.query("whole")["maze"].tolist() == list(range(128))


@pytest.mark.parametrize("name", ["planner", "random", "ippo"])
def test_each_maze_of_a_pool_is_played_equally_often(name):
    run = baselines.train(name, "PoolTest-v0", total_steps=1, tests=0)
    assert baselines.evaluate(run, episodes=16)["maze"].tolist() == list(range(16))
    assert baselines.evaluate(run)["maze"].tolist() == sorted([*range(16)] * 2)


def test_curves_on_a_pool_never_dip_under_the_optimum(tmp_path, monkeypatch):
    drawn = []
    monkeypatch.setattr(figures, "draw_curve", lambda _, curve, __: drawn.append(curve.y.value))
    run = baselines.train("planner", "PoolTest-v0", episodes=40)
    learning_figure(group_runs([run]), tmp_path / "curves")
    assert [set(values) for values in drawn] == [{1}, {1}]


def test_how_often_it_is_evaluated_changes_no_score():
    def scores(eval_every):
        train = baselines.train
        runs = [train("entropy-q", "Doorway-v0", seed=s, eval_every=eval_every) for s in range(20)]
        return baselines.summarize(runs, per_run=True)

    first, *others = map(scores, (10, 40, 50))
    assert 0 < first["never_steady"].sum() < 20
    for other in others:
        assert_frame_equal(first, other)


def test_no_two_tests_are_of_the_same_weights():
    run = baselines.train("ippo", FAR, total_steps=192, num_envs=2, rollout_steps=32)
    assert series_of(run) == [[64, 0, 0], [128, 0, 0], [192, 0, 1]]


def test_tests_are_spread_over_a_budget_of_steps_or_of_episodes():
    by_steps = baselines.train(Script(lambda *_: RIGHT), FAR, tests=4)
    assert series_of(by_steps) == [[30, 0, 0], [50, 0, 0], [80, 0, 0], [100, 0, 1]]
    by_episodes = baselines.train("joint-q", FAR, episodes=50, tests=5)
    assert by_episodes.tests["episode"].unique().tolist() == [9, 19, 29, 39, 49]


def test_steadiness_recovery_and_forgetting_come_from_the_series():
    def actions(script, *_):
        if script.trained <= 100:
            return RIGHT if script.trained not in (10, 30) else STOP
        return LEFT if script.trained >= 150 else STOP

    task = hm.get_task(NEAR, changes=[(100, BACK)], max_cycles=20)
    before, after = rows(baselines.train(Script(actions, 200), task))
    assert (before["steps_to_steady"], before["episodes_to_steady"]) == (40, 4)
    assert (before["forgetting"], after["recovery_steps"]) == (20 / 2 - 1, 50)


def test_an_algorithm_that_never_names_its_policy_is_tested_only_at_the_end():
    class Secretive(Script):
        def train(self, env, seed, recorder):
            recorder.watch = lambda policy: None
            return super().train(env, seed, recorder)

    run = baselines.train(Secretive(lambda *_: RIGHT), FAR)
    assert series_of(run) == [[100, 0, 1]]
    assert pd.isna(rows(run)[0]["never_steady"])


@pytest.mark.parametrize("name", ["entropy-q", "ippo", "random"])
def test_tests_never_alter_training(name):
    task = hm.get_task([NEAR, FAR], changes=[(300, BACK)], slip=0.2, max_cycles=20)
    tested, alone = (baselines.train(name, task, total_steps=900, tests=n) for n in (20, 0))
    assert_frame_equal(tested.episodes, alone.episodes)
    np.testing.assert_equal(tested.policy_arrays, alone.policy_arrays)


@dataclass
class Careless:
    """Its policy is itself, and draws from the streams that training uses."""

    episodes: int = 6

    def train(self, env, seed, recorder):
        recorder.watch(self)
        self.reset(env, seed)
        random.seed(seed)
        for episode in range(1, self.episodes + 1):
            paid = self.stream.random() + random.random()
            recorder.add({"total_steps": episode, "steps": 1, "success": True, "returns": paid})
        return self

    def reset(self, env, seed):
        if seed is not None:
            self.stream = random.Random(seed)

    def act(self, observations, infos, greedy):
        return dict.fromkeys(observations, random.choice([RIGHT, STOP]))


def test_nor_do_they_when_a_users_policy_shares_its_random_streams():
    tested, alone = (baselines.train(Careless, FAR, tests=n).episodes for n in (20, 0))
    assert_frame_equal(tested, alone)


def test_a_test_that_fails_loses_no_run(tmp_path):
    with pytest.warns(UserWarning, match="failed, so it gets no more: ZeroDivisionError"):
        baselines.train(Script(lambda *_: 1 / 0), FAR, out=tmp_path)
    assert rows(baselines.load(tmp_path))[0]["judged_on"] == "training"


def test_every_loop_plays_the_same_list():
    task = hm.get_task([NEAR, FAR], slip=0.4, max_cycles=30)
    batched = Script(lambda *_: RIGHT)
    batched.reset_batch = lambda envs, seed: None
    batched.act_batch = lambda observations, greedy: np.full(observations.shape[:2], RIGHT)
    fused = baselines.train("joint-q", task, episodes=3000, alpha=0.05, tests=0)
    runs = [fused, *(baselines.train(each, task) for each in (Script(lambda *_: RIGHT), batched))]
    first, *others = (baselines.evaluate(run, greedy=True) for run in runs)
    assert first["steps"].nunique() > 4
    for other in others:
        assert_frame_equal(first, other)
    assert not first.equals(baselines.evaluate(fused, seed=1, greedy=True))


def test_arrivals_and_costs_show_learning_before_any_success():
    maze = hm.Maze(
        np.zeros((16, 4), bool), [(i, 0) for i in range(16)], [(i, 3) for i in range(16)]
    )
    script = Script(lambda script, agent, _: RIGHT if agent < script.trained // 10 else STOP)
    run = baselines.train(script, hm.get_task(maze, max_cycles=8), tests=2)
    series = run.tests.groupby("total_steps")[["success", "arrival_rate", "sum_of_costs"]].mean()
    assert series.to_numpy().tolist() == [[0, 5 / 16, 5 * 3 + 11 * 8], [0, 10 / 16, 10 * 3 + 6 * 8]]
    assert rows(run)[0]["mean_return"] == 10 / 16


def test_a_cost_is_the_step_from_which_an_agent_stays_on_its_goal():
    """The first never leaves, the second comes back at step 3, and the third arrives at step 1."""
    cells = [(0, 0), (1, 0), (2, 0), (3, 0)]
    maze = hm.Maze(np.zeros((4, 5), bool), cells, [*cells[:2], (2, 1), (3, 4)])
    plans = [[STOP] * 4, [STOP, RIGHT, LEFT, STOP], [RIGHT, STOP, STOP, STOP], [RIGHT] * 4]
    script = Script(lambda script, agent, _: plans[agent][script.step - 1])
    (row,) = rows(baselines.train(script, hm.get_task(maze, on_goal="roam")))
    assert row["sum_of_costs"] == 0 + 3 + 1 + 4


def test_held_out_tasks_get_rows_curves_and_a_table_of_their_own(tmp_path):
    task = hm.get_task([NEAR, FAR], max_cycles=9, name="Train")
    held_out = hm.get_task(BACK, max_cycles=9, name="Test")
    baselines.train(Script(lambda *_: RIGHT), task, test_tasks=[held_out], out=tmp_path)
    table = baselines.summarize(tmp_path)
    assert table[["task", "tested_on", "success_rate", "optimum"]].to_numpy().tolist() == [
        ["Train", "Train", 1, 3.5],
        ["Train", "Test", 0, 3],
    ]
    assert table["regret"].isna().tolist() == [False, True]
    assert "Train, tested on Test" in baselines.report(tmp_path).read_text("utf-8")
    assert len(list(tmp_path.glob("figures/*.png"))) == 2


def test_a_test_task_must_be_unseen_and_must_fit():
    with pytest.warns(UserWarning, match="shares 1 of its 2 mazes"):
        baselines.train("joint-q", [NEAR, FAR], episodes=1, test_tasks=[[FAR, BACK]])
    with pytest.raises(ValueError, match="the test task Doorway-v0: the run does not fit"):
        baselines.train("joint-q", NEAR, test_tasks=["Doorway-v0"])
    with pytest.raises(ValueError, match="must be a list"):
        baselines.train("joint-q", NEAR, test_tasks="Doorway-v0")


class Cliff(ParallelEnv):
    """Action 0 pays 1. Any other is a fall, which terminates."""

    metadata = {"name": "cliff"}  # noqa: RUF012
    possible_agents = ("walker",)

    def __init__(self, reports_success=False):
        self.reports_success = reports_success

    def observation_space(self, agent):
        return Discrete(1)

    def action_space(self, agent):
        return Discrete(2)

    def reset(self, seed=None, options=None):
        self.agents, self.steps = ["walker"], 0
        return {"walker": 0}, {}

    def step(self, actions):
        self.steps += 1
        fell, safe = actions["walker"] != 0, actions["walker"] == 0 and self.steps == 10
        self.agents = [] if fell or safe else self.agents
        info = {"is_success": safe} if self.reports_success else {}
        return tuple({"walker": each} for each in (0, float(not fell), fell, safe, info))


def test_on_another_librarys_env_the_return_is_the_measure(tmp_path):
    for name in ("independent-q", "random"):
        baselines.train(name, Cliff(), episodes=50, out=tmp_path / name)
    learner, floor = baselines.summarize(tmp_path).to_dict("records")
    assert learner["mean_return"] == 10 > 2 > floor["mean_return"]
    assert all(pd.isna(learner[name]) for name in ("success_rate", "makespan", "ends_failing"))
    assert baselines.load(tmp_path / "random").episodes["success"].isna().all()
    page = baselines.report(tmp_path).read_text("utf-8")
    assert "<th>Return</th>" in page
    assert "<th>Success</th>" not in page


def test_unless_it_reports_success():
    (row,) = rows(baselines.train("independent-q", Cliff(reports_success=True), episodes=50))
    assert row["success_rate"] == 1


def test_dying_early_is_no_short_makespan():
    (row,) = rows(baselines.train("random", Cliff(reports_success=True), episodes=5))
    assert row["success_rate"] < 0.1
    assert np.isnan([row["makespan"], row["collisions"]]).all()


def test_a_test_ends_even_if_the_env_has_no_time_limit():
    class Endless(Cliff):
        def step(self, actions):
            self.steps = 0
            return super().step(actions)

    run = baselines.train(Script(lambda *_: 0), Endless(), tests=1)
    assert set(run.tests["steps"]) == {1000}


def test_a_policy_that_is_reported_too_late_is_not_taken_for_an_earlier_phases():
    class Late(Script):
        def train(self, env, seed, recorder):
            recorder.watch(self)
            ends = {"total_steps": [2, 4, 7, 10], "steps": [2, 2, 3, 3], "success": True}
            recorder.add(ends | {"returns": [0] * 4})
            return self

    before, after = rows(
        baselines.train(Late(lambda *_: LEFT), hm.get_task(NEAR, changes=[(4, BACK)]))
    )
    assert (before["judged_on"], before["success_rate"], after["judged_on"]) == (
        "training",
        1,
        "tests",
    )


def test_runs_that_went_on_from_unlike_runs_are_not_pooled():
    def second(seed, episodes):
        first = baselines.train("joint-q", NEAR, seed=seed, episodes=episodes, tests=0)
        return baselines.train("joint-q", NEAR, seed=seed, episodes=1, init=first)

    assert baselines.summarize([second(0, 1), second(1, 1), second(2, 50)])["runs"].tolist() == [
        2,
        1,
    ]


def test_methods_stand_under_one_task_whatever_else_they_were_tested_on(tmp_path):
    runs = [
        baselines.train("random", NEAR, episodes=1),
        baselines.train("planner", NEAR, episodes=1, test_tasks=[FAR]),
    ]
    assert baselines.summarize(runs)["task"].nunique() == 1
    assert "tested on custom (test 1)" in baselines.report(runs, tmp_path).read_text("utf-8")


def test_an_env_that_cannot_be_copied_is_tested_only_at_the_end_and_left_as_it_was():
    env = wrapped([NEAR, FAR], observation="positions", changes=[(10**6, BACK)])
    env.handle = (each for each in ())
    with pytest.warns(UserWarning, match="before the change"):
        run = baselines.train("joint-q", env, episodes=100)
    assert series_of(run) == [[run.total_steps, 0, 1]]
    baselines.replay(run)
    assert (env.unwrapped.total_steps, env.unwrapped.task.phase) == (run.total_steps, None)
    assert {env.reset(seed=seed)[1]["agent_0"]["maze"] for seed in range(9)} == {0, 1}


def test_objects_that_may_differ_are_pooled_only_under_one_label():
    class Hidden(Script):
        def __init__(self, way):
            super().__init__(lambda *_: way)

    def runs(**label):
        return [baselines.train(Hidden(RIGHT), NEAR, seed=seed, **label) for seed in range(2)]

    with pytest.warns(UserWarning, match="kept apart.*give one label"):
        assert baselines.summarize(runs())["runs"].tolist() == [1, 1]
    assert baselines.summarize(runs(label="right"))["runs"].tolist() == [2]
    known = [baselines.train(Careless(), NEAR, seed=seed) for seed in range(2)]
    assert baselines.summarize(known)["runs"].tolist() == [2]
