"""The verbs `list` and `show`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from hetero_mazes.cli.options import Picture, Source, check_output
from hetero_mazes.envs.parallel import MazeEnv
from hetero_mazes.maze import Maze
from hetero_mazes.registry import get_task, task_names
from hetero_mazes.rendering import words
from hetero_mazes.rendering.image import draw_image, stacked
from hetero_mazes.rendering.modes import print_scene
from hetero_mazes.task import Pool, Task

SHOWN_OF_A_POOL = 3


def list_tasks() -> None:
    """List the registered tasks."""
    rows = [("name", "size", "agents", "phases", "description")]
    for name in task_names():
        task = get_task(name)
        counts = str(task.num_agents), str(len(task.pools))
        rows.append((name, words.size_of(task), *counts, words.printable(task.description)))
    print(words.columns(rows))


def show(source: Source, picture: Picture, out: Path | None = None) -> None:
    """Show a task's rules, and its maze in every phase.

    Args:
        out: Draw the mazes to this .png file, not to the terminal.
    """
    check_output(out, ".png")
    task = source.load()
    viewers = picture.viewers(task)
    print(f"{words.headline(task)}\n{words.printable(task.description)}".strip(), end="\n\n")
    print(words.rules_in_brief(task), end="\n\n")
    scenes = (
        (title, started(task, maze, viewers).scene(viewers)) for title, maze in _shown_mazes(task)
    )
    if out is None:
        for title, scene in scenes:
            print_scene(scene, title)
    else:
        stacked(draw_image(scene, picture.cell_size, title) for title, scene in scenes).save(out)
        print(f"wrote {out}")


def titled_phases(task: Task) -> Iterator[tuple[str, Pool]]:
    """Every phase, or the pinned one."""
    for phase, pool in enumerate(task.pools):
        if task.phase in (None, phase):
            since = f", from step {task.change_at[phase - 1]:,}" if phase else ""
            yield f"phase {phase}{since}", pool


def _shown_mazes(task: Task) -> Iterator[tuple[str, Maze]]:
    for title, pool in titled_phases(task):
        for number, maze in enumerate(pool[:SHOWN_OF_A_POOL]):
            which = f", maze {number} of a pool of {len(pool):,}" if len(pool) > 1 else ""
            yield title + which, maze


def started(task: Task, maze: Maze, viewers: Sequence[str], steps: int = 1) -> MazeEnv:
    """An env of one maze that does as it is told. Views that nobody asked for are kept tiny."""
    asked = set(viewers)
    radii = [r if f"agent_{i}" in asked else 0 for i, r in enumerate(task.view_radii)]
    plain = task.replace(observation="grid", dtype="uint8", upsample=False, view_radius=radii)
    env = MazeEnv(replace(plain, mazes=(maze,), changes=(), phase=None, slip=0, max_cycles=steps))
    env.reset(seed=0)
    return env
