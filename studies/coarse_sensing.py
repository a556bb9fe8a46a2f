"""Draws what coarse sensing costs, from a sweep of coarse_sensing.toml."""

from pathlib import Path

import numpy as np
import pandas as pd
import tyro

import baselines
from baselines.experiments.measuring.intervals import Estimate
from baselines.experiments.reporting.figures import add_legend, saved_figure, scale_makespans
from baselines.experiments.reporting.formatting import what_was_played, with_interval
from baselines.experiments.reporting.tables import to_markdown
from hetero_mazes.rendering import INK, agent_colour
from hetero_mazes.writing import outputs

BLOCKS = ["1×1", "2×2", "4×4", "whole map"]  # in the order of the study


def main(folder: Path, /) -> None:
    """Print the makespans, and draw them as coarse-sensing.png and .pdf in the sweep's folder.

    Args:
        folder: Where the sweep was saved.
    """
    summary, table = baselines.summarize(folder), {"Block": BLOCKS}
    with outputs(folder) as drafts, saved_figure(drafts / "coarse-sensing", 6.5, 3.4) as figure:
        axes = figure.subplots()
        for place, (label, rows) in enumerate(summary.groupby("label", sort=False)):
            value, low, high = rows[["makespan", "makespan_low", "makespan_high"]].to_numpy().T
            colour = agent_colour(place)
            axes.plot(BLOCKS, value, "o-", color=colour, label=label)
            axes.fill_between(np.arange(len(BLOCKS)), low, high, color=colour, alpha=0.18, lw=0)
            spans = map(Estimate, value, low, high)
            table[f"Makespan {label}"] = [with_interval(span, ".1f") for span in spans]
            table[f"Success {label}"] = [f"{share:.0%}" for share in rows["success_rate"]]
            table[f"Played {label}"] = [
                what_was_played(*each)
                for each in rows[["played", "test_episodes", "judged_on"]].to_numpy()
            ]
        optimum = summary["optimum"].mean()
        axes.axhline(optimum, color=INK, linestyle="--", lw=1, label="optimum")
        axes.set_xlabel("Size of the blocks in which both agents see")
        axes.margins(0.08, 0.12)
        scale_makespans(axes)
        add_legend(figure, [axes])
    print(to_markdown(pd.DataFrame(table)))


if __name__ == "__main__":
    tyro.cli(main)
