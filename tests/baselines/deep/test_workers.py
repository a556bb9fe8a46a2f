import multiprocessing
import os
import signal
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from pettingzoo.utils import BaseParallelWrapper

import baselines
import hetero_mazes as hm
from baselines.deep.policy import DeepPolicy
from baselines.deep.workers import _reports
from baselines.training.recorder import RunRecorder
from tests.stage import ROOT

BEFORE, AFTER = map(hm.Maze.from_text, ("A..*\nB..*", "*..A\n*..B"))
TASK = hm.get_task(BEFORE, changes=[(40_000, AFTER)], max_cycles=30)
FOR_EVER = {"workers": 2, "total_steps": 10**12, "tests": 0, "num_envs": 4}


@pytest.fixture(autouse=True)
def no_worker_is_left():
    others = set(multiprocessing.active_children())
    yield lambda: list(set(multiprocessing.active_children()) - others)
    assert set(multiprocessing.active_children()) <= others


def at_a_checkpoint(monkeypatch, step, action):
    offer = RunRecorder.checkpoint

    def checkpoint(recorder, total_steps, state):
        offer(recorder, total_steps, state)
        if total_steps == step:
            action()

    monkeypatch.setattr(RunRecorder, "checkpoint", checkpoint)


def press_ctrl_c():
    raise KeyboardInterrupt


def test_workers_share_the_count_the_weights_and_what_they_notice():
    run = baselines.train(
        "pmrl-plus", TASK, workers=2, total_steps=120_000, others_pay=True, tests=0
    )
    episodes = run.episodes
    assert episodes.total_steps.is_monotonic_increasing
    assert 120_000 - 2 * 32 * 30 <= episodes.steps.sum() <= episodes.total_steps.max() <= 120_000
    assert 40_000 < episodes.total_steps[episodes.phase == 1].min() < 42_000
    assert baselines.evaluate(run, greedy=False).steps.mean() < episodes.steps[32:200].mean() / 2
    assert len(set(run.logs["changes"]["agent_0/noticed_at"]) - {0}) == 1


def test_workers_fill_one_memory_and_move_the_same_bids_and_statistics(monkeypatch):
    last = {}
    monkeypatch.setattr(RunRecorder, "checkpoint", lambda _, steps, state: last.update(state()))
    run = baselines.train("pmrl-om", TASK.replace(phase=0), workers=2, total_steps=16_000, tests=0)
    assert last["trainer/episodes"].tolist() == [len(run.episodes)] * 2
    assert last["trainer/bids"].any(axis=1).all()
    assert np.ptp(last["trainer/mean_squares_0"]) > 0


def test_an_evaluation_tries_the_weights_that_played_and_not_later_ones(monkeypatch):
    tried, reset = [], DeepPolicy.reset_batch
    monkeypatch.setattr(
        DeepPolicy, "reset_batch", lambda p, *a: tried.append(p.arrays()) or reset(p, *a)
    )
    run = baselines.train(
        "a3c", TASK.replace(phase=0), workers=2, total_steps=4000, eval_every=1, tests=0
    )
    np.testing.assert_equal(tried[0], run.learner.make_policy(run.policy.env_spec, seed=0).arrays())
    assert not np.array_equal(
        *(each["network/agent_0.value_head.bias"] for each in (tried[0], tried[-1]))
    )


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork and process groups")
@pytest.mark.parametrize("ending", ["ctrl-c", "the parent is killed"])
def test_no_worker_outlives_its_run(ending, monkeypatch):
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)  # it closes with the last process that inherits it
    at_a_checkpoint(monkeypatch, 1000, lambda: theirs.send("under way"))

    def train():
        os.setpgrp()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            baselines.train("a3c", TASK, **FOR_EVER)

    parent = context.Process(target=train)
    with theirs:
        parent.start()
    try:
        assert ours.recv() == "under way"
        if ending == "ctrl-c":
            os.killpg(parent.pid, signal.SIGINT)
        else:
            parent.kill()
        assert ours.poll(60)
        with pytest.raises(EOFError):
            ours.recv()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(parent.pid, signal.SIGKILL)
        parent.join()


def test_a_worker_that_dies_ends_the_run_with_an_error(monkeypatch, no_worker_is_left):
    at_a_checkpoint(monkeypatch, 1000, lambda: os.kill(no_worker_is_left()[0].pid, signal.SIGKILL))
    with pytest.raises(RuntimeError, match="a worker process died, with exit code -9"):
        baselines.train("pmrl-om", TASK, **FOR_EVER)


def test_an_error_in_a_worker_is_raised_with_its_cause():
    with pytest.raises(ValueError, match="not a finite number"):
        baselines.train("a3c", Unpaid(hm.parallel_env(TASK)), **FOR_EVER)


class Unpaid(BaseParallelWrapper):
    def step(self, actions):
        observations, rewards, *rest = super().step(actions)
        return observations, dict.fromkeys(rewards, np.nan), *rest


def test_after_ctrl_c_a_run_goes_on_from_the_shared_state(monkeypatch, tmp_path):
    settings = {"workers": 2, "total_steps": 60_000, "checkpoint_every": 8000, "xi": 10**5}
    at_a_checkpoint(monkeypatch, 56_000, press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        baselines.train("pmrl-om", TASK, out=tmp_path, tests=0, **settings)
    run = baselines.resume(tmp_path)
    later = run.episodes[run.episodes.total_steps > 56_000]
    assert set(later.phase) == {1}
    assert run.episodes.total_steps.is_monotonic_increasing
    highest = run.logs["bids"].set_index("total_steps").max(axis=1)
    assert highest[56_800] > 0.9 * highest[56_000] > 0


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the guard is needed")
def test_a_script_needs_no_main_guard_however_python_starts_processes(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import multiprocessing, baselines\n"
        "multiprocessing.set_start_method('forkserver', force=True)\n"
        "run = baselines.train('a3c', 'Corridor-v0', workers=2, total_steps=1600, tests=0)\n"
        "print(run.total_steps)\n"
    )
    path = {"PYTHONPATH": str(ROOT)}
    done = subprocess.run([sys.executable, script], capture_output=True, env=os.environ | path)
    assert (done.stdout, done.stderr) == (b"1600\n", b"")


def test_a_worker_that_cannot_start_names_the_missing_guard():
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    ours, theirs = context.Pipe(duplex=False)
    worker = context.Process(target=sys.exit, args=(1,))
    with theirs:
        worker.start()
    with ours, pytest.raises(RuntimeError, match='under `if __name__ == "__main__":`'):
        list(_reports({ours: worker}))
