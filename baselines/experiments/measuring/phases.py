"""A run cut into its phases, with each episode scored against the optimum of its maze."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import hetero_mazes as hm
from baselines.experiments.measuring.optima import Optima, optima
from baselines.runs.record import Run
from hetero_mazes.engine import Floats, Ints

FINAL_SHARE, LEAST_FINAL_EPISODES = 0.05, 10


@dataclass(frozen=True)
class Scores:
    """Episodes in the order that they ended."""

    rows: Ints  # in the table that they came from
    total_steps: Ints
    makespan: Ints  # a failure counts as the task's step limit
    optimum: Floats  # NaN without a task
    success: NDArray[np.bool_]
    collisions: Ints

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: slice | NDArray[np.bool_]) -> "Scores":
        return Scores(*(column[which] for column in vars(self).values()))

    @property
    def excess(self) -> Floats:
        return self.makespan - self.optimum

    @property
    def ratio(self) -> float:
        return float(np.mean(self.makespan / self.optimum))

    @property
    def final(self) -> "Scores":
        """The last twentieth; or the last ten if that is more, but never over a quarter."""
        least = min(LEAST_FINAL_EPISODES, max(len(self) // 4, 1))
        return self[-max(round(len(self) * FINAL_SHARE), least) :]


@dataclass(frozen=True)
class Phase:
    number: int
    start: int  # the count of steps at which it began
    optima: Optima | None
    training: Scores
    greedy: Scores  # evaluations of this phase while it lasted
    revisited: Scores  # evaluations of it during the run's last phase

    @property
    def judged(self) -> Scores:
        """Greedy episodes where there are any: exploration is no fault of a policy."""
        return self.greedy if len(self.greedy) else self.training

    @property
    def length(self) -> int:
        """In steps."""
        return int(self.training.total_steps[-1]) - self.start


def phases_of(run: Run) -> list[Phase]:
    """Those in which the run finished an episode.

    Copies in a batch finish out of order, so episodes are picked by their phase and not by time.
    """
    if run.episodes.empty:
        return []
    task = run.task
    numbers = np.flatnonzero(np.bincount(run.episodes["phase"].to_numpy())).tolist()
    best = [optima(task, number) if task else None for number in numbers]
    training = [_scores(run.episodes, task, *pair) for pair in zip(numbers, best, strict=True)]
    # A phase gives way when the first episode of the next one ends.
    ends = [scores.total_steps[0] for scores in training[1:]]
    phases = []
    for index, number in enumerate(numbers):
        if task and task.phase is None and number:
            start = task.change_at[number - 1]
        else:
            before = run.episodes["total_steps"].to_numpy()[: training[index].rows[0]]
            start = int(before.max(initial=0))
        tried = _scores(run.evaluations, task, number, best[index])
        is_last, when = index == len(ends), tried.total_steps
        greedy = tried[(when >= start) & (when <= (np.inf if is_last else ends[index]))]
        revisited = tried[when > (np.inf if is_last else ends[-1])]
        phases.append(Phase(number, start, best[index], training[index], greedy, revisited))
    return phases


def _scores(table: pd.DataFrame, task: hm.Task | None, phase: int, best: Optima | None) -> Scores:
    rows = np.flatnonzero(table["phase"].to_numpy() == phase)
    total_steps, steps, maze, success, collisions = (
        table[name].to_numpy()[rows]
        for name in ("total_steps", "steps", "maze", "success", "collisions")
    )
    if task and not success.all():
        steps = np.where(success, steps, np.maximum(steps, hm.step_limit(task)))
    optimum = best.makespans[maze] if best else np.full(len(rows), np.nan)
    return Scores(rows, total_steps, steps, optimum, success, collisions)
