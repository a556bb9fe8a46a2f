"""Learning curves: each run brought to the same few points, and then estimated over seeds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from baselines.experiments.measuring.groups import Group
from baselines.experiments.measuring.intervals import Estimate, estimate
from baselines.experiments.measuring.scores import Scores
from hetero_mazes.engine import Floats

POINTS = 200
STEPS, EPISODES = "Steps", "Episodes"

Trace = tuple[Any, Any]  # one run's times, which rise, and its values at them


class Curve(NamedTuple):
    label: str
    x: Floats
    y: Estimate


def clock_for(groups: Sequence[Group]) -> str:
    """Episodes if all runs were as many episodes long and nothing changed; otherwise steps."""
    runs = [run for group in groups for run in group.runs]
    as_long = all(len({len(run.episodes) for run in group.runs}) == 1 for group in groups)
    by_steps = any(run.settings.get("total_steps") for run in runs)
    changed = any(run.last_phase != run.episodes["phase"].min() for run in runs)
    return EPISODES if as_long and not by_steps and not changed else STEPS


def trace_of(phases: Sequence[Scores], measure: str, clock: str) -> Trace:
    times = [each.episode + 1 if clock == EPISODES else each.total_steps for each in phases]
    time, values = (
        np.concatenate([[], *times]),
        np.concatenate([[], *(getattr(p, measure) for p in phases)]),
    )
    order = np.argsort(time, kind="stable")
    return time[order], values[order]


def curve_of_episodes(
    label: str, traces: Sequence[Trace], window: int | None = None
) -> Curve | None:
    """A point is the mean since the point before, or over the last `window` episodes."""
    if not _can_draw(traces):
        return None
    start, end = _shared_span(traces)
    count = min(POINTS, max(len(time) for time, _ in traces))
    x = np.unique(np.linspace(0, end, count + 1)[1:].round())
    x = x[x >= start]
    return Curve(
        label,
        x,
        estimate([_means_at(x, np.asarray(time), np.asarray(ys), window) for time, ys in traces]),
    )


def curve_of_tests(label: str, traces: Sequence[Trace]) -> Curve | None:
    """A point for each test. Runs reach it at slightly different times; each gives its nearest."""
    if not _can_draw(traces):
        return None
    x = np.unique(np.clip(traces[0][0], *_shared_span(traces)))
    nearest = [values[np.searchsorted((time[1:] + time[:-1]) / 2, x)] for time, values in traces]
    return Curve(label, x, estimate(nearest))


def _can_draw(traces: Sequence[Trace]) -> bool:
    return bool(traces) and all(np.isfinite(values).any() for _, values in traces)


def _shared_span(traces: Sequence[Trace]) -> tuple[float, float]:
    """Where every run has values, so that no run drops out along the way."""
    end = min(np.max(time) for time, _ in traces)
    return min(max(np.min(time) for time, _ in traces), end), end


def _means_at(x: Floats, time: Floats, values: Floats, window: int | None) -> Floats:
    last = np.maximum(np.searchsorted(time, x.astype(time.dtype), side="right"), 1)
    first = np.maximum(last - window, 0) if window else np.minimum(np.r_[0, last[:-1]], last - 1)
    sums = np.concatenate([[0.0], np.cumsum(values, dtype=float)])
    return np.asarray((sums[last] - sums[first]) / (last - first))
