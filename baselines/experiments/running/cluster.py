"""Carrying out a sweep's runs on Dask, with no shared file system.

The client sends a run's files to a worker, and saves those that come back. A long run goes in
segments, each ending at a checkpoint, so a lost worker costs little.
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
    POLL_SECONDS,
    Job,
    JobEvent,
    Outcome,
    Progress,
    failure_text,
    read_progress,
)
from baselines.experiments.running.workers import Worker
from baselines.runs import storage
from hetero_mazes.validation import located
from hetero_mazes.writing import replacing

SEGMENT_SECONDS = 600
MOST_LOSSES = 5  # in a row, of a run under way: it may be what kills its workers
_SECONDS_TO_CONNECT = 10
_MOST_SUBMITTED = 2048  # enough to fill a large cluster, or to make an adaptive one grow
_LOST = distributed.KilledWorker, CancelledError

Files = dict[str, bytes]

_this_thread = threading.local()


def run_on_cluster(
    jobs: Sequence[Job], at_once: int | None, address: str
) -> Generator[tuple[Job, JobEvent], None, None]:
    """The events of runs as they come. One that is lost or cancelled is submitted again."""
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
                request = Request(job, _pack(job.folder), topic, SEGMENT_SECONDS)
                future = client.submit(_run_segment, request, key=key)
                future.add_done_callback(lambda done: inbox.put((done.key, "done")))
                submitted[key] = job, future
            try:
                key, message = inbox.get(timeout=POLL_SECONDS)
            except queue.Empty:
                continue
            if key not in submitted:
                continue
            if message != "done":
                started.add(key)
                yield submitted[key][0], message and Progress(*message)
                continue
            job, future = submitted.pop(key)
            try:
                outcome = _save_result(job, future)
                del losses[job]
            except _LOST as error:
                losses[job] += key in started  # Dask also blames a run that was only queued
                outcome = _given_up(error) if losses[job] >= MOST_LOSSES else None
            if outcome:
                yield job, outcome
            else:
                waiting.appendleft(job)


class Request:
    """Not a dataclass or a tuple, since Dask would take those apart to look for its own objects."""

    def __init__(self, job: Job, files: Files, topic: str, seconds: float) -> None:
        self.condition, self.seed = job.condition, job.seed
        self.files, self.topic, self.seconds = files, topic, seconds


def _save_result(job: Job, future: Any) -> Outcome | None:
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


def _run_segment(request: Request) -> tuple[Outcome | None, Files]:
    """On a Dask worker. The run gets a process of its own, as it does locally: threads would share
    PyTorch's random stream, and a crash would take their runs with it.
    """
    host: Any = distributed.get_worker()
    key = host.get_current_task()
    multiprocessing.current_process().daemon = False  # or it may not start a process
    worker = vars(_this_thread).setdefault("worker", Worker())

    def tell(seen: Progress | None) -> None:
        host.log_event(request.topic, (key, seen and dataclasses.astuple(seen)))

    def is_wanted() -> bool:
        task = host.state.tasks.get(key)
        return bool(task and task.state != "cancelled" and not host.status.name.startswith("clos"))

    with tempfile.TemporaryDirectory(dir=host.local_directory) as scratch:
        job = Job(request.condition, request.seed, Path(scratch) / "run")
        _unpack(request.files, job.folder)
        return _watch(worker, job, request.seconds, tell, is_wanted), _pack(job.folder)


def _watch(
    worker: Worker,
    job: Job,
    seconds: float,
    tell: Callable[[Progress | None], None],
    is_wanted: Callable[[], bool],
) -> Outcome | None:
    """Carry out `job` to its end, or to the first checkpoint after `seconds`."""
    until, last = time.monotonic() + seconds, read_progress(job.folder)
    future, told = worker.submit(job), False
    while not wait([future], POLL_SECONDS).done:
        seen = read_progress(job.folder)
        if not is_wanted() or (seen and seen != last and time.monotonic() > until):
            worker.kill()
            return None
        if seen != last or not told:
            tell(seen)
        last, told = seen, True
    outcome = worker.outcome(future)
    if outcome.failure:
        # Pre-emption signals all of a node's processes, and the run's may be the first to go.
        time.sleep(POLL_SECONDS)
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
