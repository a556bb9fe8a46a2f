"""Drawing curves, and saving figures for a page and for a paper."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullLocator

import hetero_mazes as hm
from baselines.experiments.measuring.curves import STEPS, Curve
from baselines.experiments.measuring.references import references, weakest
from hetero_mazes.rendering import INK, NEUTRAL, agent_colour

MOST_CURVES = 8  # in one figure: as many as there are colours
_LOG_SCALE_FROM = 8  # the ratio of the longest makespan to the shortest
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a label with dollars is not a formula
    "text.usetex": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
}


@contextmanager
def saved_figure(path: Path, width: float, height: float) -> Iterator[Figure]:
    """A figure to draw on, in inches, which is then written to `path` as PNG and as PDF.

    Like all parts of a report, it goes to the drafts that `writing.outputs` gives.
    """
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(width, height), dpi=150, layout="constrained")
        yield figure
        figure.savefig(path.with_suffix(".png"))
        figure.set_layout_engine(None)  # laying out is half of the work, and it is done
        figure.savefig(path.with_suffix(".pdf"), metadata={"CreationDate": None})


def draw_curves(axes: Axes, curves: Sequence[Curve | None], clock: str) -> None:
    """A curve's colour follows from its place, which `None` holds for one that is missing."""
    for place, curve in enumerate(curves):
        if curve:
            draw_curve(axes, curve, agent_colour(place))
    axes.set_xlabel(clock)
    axes.margins(x=0)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def draw_curve(axes: Axes, curve: Curve, colour: str, style: str = "-") -> None:
    marker = "o" if len(curve.x) == 1 else ""
    axes.fill_between(curve.x, curve.y.low, curve.y.high, color=colour, alpha=0.18, linewidth=0)
    label = fitted(curve.label, 32)
    axes.plot(curve.x, curve.y.value, color=colour, linestyle=style, marker=marker, label=label)


def mark_optimum(axes: Axes, task: hm.Task, clock: str) -> None:
    """For a task with one maze in each phase."""
    limit = hm.step_limit(task)
    best = {phase: references(task, phase, [0], limit) for phase in _spans(axes, task, clock)}
    label = weakest(each.kind for each in best.values())
    levels = {phase: each.makespans[0] for phase, each in best.items()}
    mark_levels(axes, task, clock, levels, label=label, color=INK, linestyle="--")


def mark_levels(
    axes: Axes, task: hm.Task, clock: str, levels: dict[int, float], **style: Any
) -> None:
    """A level line for each phase, over the time that it lasted."""
    spans = _spans(axes, task, clock)
    heights = np.repeat([levels[phase] for phase in spans], 2)
    axes.plot(np.ravel(list(spans.values())), heights, linewidth=1, scalex=False, **style)


def mark_changes(axes: Axes, task: hm.Task, clock: str) -> None:
    for start, _ in list(_spans(axes, task, clock).values())[1:]:
        axes.axvline(start, color=NEUTRAL, linewidth=1, linestyle=":", label="change")


def _spans(axes: Axes, task: hm.Task, clock: str) -> dict[int, tuple[float, float]]:
    """Where each phase lies on the time axis, up to the end of the curves."""
    end = axes.get_xlim()[1]
    axes.set_xlim(0, end)
    if clock != STEPS or task.phase is not None:
        return {task.phase_at(0): (0, end)}
    starts = [0, *(step for step in task.change_at if step < end)]
    spans = enumerate(zip(starts, [*starts[1:], end], strict=True))
    return {phase: span for phase, span in spans if span[0] < span[1]}


def scale_makespans(axes: Axes, label: str = "Makespan (steps)") -> None:
    """Early episodes are many times longer than late ones, and the late ones matter."""
    axes.set_ylabel(label)
    shared = [each.dataLim for each in axes.get_shared_y_axes().get_siblings(axes)]
    least, most = min(limits.y0 for limits in shared), max(limits.y1 for limits in shared)
    if most > _LOG_SCALE_FROM * least > 0:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_major_formatter("{x:,.0f}")


def add_legend(figure: Figure, panels: Sequence[Axes]) -> None:
    """One legend at the right, with each kind of line once."""
    lines = {
        (label, str(line.get_color())): line
        for axes in panels
        for line in axes.get_lines()
        if not re.fullmatch(r"_child\d+", label := str(line.get_label()))  # one without a label
    }
    # The space keeps matplotlib from hiding a label that starts with an underscore.
    labels = [f" {label}" for label, _ in lines]
    figure.legend(list(lines.values()), labels, loc="outside right center", handletextpad=0.4)


def fitted(text: str, width: int) -> str:
    """At most two lines, so that a long label cannot squeeze the axes away."""
    lines = textwrap.wrap(text, width)
    if len(lines) > 2:  # variants differ at the end
        lines = [lines[0], "…" + " ".join(lines)[1 - width :]]
    return "\n ".join(lines)
