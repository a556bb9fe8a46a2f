"""A user's algorithms that fail, crash, wait or start processes, for workers to import."""

import multiprocessing
import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil

from baselines.reference import Random
from baselines.tabular.joint_q import JointQ

MODULE = "tests.baselines.experiments.troublemakers"


@dataclass
class Wanderer:
    """Acts at random, unless its seed is the one for trouble."""

    episodes: int = 2
    """How many to wander through."""
    trouble: Literal["raise", "exit", "crash", "spawn"] | None = None
    on_seed: int = 1
    pooling: Literal["none", "mean"] = "mean"

    def train(self, env, seed, recorder):
        if seed == self.on_seed:
            if self.trouble == "raise":
                raise RuntimeError("the gradients\nexploded")
            if self.trouble == "exit":
                raise SystemExit(3)
            if self.trouble == "crash":
                os.kill(os.getpid(), signal.SIGKILL)
            if self.trouble == "spawn":
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    recorder.log("child", 0, {"answer": pool.apply_async(abs, [-7]).get(30)})
        return Random(episodes=self.episodes).train(env, seed, recorder)


@dataclass
class Staller:
    """Joint-state Q-learning that stalls after a checkpoint, for as long as `gate` is a folder.

    It writes there a file named for its process, and one for a child's if it `has_child`.
    """

    gate: str
    total_steps: int = 3000
    stalls_at: int = 1000
    has_child: bool = False

    def adapt(self, task):
        return JointQ().adapt(task)

    def train(self, env, seed, recorder, start=None):
        offer, gate = recorder.checkpoint, Path(self.gate)
        recorder.log("starts", 0, {"resumed": bool(start and start.checkpoint)})

        def checkpoint(total_steps, state):
            offer(total_steps, state)
            if total_steps >= self.stalls_at and gate.exists():
                if self.has_child:
                    child = multiprocessing.Process(target=time.sleep, args=(120,))
                    child.start()
                    (gate / str(child.pid)).touch()
                (gate / str(os.getpid())).touch()
                while gate.exists():
                    time.sleep(0.02)

        recorder.checkpoint = checkpoint
        return JointQ(total_steps=self.total_steps).train(env, seed, recorder, start)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def stalled(gate, count=1):
    """The processes that wait at `gate`, once there are `count`."""
    eventually(lambda: len(list(gate.iterdir())) >= count)
    return [psutil.Process(int(path.name)) for path in gate.iterdir()]


def all_gone(processes):
    try:
        return not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in processes)
    except psutil.NoSuchProcess:
        return all_gone(processes)
