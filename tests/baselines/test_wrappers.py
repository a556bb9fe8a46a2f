from functools import partial

import pytest
import supersuit
from pandas.testing import assert_frame_equal
from pettingzoo.utils import BaseParallelWrapper

import baselines
import hetero_mazes as hm
from baselines.experiments.study import Study
from tests.baselines.test_scores import Script
from tests.stage import RIGHT

HALL = hm.get_task(hm.Maze.from_text("A....a\nB..b.."), max_cycles=30, name="Hall")
OTHER = hm.get_task(hm.Maze.from_text(".A...a\n.B.b.."), max_cycles=30, name="Other")
SHIFTED = "tests.baselines.test_wrappers:Shifted"


class Shifted(BaseParallelWrapper):
    """A policy that was trained here is lost without it."""

    def __init__(self, env, by=100):
        super().__init__(env)
        self.by = by

    def reset(self, seed=None, options=None):
        observations, infos = self.env.reset(seed=seed)
        return {agent: seen + self.by for agent, seen in observations.items()}, infos

    def step(self, actions):
        observations, *rest = self.env.step(actions)
        return {agent: seen + self.by for agent, seen in observations.items()}, *rest


class Hasty(BaseParallelWrapper):
    """Goes right a second time for each step."""

    def step(self, actions):
        result = self.env.step(actions)
        return self.env.step(dict.fromkeys(self.env.agents, RIGHT)) if self.env.agents else result


def positions(task=HALL):
    return hm.parallel_env(task, observation="positions")


def row_of(run):
    return baselines.summarize(run).iloc[0]


@pytest.mark.parametrize("name", ["random", "ippo"])
def test_a_time_out_is_no_success_whatever_a_wrapper_calls_it(name):
    env = supersuit.black_death_v3(hm.parallel_env("Doorway-v0", max_cycles=5))
    run = baselines.train(name, env, total_steps=30, tests=1)
    assert (set(run.episodes["steps"]), run.episodes["success"].any()) == ({5}, False)
    assert row_of(run)[["success_rate", "optimum"]].tolist() == [0, 13]


def test_a_wrapped_maze_keeps_its_task_and_its_own_count_of_steps():
    run = baselines.train(Script(lambda *_: RIGHT), HALL, wrappers=[Hasty])
    assert (run.task, run.wrappers[0]["settings"]) == (HALL, {})
    assert row_of(run)[["makespan", "optimum", "sum_of_costs"]].tolist() == [5, 5, 8]
    assert len(baselines.replay(run)) == 6


def test_the_maze_corrects_what_a_users_algorithm_counts():
    class Counting(Script):
        def train(self, env, seed, recorder):
            for episode in range(1, 5):
                env.reset()
                while env.agents:
                    env.step(dict.fromkeys(env.agents, RIGHT))
                ends = {"total_steps": 3 * episode, "steps": 3, "success": False}
                recorder.add(ends | {"returns": [0, 0]})
            return self

    task = HALL.replace(changes=[(10, OTHER.mazes)])
    episodes = baselines.train(Counting(lambda *_: RIGHT), task, wrappers=[Hasty]).episodes
    assert episodes[["total_steps", "phase"]].to_numpy().tolist() == [
        [5, 0],
        [10, 0],
        [14, 1],
        [18, 1],
    ]
    assert episodes["success"].all()


def test_tests_in_a_copy_that_still_reads_the_old_maze_are_dropped():
    maze = positions()
    env = supersuit.observation_lambda_v0(
        maze, lambda _, __: maze.positions[:, 1].copy(), lambda space: space
    )
    with pytest.warns(UserWarning, match="does not play as the env does"):
        run = baselines.train("joint-q", env)
    assert run.tests["whole"].all()
    assert row_of(run)["makespan"] == baselines.evaluate(run)["steps"].mean() < 10
    with pytest.raises(ValueError, match="for another task, give wrappers="):
        baselines.evaluate(run, OTHER)


def test_a_wrapper_may_play_one_of_the_agents_itself():
    class Partner(BaseParallelWrapper):
        possible_agents = ("agent_0",)
        agents = property(lambda self: self.env.agents[:1])

        def step(self, actions):
            return tuple(
                {"agent_0": part["agent_0"]} for part in self.env.step(actions | {"agent_1": RIGHT})
            )

    run = baselines.train("independent-q", HALL, wrappers=[Partner])
    assert row_of(run)[["makespan", "sum_of_costs", "mean_return"]].tolist() == [5, 8, 1]


def test_the_planner_plans_again_when_a_wrapper_changes_its_actions():
    sticky = {"name": "supersuit:sticky_actions_v0", "repeat_action_probability": 0.3}
    run = baselines.train("planner", "Corridor-v0", wrappers=[sticky], episodes=3, tests=0)
    assert run.episodes["success"].all()


