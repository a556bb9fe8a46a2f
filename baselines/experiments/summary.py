"""`summarize`: the measures of many runs, by task, method and phase."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from baselines.experiments.measuring.groups import Group, group_runs
from baselines.experiments.measuring.intervals import estimate
from baselines.experiments.measuring.measures import AVERAGED, COUNTED, STREAK, TOLERANCE, measure
from baselines.experiments.results import Runs, as_results
from hetero_mazes.validation import whole_number

_SETTING = ("judged_on", "reference", "optimum")
_RUN_COLUMNS = ("task", "label", "seed", "phase", "episodes", *_SETTING, *AVERAGED, *COUNTED)
_SUMMARY_COLUMNS = (
    *("task", "label", "phase", "runs", "absent", *_SETTING),
    *(name + part for name in AVERAGED for part in ("", "_low", "_high")),
    *COUNTED,
)


def summarize(
    runs: Runs, *, per_run: bool = False, tolerance: int = TOLERANCE, streak: int = STREAK
) -> pd.DataFrame:
    """A row for each task, method and phase, or with `per_run` for each seed too.

    `runs` is a run, several, or a folder of them. Each measure is the interquartile mean over
    seeds, with its 95% interval in `_low` and `_high`. A run is steadily near-optimal after
    `streak` episodes running within `tolerance` steps of the optimum.
    """
    tolerance, streak = whole_number(tolerance, "tolerance"), whole_number(streak, "streak", 1)
    groups = group_runs(as_results(runs).runs)
    rows = by_run(groups, tolerance, streak)
    return rows if per_run else over_seeds(groups, rows)


def by_run(groups: list[Group], tolerance: int = TOLERANCE, streak: int = STREAK) -> pd.DataFrame:
    """A row for each run and phase."""
    rows = [
        {"task": group.task_name, "label": group.label, "seed": run.seed, **row}
        for group in groups
        for run in group.runs
        for row in measure(run, tolerance, streak)
    ]
    table = pd.DataFrame(rows, columns=_RUN_COLUMNS)
    return table.astype(dict.fromkeys(COUNTED, "boolean") | dict.fromkeys(AVERAGED, float))


def over_seeds(groups: list[Group], rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each group and phase, from the `rows` of `by_run`."""
    table = pd.DataFrame(_summary_rows(groups, rows), columns=_SUMMARY_COLUMNS)
    return table.astype(dict.fromkeys(COUNTED, "Int64"))


def _summary_rows(groups: list[Group], rows: pd.DataFrame) -> Iterator[list[Any]]:
    """In NumPy, since pandas would take milliseconds for each of thousands of groups."""
    places = rows.groupby(["task", "label"], sort=False).indices
    phases, judged_on, reference, optimum = (rows[name].to_numpy() for name in ("phase", *_SETTING))
    averaged = rows[list(AVERAGED)].to_numpy(float)
    counted = rows[list(COUNTED)].astype("Float64").to_numpy(float, na_value=np.nan)
    for group in groups:
        own = places.get((group.task_name, group.label), np.zeros(0, int))
        for phase in np.unique(phases[own]):
            entered = own[phases[own] == phase]
            yield [
                *(group.task_name, group.label, phase),
                *(len(entered), len(group.runs) - len(entered)),
                " and ".join(sorted(set(judged_on[entered]))),
                *(reference[entered[0]], optimum[entered[0]]),
                *np.column_stack(estimate(averaged[entered])).ravel(),
                *counted[entered].sum(axis=0),
            ]
