"""`summarize`: the measures of many runs, by task, method, test and phase."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from baselines.experiments.measuring.groups import Group, group_runs
from baselines.experiments.measuring.intervals import estimate
from baselines.experiments.measuring.measures import AVERAGED, COUNTED, STREAK, TOLERANCE, measure
from baselines.experiments.measuring.references import weakest
from baselines.experiments.results import Runs, as_results
from hetero_mazes.validation import whole_number

_NAMES = ("task", "label", "tested_on", "phase")
_SETTING = ("judged_on", "played", "test_episodes", "reference", "optimum")
_RUN_COLUMNS = (*_NAMES[:2], "seed", *_NAMES[2:], "episodes", *_SETTING, *AVERAGED, *COUNTED)
_SUMMARY_COLUMNS = (
    *(*_NAMES, "runs", "absent", *_SETTING),
    *(name + part for name in AVERAGED for part in ("", "_low", "_high")),
    *COUNTED,
)


def summarize(
    runs: Runs, *, per_run: bool = False, tolerance: int = TOLERANCE, streak: int = STREAK
) -> pd.DataFrame:
    """A row for each task, method, task tested on and phase; with `per_run`, for each seed too.

    `runs` is a run, several, or a folder of them. Each measure is the interquartile mean over
    seeds, with its 95% interval in `_low` and `_high`. A run is steadily near-optimal after
    `streak` tests running within `tolerance` steps of the optimum.
    """
    tolerance, streak = whole_number(tolerance, "tolerance"), whole_number(streak, "streak", 1)
    groups = group_runs(as_results(runs).runs)
    rows = by_run(groups, tolerance, streak)
    return rows if per_run else over_seeds(groups, rows)


def by_run(groups: list[Group], tolerance: int = TOLERANCE, streak: int = STREAK) -> pd.DataFrame:
    """A row for each run, task tested on and phase."""
    rows = [
        {"task": group.task_name, "label": group.label, "seed": run.seed, "tested_on": name}
        | row
        | {"table_rows": run.table_rows}
        for group in groups
        for name, by_run in zip(group.tested_on, group.phases, strict=True)
        for run, phases in zip(group.runs, by_run, strict=True)
        for row in measure(phases, tolerance, streak)
    ]
    table = pd.DataFrame(rows, columns=_RUN_COLUMNS)
    return table.astype(dict.fromkeys(COUNTED, "boolean") | dict.fromkeys(AVERAGED, float))


def over_seeds(groups: list[Group], rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each group and phase, from the `rows` of `by_run`."""
    table = pd.DataFrame(_summary_rows(groups, rows), columns=_SUMMARY_COLUMNS)
    return table.astype(dict.fromkeys(COUNTED, "Int64"))


def _summary_rows(groups: list[Group], rows: pd.DataFrame) -> Iterator[list[Any]]:
    """In NumPy, since pandas would take milliseconds for each of thousands of groups."""
    places = rows.groupby(list(_NAMES[:3]), sort=False).indices
    phases = rows["phase"].to_numpy()
    judged_on, played, episodes, reference, optimum = (rows[name].to_numpy() for name in _SETTING)
    averaged = rows[list(AVERAGED)].to_numpy(float)
    counted = rows[list(COUNTED)].astype("Float64").to_numpy(float, na_value=np.nan)
    for group in groups:
        for name in group.tested_on:
            own = places.get((group.task_name, group.label, name), np.zeros(0, int))
            for phase in np.unique(phases[own]):
                entered = own[phases[own] == phase]
                yield [
                    *(group.task_name, group.label, name, phase),
                    *(len(entered), len(group.runs) - len(entered)),
                    *(" and ".join(sorted(set(each[entered]))) for each in (judged_on, played)),
                    episodes[entered].min(),
                    weakest(reference[entered]),
                    optimum[entered].mean(),
                    *np.column_stack(estimate(averaged[entered])).ravel(),
                    *counted[entered].sum(axis=0),
                ]
