"""Uwano's Fig. 9 to 12 and 14, and the bids behind them."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import pandas as pd

import hetero_mazes as hm
from baselines.experiments.measuring.curves import STEPS, Curve, curve_of_episodes
from baselines.experiments.measuring.groups import Group
from baselines.experiments.reporting import figures
from baselines.experiments.reporting.page import Picture
from baselines.papers.yielding_claims import MOVING_EPISODES
from hetero_mazes.rendering import INK, agent_letter


def _curve(
    label: str, tables: list[pd.DataFrame], column: str, window: int | None = None
) -> Curve | None:
    return curve_of_episodes(label, [(t["total_steps"], t.get(column, [])) for t in tables], window)


def experiment_figure(groups: Sequence[Group | None], path: Path) -> Picture:
    """The makespan above each agent's reward. `None` keeps the colour of a missing method free."""
    task = cast(hm.Task, next(filter(None, groups)).task)
    agents = range(task.num_agents)

    def curves(column: str) -> list[Curve | None]:
        return [
            _curve(g.label, [run.episodes for run in g.runs], column, MOVING_EPISODES)
            if g
            else None
            for g in groups
        ]

    with figures.saved_figure(path, 9, 5.6) as figure:
        grid = figure.add_gridspec(2, len(agents), height_ratios=[3, 2])
        top = figure.add_subplot(grid[0, :])
        figures.draw_curves(top, curves("steps"), STEPS)
        figures.mark_optimum(top, task, STEPS)
        selfish = {n: float(hm.selfish_makespan(task, phase=n)) for n in range(len(task.pools))}
        style = {"label": "selfish", "color": INK, "linestyle": "-."}
        figures.mark_levels(top, task, STEPS, selfish, **style)
        figures.mark_changes(top, task, STEPS)
        figures.scale_makespans(top)
        top.set_title(task.name)
        for agent in agents:
            axes = figure.add_subplot(grid[1, agent])
            figures.draw_curves(axes, curves(f"return_agent_{agent}"), STEPS)
            figures.mark_changes(axes, task, STEPS)
            axes.set(ylabel=f"{agent_letter(agent)}'s reward", ylim=(0, 1.05 * task.goal_reward))
        figures.add_legend(figure, [top])
    return Picture(
        path.with_suffix(".png"),
        f"{MOVING_EPISODES}-episode moving means of training episodes: the interquartile mean over "
        "seeds, with its 95% interval. Selfish is where each takes its nearest free goal.",
    )


def bids_figure(groups: Sequence[Group], path: Path) -> Picture:
    """Seeds may settle on different goals, so a mean over them would show nobody's bids."""
    task = cast(hm.Task, groups[0].task)
    goals = range(len(task.mazes[0].goals))
    with figures.saved_figure(path, 9, 0.3 + 2.3 * len(groups)) as figure:
        grid = figure.subplots(len(groups), task.num_agents, sharey="row", squeeze=False)
        for group, panels in zip(groups, grid, strict=True):
            run = group.median_run()
            bids = [run.logs["bids"]] if "bids" in run.logs else []
            for agent, axes in enumerate(panels):
                curves = [
                    _curve(f"goal {goal}", bids, f"agent_{agent}/goal_{goal}") for goal in goals
                ]
                figures.draw_curves(axes, curves, STEPS)
                figures.mark_changes(axes, task, STEPS)
                axes.set_title(f"{group.label}, seed {run.seed}: agent {agent_letter(agent)}")
            panels[0].set_ylabel("Bid")
        figures.add_legend(figure, figure.axes)
    return Picture(
        path.with_suffix(".png"),
        f"Each agent's bids on {task.name}, in each method's median run. An agent aims for the "
        "goal with its highest bid. Goals are numbered row by row.",
    )
