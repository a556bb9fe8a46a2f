"""Learning curves: each run brought to the same few points, and then estimated over seeds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from baselines.experiments.measuring.groups import Group
from baselines.experiments.measuring.intervals import Estimate, estimate
from baselines.experiments.measuring.phases import phases_of
from baselines.runs.record import Run
from hetero_mazes.engine import Floats

POINTS = 200
STEPS, EPISODES = "Steps", "Episodes"


class Curve(NamedTuple):
    label: str
    x: Floats
    y: Estimate


def clock_for(groups: Sequence[Group]) -> str:
    """Episodes if all runs were as many episodes long and nothing changed; otherwise steps."""
    runs = [run for group in groups for run in group.runs]
    as_long = all(len({len(run.episodes) for run in group.runs}) == 1 for group in groups)
    by_steps = any(run.settings.get("total_steps") for run in runs)
    changed = any(run.last_phase != run.episodes["phase"].min() for run in runs)
    return EPISODES if as_long and not by_steps and not changed else STEPS


def curve_of(
    label: str, tables: Sequence[pd.DataFrame], column: str, clock: str, window: int | None = None
) -> Curve | None:
    """`column` over time, where every run has values, so that no run drops out along the way.

    A point is the mean since the point before, or over the last `window` rows.
    """
    if not tables or any(table.empty or column not in table for table in tables):
        return None
    times = [
        table["episode"].to_numpy() + 1 if clock == EPISODES else table["total_steps"].to_numpy()
        for table in tables
    ]
    start, end = max(time[0] for time in times), min(time[-1] for time in times)
    x = np.unique(np.linspace(0, end, min(POINTS, max(map(len, times))) + 1)[1:].round())
    x = x[x >= min(start, end)]
    means = [
        _means_at(x, time, table[column].to_numpy(), window)
        for time, table in zip(times, tables, strict=True)
    ]
    return Curve(label, x, estimate(means))


def _means_at(x: Floats, time: Floats, values: Floats, window: int | None) -> Floats:
    last = np.maximum(np.searchsorted(time, x.astype(time.dtype), side="right"), 1)
    first = np.maximum(last - window, 0) if window else np.minimum(np.r_[0, last[:-1]], last - 1)
    sums = np.concatenate([[0.0], np.cumsum(values, dtype=float)])
    return np.asarray((sums[last] - sums[first]) / (last - first))


def greedy_episodes(run: Run) -> pd.DataFrame:
    """The evaluations of whichever phase was being trained."""
    if run.last_phase == run.evaluations["phase"].to_numpy().max(initial=0) == 0:
        return run.evaluations
    rows = [phase.greedy.rows for phase in phases_of(run)]
    return run.evaluations.iloc[np.sort(np.concatenate([np.zeros(0, int), *rows]))]
