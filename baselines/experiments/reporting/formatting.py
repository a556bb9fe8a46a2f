"""Measures in words, for the cells of a table. A cell's later lines are its small print."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from baselines.experiments.measuring.intervals import Estimate
from baselines.experiments.measuring.phases import EVALUATIONS, TESTS, TRAINING
from baselines.experiments.measuring.references import LOWER_BOUND

NOTHING = "–"

# Each measure's heading and format, and the count of runs that goes with it.
_COLUMNS = {
    "success_rate": ("Success", ".0%", "ends_failing"),
    "makespan": ("Makespan", ",.1f", None),
    "makespan_ratio": ("Makespan / optimum", ",.2f", None),
    "arrival_rate": ("Agents arrived", ".0%", None),
    "sum_of_costs": ("Sum of costs", ",.1f", None),
    "mean_return": ("Return", "z,.4g", None),
    "regret": ("Regret", ",.0f", None),
    "steps_to_steady": ("Steps to steady", ",.0f", "never_steady"),
    "episodes_to_steady": ("Episodes to steady", ",.0f", "never_steady"),
    "recovery_steps": ("Recovery steps", ",.0f", "never_recovered"),
    "forgetting": ("Forgetting", "z,.2f", None),
    "collisions": ("Collisions", ",.2f", None),
    "table_rows": ("Table rows", ",.6g", None),
}
_SOURCES = {TESTS: "test", EVALUATIONS: "evaluation", TRAINING: "training"}
# A run that never got there would have needed more than it is charged, hence the sign.
_COUNTS = {
    "ends_failing": "{}\n({} failing)",
    "never_steady": "≥ {}\n({} never)",
    "never_recovered": "≥ {}\n({} never)",
}


def with_interval(estimate: Estimate, spec: str) -> str:
    """The value, and on a second line its interval, if that has any width."""
    if math.isnan(estimate.value):
        return NOTHING
    value, low, high = (format(float(part), spec) for part in estimate)
    return value if low == high else f"{value}\n[{low}, {high}]"


def in_words(summary: pd.DataFrame) -> pd.DataFrame:
    """`summarize`'s table for people, without the measures that apply to no row."""
    words = pd.DataFrame(map(_row_in_words, summary.to_dict("records")))
    if (summary["task"] == summary["tested_on"]).all():
        words = words.drop(columns="Tested on", errors="ignore")
    return without_blanks(words)


def what_was_played(played: str, episodes: int, judged_on: str) -> str:
    source = " and ".join(_SOURCES[each] for each in judged_on.split(" and "))
    return f"{played}\n({episodes:,} {source} episode{'s' * (episodes != 1)})"


def without_blanks(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[:, (table != NOTHING).any()]


def _row_in_words(row: Mapping[str, Any]) -> dict[str, str]:
    runs, best = row["runs"], row["optimum"]
    optimum = NOTHING if math.isnan(best) else f"{best:,.2f}".rstrip("0").rstrip(".")
    words = {
        "Task": row["task"],
        "Tested on": row["tested_on"],
        "Method": row["label"],
        "Phase": str(row["phase"]),
        "Runs": f"{runs}\n({row['absent']} more ended sooner)" if row["absent"] else str(runs),
        "Played": what_was_played(row["played"], row["test_episodes"], row["judged_on"]),
        "Optimum": f"{optimum}\n({LOWER_BOUND})" if row["reference"] == LOWER_BOUND else optimum,
        "Ends optimal": NOTHING
        if pd.isna(row["ends_optimal"])
        else f"{row['ends_optimal']} of {runs}",
    }
    for name, (heading, spec, count) in _COLUMNS.items():
        if name == "table_rows" and row[name] < 1e9:
            spec = ",.0f"
        parts = row[name], row[f"{name}_low"], row[f"{name}_high"]
        words[heading] = with_interval(Estimate(*parts), spec)
        if count and pd.notna(row[count]) and row[count]:
            words[heading] = _COUNTS[count].format(words[heading], row[count])
    if row["success_rate_high"] == 0 and not math.isnan(
        best
    ):  # they would only echo the step limit
        words["Makespan"] = words["Makespan / optimum"] = "never finishes"
    return words
