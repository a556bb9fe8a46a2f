"""What one run achieved in each of its phases. docs/measures.md defines every measure."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from baselines.experiments.measuring.phases import Phase, phases_of
from baselines.runs.record import Run

TOLERANCE = 2  # steps above the optimum that are still near it
STREAK = 10  # episodes running that make it steady

# Those that are averaged over seeds, and those for which runs are counted.
AVERAGED = (
    *("success_rate", "makespan", "makespan_ratio", "regret", "steps_to_steady"),
    *("episodes_to_steady", "recovery_steps", "forgetting", "collisions", "table_rows"),
)
COUNTED = ("ends_optimal", "ends_failing", "never_steady", "never_recovered")


def measure(run: Run, tolerance: float = TOLERANCE, streak: int = STREAK) -> list[dict[str, Any]]:
    """A row for each phase that the run entered. A measure that does not apply is NaN."""
    phases, rows = phases_of(run), []
    for before, phase in zip([None, *phases], phases, strict=False):
        row = {
            "phase": phase.number,
            "episodes": len(phase.training),
            "judged_on": "greedy" if len(phase.greedy) else "training",
            "reference": phase.optima.kind if phase.optima else "none",
            "optimum": phase.optima.makespans.mean() if phase.optima else np.nan,
            **dict.fromkeys((*AVERAGED, *COUNTED), np.nan),
            **_how_it_ended(phase),
        }
        if run.table_rows is not None:
            row["table_rows"] = run.table_rows
        if phase.optima:
            row |= _against_the_optimum(phase, tolerance, streak)
        if phase.optima and before:
            level = max(before.judged.final.excess.mean(), 0) + tolerance
            row["recovery_steps"], _, row["never_recovered"] = _wait_for(phase, level, streak)
        rows.append(row)
    return rows


def _how_it_ended(phase: Phase) -> dict[str, Any]:
    final = phase.judged.final
    return {
        "success_rate": final.success.mean(),
        "makespan": final.makespan.mean(),
        "collisions": final.collisions.mean(),
        "ends_failing": not final.success[-1],
    }


def _against_the_optimum(phase: Phase, tolerance: float, streak: int) -> dict[str, Any]:
    final = phase.judged.final
    steps, episodes, never = _wait_for(phase, tolerance, streak)
    return {
        "makespan_ratio": final.ratio,
        "regret": phase.training.excess.sum(),
        "steps_to_steady": steps,
        "episodes_to_steady": episodes,
        "never_steady": never,
        "ends_optimal": ends_optimal(phase),
        "forgetting": phase.revisited.final.ratio - final.ratio if len(phase.revisited) else np.nan,
    }


def ends_optimal(phase: Phase) -> bool:
    final = phase.judged.final
    return bool(final.success[-1] and final.excess[-1] <= 0)


def _wait_for(phase: Phase, most_excess: float, streak: int) -> tuple[int, int, bool]:
    """The steps and training episodes until a streak of good episodes began, and if none did.

    A run that never has one is charged the whole phase, so that it still counts in an average.
    """
    judged = phase.judged
    if len(judged) < streak:  # no policy could meet it
        streak = len(judged.final)
    first = first_streak(judged.success & (judged.excess <= most_excess), streak)
    if first is None:
        return phase.length, len(phase.training), True
    when = int(judged.total_steps[first])
    episodes = int(np.searchsorted(phase.training.total_steps, when, side="right"))
    return when - phase.start, episodes, False


def first_streak(good: NDArray[np.bool_], length: int) -> int | None:
    """Where the first `length` true values in a row begin."""
    counts = np.concatenate([[0], np.cumsum(good)])
    starts = np.flatnonzero(counts[length:] - counts[:-length] == length)
    return int(starts[0]) if len(starts) else None
