"""What earlier releases saved must still open. Add to `tests/saved_runs`, but never remake it."""

import json
import shutil

import pytest

import baselines
from baselines.experiments.results import load_results
from baselines.experiments.study import load_study
from tests.stage import ROOT

SAVED = ROOT / "tests" / "saved_runs"


def each(pattern):
    folders = sorted(SAVED.glob(pattern))
    assert folders
    return pytest.mark.parametrize("folder", folders, ids=lambda f: str(f.relative_to(SAVED)))


def test_a_run_of_every_algorithm_is_kept():
    assert {folder.name for folder in SAVED.glob("*/finished/*")} > {*baselines.algorithm_names()}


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
        found["replayed"] = list(baselines.evaluate(run, episodes=5, seed=1, greedy=False).steps)
    assert found == json.loads((folder.parents[1] / "expected.json").read_text())[folder.name]
    assert (run.task.change_at, run.task.coarsen) == ((200,), (1, 2))


@each("*/unfinished/*")
def test_an_unfinished_run_resumes(folder, tmp_path):
    run = baselines.resume(shutil.copytree(folder, tmp_path / "run"))
    ends = run.episodes.total_steps
    assert ends.iloc[0] < 200 < 500 < ends.iloc[-1]


@each("*/sweep")
def test_a_sweep_opens_and_so_does_its_study(folder):
    results, study = load_results(folder), load_study(folder.with_name("study.toml"))
    assert results.missing == []
    assert [(run.label, run.seed, len(run.episodes)) for run in results.runs] == [
        (condition.label, seed, 3) for condition in study.conditions for seed in condition.seeds
    ]
