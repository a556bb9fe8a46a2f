"""Ending a worker process whose parent was killed outright, and so could not end it."""

import os
import threading
import time
from contextlib import suppress

import psutil

SECONDS_BETWEEN_CHECKS = 0.25


def exit_with_parent(parent_pid: int) -> None:
    """From now on, kill this process's children and exit as soon as `parent_pid` has died."""
    threading.Thread(target=_watch, args=(parent_pid,), daemon=True).start()


def _watch(parent_pid: int) -> None:
    # Not `os.getppid`: on Windows it never changes, and under forkserver it names the server.
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(SECONDS_BETWEEN_CHECKS)
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os._exit(1)
