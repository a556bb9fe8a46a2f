import shutil
import warnings

import psutil
import pytest
from pandas.testing import assert_frame_equal

import baselines
import hetero_mazes as hm
from baselines.experiments.measuring.groups import group_runs
from baselines.experiments.results import Missing, load_results
from baselines.experiments.running.jobs import Job, Outcome, Progress
from baselines.experiments.running.progress import TimeEstimate
from baselines.experiments.study import Study
from baselines.experiments.sweep import fill, sweep
from baselines.runs.locking import locked
from tests.baselines.experiments.troublemakers import MODULE

HOSTILE = "../../<b>$x$ & [red]"
TABLE = {
    "title": "Halls",
    "algorithms": [{"name": "joint-q", "label": HOSTILE}, "independent-q"],
    "tasks": ["hall.txt"],
    "seeds": [10, 2],
    "eval_every": 5,
    "settings": {"episodes": 10},
}


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    home = tmp_path_factory.mktemp("swept")
    (home / "hall.txt").write_text("A..b\nB..a")
    sweep(Study.from_table(TABLE, home), home / "out", jobs=2)
    return home


@pytest.fixture
def home(swept, tmp_path):
    return shutil.copytree(swept, tmp_path / "home")


def files_in(folder):
    return {path: path.read_bytes() for path in (folder / "runs").rglob("*") if path.is_file()}


def test_a_sweep_gives_the_runs_of_train_in_the_order_of_the_study(swept):
    results = load_results(swept / "out")
    assert (results.title, results.missing) == ("Halls", [])
    assert [(run.label, run.seed) for run in results.runs] == [
        (label, seed) for label in (HOSTILE, "independent-q") for seed in (10, 2)
    ]
    for run in results.runs:
        alone = baselines.train(
            run.algorithm, swept / "hall.txt", seed=run.seed, episodes=10, eval_every=5
        )
        assert run.env_name == run.task.name == "hall"
        assert_frame_equal(run.episodes, alone.episodes)
        assert_frame_equal(run.evaluations, alone.evaluations)
        assert "policy_arrays" not in vars(run)
        assert_frame_equal(baselines.evaluate(run), baselines.evaluate(alone))


def test_a_label_is_never_a_path(swept):
    assert sorted(path.name for path in swept.iterdir()) == ["hall.txt", "out"]
    assert len(list(swept.glob("out/runs/*/seed-*/run.json"))) == 4


def test_new_labels_and_fewer_seeds_need_no_new_run(home):
    before = files_in(home / "out")
    changes = {"algorithms": ["joint-q"], "tasks": [{"name": "hall.txt", "label": "H"}]}
    assert fill(Study.from_table(TABLE | changes | {"seeds": [2]}, home), home / "out") == {}
    (run,) = load_results(home / "out").runs
    assert (run.label, run.env_name, run.task.name, run.seed) == ("joint-q", "H", "H", 2)
    assert files_in(home / "out") == before


def test_an_edited_maze_gets_new_runs_and_the_old_ones_stay(home):
    before = files_in(home / "out")
    (home / "hall.txt").write_text("A.b.\nB.a.")
    results = sweep(Study.from_table(TABLE, home), home / "out", jobs=1)
    assert [run.task for run in results.runs] == [hm.get_task(home / "hall.txt")] * 4
    assert before.items() < files_in(home / "out").items()
    (home / "hall.txt").write_text("A..b\nB..a")
    assert fill(Study.from_table(TABLE, home), home / "out") == {}


def test_a_stranger_in_a_runs_folder_is_neither_counted_nor_overwritten(home):
    (folder,) = home.glob("out/runs/*independent-q*/seed-2")
    shutil.rmtree(folder)
    baselines.train("independent-q", home / "hall.txt", seed=2, episodes=3, out=folder)
    results = sweep(Study.from_table(TABLE, home), home / "out")
    assert [(m.seed, "some other run" in m.reason) for m in results.missing] == [(2, True)]
    assert len(baselines.load(folder).episodes) == 3


@pytest.mark.parametrize(
    ("file", "kept"), [("episodes.csv", 0), ("tests.csv", 400), ("policy.safetensors", 99)]
)
def test_a_damaged_run_is_set_aside_and_done_again(home, file, kept):
    (folder,) = home.glob("out/runs/*independent-q*/seed-2")
    whole = (folder / file).read_bytes()
    (folder / file).write_bytes(whole[:kept])
    with pytest.warns(UserWarning, match=f"{file}.*done again"):
        results = sweep(Study.from_table(TABLE, home), home / "out")
    assert (len(results.runs), (folder / file).read_bytes()) == (4, whole)
    assert (folder.with_name("seed-2.damaged-1") / file).read_bytes() == whole[:kept]


