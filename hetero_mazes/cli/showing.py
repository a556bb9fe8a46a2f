"""The verbs `list` and `show`."""

from collections.abc import Iterator
from pathlib import Path

from hetero_mazes.cli import formatting
from hetero_mazes.cli.options import Picture, Source, check_output
from hetero_mazes.cli.single_mazes import SHOWN_OF_A_POOL, started, titled_phases
from hetero_mazes.commands import Force
from hetero_mazes.maze import Maze
from hetero_mazes.registry import get_task, task_names
from hetero_mazes.rendering.image import draw_image, stacked
from hetero_mazes.rendering.modes import print_scene
from hetero_mazes.task import Task
from hetero_mazes.terminal import printable
from hetero_mazes.writing import output_file


def list_tasks() -> None:
    """List the registered tasks."""
    rows = [("name", "size", "agents", "phases", "description")]
    for name in task_names():
        task = get_task(name)
        counts = str(task.num_agents), str(len(task.pools))
        rows.append((name, formatting.size_of(task), *counts, printable(task.description)))
    print(formatting.columns(rows))


def show(source: Source, picture: Picture, out: Path | None = None, force: Force = False) -> None:
    """Show a task's rules, and its maze in every phase.

    Args:
        out: Draw the mazes to this .png file, not to the terminal.
    """
    check_output(out, force, ".png")
    task = source.load()
    viewers = picture.viewers(task)
    print(f"{formatting.headline(task)}\n{printable(task.description)}".strip(), end="\n\n")
    print(formatting.rules_in_brief(task), end="\n\n")
    scenes = (
        (title, started(task, maze, viewers).scene(viewers)) for title, maze in _shown_mazes(task)
    )
    if out is None:
        for title, scene in scenes:
            print_scene(scene, title)
    else:
        image = stacked(draw_image(scene, picture.cell_size, title) for title, scene in scenes)
        with output_file(out, force) as draft:
            image.save(draft)
        print(f"wrote {printable(out)}")


def _shown_mazes(task: Task) -> Iterator[tuple[str, Maze]]:
    for title, pool in titled_phases(task):
        for number, maze in enumerate(pool[:SHOWN_OF_A_POOL]):
            which = f", maze {number} of a pool of {len(pool):,}" if len(pool) > 1 else ""
            yield title + which, maze
