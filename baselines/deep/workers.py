"""Asynchronous training: processes that each play their own envs, and share all that they learn.

They have their trainers' `state` in common. The parent process only records.
"""

import multiprocessing
import os
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import ExitStack
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple

import numpy as np
import torch
from pettingzoo import ParallelEnv

from baselines.algorithm import Arrays, Recorder, Start
from baselines.config.seeds import LEARNER_STREAM, WORKERS, derived_seed
from baselines.deep.collector import Collector
from baselines.deep.learner import DeepLearner, Logs
from baselines.deep.policy import DeepPolicy, one_thread
from baselines.processes import exit_with_parent
from baselines.runs.arrays import fill
from hetero_mazes.tracebacks import is_input_error

_NO_GUARD = '; each worker imports your script, so train under `if __name__ == "__main__":`'


class SharedMemory:
    def __init__(self, context: Any, state: Arrays, steps: int) -> None:
        self.steps = context.Value("q", steps)  # claimed so far
        self._forms = {name: (values.shape, values.dtype) for name, values in state.items()}
        self._blocks = {name: context.RawArray("b", a.nbytes) for name, a in state.items()}
        fill(self.arrays(), state)

    def arrays(self) -> Arrays:
        return {n: np.ndarray(*self._forms[n], block) for n, block in self._blocks.items()}


class Report(NamedTuple):
    """On one rollout."""

    first_step: int
    last_step: int
    episodes: Arrays
    logs: Logs
    played_by: Arrays | None  # the weights that played this rollout, for tests


@one_thread()
def train_with_workers(
    learner: DeepLearner, count: int, env: ParallelEnv, seed: int, recorder: Recorder, start: Start
) -> DeepPolicy:
    trainer, checkpoint = learner.start_trainer(env, seed, start)
    policy, steps = trainer.policy, int(checkpoint["total_steps"][0]) if checkpoint else 0
    # A fork does not run the user's script again. It is unsafe on macOS, and for CUDA.
    forks = sys.platform == "linux" and learner.device == "cpu"
    context = multiprocessing.get_context("fork" if forks else "spawn")
    shared = SharedMemory(context, trainer.state, steps)
    trainer.state = shared.arrays()

    def state() -> Arrays:
        trainer.pull()
        return trainer.checkpoint() | {"total_steps": np.array([steps])}

    recorder.watch(policy)
    seeds = [derived_seed(seed, LEARNER_STREAM, WORKERS, steps, i) for i in range(count)]
    early: dict[int, Report] = {}  # so that episodes are recorded in the order of their steps
    job = learner, env, Start(policy.arrays()), shared, recorder.plays_between
    with ExitStack() as stack:
        for report in _reports(dict(_start(stack, context, (each, *job)) for each in seeds)):
            early[report.first_step] = report
            while steps in early:
                _, steps, episodes, logs, played_by = early.pop(steps)
                if played_by:
                    policy.load_weights(played_by)
                recorder.add(episodes, steps)
                for table, row in logs.items():
                    recorder.log(table, steps, row)
                recorder.checkpoint(steps, state)
    trainer.pull()
    return trainer.finish(env)


def _start(stack: ExitStack, context: Any, job: tuple[Any, ...]) -> tuple[Any, BaseProcess]:
    """A worker that ends with `stack`, and the pipe on which it reports."""
    ours, theirs = map(stack.enter_context, context.Pipe(duplex=False))
    worker = context.Process(target=_work, args=(theirs, os.getpid(), *job), daemon=True)
    with theirs:
        worker.start()
    stack.callback(worker.join)
    stack.callback(worker.kill)
    return ours, worker


def _reports(workers: dict[Any, BaseProcess]) -> Iterator[Report]:
    while workers:
        ready: list[Any] = wait(list(workers))
        for pipe in ready:
            try:
                message = pipe.recv()
            except (EOFError, OSError):
                workers[pipe].join()
                code = workers[pipe].exitcode
                cause = _NO_GUARD if code == 1 else ""  # `_work` itself reports every error
                raise RuntimeError(f"a worker process died, with exit code {code}{cause}") from None
            if isinstance(message, Exception):
                raise message
            if message is None:
                del workers[pipe]
            else:
                yield message


def _work(pipe: Connection, parent: int, *job: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent gets Ctrl-C too, and ends us
    exit_with_parent(parent)
    try:
        with one_thread(), torch.enable_grad():
            for report in _rollouts(*job):
                pipe.send(report)
        pipe.send(None)
    except Exception as error:
        bug = RuntimeError(f"a worker process failed:\n{traceback.format_exc()}")
        is_refusal = isinstance(error, ValueError) and is_input_error(error)
        pipe.send(ValueError(str(error)) if is_refusal else bug)


def _rollouts(
    seed: int, learner: DeepLearner, env: Any, start: Start, shared: SharedMemory, is_played: Any
) -> Iterator[Report]:
    trainer, collector = learner.start_trainer(env, seed, start)[0], None
    trainer.state, trainer.lock = shared.arrays(), shared.steps.get_lock()
    trainer.pull()
    while True:
        with trainer.lock:
            first, length = shared.steps.value, learner.next_length(shared.steps.value)
            last = shared.steps.value = first + length * learner.num_envs
        if not length:
            return
        collector = collector or Collector(learner, env, trainer.policy, seed, first)
        rollout, episodes = collector.collect(first, length, trainer.explore)
        played_by = trainer.policy.arrays() if is_played(first, last) else None
        trainer.learn(rollout)
        logs = trainer.logs() if learner.is_log_due(first, last) else {}
        yield Report(first, last, episodes, logs, played_by)
