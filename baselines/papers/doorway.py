"""Arai and Xu (2016): their Table 2 beside ours. docs/arai-xu.md tells the whole story."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from baselines.experiments.measuring.groups import Group, group_runs
from baselines.experiments.measuring.intervals import estimate, share_of_runs
from baselines.experiments.reporting.formatting import NOTHING, with_interval
from baselines.experiments.reporting.learning_curves import learning_figure
from baselines.experiments.reporting.page import Section, picture_path
from baselines.experiments.reporting.tables import to_text, write_table
from baselines.experiments.results import Results
from baselines.experiments.study import Study
from baselines.papers import packaged_table
from baselines.papers.doorway_figures import detection_map, entropy_figure, giving_way
from baselines.runs.record import Run

PROPOSED = "entropy-q"
SETTLED_EPISODES = 20
SHORT_EPISODE = 17  # steps: the joint-state learners' level, at which Table 2 compares speed

# Mean ± standard deviation over ten runs: state space, steps, and episodes to 17 steps.
TABLE_2 = {
    "independent-q": ("35", "no", NOTHING, NOTHING),
    "joint-q": ("1,225", "yes", "17.1 ± 1.22", "164.9 ± 45.66"),
    PROPOSED: ("100.8 ± 20.4", "yes", "13.5 ± 0.92", "79.4 ± 33.26"),
}
_HEADINGS = (
    *(
        "Learner",
        "Table\nrows",
        "Converged\nin 400 training\nepisodes",
        "Greedy steps,\nif converged",
    ),
    *("First 17-step\nepisode, if any", "Runs that\nhave one"),
)
_NOTES = (
    "Ours are means with 95% intervals; the paper's are means ± standard deviations of ten runs.",
    "As in the paper, these are of each run's 400 training episodes, and not of its tests.",
    f"A run converged if its last {SETTLED_EPISODES} episodes all finish, in as many steps.",
    "A first 17-step episode can be luck. The maze is a reconstruction from the paper's text.",
)


def study(seeds: int | None = None, full: bool = False) -> Study:
    """It is always at the paper's full length."""
    return Study.from_table(packaged_table("doorway", seeds))


def conclude(results: Results, out: Path) -> list[Section]:
    groups = group_runs(results.runs)
    table = comparison(groups)
    print(to_text(table), "", *_NOTES, sep="\n")
    write_table(table, out / "paper-table")
    sections = [Section("The paper's Table 2, and ours", [" ".join(_NOTES)], table)]
    sections += _converged_curves(groups, out)
    for runs in (group.runs for group in groups if group.label == PROPOSED):
        figures = [detection_map(runs, out), entropy_figure(runs, out)]
        notes, animations = giving_way([run for run in runs if has_converged(run)], out)
        print(*notes, sep="\n")
        sections.append(Section("Interference states", pictures=figures))
        sections.append(Section("Who gives way", notes, pictures=animations))
    return sections


def _converged_curves(groups: list[Group], out: Path) -> list[Section]:
    """The paper's Fig. 9 has no failing run of its method, so this is the like comparison."""
    converged = [
        Group("Converged runs only", f"{group.label} ({len(runs)} of {len(group.runs)})", runs)
        for group in groups
        if (runs := [run for run in group.runs if has_converged(run)])
    ]
    if not converged:
        return []
    note = "These curves leave out the runs that did not converge. Those of all runs are below."
    figure = learning_figure(converged, picture_path(out, "converged runs"))
    return [Section("The runs that converged", [note], pictures=[figure])]


def comparison(groups: list[Group]) -> pd.DataFrame:
    rows = []
    for group in groups:
        rows.append(_our_row(group))
        if group.label in TABLE_2:
            rows.append(["the paper's", *TABLE_2[group.label], NOTHING])
    return pd.DataFrame(rows, columns=_HEADINGS)


def _our_row(group: Group) -> list[str]:
    runs = group.runs
    steps = [run.episodes["steps"].iloc[-1] for run in runs if has_converged(run)]
    firsts = [first for run in runs if (first := first_short_episode(run))]
    return [
        group.label,
        _mean(np.array([run.table_rows for run in runs], float)).removesuffix(".0"),
        with_interval(share_of_runs(len(steps), len(runs)), ".0%"),
        _mean(steps),
        _mean(firsts),
        f"{len(firsts)} of {len(runs)}",
    ]


def _mean(values: ArrayLike) -> str:
    return with_interval(estimate(values, trim=0), ",.1f") if np.size(values) else NOTHING


def has_converged(run: Run) -> bool:
    steps, success = (run.episodes[name].to_numpy() for name in ("steps", "success"))
    last = slice(-SETTLED_EPISODES, None)
    return bool(len(steps) >= SETTLED_EPISODES and success[last].all() and np.ptp(steps[last]) == 0)


def first_short_episode(run: Run) -> int | None:
    """The first training episode of 17 steps or fewer, counting from 1."""
    short = np.flatnonzero(run.episodes["steps"].to_numpy() <= SHORT_EPISODE)
    return int(short[0]) + 1 if len(short) else None
