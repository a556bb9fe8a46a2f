"""Live feedback on a run: a progress bar, and TensorBoard logs."""

import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from baselines.algorithm import Algorithm, Arrays
from hetero_mazes.terminal import printable

RECENT_EPISODES = 100
_STEPS_BETWEEN_POINTS = 5_000


class Monitor(Protocol):
    def show_episodes(self, columns: Arrays) -> None: ...

    def show_log(self, table: str, total_steps: int, values: Mapping[str, float]) -> None: ...


def progress_display() -> Progress:
    """Bars on standard error. Each task has a `detail` field, shown after the time left."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        TextColumn("{task.fields[detail]}", markup=False),
        console=Console(stderr=True),
        refresh_per_second=4,
    )


class ProgressBar:
    """Steps a second, the time left, and the mean makespan of recent episodes."""

    def __init__(self, display: Progress, title: str, algorithm: Algorithm) -> None:
        steps = getattr(algorithm, "total_steps", None)
        self._counts_steps = bool(steps)
        total = steps or getattr(algorithm, "episodes", None)
        self._display = display
        self.bar = display.add_task(printable(title), total=total, detail="starting")
        self._recent: deque[int] = deque(maxlen=RECENT_EPISODES)
        self._first: tuple[float, int] | None = None  # so that compiling is not in the rate

    def show_episodes(self, columns: Arrays) -> None:
        self._recent.extend(columns["steps"][-RECENT_EPISODES:].tolist())
        now, steps = time.perf_counter(), int(columns["total_steps"][-1])
        detail = f"makespan {sum(self._recent) / len(self._recent):.1f}"
        if self._first:
            detail += f", {(steps - self._first[1]) / (now - self._first[0]):,.0f} steps/s"
        self._first = self._first or (now, steps)
        done = steps if self._counts_steps else int(columns["episode"][-1]) + 1
        self._display.update(self.bar, completed=done, detail=detail)

    def show_log(self, table: str, total_steps: int, values: Mapping[str, float]) -> None:
        """A bar has no room for logs."""


@contextmanager
def progress_bar(title: str, algorithm: Algorithm) -> Iterator[Monitor]:
    with progress_display() as display:
        monitor = ProgressBar(display, title, algorithm)
        yield monitor
        display.update(monitor.bar, total=1, completed=1)


class TensorBoard:
    """Every log, and the means of the episodes since the last point."""

    def __init__(self, folder: Path, from_step: int) -> None:
        from torch.utils.tensorboard import SummaryWriter

        # Points past the checkpoint that a run resumes from are dropped, as they are played again.
        self._writer = SummaryWriter(str(folder), purge_step=from_step + 1, flush_secs=10)
        self._pending: list[Arrays] = []
        self._last_point = from_step

    def show_episodes(self, columns: Arrays) -> None:
        self._pending.append(columns)
        if columns["total_steps"][-1] >= self._last_point + _STEPS_BETWEEN_POINTS:
            self._write_pending()

    def _write_pending(self) -> None:
        self._last_point = int(self._pending[-1]["total_steps"][-1])
        means = {
            name: float(np.concatenate([part[name] for part in self._pending]).mean())
            for name in self._pending[0]
            if name not in ("episode", "total_steps", "maze")
        }
        if means["success"] < 0:  # the env did not say
            del means["success"]
        known = {name: mean for name, mean in means.items() if not np.isnan(mean)}
        self.show_log("episodes", self._last_point, known)
        self._pending.clear()

    def show_log(self, table: str, total_steps: int, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self._writer.add_scalar(f"{table}/{name}", value, total_steps)

    def close(self) -> None:
        if self._pending:
            self._write_pending()
        self._writer.close()
