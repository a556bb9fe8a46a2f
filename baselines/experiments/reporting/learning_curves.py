"""The figure of how some methods learnt one task: in training, and in their tests."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

import hetero_mazes as hm
from baselines.experiments.measuring.curves import (
    Curve,
    clock_for,
    curve_of_episodes,
    curve_of_tests,
    trace_of,
)
from baselines.experiments.measuring.groups import Group
from baselines.experiments.measuring.phases import TESTS, TRAINING, Phase
from baselines.experiments.measuring.references import weakest
from baselines.experiments.measuring.scores import Scores
from baselines.experiments.reporting import figures
from baselines.experiments.reporting.page import Picture
from hetero_mazes.rendering import INK

Curves = list[Curve | None]


def learning_figure(groups: Sequence[Group], path: Path, held_out: str | None = None) -> Picture:
    """For up to `MOST_CURVES` methods. A held-out task has no training to show."""
    clock, trained_on = clock_for(groups), groups[0].task
    tested_on = held_out or groups[0].task_name
    phases = [phase for group in groups for run in group.phases_on(tested_on) for phase in run]
    task = phases[0].task
    # The mazes of a pool differ in their optima, so no one line in steps would be true.
    is_ratio = bool(task and (held_out or max(map(len, task.pools)) > 1))
    measure = "ratio" if is_ratio else "makespan" if task else "mean_return"
    tests = "Tests" if any(p.series.judged_on == TESTS for p in phases) else "Evaluations"
    panels = {
        "Training episodes": [] if held_out else _training(groups, measure, clock),
        tests: _tests(groups, tested_on, measure, clock),
    }
    panels = {title: curves for title, curves in panels.items() if any(curves)}
    if not panels:  # other code may have recorded no returns
        measure, panels = "makespan", {"Training episodes": _training(groups, "makespan", clock)}
    some_fail = any((phase.series.last.success < 1).any() for phase in phases)
    arrivals = _tests(groups, tested_on, "arrival_rate", clock) if some_fail else []

    with figures.saved_figure(path, 9, 3.8) as figure:
        row = figure.subplots(1, len(panels) + any(arrivals), sharex=True, squeeze=False)[0]
        for axes, (title, curves) in zip(row, [*panels.items(), (tests, arrivals)], strict=False):
            figures.draw_curves(axes, curves, clock)
            axes.set_title(title)
        for axes in row[1 : len(panels)]:
            axes.sharey(row[0])
        if task and trained_on:  # only now is the end of their shared axis known
            for axes in row[: len(panels)]:
                _mark_reference(axes, task, clock, phases if is_ratio else None)
            for axes in row:
                figures.mark_changes(axes, trained_on, clock)
        if measure == "mean_return":
            row[0].set_ylabel("An agent's return")
        elif is_ratio:
            figures.scale_makespans(row[0], f"Makespan / {_kind(phases)}")
        else:
            figures.scale_makespans(row[0])
        if any(arrivals):
            row[-1].set(ylabel="Agents arrived", ylim=(-0.03, 1.03))
            row[-1].yaxis.set_major_formatter(PercentFormatter(1))
        figure.suptitle(figures.fitted(tested_on, 90))
        figures.add_legend(figure, row)
    return Picture(
        path.with_suffix(".png"),
        "The interquartile mean over seeds, with its 95% bootstrap interval. Tests are played as "
        "the table says; all but a phase's last use a shorter list. "
        "A curve ends where its shortest run does.",
    )


def _training(groups: Sequence[Group], measure: str, clock: str) -> Curves:
    return [
        curve_of_episodes(
            group.label,
            [
                trace_of([phase.training for phase in run], measure, clock)
                for run in group.phases[0]
            ],
        )
        for group in groups
    ]


def _tests(groups: Sequence[Group], tested_on: str, measure: str, clock: str) -> Curves:
    def tests(run: list[Phase]) -> list[Scores]:
        return [phase.series.tests for phase in run if phase.series.judged_on != TRAINING]

    return [
        curve_of_tests(
            group.label,
            [trace_of(tests(run), measure, clock) for run in group.phases_on(tested_on)],
        )
        for group in groups
    ]


def _mark_reference(axes: Axes, task: hm.Task, clock: str, as_ratio: list[Phase] | None) -> None:
    if as_ratio:
        axes.axhline(1, label=_kind(as_ratio), color=INK, linestyle="--", linewidth=1)
    else:
        figures.mark_optimum(axes, task, clock)


def _kind(phases: list[Phase]) -> str:
    return weakest(phase.series.last.reference for phase in phases)
