"""Carrying out a sweep's runs on this machine's cores."""

import time
import warnings
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress

import joblib

import hetero_mazes as hm
from baselines.config.catalog import algorithm_class
from baselines.experiments.running.jobs import POLL_SECONDS, Job, JobEvent, Outcome, read_progress
from baselines.experiments.running.workers import Worker
from baselines.tabular.learner import TabularLearner
from baselines.training.train import train


def run_here(
    jobs: Sequence[Job], at_once: int | None
) -> Generator[tuple[Job, JobEvent], None, None]:
    """The events of runs as they come. Only a free worker gets a run, so long ones spread out."""
    waiting = deque(jobs)
    running: dict[Future[Outcome], tuple[Worker, Job]] = {}
    idle = [Worker() for _ in range(min(at_once or _fitting_the_cores(jobs), len(jobs)))]
    with ExitStack() as stack:
        for worker in idle:
            stack.callback(worker.kill)
            worker.start()
        if len(idle) > 1:
            _compile_for(jobs)
        looked = time.monotonic()
        while waiting or running:
            while waiting and idle:
                worker, job = idle.pop(), waiting.popleft()
                running[worker.submit(job)] = worker, job
                yield job, None
            done, _ = wait(running, POLL_SECONDS, FIRST_COMPLETED)
            for future in done:
                worker, job = running.pop(future)
                idle.append(worker)
                yield job, worker.outcome(future)
            if time.monotonic() > looked + POLL_SECONDS:
                looked = time.monotonic()
                yield from ((job, read_progress(job.folder)) for _, job in running.values())
        with ThreadPoolExecutor(len(idle)) as threads:
            threads.map(Worker.shutdown, idle)


def _fitting_the_cores(jobs: Sequence[Job]) -> int:
    """A run with `workers` of its own takes that many cores."""
    counts = [job.condition.settings.get("workers") for job in jobs]
    widest = max([1, *(count for count in counts if isinstance(count, int))])
    return max(1, int(joblib.cpu_count()) // widest)


def _compile_for(jobs: Sequence[Job]) -> None:
    """Fill Numba's cache here, while the workers start, or each would compile the same code."""
    for condition in {job.condition.algorithm: job.condition for job in jobs}.values():
        task = condition.task.replace(max_cycles=1)
        built_in = ":" not in condition.algorithm  # a user's code runs only in the workers
        if built_in and issubclass(algorithm_class(condition.algorithm), TabularLearner):
            # What is wrong with the task is for its runs to report.
            with warnings.catch_warnings(action="ignore"), suppress(ValueError, MemoryError):
                train(condition.algorithm, task, episodes=1, tests=0)
        else:
            env = hm.parallel_env(task)
            env.reset()
            env.step(dict.fromkeys(env.agents, 0))
