"""Episodes, each scored against the reference of its own maze."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

import hetero_mazes as hm
from baselines.experiments.measuring.references import NONE, references
from baselines.runs.record import Run
from hetero_mazes.engine import Floats, Ints

_PLAIN = "episode", "total_steps", "collisions", "arrival_rate", "sum_of_costs"


@dataclass(frozen=True)
class Scores:
    """An entry for each episode, or for each test its means. What is unknown is NaN."""

    episode: Ints  # these two say when: the last training episode before it, and the steps
    total_steps: Ints
    collisions: Floats
    arrival_rate: Floats
    sum_of_costs: Floats
    success: Floats
    mean_return: Floats
    makespan: Floats
    optimum: Floats
    ratio: Floats
    reference: str  # the kind of `optimum`

    def __len__(self) -> int:
        return len(self.success)

    def __getitem__(self, which: Any) -> "Scores":
        return replace(self, **{name: getattr(self, name)[which] for name in _ARRAYS})

    @property
    def excess(self) -> Floats:
        return self.makespan - self.optimum

    def unknown(self) -> "Scores":
        """The same episodes, with no score."""
        blank: Any = {name: np.full(len(self), np.nan) for name in _ARRAYS[2:] if name != "optimum"}
        return replace(self, **blank)

    def means(self, firsts: Ints) -> "Scores":
        """Of the groups of consecutive episodes that begin at `firsts`, each as of its last."""
        counts = np.diff(firsts, append=len(self))
        means: Any = {n: np.add.reduceat(getattr(self, n), firsts) / counts for n in _ARRAYS[2:]}
        return replace(self[firsts + counts - 1], **means)


_ARRAYS = [field.name for field in fields(Scores) if field.name != "reference"]


class EpisodeTable:
    """Episodes on one task: a table of `run` or, without one, those just played."""

    def __init__(self, table: pd.DataFrame, task: hm.Task | None, run: Run | None = None) -> None:
        self._table, self._step_limit = table, hm.step_limit(task) if task else 0
        self._is_foreign = run is not None and not task and bool(run.spaces)
        self._is_guessed = run is not None and "guessed_success" in run.options
        self.task = None if self._is_guessed else task  # its steps may not be the maze's
        self._columns: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._columns:
            self._columns[name] = self._read(name)
        return self._columns[name]

    def _read(self, name: str) -> Any:
        table, unknown = self._table, np.broadcast_to(np.nan, len(self._table))
        if not len(table):  # as evaluations mostly are; pandas takes as long over an empty column
            return np.zeros(0, np.int64)
        if name == "mean_return" and name not in table:
            returns = [table[each].to_numpy() for each in table if str(each).startswith("return_")]
            return sum(returns) / len(returns) if returns else unknown
        if name == "collisions" and self._is_foreign and not table[name].any():
            return unknown
        if name != "success":
            return table[name].to_numpy()
        success = table[name].to_numpy(float, na_value=np.nan)
        if self._is_guessed:
            return unknown if self._is_foreign else success * (self["steps"] < self._step_limit)
        return success

    def rows_by(self, name: str) -> Mapping[int, Ints]:
        """The rows that have each value of a column."""
        order = np.argsort(self[name], kind="stable")
        values, firsts = np.unique(self[name][order], return_index=True)
        return dict(zip(values.tolist(), np.split(order, firsts[1:]), strict=False))

    def scores(self, rows: Ints) -> Scores:
        """Of `rows`, which are all of one phase."""
        success, steps = self["success"][rows], self["steps"][rows].astype(float)
        optimum, kind = np.full(len(rows), np.nan), NONE
        if self.task and len(rows):
            phase, mazes = self["phase"][rows[0]], self["maze"][rows]
            optimum, kind = references(self.task, phase, mazes, self._step_limit)
            # However short the step limit is, a failure is worse than perfect play.
            failure = np.maximum(np.maximum(steps, self._step_limit), np.floor(optimum) + 1)
            steps = np.where(success == 1, steps, failure)
        # Outside a maze, an episode may fail by dying early.
        makespan = np.where(success == 1, steps, np.nan) if self._is_foreign else steps
        return Scores(
            **{name: self[name][rows] for name in _PLAIN},
            success=success,
            mean_return=self["mean_return"][rows],
            makespan=makespan,
            optimum=optimum,
            ratio=makespan / optimum,
            reference=kind,
        )
