"""Asynchronous training: processes that each play their own copies, and share all that they learn.

They write to the weights without a lock. The parent process only records.
"""

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from pettingzoo import ParallelEnv

from baselines.algorithm import Arrays, Recorder, Start
from baselines.deep.learner import Logs
from baselines.deep.policy import DeepPolicy, one_thread
from baselines.runs.arrays import group, under
from baselines.seeds import LEARNER_STREAM, WORKERS, derived_seed

if TYPE_CHECKING:
    from baselines.deep.a3c import A3c


class Pool(NamedTuple):
    """What the workers have in common."""

    blocks: dict[str, tuple[Any, np.dtype[Any], tuple[int, ...]]]
    steps: Any  # claimed so far; its lock also guards the bids and the memory

    @classmethod
    def of(cls, context: Any, arrays: Arrays, steps: int) -> "Pool":
        blocks = {n: (context.RawArray("b", a.nbytes), a.dtype, a.shape) for n, a in arrays.items()}
        pool = cls(blocks, context.Value("q", steps))
        for name, values in pool.arrays().items():
            values[...] = arrays[name]
        return pool

    def arrays(self) -> Arrays:
        return {
            name: np.ndarray(shape, kind, block)
            for name, (block, kind, shape) in self.blocks.items()
        }


class Report(NamedTuple):
    """On one rollout."""

    first_step: int
    last_step: int
    episodes: Arrays
    logs: Logs
    played_by: Arrays | None  # the policy, since the shared weights are by now further on


def train_with_workers(
    config: "A3c", env: ParallelEnv, seed: int, recorder: Recorder, start: Start
) -> DeepPolicy:
    policy = config.first_policy(env, seed, start)
    policy.networks.cpu()
    trainer, steps = config.new_trainer(env, policy, seed), 0
    if saved := start.checkpoint:
        trainer.take(group("trainer", saved))
        steps = int(saved["total_steps"][0])
    # CUDA does not survive a fork.
    context = multiprocessing.get_context(None if config.device == "cpu" else "spawn")
    pool = Pool.of(context, trainer.shared, steps)
    trainer.shared = pool.arrays()

    def state() -> Arrays:
        trainer.pull()
        learnt = under("trainer", {name: each.copy() for name, each in trainer.arrays().items()})
        return learnt | under("policy", policy.arrays()) | {"total_steps": np.array([steps])}

    recorder.watch(policy)
    seeds = [derived_seed(seed, LEARNER_STREAM, WORKERS, steps, i) for i in range(config.workers)]
    early: dict[int, Report] = {}  # so that episodes are recorded in the order of their steps
    jobs = [(config, env, each, pool, recorder.plays_between) for each in seeds]
    with _running(context, jobs) as workers:
        for report in _reports(workers):
            early[report.first_step] = report
            while steps in early:
                _, steps, episodes, logs, played_by = early.pop(steps)
                if played_by:
                    policy.take(played_by)
                recorder.add(episodes, steps)
                for table, row in logs.items():
                    recorder.log(table, steps, row)
                recorder.checkpoint(steps, state)
    trainer.pull()
    return policy


@contextmanager
def _running(context: Any, jobs: list[tuple[Any, ...]]) -> Iterator[dict[Any, BaseProcess]]:
    """The workers by the pipes on which they report. However the block ends, none is left."""
    workers: dict[Any, BaseProcess] = {}
    try:
        for job in jobs:
            ours, theirs = context.Pipe(duplex=False)
            workers[ours] = context.Process(target=_work, args=(theirs, *job), daemon=True)
            with theirs:
                workers[ours].start()
        yield dict(workers)
    finally:
        started = [process for process in workers.values() if process.pid]
        for process in started:
            process.kill()
        for process in started:
            process.join()
        for pipe in workers:
            pipe.close()


def _reports(workers: dict[Any, BaseProcess]) -> Iterator[Report]:
    while workers:
        ready: list[Any] = wait(list(workers))
        for pipe in ready:
            try:
                message = pipe.recv()
            except (EOFError, OSError):
                workers[pipe].join()
                code = workers[pipe].exitcode
                raise RuntimeError(f"a worker process died, with exit code {code}") from None
            if isinstance(message, Exception):
                raise message
            if message is None:
                del workers[pipe]
            else:
                yield message


def _work(pipe: Connection, *job: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent gets Ctrl-C too, and ends us
    threading.Thread(target=_follow_parent, daemon=True).start()
    try:
        with one_thread():
            for report in _rollouts(*job):
                pipe.send(report)
        pipe.send(None)
    except ValueError as error:
        pipe.send(ValueError(str(error)))
    except Exception:
        pipe.send(RuntimeError(f"a worker process failed:\n{traceback.format_exc()}"))


def _follow_parent() -> None:
    """A parent that is killed outright cannot end its workers."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _rollouts(
    config: "A3c", env: ParallelEnv, seed: int, pool: Pool, is_played: Callable[[int, int], bool]
) -> Iterator[Report]:
    policy = config.first_policy(env, seed, Start())
    trainer, collector = config.new_trainer(env, policy, seed), None
    trainer.shared, trainer.lock = pool.arrays(), pool.steps.get_lock()
    trainer.pull()
    while True:
        with trainer.lock:
            first, length = pool.steps.value, config.next_length(pool.steps.value)
            last = pool.steps.value = first + length * config.num_envs
        if not length:
            return
        collector = collector or config.new_collector(env, policy, seed, first)
        rollout, episodes = collector.collect(first, length)
        played_by = policy.arrays() if is_played(first, last) else None
        trainer.learn(rollout)
        logs = trainer.logs() if config.is_log_due(first, last) else {}
        yield Report(first, last, episodes, logs, played_by)
