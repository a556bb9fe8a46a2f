"""The verb `analyze`."""

from collections.abc import Iterator
from pathlib import Path

import tyro
from PIL import Image

from hetero_mazes.cli import formatting
from hetero_mazes.cli.findings import Findings, examine, in_a_table, in_full
from hetero_mazes.cli.options import Source, check_output
from hetero_mazes.cli.single_mazes import SHOWN_OF_A_POOL, on_one_maze, started, titled_phases
from hetero_mazes.commands import Force
from hetero_mazes.ground_truth.picture import draw_aliasing, draw_interference
from hetero_mazes.planning.budget import DEFAULT_BUDGET
from hetero_mazes.rendering.image import stacked
from hetero_mazes.rendering.layout import LARGEST_CELL
from hetero_mazes.terminal import printable
from hetero_mazes.validation import whole_number
from hetero_mazes.writing import output_file


def analyze(
    source: Source,
    delay: int = 0,
    teammates: tyro.conf.FlagCreatePairsOff[bool] = False,
    out: Path | None = None,
    force: Force = False,
    cell_size: int | None = None,
    budget: int = DEFAULT_BUDGET,
) -> None:
    """Find what selfishness costs, where agents can collide, and who needs memory.

    Args:
        delay: Let agents set off up to this many steps late, for the interference states.
        teammates: Let agents see each other, for the aliasing.
        out: Draw the interference states and the aliasing to this .png file.
        cell_size: Pixels to a cell in the file; by default, what suits the map.
        budget: The most that each analysis may spend, in elementary checks plus bytes.
    """
    check_output(out, force, ".png")
    whole_number(delay, "--delay")
    whole_number(1 if cell_size is None else cell_size, "--cell-size", 1, LARGEST_CELL)
    task = source.load()
    pictures: list[Image.Image] = []
    print(formatting.headline(task))
    for title, mazes in titled_phases(task):
        found = [examine(on_one_maze(task, maze), delay, teammates, budget) for maze in mazes]
        report = "\n".join(in_full(found[0])) if len(found) == 1 else in_a_table(found)
        print(f"\n{title}\n{report}", flush=True)
        for number, each in enumerate(found[:SHOWN_OF_A_POOL] if out else ()):
            which = f", maze {number}" if len(found) > 1 else ""
            pictures += _drawn(each, title.partition(",")[0] + which, cell_size)
    if out is not None:
        if not pictures:
            raise ValueError("there is nothing to draw, since both analyses were refused")
        with output_file(out, force) as draft:
            stacked(pictures).save(draft)
        print(f"\nwrote {printable(out)}")


def _drawn(found: Findings, title: str, cell_size: int | None) -> Iterator[Image.Image]:
    task = found.task
    scene = started(task, task.mazes[0], viewers=()).scene()
    if isinstance(found.interference, list):
        yield draw_interference(scene, found.interference, cell_size, f"{title}: interference")
    if isinstance(found.aliasing, list):
        yield draw_aliasing(
            scene, found.aliasing, task.block_sizes, cell_size, f"{title}: aliasing"
        )