def test_a_setting_that_saving_would_change_is_not_recorded():
    run = baselines.train(
        "random", HALL, wrappers=[{"name": SHIFTED, "by": (0,)}], episodes=1, tests=0
    )
    assert (run.wrappers[0]["settings"], run.is_described) == (None, False)


def test_a_used_env_whose_task_changes_gives_a_warning():
    env = Shifted(positions(HALL.replace(changes=[(10, OTHER.mazes)])))
    baselines.train("random", env, episodes=2, tests=0)
    with pytest.warns(UserWarning, match="steps already"):
        baselines.train("random", env, episodes=2, tests=0)


def test_a_loaded_run_rebuilds_its_wrappers_only_if_it_may_import_them(tmp_path):
    wrapper = {"name": SHIFTED, "by": 50}
    run = baselines.train("independent-q", HALL, wrappers=[wrapper], out=tmp_path)
    for task in (None, HALL, positions()):
        with pytest.raises(ValueError, match=r"under Shifted\(by=50\).*import_algorithms"):
            baselines.evaluate(tmp_path, task)
    played = baselines.evaluate(tmp_path, import_algorithms=True)
    assert set(played["steps"]) == {5}
    assert_frame_equal(played, baselines.evaluate(run))
    assert set(baselines.evaluate(run, OTHER)["steps"]) == {4}
    assert baselines.evaluate(tmp_path, wrappers=[])["steps"].mean() > 15


def test_an_env_that_came_wrapped_is_never_played_bare(tmp_path):
    run = baselines.train("independent-q", Shifted(positions()), test_tasks=[OTHER], out=tmp_path)
    assert baselines.summarize(tmp_path)["makespan"].tolist() == [5, 4]
    assert set(baselines.evaluate(run, OTHER)["steps"]) == {4}
    with pytest.raises(ValueError, match="under Shifted, which it cannot rebuild"):
        baselines.evaluate(tmp_path, HALL, import_algorithms=True)
    assert set(baselines.evaluate(tmp_path, Shifted(positions()))["steps"]) == {5}


def test_runs_under_wrappers_that_may_differ_are_not_seeds_of_one_method():
    def runs(chances, **keywords):
        envs = (supersuit.sticky_actions_v0(hm.parallel_env(HALL), p) for p in chances)
        brief = {"episodes": 1, "tests": 0, **keywords}
        return [baselines.train("random", env, seed=s, **brief) for s, env in enumerate(envs)]

    with pytest.warns(UserWarning, match="2 runs of random on Hall are kept apart"):
        assert baselines.summarize(runs([0, 0.98]))["runs"].tolist() == [1, 1]
    assert baselines.summarize(runs([0.5, 0.5], label="sticky"))["runs"].tolist() == [2]


def test_named_wrappers_tell_runs_apart_by_their_settings():
    runs = [
        baselines.train("joint-q", HALL, seed=seed, episodes=1, wrappers=[partial(Shifted, by=by)])
        for seed, by in enumerate([1, 2, 1])
    ]
    assert baselines.summarize(runs)[["task", "runs"]].to_numpy().tolist() == [
        ["Hall (wrappers=Shifted(by=1))", 2],
        ["Hall (wrappers=Shifted(by=2))", 1],
    ]


def test_a_study_names_wrappers_and_test_tasks(tmp_path):
    for task in (HALL, OTHER):
        (tmp_path / f"{task.name}.toml").write_text(task.to_toml())
    table = {
        "algorithms": ["independent-q"],
        "tasks": [{"name": "Hall.toml", "wrappers": [SHIFTED], "max_cycles": 20}],
        "test_tasks": ["Other.toml"],
        "seeds": 1,
    }
    results = baselines.sweep(Study.from_table(table, tmp_path), tmp_path / "out", jobs=1)
    (run,) = results.runs
    assert run.wrappers == [{"name": SHIFTED, "settings": {}}]
    assert run.test_tasks == (OTHER.replace(max_cycles=20),)
    summary = baselines.summarize(results)
    assert summary[["tested_on", "makespan"]].to_numpy().tolist() == [["Hall", 5], ["Other", 4]]
    changes = (
        {},
        {"tests": 5},
        {"test_tasks": []},
        {"tasks": [{"name": "Hall.toml", "max_cycles": 20}]},
    )
    studies = [Study.from_table(table | change, tmp_path) for change in changes]
    assert len({study.conditions[0].fingerprint for study in studies}) == len(changes)


@pytest.mark.parametrize(
    ("wrappers", "message"),
    [
        (SHIFTED, "must be a list"),
        (["Shifted"], "needs a name such as"),
        (["nowhere:Shifted"], "cannot import the wrapper"),
        ([{"name": SHIFTED, "bye": 1}], "does not fit its settings.*bye"),
        ([lambda env: None], "must give a ParallelEnv"),
    ],
)
def test_a_bad_wrapper_is_named(wrappers, message):
    with pytest.raises(ValueError, match=message):
        baselines.train("random", HALL, wrappers=wrappers)
