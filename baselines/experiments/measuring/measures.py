"""What one run achieved in each of its phases. docs/measures.md defines every measure."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from baselines.experiments.measuring.phases import Phase
from baselines.experiments.measuring.references import OPTIMUM
from baselines.experiments.measuring.scores import Scores

TOLERANCE = 2  # steps above the optimum that are still near it
STREAK = 3  # passing tests running that make it steady
PASSING_SUCCESS = 0.9

# Those that are averaged over seeds, and those for which runs are counted.
AVERAGED = (
    *("success_rate", "makespan", "makespan_ratio", "arrival_rate", "sum_of_costs", "mean_return"),
    *("regret", "steps_to_steady", "episodes_to_steady", "recovery_steps", "forgetting"),
    *("collisions", "table_rows"),
)
COUNTED = ("ends_optimal", "ends_failing", "never_steady", "never_recovered")


def measure(phases: Sequence[Phase], tolerance: float, streak: int) -> list[dict[str, Any]]:
    """A row for each of a run's phases on one task. A measure that does not apply is NaN."""
    rows = []
    for before, phase in zip([None, *phases], phases, strict=False):
        series, last = phase.series, phase.series.last
        row = {
            "phase": phase.number,
            "episodes": len(phase.rows),
            "judged_on": series.judged_on,
            "played": series.played,
            **dict.fromkeys((*AVERAGED, *COUNTED), np.nan),
            **headline(last),
        }
        if phase.task:
            row |= {"ends_optimal": ends_optimal(phase), "regret": _regret(phase)}
        if phase.revisited:
            row["forgetting"] = phase.revisited.ratio.mean() - last.ratio.mean()
        if phase.task and len(series.tests) >= streak:
            steady = _wait_for(phase, tolerance, streak)
            row["steps_to_steady"], row["episodes_to_steady"], row["never_steady"] = steady
            if before:
                level = max(before.series.last.excess.mean(), 0) + tolerance
                row["recovery_steps"], _, row["never_recovered"] = _wait_for(phase, level, streak)
        rows.append(row)
    return rows


def headline(test: Scores) -> dict[str, Any]:
    """The measures of one test."""
    success = test.success.mean()
    return {
        "test_episodes": len(test),
        "reference": test.reference,
        "optimum": test.optimum.mean(),
        "success_rate": success,
        "ends_failing": np.nan if np.isnan(success) else success < 0.5,
        "makespan_ratio": test.ratio.mean(),
        **{
            name: getattr(test, name).mean()
            for name in ("makespan", "arrival_rate", "sum_of_costs", "mean_return", "collisions")
        },
    }


def ends_optimal(phase: Phase) -> bool | float:
    """NaN under slip, where luck would decide it even for a perfect team."""
    if (phase.task and phase.task.slip) or np.isnan(phase.series.last.success).any():
        return np.nan
    return bool((phase.series.last.excess <= 0).all())


def _regret(phase: Phase) -> float:
    """NaN where it would rest on bounds that the row does not own up to."""
    if phase.test_task or not len(phase.rows):
        return np.nan
    is_vaguer = phase.series.last.reference == OPTIMUM != phase.training.reference
    return np.nan if is_vaguer else float(phase.training.excess.sum())


def _wait_for(phase: Phase, most_excess: float, streak: int) -> tuple[int, int, bool]:
    """The steps and training episodes until a streak of passing tests began, and if none did.

    A run that never has one is charged the whole phase, so that it still counts in an average.
    """
    tests, ends = phase.series.tests, phase.episodes["total_steps"][phase.rows]
    first = first_streak((tests.success >= PASSING_SUCCESS) & (tests.excess <= most_excess), streak)
    when = int(tests.total_steps[-1 if first is None else first])
    return when - phase.start, int(np.searchsorted(ends, when, side="right")), first is None


def first_streak(good: NDArray[np.bool_], length: int) -> int | None:
    """Where the first `length` true values in a row begin."""
    counts = np.concatenate([[0], np.cumsum(good)])
    starts = np.flatnonzero(counts[length:] - counts[:-length] == length)
    return int(starts[0]) if len(starts) else None
