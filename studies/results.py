"""Prints the tables of docs/results.md, from a sweep of results.toml."""

from pathlib import Path
from typing import Any

import pandas as pd
import tyro

import baselines
from baselines.experiments.measuring.intervals import Estimate, estimate
from baselines.experiments.reporting.tables import to_markdown
from baselines.experiments.reporting.wording import NOTHING, with_interval
from baselines.experiments.results import load_results

TABULAR = ["random", "independent-q", "joint-q", "entropy-q", "residual-q", "pmrl-om-q"]
DEEP = ["a3c", "pmrl-om", "pmrl-plus", "ippo", "mappo"]
POOL_EPISODES = 200


def score(row: "pd.Series[Any]") -> str:
    if row["ends_failing"] == row["runs"] and not row["success_rate"]:
        return "fails"
    ratio = Estimate(row["makespan_ratio"], row["makespan_ratio_low"], row["makespan_ratio_high"])
    failing = f" ({row['ends_failing']} fail)" if row["ends_failing"] else ""
    return with_interval(ratio, ".2f") + failing


def scores(summary: pd.DataFrame, labels: list[str]) -> pd.DataFrame:
    """A row for each task and phase."""
    changes = summary.groupby("task")["phase"].transform("max") > 0
    names = summary["task"].where(~changes, summary["task"] + ", " + summary["phase"].astype(str))
    cells = summary.assign(Task=names, score=summary.apply(score, axis=1))
    table = cells.pivot_table("score", "Task", "label", aggfunc="first", sort=False)[labels]
    return table.dropna(subset=labels[1:], how="all").fillna(NOTHING).reset_index()


def generalisation(runs: list[baselines.Run]) -> pd.DataFrame:
    """How often the policies that were trained on one pool finish there, and on the other."""
    rows = []
    for label in ["random", *DEEP]:
        trained = [run for run in runs if (run.env_name, run.label) == ("PoolTrain-v0", label)]
        row = {"Method": label}
        for task in ("PoolTrain-v0", "PoolTest-v0"):
            for manner, greedy in (("greedy", True), ("sampled", False)):
                shares = [
                    baselines.evaluate(run, task, episodes=POOL_EPISODES, greedy=greedy)["success"]
                    for run in trained
                ]
                share = estimate([each.mean() for each in shares])
                row[f"{task}, {manner}"] = with_interval(share, ".0%")
        rows.append(row)
    return pd.DataFrame(rows)


def main(folder: Path, /) -> None:
    """Print the tables.

    Args:
        folder: Where the sweep was saved.
    """
    results = load_results(folder)
    summary = baselines.summarize(results.runs)
    print(f"{len(results.runs)} runs; {len(results.missing)} missing\n")
    for table in (scores(summary, TABULAR), scores(summary, DEEP), generalisation(results.runs)):
        print(to_markdown(table))


if __name__ == "__main__":
    tyro.cli(main)
