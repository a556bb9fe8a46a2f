"""A run's episode as a GIF."""

from collections.abc import Sequence
from pathlib import Path

import hetero_mazes as hm
from baselines.evaluation.evaluate import replay
from baselines.evaluation.tester import GREEDY, SAMPLED
from baselines.experiments.measuring.groups import Group
from baselines.experiments.reporting.page import Picture
from hetero_mazes.rendering import Scene, save_gif

_FAILURE_SHOWN = 40  # steps of an episode that never finishes, besides the shortest way
_MOST_VIEWS = 2


class NotAnimated(Exception):
    """Says why, for the reader of the report."""


def animate(group: Group, path: Path, import_algorithms: bool = False) -> Picture:
    """The median run, played as it was scored. Coarse agents' views are shown beside the maze."""
    run = group.median_run()
    if run.task is None:
        raise NotAnimated("its runs hold no maze to draw")
    run.may_import |= import_algorithms
    coarse = [f"agent_{agent}" for agent, size in enumerate(run.task.block_sizes) if size > 1]
    phases = group.phases[0][group.runs.index(run)]
    played = SAMPLED if phases and phases[-1].series.played == SAMPLED else GREEDY
    try:
        scenes = replay(run, views=coarse[:_MOST_VIEWS] or False, greedy=played == GREEDY)
        return save_episode(scenes, path, f"{group.label}, seed {run.seed}, {played}")
    except (ImportError, ValueError) as error:
        raise NotAnimated(str(error)) from error


def save_episode(scenes: Sequence[Scene], path: Path, caption: str) -> Picture:
    """One that never finishes is cut short."""
    outcome = f"{len(scenes) - 1} steps"
    if not all_arrived(scenes):
        shown = min(len(scenes) - 1, hm.lower_bound(scenes[0].maze) + _FAILURE_SHOWN)
        outcome = f"unfinished after {outcome} (the first {shown} shown)"
        scenes = scenes[: shown + 1]
    save_gif(scenes, path.with_suffix(".gif"))
    return Picture(path.with_suffix(".gif"), f"{caption}: {outcome}.")


def all_arrived(scenes: Sequence[Scene]) -> bool:
    return bool((scenes[-1].held_goals >= 0).all())
