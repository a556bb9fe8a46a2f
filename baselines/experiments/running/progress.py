"""A sweep's progress bar. Runs differ in length by a factor of millions, so it counts seconds."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import timedelta
from statistics import fmean

import rich.progress
from rich.console import Console
from rich.progress import BarColumn, TextColumn, TimeElapsedColumn

from baselines.experiments.running.jobs import Job, JobEvent, Outcome, Progress

_SECONDS_BETWEEN_UPDATES = 0.25


class TimeEstimate:
    """How long a sweep has left, from its finished runs and the checkpoints of its running ones."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self.finished = self.failed = 0
        self.running: dict[Job, float] = {}  # when each would have begun, had it never stopped
        self._unfinished = Counter(job.condition.fingerprint for job in jobs)
        self._took: dict[str, list[float]] = defaultdict(list)
        self._expected: dict[str, float] = {}  # seconds a run, by fingerprint
        self._seen: dict[Job, Progress] = {}

    def note(self, job: Job, event: JobEvent, now: float) -> None:
        kind = job.condition.fingerprint
        self.running.setdefault(job, now)
        if isinstance(event, Outcome):
            del self.running[job]
            self._seen.pop(job, None)
            self._unfinished[kind] -= 1
            self.finished += 1
            self.failed += event.failure is not None
            if event.failure is None:
                self._took[kind] = [*self._took[kind][-9:], event.seconds]
                self._expected[kind] = fmean(self._took[kind])
        elif event and event.steps and event != self._seen.get(job):
            self._seen[job], self.running[job] = event, now - event.seconds
            if budget := job.condition.settings.get("total_steps"):
                self._expected[kind] = event.seconds * budget / event.steps

    def seconds_left(self, now: float) -> float | None:
        """`None` until something has been timed. Untimed runs are taken to be of average length."""
        if not self._expected:
            return None
        average = fmean(self._expected.values())
        expected = defaultdict(lambda: average, self._expected)
        work = sum(count * expected[kind] for kind, count in self._unfinished.items())
        longest = 0.0
        for job, began in self.running.items():
            whole = expected[job.condition.fingerprint]
            spent = min(now - began, whole)
            work, longest = work - spent, max(longest, whole - spent)
        return max(longest, work / max(1, len(self.running)))


class SweepBar(rich.progress.Progress):
    def __init__(self, jobs: Sequence[Job], enabled: bool) -> None:
        super().__init__(
            BarColumn(bar_width=20),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            refresh_per_second=4,
            disable=not enabled,
        )
        self._estimate, self._count = TimeEstimate(jobs), len(jobs)
        self._bar = self.add_task(f"0 of {len(jobs):,} runs", total=1)
        self._began = self._updated = time.monotonic()

    def note(self, job: Job, event: JobEvent) -> None:
        estimate, now = self._estimate, time.monotonic()
        estimate.note(job, event, now)
        over = estimate.finished == self._count
        if not over and now < self._updated + _SECONDS_BETWEEN_UPDATES:
            return
        self._updated, share = now, float(over)
        parts = [f"{estimate.finished:,} of {self._count:,} runs"]
        if estimate.failed:
            parts.append(f"{estimate.failed:,} failed")
        if not over and (left := estimate.seconds_left(now)) is not None:
            parts.append(f"about {timedelta(seconds=round(left))} left")
            share = (now - self._began) / (now - self._began + left + 1)
        self.update(self._bar, completed=share, description=", ".join(parts))
