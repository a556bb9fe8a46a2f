"""Arai and Xu's Fig. 6 to 8: where interference is detected, why, and who then gives way."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

import hetero_mazes as hm
from baselines.evaluation.evaluate import replay
from baselines.experiments.measuring.curves import EPISODES, Curve
from baselines.experiments.measuring.intervals import estimate
from baselines.experiments.reporting.animations import all_arrived, save_episode
from baselines.experiments.reporting.figures import add_legend, draw_curve, saved_figure
from baselines.experiments.reporting.page import Picture, picture_path
from baselines.runs.record import Run
from baselines.tabular.entropy_q import EntropyPolicy
from hetero_mazes.engine import Floats
from hetero_mazes.rendering import INK, NEUTRAL, WALL, Scene, agent_colour, agent_letter

DOOR = (2, 3)
BEFORE_DOOR = ((1, 3), (3, 3))  # for each agent, on its way


def _policy(run: Run) -> EntropyPolicy:
    return cast(EntropyPolicy, run.policy)


def _maze(run: Run) -> hm.Maze:
    return cast(hm.Task, run.task).mazes[0]


def detection_shares(runs: Sequence[Run], agent: int) -> Floats:
    """For each cell, the share of runs in which `agent` marked it as an interference state."""
    counts = np.zeros(_maze(runs[0]).shape)
    for run in runs:
        counts.flat[_policy(run).interference_states(agent)] += 1
    return counts / len(runs)


def detection_map(runs: Sequence[Run], out: Path) -> Picture:
    maze, path = _maze(runs[0]), picture_path(out, "interference-states")
    with saved_figure(path, 9, 3.3) as figure:
        panels = figure.subplots(1, maze.num_agents)
        for agent, axes in enumerate(panels):
            image = _draw_shares(axes, maze, agent, detection_shares(runs, agent))
        figure.colorbar(image, ax=panels, label="Runs that detect it (%)", shrink=0.85)
    return Picture(
        path.with_suffix(".png"),
        f"How often each cell was detected as an interference state, over {len(runs)} runs of "
        "entropy-q (the paper's Fig. 6). Dark grey cells are walls.",
    )


def _draw_shares(axes: Axes, maze: hm.Maze, agent: int, shares: Floats) -> AxesImage:
    colours = matplotlib.colormaps["YlOrRd"].with_extremes(bad=WALL)
    percent = np.where(maze.walls, np.nan, 100 * shares)
    image = axes.imshow(percent, cmap=colours, vmin=0, vmax=100, interpolation="none")
    for row, col in np.argwhere(shares > 0):
        ink = "white" if shares[row, col] > 0.55 else INK
        axes.text(col, row, f"{shares[row, col]:.0%}", ha="center", va="center", color=ink)
    for (row, col), word in ((maze.starts[agent], "start"), (maze.goals[agent], "goal")):
        axes.text(col, row + 0.42, word, ha="center", va="bottom", size=7, color=INK)
    axes.set_title(f"Agent {agent_letter(agent)}")
    axes.set(xticks=range(maze.shape[1]), yticks=range(maze.shape[0]))
    axes.spines[:].set_visible(True)
    return image


def entropy_figure(runs: Sequence[Run], out: Path) -> Picture:
    maze, path = _maze(runs[0]), picture_path(out, "entropy-before-the-door")
    with saved_figure(path, 9, 3.2) as figure:
        panels = figure.subplots(1, maze.num_agents, sharey=True)
        for agent, (axes, cell) in enumerate(zip(panels, BEFORE_DOOR, strict=True)):
            state = int(np.ravel_multi_index(cell, maze.shape))
            entropies = np.array([_policy(run).entropy_of(agent, state) for run in runs])
            x = np.arange(1.0, entropies.shape[1] + 1)
            draw_curve(axes, Curve("all runs", x, estimate(entropies)), NEUTRAL)
            for run, entropy in zip(runs, entropies, strict=True):
                if state in _policy(run).interference_states(agent):
                    label = f"{agent_letter(agent)}, seed {run.seed}"
                    axes.plot(x, entropy, color=agent_colour(agent), label=label)
                    break
            axes.set(title=f"Agent {agent_letter(agent)} in cell {cell}", xlabel=EPISODES)
        panels[0].set(ylabel="Entropy of the policy (nats)", ylim=(0, None))
        add_legend(figure, panels)
    return Picture(
        path.with_suffix(".png"),
        "The entropy in the cell before the door, up to detection (the paper's Fig. 7 and 8). In "
        "colour is the first seed that detected the cell; in grey, the interquartile mean of all "
        "runs with its interval, in which the waves cancel out.",
    )


def who_gives_way(scenes: Sequence[Scene]) -> int:
    """The agent that is second through the door, in an episode that finished."""
    in_door = np.array([(scene.positions == DOOR).all(axis=1) for scene in scenes])
    last_there = len(scenes) - in_door[::-1].argmax(axis=0)
    return int(last_there.argmax())


def giving_way(converged: Sequence[Run], out: Path) -> tuple[list[str], list[Picture]]:
    """How often each agent learned to give way, and an episode of each that did."""
    played = [(run, scenes) for run in converged if all_arrived(scenes := replay(run, greedy=True))]
    notes, pictures = [], []
    for agent in range(len(BEFORE_DOOR)):
        letter = agent_letter(agent)
        cases = [case for case in played if who_gives_way(case[1]) == agent]
        count = f"{len(cases)} of the" if cases else "none of the"
        notes.append(f"{letter} gives way in {count} {len(converged)} converged entropy-q runs.")
        if cases:
            run, scenes = sorted(cases, key=lambda case: len(case[1]))[len(cases) // 2]
            caption = f"{letter} gives way, in the median such run (seed {run.seed})"
            pictures.append(save_episode(scenes, picture_path(out, letter, "gives way"), caption))
    return notes, pictures
