"""The threads that share a batch's steps with the caller's."""

import os
import time
import weakref
from collections.abc import Callable, Sequence
from functools import partial
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any

from hetero_mazes.compiling import entry_point, with_fixed_types
from hetero_mazes.engine.signals import LEADER, have_finished, new_counters

Inbox = SimpleQueue[Callable[[], None] | None]

_NAP_SECONDS = 2e-5
_have_finished = with_fixed_types(entry_point(have_finished))


class Crew:
    """`share` comes from `with_signals`. The helpers begin at first use, and end with the crew."""

    def __init__(self, share: Callable[..., None], threads: int) -> None:
        self._share, self._threads = share, threads
        self._process: int | None = None
        self._number = 0  # of the latest step
        self._may_be_busy = False
        self._inboxes: list[Inbox] = []
        self._failures: list[Exception] = []

    def run(self, shares: Sequence[tuple[Any, ...]]) -> None:
        """Return once each thread has done its share. Call `wait` first."""
        if self._process != os.getpid():  # a forked child inherits no threads
            self._begin()
        self._may_be_busy = True
        self._number = number = self._number + 1
        for thread, inbox in enumerate(self._inboxes, 1):
            inbox.put(partial(self._share, self._counters, thread, number, shares[thread]))
        self._share(self._counters, LEADER, number, shares[LEADER])
        while not _have_finished(self._counters, number, 1):
            if self._failures:
                raise self._failures.pop()
            time.sleep(_NAP_SECONDS)
        self._may_be_busy = False

    def wait(self) -> None:
        """Ctrl-C may leave helpers at work. Until they finish, nothing may touch the copies."""
        if self._may_be_busy and self._process == os.getpid():
            for inbox in self._inboxes:
                turn = Lock()
                turn.acquire()
                inbox.put(turn.release)
                turn.acquire()
        self._may_be_busy = False

    def _begin(self) -> None:
        self._counters = new_counters(self._threads)
        self._inboxes = [SimpleQueue() for _ in range(1, self._threads)]
        for inbox in self._inboxes:
            weakref.finalize(self, inbox.put, None).atexit = False
            Thread(
                target=_serve, args=(inbox, self._failures), name="hetero-mazes", daemon=True
            ).start()
        self._process = os.getpid()


def _serve(inbox: Inbox, failures: list[Exception]) -> None:
    while job := inbox.get():
        try:
            job()
        except Exception as failure:
            failures.append(failure)
        del job  # so that the step's arrays are not held while it sleeps
