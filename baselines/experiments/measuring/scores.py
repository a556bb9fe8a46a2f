"""Episodes, each scored against the reference of its own maze."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

import hetero_mazes as hm
from baselines.experiments.measuring.references import NONE, references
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

    def means(self, firsts: Ints) -> "Scores":
        """Of the groups of consecutive episodes that begin at `firsts`, each as of its last."""
        counts = np.diff(firsts, append=len(self))
        means: Any = {n: np.add.reduceat(getattr(self, n), firsts) / counts for n in _ARRAYS[2:]}
        return replace(self[firsts + counts - 1], **means)


_ARRAYS = [field.name for field in fields(Scores) if field.name != "reference"]


class EpisodeTable:
    """One of a run's tables, on one task. Without `has_success`, that column is not believed."""

    def __init__(self, table: pd.DataFrame, task: hm.Task | None, has_success: bool = True) -> None:
        self._task, self._step_limit = task, hm.step_limit(task) if task else 0
        self._table, self._has_success = table, has_success
        self._columns: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._columns:
            self._columns[name] = self._read(name)
        return self._columns[name]

    def _read(self, name: str) -> Any:
        table = self._table
        if name == "success" and self._has_success:
            return table[name].to_numpy(float, na_value=np.nan)
        if name == "mean_return" and name not in table:
            returns = [table[each].to_numpy() for each in table if str(each).startswith("return_")]
            return sum(returns) / len(returns) if returns else np.full(len(table), np.nan)
        return np.full(len(table), np.nan) if name == "success" else table[name].to_numpy()

    def rows_by(self, name: str) -> Mapping[int, Ints]:
        """The rows that have each value of a column."""
        order = np.argsort(self[name], kind="stable")
        values, firsts = np.unique(self[name][order], return_index=True)
        return dict(zip(values.tolist(), np.split(order, firsts[1:]), strict=False))

    def scores(self, rows: Ints) -> Scores:
        """Of `rows`, which are all of one phase."""
        success, steps = self["success"][rows], self["steps"][rows].astype(float)
        optimum, kind = np.full(len(rows), np.nan), NONE
        if self._task and len(rows):
            phase, mazes = self["phase"][rows[0]], self["maze"][rows]
            optimum, kind = references(self._task, phase, mazes, self._step_limit)
            # However short the step limit is, a failure is worse than perfect play.
            failure = np.maximum(np.maximum(steps, self._step_limit), np.floor(optimum) + 1)
            steps = np.where(success == 1, steps, failure)
        makespan = np.where(np.isnan(success), np.nan, steps)  # or dying early would look good
        return Scores(
            **{name: self[name][rows] for name in _PLAIN},
            success=success,
            mean_return=self["mean_return"][rows],
            makespan=makespan,
            optimum=optimum,
            ratio=makespan / optimum,
            reference=kind,
        )
