"""Measures in words, for the cells of a table. A cell's later lines are its small print."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from baselines.experiments.measuring.intervals import Estimate

NOTHING = "–"

# Each measure's heading and format, and the count of runs that goes with it.
_COLUMNS = {
    "success_rate": ("Success", ".0%", "ends_failing"),
    "makespan": ("Makespan", ",.1f", None),
    "makespan_ratio": ("Makespan / optimum", ",.2f", None),
    "regret": ("Regret", ",.0f", None),
    "steps_to_steady": ("Steps to steady", ",.0f", "never_steady"),
    "episodes_to_steady": ("Episodes to steady", ",.0f", "never_steady"),
    "recovery_steps": ("Recovery steps", ",.0f", "never_recovered"),
    "forgetting": ("Forgetting", "z,.2f", None),
    "collisions": ("Collisions", ",.2f", None),
    "table_rows": ("Table rows", ",.6g", None),
}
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
    return without_blanks(pd.DataFrame(map(_row_in_words, summary.to_dict("records"))))


def without_blanks(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[:, (table != NOTHING).any()]


def _row_in_words(row: Mapping[str, Any]) -> dict[str, str]:
    runs, has_optimum = row["runs"], row["reference"] != "none"
    optimum = f"{row['optimum']:,.6g}" if row["optimum"] % 1 == 0 else f"{row['optimum']:,.1f}"
    if row["reference"] != "optimum":
        optimum = f"{optimum}\n({row['reference']})" if has_optimum else NOTHING
    words = {
        "Task": row["task"],
        "Method": row["label"],
        "Phase": str(row["phase"]),
        "Runs": f"{runs}\n({row['absent']} more ended sooner)" if row["absent"] else str(runs),
        "Judged on": row["judged_on"],
        "Optimum": optimum,
        "Ends optimal": f"{row['ends_optimal']} of {runs}" if has_optimum else NOTHING,
    }
    for name, (heading, spec, count) in _COLUMNS.items():
        if name == "table_rows" and row[name] < 1e9:
            spec = ",.0f"
        parts = row[name], row[f"{name}_low"], row[f"{name}_high"]
        words[heading] = with_interval(Estimate(*parts), spec)
        if count and row[count]:
            words[heading] = _COUNTS[count].format(words[heading], row[count])
    return words
