"""Prints the tables of docs/results.md, from a sweep of results.toml."""

from pathlib import Path
from typing import Any

import pandas as pd
import tyro

import baselines
from baselines.experiments.measuring.intervals import Estimate
from baselines.experiments.reporting.formatting import NOTHING, with_interval
from baselines.experiments.reporting.tables import to_markdown
from baselines.experiments.results import load_results

TABULAR = ["random", "independent-q", "joint-q", "entropy-q", "residual-q", "pmrl-om-q"]
DEEP = ["a3c", "pmrl-om", "pmrl-plus", "ippo", "mappo"]


def score(row: "pd.Series[Any]") -> str:
    if row["ends_failing"] == row["runs"] and not row["success_rate"]:
        return "fails"
    ratio = Estimate(row["makespan_ratio"], row["makespan_ratio_low"], row["makespan_ratio_high"])
    failing = f" ({row['ends_failing']} fail)" if row["ends_failing"] else ""
    return f"{with_interval(ratio, '.2f')}{failing}, {row['played']}"


def scores(summary: pd.DataFrame, labels: list[str]) -> pd.DataFrame:
    """A row for each task and phase."""
    changes = summary.groupby("task")["phase"].transform("max") > 0
    names = summary["task"].where(~changes, summary["task"] + ", " + summary["phase"].astype(str))
    cells = summary.assign(Task=names, score=summary.apply(score, axis=1))
    table = cells.pivot_table("score", "Task", "label", aggfunc="first", sort=False)[labels]
    return table.dropna(subset=labels[1:], how="all").fillna(NOTHING).reset_index()


def generalisation(summary: pd.DataFrame) -> pd.DataFrame:
    """How often the policies that were trained on one pool finish there, and on the other."""
    rows = summary[summary["task"] == "PoolTrain-v0"]
    shares = rows[["success_rate", "success_rate_low", "success_rate_high"]].to_numpy()
    cells = [
        f"{with_interval(Estimate(*share), '.0%')}, {played}"
        for share, played in zip(shares, rows["played"], strict=True)
    ]
    table = rows.assign(Method=rows["label"], cell=cells)
    return table.pivot_table(
        "cell", "Method", "tested_on", aggfunc="first", sort=False
    ).reset_index()


def main(folder: Path, /) -> None:
    """Print the tables.

    Args:
        folder: Where the sweep was saved.
    """
    results = load_results(folder)
    summary = baselines.summarize(results.runs)
    print(f"{len(results.runs)} runs; {len(results.missing)} missing")
    print(f"Each figure is of a last test of at least {summary['test_episodes'].min()} episodes\n")
    own = summary[summary["task"] == summary["tested_on"]]
    for table in (scores(own, TABULAR), scores(own, DEEP), generalisation(summary)):
        print(to_markdown(table))


if __name__ == "__main__":
    tyro.cli(main)
