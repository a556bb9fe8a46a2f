"""Carrying out a sweep's runs on Dask, with no shared file system.

A run's folder travels by value: out with whatever an earlier try left, and back to be saved by the
client. A long run comes back at a checkpoint every so often and sets out again, so a lost worker
costs little.
"""

import dataclasses
import multiprocessing
import queue
import shutil
import tempfile
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, wait
from pathlib import Path
from typing import Any
from uuid import uuid4

import distributed

from baselines.experiments.running.jobs import (
    SECONDS_BETWEEN_LOOKS,
    Headway,
    Job,
    News,
    Outcome,
    failure_text,
    headway,
)
from baselines.experiments.running.workers import Worker
from baselines.runs import storage
from hetero_mazes.validation import located
from hetero_mazes.writing import replacing

SECONDS_A_LEG = 600
MOST_LOSSES = 5  # in a row, of a run under way: it may be what kills its workers
_SECONDS_TO_CONNECT = 10
_MOST_SUBMITTED = 2048  # enough to fill a large cluster, or to make an adaptive one grow
_LOST = distributed.KilledWorker, CancelledError

Files = dict[str, bytes]

_this_thread = threading.local()


def run_on_cluster(
    jobs: Sequence[Job], at_once: int | None, address: str
) -> Generator[tuple[Job, News], None, None]:
    """News of runs as it comes. One that is lost or cancelled is submitted again."""
    dask: Any = distributed  # its client has few types
    waiting, topic = deque(jobs), f"sweep-{uuid4().hex}"
    submitted: dict[str, tuple[Job, Any]] = {}
    inbox: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
    started: set[str] = set()
    losses: Counter[Job] = Counter()
    with located(f"scheduler {address!r}"):
        dask.comm.get_address_host(address)  # a client that fails to parse it hangs at exit
    with dask.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False) as client:
        client.subscribe_topic(topic, lambda event: inbox.put(event[1]))
        while waiting or submitted:
            if client.status != "running":
                raise ConnectionError(
                    f"lost the scheduler at {address}; run the sweep again to do what is left"
                )
            while waiting and len(submitted) < (at_once or _MOST_SUBMITTED):
                job, key = waiting.popleft(), f"run-{uuid4().hex}"
                order = Order(job, _pack(job.folder), topic, SECONDS_A_LEG)
                future = client.submit(_run_a_leg, order, key=key)
                future.add_done_callback(lambda done: inbox.put((done.key, "done")))
                submitted[key] = job, future
            try:
                key, message = inbox.get(timeout=SECONDS_BETWEEN_LOOKS)
            except queue.Empty:
                continue
            if key not in submitted:
                continue
            if message != "done":
                started.add(key)
                yield submitted[key][0], message and Headway(*message)
                continue
            job, future = submitted.pop(key)
            try:
                outcome = _bring_home(job, future)
                del losses[job]
            except _LOST as error:
                losses[job] += key in started  # Dask also blames a run that was only queued
                outcome = _given_up(error) if losses[job] >= MOST_LOSSES else None
            if outcome:
                yield job, outcome
            else:
                waiting.appendleft(job)


class Order:
    """Not a dataclass or a tuple, since Dask would take those apart to look for its own objects."""

    def __init__(self, job: Job, files: Files, topic: str, seconds: float) -> None:
        self.condition, self.seed = job.condition, job.seed
        self.files, self.topic, self.seconds = files, topic, seconds


def _bring_home(job: Job, future: Any) -> Outcome | None:
    """Save what came back. `None` means that the run has further to go."""
    try:
        brought: tuple[Outcome | None, Files] = future.result()
        outcome, files = brought
        _unpack(files, job.folder)
    except _LOST:
        raise
    except Exception as error:
        return Outcome(failure=failure_text(error))
    if outcome and not outcome.failure:
        shutil.rmtree(job.folder / storage.CHECKPOINT, ignore_errors=True)
    return outcome


def _given_up(error: BaseException) -> Outcome:
    cause = "it kept losing its Dask workers, or being cancelled"
    return Outcome(failure=f"{cause}\n\n{failure_text(error)}")


def _run_a_leg(order: Order) -> tuple[Outcome | None, Files]:
    """On a Dask worker. The run gets a process of its own, as it does at home: threads would share
    PyTorch's random stream, and a crash would take their runs with it.
    """
    host: Any = distributed.get_worker()
    key = host.get_current_task()
    multiprocessing.current_process().daemon = False  # or it may not start a process
    worker = vars(_this_thread).setdefault("worker", Worker())

    def tell(seen: Headway | None) -> None:
        host.log_event(order.topic, (key, seen and dataclasses.astuple(seen)))

    def is_wanted() -> bool:
        task = host.state.tasks.get(key)
        return bool(task and task.state != "cancelled" and not host.status.name.startswith("clos"))

    with tempfile.TemporaryDirectory(dir=host.local_directory) as scratch:
        job = Job(order.condition, order.seed, Path(scratch) / "run")
        _unpack(order.files, job.folder)
        return _watch(worker, job, order.seconds, tell, is_wanted), _pack(job.folder)


def _watch(
    worker: Worker,
    job: Job,
    seconds: float,
    tell: Callable[[Headway | None], None],
    is_wanted: Callable[[], bool],
) -> Outcome | None:
    """Carry out `job` to its end, or to the first checkpoint after `seconds`."""
    until, last = time.monotonic() + seconds, headway(job.folder)
    future, told = worker.begin(job), False
    while not wait([future], SECONDS_BETWEEN_LOOKS).done:
        seen = headway(job.folder)
        if not is_wanted() or (seen and seen != last and time.monotonic() > until):
            worker.kill()
            return None
        if seen != last or not told:
            tell(seen)
        last, told = seen, True
    outcome = worker.outcome(future)
    if outcome.failure:
        # Pre-emption signals all of a node's processes, and the run's may be the first to go.
        time.sleep(SECONDS_BETWEEN_LOOKS)
        return outcome if is_wanted() else None
    return outcome


def _pack(folder: Path) -> Files:
    paths = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _unpack(files: Files, folder: Path) -> None:
    """In an order that leaves a sound run, wherever it is cut short."""
    if storage.HEADER not in files:
        return
    state = f"{storage.CHECKPOINT}/{storage.CHECKPOINT_STATE}"
    is_new = not (folder / storage.HEADER).exists()
    place = folder.with_name(f".{folder.name}.{uuid4().hex}.draft") if is_new else folder
    for name in sorted(files, key=lambda name: (name == storage.HEADER, name == state)):
        (place / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(place / name) as draft:
            draft.write_bytes(files[name])
    if is_new:
        place.rename(folder)
