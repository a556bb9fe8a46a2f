"""A few lines on how a test went, beside the best that the rules allow."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import hetero_mazes as hm
from baselines.experiments.measuring.groups import Group
from baselines.experiments.measuring.phases import EVALUATIONS, TESTS, TRAINING
from baselines.experiments.measuring.references import OPTIMUM
from baselines.experiments.measuring.scores import EpisodeTable, Scores
from baselines.runs.record import Run
from hetero_mazes.terminal import printable

_SOURCES = {TESTS: "test", EVALUATIONS: "last evaluations", TRAINING: "last training episodes"}
_MOST_PHASES = 5


def of_run(run: Run) -> Iterator[str]:
    """How the last few phases ended, on each task."""
    group = Group(run.env_name, run.label, [run])
    if not group.phases[0][0]:
        yield "no episode ended, and there was no test"
    for name, (phases,) in zip(group.tested_on, group.phases, strict=True):
        for phase in phases[-_MOST_PHASES:]:
            series = phase.series
            when = f", phase {phase.number}" if run.task and run.task.changes else ""
            heading = f"{_SOURCES[series.judged_on]} on {name}, {series.played}{when}"
            yield from _verdict(heading, series.last, phase.task)


def of_evaluation(run: Run, task: hm.Task, played: pd.DataFrame) -> Iterator[str]:
    when = f", phase {played['phase'].iloc[0]}" if task.changes else ""
    heading = f"{run.label} on {task.name}, {played.attrs['played']}{when}"
    return _verdict(heading, EpisodeTable(played, task).scores(np.arange(len(played))), task)


def _verdict(heading: str, test: Scores, task: hm.Task | None) -> Iterator[str]:
    solved, parts = test[test.success == 1], []
    if task and np.isnan(test.success).any():
        yield printable(f"{heading}: too few episodes ended to tell; evaluate plays a test")
        return
    if np.isnan(test.success).any():
        parts.append(f"{len(test):,} episodes")
    else:
        steps = f", in {solved.makespan.mean():.1f} steps on average" if len(solved) else ""
        parts.append(f"{len(solved):,} of {len(test):,} solved{steps}")
    if len(solved) < len(test) and not np.isnan(test.arrival_rate).any():
        parts.append(f"{test.arrival_rate.mean():.0%} of agents arrived")
    parts.append(f"return {test.mean_return.mean():z,.4g}")
    if task:
        parts.append(f"{test.collisions.mean():.1f} collisions an episode")
    yield printable(f"{heading}: {'; '.join(parts)}")
    if task:
        best = (solved if len(solved) else test).optimum.mean()
        note = " on average" * (bool(task.slip) and test.reference == OPTIMUM)
        note = " on average, for the same mazes" if max(map(len, task.pools)) > 1 else note
        yield f"{test.reference}: {round(best, 2):g} steps{note}"