def test_somebody_elses_index_and_lock_are_left_alone(home):
    for name in ("sweep.json", ".lock"):
        (home / "out" / name).write_text("mine")
    with pytest.raises(FileExistsError, match=r"sweep\.json.*--force"):
        sweep(Study.from_table(TABLE, home), home / "out")
    assert (home / "out" / "sweep.json").read_text() == "mine"
    assert len(sweep(Study.from_table(TABLE, home), home / "out", force=True).runs) == 4
    assert (home / "out" / ".lock").read_text() == "mine"


def test_a_second_sweep_is_kept_out_of_the_folder(home):
    with locked(home / "out"), pytest.raises(OSError, match="something running there"):
        sweep(Study.from_table(TABLE, home), home / "out")


def test_a_run_that_raises_or_kills_its_process_costs_only_itself(tmp_path):
    troubles = {"trouble": ["raise", "exit", "crash", "spawn"]}
    wanderers = {"name": f"{MODULE}:Wanderer", "label": "W", "vary": troubles}
    study = Study.from_table({"algorithms": [wanderers], "tasks": ["Yield-v0"], "seeds": 3})
    before = set(psutil.Process().children())
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        results = sweep(study, tmp_path, jobs=1)
    assert results.missing == [
        Missing("W (trouble=raise)", "Yield-v0", 1, "RuntimeError: the gradients exploded"),
        Missing("W (trouble=exit)", "Yield-v0", 1, "SystemExit: 3"),
        Missing("W (trouble=crash)", "Yield-v0", 1, "its process died"),
    ]
    assert len(results.runs) == 9
    assert results.runs[-2].logs["child"]["answer"].tolist() == [7]
    assert "in train" in next(tmp_path.glob("runs/*raise*/seed-1.failure.txt")).read_text()
    assert sum("before the change" in str(each.message) for each in caught) == 1
    left = set(psutil.Process().children()) - before
    assert [p for p in left if "resource_tracker" not in str(p.cmdline())] == []


def test_loose_runs_that_differ_are_not_pooled(tmp_path):
    for name, alpha, slip in [("a/10", 0.1, 0), ("a/9", 0.2, 0), ("b", 0.1, 0.5)]:
        task = hm.get_task("Doorway-v0", slip=slip)
        baselines.train("joint-q", task, episodes=2, alpha=alpha, out=tmp_path / name)
    assert [(g.label, g.task_name) for g in group_runs(load_results(tmp_path).runs)] == [
        ("joint-q (alpha=0.2)", "Doorway-v0 (slip=0.0)"),
        ("joint-q (alpha=0.1)", "Doorway-v0 (slip=0.0)"),
        ("joint-q", "Doorway-v0 (slip=0.5)"),
    ]
    assert [run.label for run in load_results(tmp_path / "b").runs] == ["joint-q"]
    (tmp_path / "b" / "episodes.csv").unlink()
    assert [m.label for m in load_results(tmp_path).missing] == ["joint-q"]


def test_sweeps_that_overlap_in_one_folder_give_a_warning(home):
    shutil.copytree(home / "out", home / "again")
    with pytest.warns(UserWarning, match="on hall has seed 10 more than once"):
        assert baselines.summarize(home)["runs"].tolist() == [4, 4]


def test_a_folder_without_runs_is_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match="holds no runs"):
        load_results(tmp_path)


def test_time_left_is_known_from_checkpoints_before_any_run_ends(tmp_path):
    table = {"algorithms": [{"name": "joint-q", "total_steps": 1000}], "tasks": ["Doorway-v0"]}
    (condition,) = Study.from_table(table | {"seeds": 4}).conditions
    jobs = [Job(condition, seed, tmp_path) for seed in range(4)]
    estimate = TimeEstimate(jobs)
    for job in jobs[:2]:
        estimate.note(job, None, now=0)
    assert estimate.seconds_left(now=10) is None
    estimate.note(jobs[0], Progress(steps=300, seconds=30), now=30)
    assert estimate.seconds_left(now=30) == 170  # two rounds of 100 s
    for job in jobs[:3]:
        estimate.note(job, Outcome(seconds=100), now=200)
    estimate.note(jobs[3], None, now=200)
    assert estimate.seconds_left(now=240) == 60
