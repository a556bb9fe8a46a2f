"""Processes that carry out runs. Each has a pool to itself, so a crash costs only its own run.

A new process imports this file before it can ignore Ctrl-C, so `jobs`, which is slow to import, is
imported late.
"""

import multiprocessing
import os
import pkgutil
import signal
import warnings
from concurrent.futures import BrokenExecutor, Future
from typing import TYPE_CHECKING

from joblib.externals.loky import ProcessPoolExecutor

from baselines.processes import exit_with_parent

if TYPE_CHECKING:
    from baselines.experiments.running.jobs import Job, Outcome

# The cores are shared out by run, and a sum must not depend on how many threads made it.
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_IDLE_SECONDS = 60


class Worker:
    """Loky's processes, unlike the standard ones, need no `__main__` guard in the user's script."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None

    def _started(self) -> ProcessPoolExecutor:
        if self._pool is None:
            # Loky replaces a process that has idled or grown between runs, which harms nothing.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
            self._pool = ProcessPoolExecutor(
                max_workers=1,
                timeout=_IDLE_SECONDS,
                initializer=_initialize,
                initargs=(os.getpid(),),
                env={name: os.environ.get(name, "1") for name in _THREAD_COUNTS},
            )
        return self._pool

    def start(self) -> None:
        """Start the process and its imports, ahead of the first run."""
        self._started().submit(os.getpid)

    def submit(self, job: "Job") -> "Future[Outcome]":
        from baselines.experiments.running.jobs import run_job

        future: Future[Outcome]
        try:
            future = self._started().submit(run_job, job)
        except BrokenExecutor:  # it died between runs, so no run is to blame
            self.kill()
            future = self._started().submit(run_job, job)
        return future

    def outcome(self, future: "Future[Outcome]") -> "Outcome":
        """Of a future that is done. After a crash, the next run gets a new process."""
        from baselines.experiments.running.jobs import Outcome, failure_text

        if (error := future.exception()) is None:
            return future.result()
        self.kill()
        return Outcome(failure=f"its process died\n\n{failure_text(error)}")

    def shutdown(self) -> None:
        """Let the process end by itself, once it is idle."""
        if self._pool is not None:
            self._pool.shutdown()
            self._pool = None

    def kill(self) -> None:
        """End the process, and any that its run has started."""
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = None


def _initialize(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    # Loky makes itself the default, which the processes that a run starts could not find.
    multiprocessing.set_start_method("spawn", force=True)
    exit_with_parent(parent)
    pkgutil.resolve_name("baselines.experiments.running.jobs")
