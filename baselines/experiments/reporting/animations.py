"""A run's greedy episode as a GIF."""

from collections.abc import Sequence
from pathlib import Path

import hetero_mazes as hm
from baselines.catalog import BUILT_IN
from baselines.evaluation import replay
from baselines.experiments.reporting.page import Picture
from baselines.runs.files import replacing
from baselines.runs.record import Run
from hetero_mazes.rendering import Scene, save_gif

_FAILURE_SHOWN = 40  # steps of an episode that never finishes, besides the shortest way
_MOST_VIEWS = 2


class NotAnimated(Exception):
    """Says why, for the reader of the report."""


def animate(run: Run, label: str, path: Path, import_algorithms: bool = False) -> Picture:
    """Coarse agents' views are shown beside the maze."""
    if run.task is None:
        raise NotAnimated("its runs hold no maze to draw")
    # A run that was trained in this process already holds its algorithm.
    if run.spaces and not (
        import_algorithms or run.algorithm in BUILT_IN or "learner" in vars(run)
    ):
        raise NotAnimated(
            f"that would import {run.algorithm}, which only its files name; if you trust them, "
            "give report --import-algorithms, or in Python import_algorithms=True"
        )
    coarse = [f"agent_{agent}" for agent, size in enumerate(run.task.block_sizes) if size > 1]
    try:
        scenes = replay(run, views=coarse[:_MOST_VIEWS] or False)
        return save_episode(scenes, path, f"{label}, seed {run.seed}")
    except (ImportError, ValueError) as error:
        raise NotAnimated(str(error)) from error


def save_episode(scenes: Sequence[Scene], path: Path, caption: str) -> Picture:
    """One that never finishes is cut short."""
    outcome = f"{len(scenes) - 1} steps"
    if not all_arrived(scenes):
        shown = min(len(scenes) - 1, hm.lower_bound(scenes[0].maze) + _FAILURE_SHOWN)
        outcome = f"unfinished after {outcome} (the first {shown} shown)"
        scenes = scenes[: shown + 1]
    with replacing(path.with_suffix(".gif")) as draft:
        save_gif(scenes, draft)
    return Picture(path.with_suffix(".gif"), f"{caption}: {outcome}.")


def all_arrived(scenes: Sequence[Scene]) -> bool:
    return bool((scenes[-1].held_goals >= 0).all())
