"""The threads that share a batch's steps with the caller's."""

import os
import time
import weakref
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from threading import Thread
from typing import Any

from hetero_mazes.compiling import entry_point, with_fixed_types
from hetero_mazes.engine.signals import LEADER, have_finished, new_counters

Arguments = tuple[Any, ...]

_NAP_SECONDS = 2e-5
_have_finished = with_fixed_types(entry_point(have_finished))


class Crew:
    """`share` comes from `with_signals`. The helpers begin at first use, and end with the crew."""

    def __init__(self, share: Callable[..., None], threads: int) -> None:
        self._share, self._threads = share, threads
        self._process: int | None = None
        self._number = 0  # of the latest step
        self._inboxes: list[SimpleQueue[Any]] = []
        self._helpers: list[Thread] = []

    def run(self, shares: Sequence[Arguments]) -> None:
        """Return once each thread has done its share."""
        if self._process != os.getpid():  # a forked child inherits no threads
            self._begin()
        self._number = number = self._number + 1
        for thread, inbox in enumerate(self._inboxes, 1):
            inbox.put((self._counters, thread, number, shares[thread]))
        self._share(self._counters, LEADER, number, shares[LEADER])
        while not _have_finished(self._counters, number, 1):
            if not all(helper.is_alive() for helper in self._helpers):
                raise RuntimeError("a thread failed in its share of the step")
            time.sleep(_NAP_SECONDS)

    def _begin(self) -> None:
        self._counters = new_counters(self._threads)
        self._inboxes = [SimpleQueue() for _ in range(1, self._threads)]
        self._helpers = [
            Thread(target=_serve, args=(self._share, inbox), name="hetero-mazes", daemon=True)
            for inbox in self._inboxes
        ]
        for helper, inbox in zip(self._helpers, self._inboxes, strict=True):
            weakref.finalize(self, inbox.put, None).atexit = False
            helper.start()
        self._process = os.getpid()


def _serve(share: Callable[..., None], inbox: SimpleQueue[Any]) -> None:
    while job := inbox.get():
        share(*job)
        del job  # so that the step's arrays are not held while it sleeps
