import shutil
from concurrent import futures
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import psutil
import pytest
from distributed import Client, Future, LocalCluster
from pandas.testing import assert_frame_equal

import baselines
import hetero_mazes as hm
from baselines.experiments.running import cluster
from baselines.experiments.running.jobs import Outcome
from baselines.experiments.running.progress import SweepBar
from baselines.experiments.study import Study
from baselines.experiments.sweep import sweep
from tests.baselines.experiments.troublemakers import MODULE, all_gone, eventually, stalled

MAZE = "A..b\nB..a"


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path_factory.mktemp("dask")),
    ) as started:
        yield started


def study_in(folder, *algorithms, seeds):
    (folder / "hall.txt").write_text(MAZE)
    (folder / "gate").mkdir()
    staller = {"name": f"{MODULE}:Staller", "gate": str(folder / "gate")}
    table = {"algorithms": [staller, *algorithms], "tasks": ["hall.txt"], "seeds": seeds}
    made = Study.from_table(table | {"checkpoint_every": 500}, folder)
    (folder / "hall.txt").unlink()  # so the task can only travel by value
    return made


def assert_as_at_home(run):
    maze = hm.Maze.from_text(MAZE)
    alone = baselines.train("joint-q", maze, seed=run.seed, total_steps=3000)
    assert_frame_equal(run.episodes, alone.episodes)
    assert run.policy_arrays.keys() == alone.policy_arrays.keys()


def test_a_worker_killed_midway_loses_nothing_though_dask_gives_up(dask, tmp_path, monkeypatch):
    monkeypatch.setattr(dask.scheduler, "allowed_failures", 0)
    study = study_in(tmp_path, {"name": "joint-q", "total_steps": 3000}, seeds=3)
    with ThreadPoolExecutor() as thread:
        sweeping = thread.submit(sweep, study, tmp_path / "out", scheduler=dask.scheduler_address)
        try:
            process = stalled(tmp_path / "gate")[0]
            assert process.ppid() in [nanny.pid for nanny in dask.workers.values()]
            psutil.Process(process.ppid()).kill()
            eventually(lambda: all_gone([process]))
        finally:
            shutil.rmtree(tmp_path / "gate")
        results = sweeping.result()
    assert (len(results.runs), results.missing) == (6, [])
    for run in results.runs:
        assert_as_at_home(run)


def cancel_all(dask):
    with Client(dask.scheduler_address, set_as_default=False) as client:
        client.cancel([Future(key, client) for key in list(dask.scheduler.tasks)], force=True)


def test_a_cancelled_run_is_tried_again_unless_it_has_used_up_its_tries(
    dask, tmp_path, monkeypatch
):
    monkeypatch.setattr(cluster, "MOST_LOSSES", 1)
    study, heard = study_in(tmp_path, seeds=3), set()  # two stall, and the third is only queued
    monkeypatch.setattr(SweepBar, "note", lambda self, job, event: heard.add(job))
    with ThreadPoolExecutor() as thread:
        sweeping = thread.submit(sweep, study, tmp_path / "out", scheduler=dask.scheduler_address)
        try:
            processes = stalled(tmp_path / "gate", 2)
            eventually(lambda: len(heard) == 2)
            cancel_all(dask)
            eventually(lambda: all_gone(processes))
        finally:
            shutil.rmtree(tmp_path / "gate")
        results = sweeping.result()
    assert ["being cancelled" in each.reason for each in results.missing] == [True, True]
    (run,) = results.runs
    assert_as_at_home(run)


@pytest.mark.parametrize("is_wanted", [True, False])
def test_a_run_that_dies_as_its_worker_closes_has_not_failed(is_wanted, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "POLL_SECONDS", 0)
    ended, died = futures.Future(), Outcome(failure="its process died")
    ended.set_result(died)
    worker = SimpleNamespace(submit=lambda job: ended, outcome=futures.Future.result)
    outcome = cluster._watch(worker, SimpleNamespace(folder=tmp_path), 1, print, lambda: is_wanted)
    assert outcome == (died if is_wanted else None)


def test_a_long_run_comes_home_at_a_checkpoint_and_sets_out_again(dask, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "SEGMENT_SECONDS", 0)
    study, out = study_in(tmp_path, seeds=1), tmp_path / "out"
    with ThreadPoolExecutor() as thread:
        sweeping = thread.submit(sweep, study, out, scheduler=dask.scheduler_address)
        try:
            eventually(lambda: list(out.glob("runs/*/seed-0/checkpoint/state.safetensors")))
        finally:
            shutil.rmtree(tmp_path / "gate")
        (run,) = sweeping.result().runs
    assert run.logs["starts"]["resumed"].tolist()[:2] == [0, 1]
    assert not list(out.glob("runs/*/*/checkpoint"))
    assert_as_at_home(run)


@pytest.mark.parametrize("address", ["tpc://127.0.0.1:1", "127.0.0.1"])
def test_a_malformed_address_is_named(address):
    with pytest.raises(ValueError, match=f"^scheduler '{address}': "):
        next(cluster.run_on_cluster([], None, address))


def test_a_failed_run_is_reported_from_the_cluster(dask, tmp_path):
    wanderer = {"name": f"{MODULE}:Wanderer", "trouble": "raise"}
    study = Study.from_table({"algorithms": [wanderer], "tasks": ["Doorway-v0"], "seeds": 2})
    results = sweep(study, tmp_path, scheduler=dask.scheduler_address)
    assert [run.seed for run in results.runs] == [0]
    assert [m.reason for m in results.missing] == ["RuntimeError: the gradients exploded"]
