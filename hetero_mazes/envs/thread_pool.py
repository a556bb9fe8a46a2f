"""The threads that share a batch's steps with the caller's.

Numba's `prange` is not safe after a fork, and Ctrl-C can leave `ThreadPoolExecutor` with a lock
held for ever. The queues and locks here are written in C, so Ctrl-C cannot interrupt their updates.
"""

import os
import weakref
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from threading import Lock, Thread

Job = Callable[[], object]


class ThreadPool:
    """Its workers start at first use, and end with the pool."""

    def __init__(self) -> None:
        self._process: int | None = None
        self._queues: list[SimpleQueue[Job | None]] = []
        self._failures: list[Exception] = []
        self._may_be_busy = False

    def run(self, jobs: Sequence[Job]) -> None:
        """Run the first job here, and each other on a worker. Their number must never change."""
        if self._process != os.getpid():  # a forked child inherits no threads
            self._queues = [self._start_worker() for _ in jobs[1:]]
            self._process = os.getpid()
        self._may_be_busy = True
        for queue, job in zip(self._queues, jobs[1:], strict=True):
            queue.put(job)
        jobs[0]()
        self.wait()

    def wait(self) -> None:
        """Ctrl-C may leave workers running, so call this before touching what their jobs use."""
        if self._may_be_busy and self._process == os.getpid():
            for queue in self._queues:
                done = Lock()
                done.acquire()
                queue.put(done.release)
                done.acquire()
        self._may_be_busy = False
        if self._failures:
            raise self._failures.pop()

    def _start_worker(self) -> SimpleQueue[Job | None]:
        queue: SimpleQueue[Job | None] = SimpleQueue()
        weakref.finalize(self, queue.put, None).atexit = False
        Thread(target=_work, args=(queue, self._failures), name="hetero-mazes", daemon=True).start()
        return queue


def _work(queue: SimpleQueue[Job | None], failures: list[Exception]) -> None:
    while job := queue.get():
        try:
            job()
        except Exception as failure:
            failures.append(failure)
        del job  # so that the step's arrays are not held while it sleeps
