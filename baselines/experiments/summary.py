"""`summarize`: the measures of many runs, by task, method and phase."""

from collections.abc import Iterable
from os import PathLike

import pandas as pd

from baselines.experiments.groups import Group, group_runs
from baselines.experiments.intervals import estimate
from baselines.experiments.measures import AVERAGED, COUNTED, STREAK, TOLERANCE, measure
from baselines.experiments.results import Results, load_results
from baselines.runs.record import Run
from hetero_mazes.validation import whole_number

Runs = Run | Iterable[Run] | Results | str | PathLike[str]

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
    rows = run_rows(groups, tolerance, streak)
    return rows.reset_index(drop=True) if per_run else aggregate(groups, rows)


def as_results(runs: Runs) -> Results:
    if isinstance(runs, Results):
        return runs
    if isinstance(runs, str | PathLike):
        return load_results(runs)
    listed = [runs] if isinstance(runs, Run) else list(runs)
    for run in listed:
        if not isinstance(run, Run):
            raise TypeError(
                f"expected runs, not {type(run).__name__}; baselines.load reads a folder, and "
                "Run.from_episodes takes in a table"
            )
    return Results("Results", listed, [])


def run_rows(groups: list[Group], tolerance: int = TOLERANCE, streak: int = STREAK) -> pd.DataFrame:
    """Indexed by each run's place in its group, since imported runs may share a seed."""
    rows = [
        {"task": group.task_name, "label": group.label, "seed": run.seed, "place": place, **row}
        for group in groups
        for place, run in enumerate(group.runs)
        for row in measure(run, tolerance, streak)
    ]
    table = pd.DataFrame(rows, columns=["place", *_RUN_COLUMNS]).set_index("place")
    return table.astype(dict.fromkeys(COUNTED, "boolean") | dict.fromkeys(AVERAGED, float))


def aggregate(groups: list[Group], rows: pd.DataFrame) -> pd.DataFrame:
    places = rows.groupby(["task", "label"], sort=False).indices
    columns = {name: rows[name].to_numpy() for name in ("phase", *_SETTING)}
    averaged = rows[list(AVERAGED)].to_numpy(float)
    counted = rows[list(COUNTED)].astype("Float64").to_numpy(float, na_value=float("nan"))
    summary = []
    for group in groups:
        own = places.get((group.task_name, group.label))
        for phase in [] if own is None else sorted(set(columns["phase"][own])):
            entered = own[columns["phase"][own] == phase]
            summary.append(
                [
                    *(group.task_name, group.label, phase),
                    *(len(entered), len(group.runs) - len(entered)),
                    " and ".join(sorted(set(columns["judged_on"][entered]))),
                    *(columns[name][entered[0]] for name in ("reference", "optimum")),
                    *(
                        part
                        for parts in zip(*estimate(averaged[entered]), strict=True)
                        for part in parts
                    ),
                    *counted[entered].sum(axis=0),
                ]
            )
    return pd.DataFrame(summary, columns=_SUMMARY_COLUMNS).astype(dict.fromkeys(COUNTED, "Int64"))
