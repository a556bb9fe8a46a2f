"""What earlier releases saved must still open. Add to `tests/saved_runs`, but never remake it."""

import json
import shutil

import pytest

import baselines
import hetero_mazes as hm
from baselines.config.seeds import LEARNER_STREAM, derived_seed
from baselines.envs.playing import MonitoredEnv, play_episode
from baselines.envs.spaces import adapted
from baselines.experiments.results import load_results
from baselines.experiments.study import load_study
from baselines.experiments.sweep import fill
from tests.stage import ROOT

SAVED = ROOT / "tests" / "saved_runs"


def each(pattern):
    folders = sorted(SAVED.glob(pattern))
    assert folders
    return pytest.mark.parametrize("folder", folders, ids=lambda f: str(f.relative_to(SAVED)))


def test_a_run_of_every_algorithm_is_kept():
    assert {folder.name for folder in SAVED.glob("*/finished/*")} > {*baselines.algorithm_names()}


def sampled_lengths(run):
    """Five episodes of one random stream, as `expected.json` has them."""
    env = MonitoredEnv(hm.parallel_env(adapted(run.task, run.learner), phase=run.last_phase))
    seeds = [(1, derived_seed(1, LEARNER_STREAM)), *[(None, None)] * 4]
    return [play_episode(env, run.policy, pair, False)["steps"].item() for pair in seeds]


@each("*/finished/*")
def test_a_finished_run_opens_whole_and_plays_as_it_did(folder):
    run = baselines.load(folder)
    found = {
        "episodes": len(run.episodes),
        "steps": run.episodes.steps.sum(),
        "evaluations": len(run.evaluations),
        "logs": sorted(run.logs),
    }
    if run.policy_arrays is not None:
        found["replayed"] = sampled_lengths(run)
    assert found == json.loads((folder.parents[1] / "expected.json").read_text())[folder.name]
    assert (run.task.change_at, run.task.coarsen) == ((200,), (1, 2))


def test_runs_of_version_1_are_summarised_on_what_they_have():
    table = baselines.summarize(SAVED / "version-1" / "finished").set_index(["label", "phase"])
    assert (
        table.loc["planner", ["judged_on", "makespan_ratio"]].to_numpy().tolist()
        == [["greedy", 1]] * 2
    )
    assert set(table["judged_on"]) == {"greedy", "training"}
    assert table["arrival_rate"].isna().all()


@pytest.mark.parametrize("name", ["a3c", "joint-q"])
def test_a_table_of_version_1_that_has_lost_rows_is_noticed(name, tmp_path):
    path = shutil.copytree(SAVED / "version-1/finished" / name, tmp_path / "run") / "episodes.csv"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:8]))
    with pytest.raises(ValueError, match=r"episodes\.csv: it is damaged"):
        baselines.load(path.parent)


@pytest.mark.parametrize("is_maze", [True, False])
def test_a_run_of_version_1_in_another_env_is_read_for_what_it_is(is_maze, tmp_path):
    path = shutil.copytree(SAVED / "version-1/finished/random", tmp_path / "run") / "run.json"
    header = json.loads(path.read_text())
    header["options"] |= {"task_under_wrappers": header["task"]} if is_maze else {}
    path.write_text(json.dumps(header | {"task": None, "env_name": "wrapper<Tiny>"}))
    row = baselines.summarize(path.parent).iloc[0]
    assert (row["reference"], row.isna()["success_rate"]) == ("none", not is_maze)
    with pytest.raises(ValueError, match="pass"):
        baselines.evaluate(path.parent)


@each("*/unfinished/*")
def test_an_unfinished_run_resumes(folder, tmp_path):
    run = baselines.resume(shutil.copytree(folder, tmp_path / "run"))
    ends = run.episodes.total_steps
    assert ends.iloc[0] < 200 < 500 < ends.iloc[-1]
    assert baselines.summarize(tmp_path / "run")["judged_on"].iloc[-1] == "tests"
    assert run.options["tests_from"] > 0


@each("*/sweep")
def test_a_sweep_opens_and_so_does_its_study(folder):
    results, study = load_results(folder), load_study(folder.with_name("study.toml"))
    assert results.missing == []
    assert [(run.label, run.seed, len(run.episodes)) for run in results.runs] == [
        (condition.label, seed, 3) for condition in study.conditions for seed in condition.seeds
    ]


def test_a_sweep_of_version_1_is_not_done_again(tmp_path):
    out = shutil.copytree(SAVED / "version-1" / "sweep", tmp_path / "sweep")
    with pytest.warns(UserWarning, match="saved without tests"):
        assert fill(load_study(SAVED / "version-1" / "study.toml"), out) == {}


def test_tests_that_began_midway_through_a_phase_say_nothing_of_steadiness():
    run = baselines.train("planner", "Corridor-v0", episodes=20)
    assert baselines.summarize(run)["never_steady"][0] == 0
    run.options["tests_from"] = 50
    assert baselines.summarize(run)["never_steady"].isna().all()
