import multiprocessing
import os
import signal

import numpy as np
import pytest
from pettingzoo.utils import BaseParallelWrapper

import baselines
import hetero_mazes as hm
from baselines.recording import RunRecorder

BEFORE, AFTER = map(hm.Maze.from_text, ("A..*\nB..*", "*..A\n*..B"))
TASK = hm.get_task(BEFORE, changes=[(40_000, AFTER)], max_cycles=30)
FOR_EVER = {"workers": 2, "total_steps": 10**12, "num_envs": 4}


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
    run = baselines.train("pmrl-plus", TASK, workers=2, total_steps=120_000, others_pay=True)
    episodes = run.episodes
    assert episodes.total_steps.is_monotonic_increasing
    assert 120_000 - 2 * 32 * 30 <= episodes.steps.sum() <= episodes.total_steps.max() <= 120_000
    assert 40_000 < episodes.total_steps[episodes.phase == 1].min() < 42_000
    assert baselines.evaluate(run, greedy=False).steps.mean() < episodes.steps[32:200].mean() / 2
    assert len(set(run.logs["changes"]["agent_0/noticed_at"]) - {0}) == 1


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
        baselines.train("pmrl-om", TASK, out=tmp_path, **settings)
    run = baselines.resume(tmp_path)
    later = run.episodes[run.episodes.total_steps > 56_000]
    assert set(later.phase) == {1}
    assert run.episodes.total_steps.is_monotonic_increasing
    highest = run.logs["bids"].set_index("total_steps").max(axis=1)
    assert highest[56_800] > 0.9 * highest[56_000] > 0
