"""Write the gallery of registered tasks: tasks.md, and its pictures in images/tasks/."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import tyro
from PIL import Image

import baselines
import hetero_mazes as hm
from baselines.experiments.measuring.references import OPTIMUM, references
from baselines.experiments.reporting.formatting import in_words
from baselines.experiments.reporting.tables import to_markdown
from hetero_mazes.rendering import draw_image
from hetero_mazes.rendering.palette import PAPER

SHOWN_OF_A_POOL = 3
CELL_SIZE = 24
COLOURS = 128
SCORES = ("Method", "Phase", "Played", "Success", "Makespan", "Ends optimal")

INTRODUCTION = """\
# Tasks

Each registered task asks one question. Capitals are starts, small letters their own goals, and
stars are shared goals. `hetero-mazes show TASK` prints a task's rules, and
[`hetero-mazes analyze TASK`](analysis.md) its ground truth.

The optimum is the least makespan that the rules allow, on average if moves slip. *Selfish* is the
makespan if everyone takes the nearest free shared goal. For a pool, each figure is the mean over
its mazes.

`Doorway-v0`, `Yield-v0` and `YieldSimple-v0` are reconstructed from the texts of Arai and Xu
(2016) and Uwano (2022). This page is made by `python docs/make_gallery.py`, and
`--results FOLDER` replaces the scores with a sweep's.
"""
ABOUT_SCORES = """\
The scores are from [the study of every method](results.md), which says what was played, gives its
budgets and brings the changes forward. It also has the scores on `PoolTest-v0`. Each is the
interquartile mean over seeds, with its 95% interval in brackets.
"""


def make_gallery(results: Path | None = None, out: Path = Path(__file__).parent) -> None:
    """Write the gallery of registered tasks.

    Args:
        results: A sweep's folder. Its scores replace those on the page, which else are kept.
        out: The folder for tasks.md.
    """
    scores = scores_on(out / "tasks.md") if results is None else scores_of(results)
    tasks = [hm.get_task(name) for name in hm.task_names()]
    (out / "images" / "tasks").mkdir(parents=True, exist_ok=True)
    parts = [INTRODUCTION, *([ABOUT_SCORES] if scores else []), contents(tasks)]
    for task in tasks:
        picture(task).save(out / "images" / "tasks" / f"{task.name}.png", optimize=True)
        parts += [*section(task), *filter(None, [scores.get(task.name)])]
    (out / "tasks.md").write_text("\n".join(parts), encoding="utf-8")


def scores_of(results: Path) -> dict[str, str]:
    by_task = baselines.summarize(results).query("task == tested_on").groupby("task")
    return {name: to_markdown(in_words(rows).filter(SCORES)) for name, rows in by_task}


def scores_on(page: Path) -> dict[str, str]:
    sections = page.read_text("utf-8").split("\n## ")[1:] if page.exists() else []
    tables = {
        text.partition("\n")[0]: re.search(r"\| Method.*", text, re.DOTALL) for text in sections
    }
    return {name: table[0] for name, table in tables.items() if table}


def contents(tasks: list[hm.Task]) -> str:
    rows = [
        f"| [{task.name}](#{task.name.lower()}) | {task.shape[0]}×{task.shape[1]} "
        f"| {task.num_agents} | {task.description} |\n"
        for task in tasks
    ]
    return "| Task | Size | Agents | Question |\n|---|---|---|---|\n" + "".join(rows)


def section(task: hm.Task) -> Iterator[str]:
    env = hm.parallel_env(task)
    views = ", ".join(dict.fromkeys(f"`{env.observation_space(a)}`" for a in env.possible_agents))
    yield f"## {task.name}\n\n{task.description}\n"
    yield f"![The mazes of {task.name}](images/tasks/{task.name}.png)\n"
    yield (
        f"- Each agent observes {views} and acts in `{env.action_space('agent_0')}`.\n"
        f"- Keywords: {', '.join(own_keywords(task))}.\n"
    )
    yield to_markdown(pd.DataFrame([phase_row(task, phase) for phase in range(len(task.pools))]))


def own_keywords(task: hm.Task) -> list[str]:
    """Those that differ from the defaults."""
    plain = vars(hm.get_task(task.mazes)) | {"changes": task.changes}
    return [
        f"`{keyword}={value!r}`"
        for keyword, value in vars(task).items()
        if keyword not in ("name", "description") and value != plain[keyword]
    ]


def phase_row(task: hm.Task, phase: int) -> dict[str, str]:
    def mean(makespans: object) -> str:
        return f"{pd.Series(makespans).mean():.1f}".removesuffix(".0")

    pool = task.pools[phase]
    best = references(task, phase, range(len(pool)), hm.step_limit(task))
    row = {
        "Phase": str(phase),
        "From step": f"{(0, *task.change_at)[phase]:,}",
        "Mazes": str(len(pool)),
        "Lower bound": mean([*map(hm.lower_bound, pool)]),
        "Optimum": mean(best.makespans) if best.kind == OPTIMUM else "unknown",
    }
    if pool[0].shared_goals:
        row["Selfish"] = mean([*map(hm.selfish_makespan, pool)])
    return row


def picture(task: hm.Task) -> Image.Image:
    """Every phase side by side, with the first mazes of a pool."""
    images = []
    for phase, pool in enumerate(task.pools):
        for number, maze in enumerate(pool[:SHOWN_OF_A_POOL]):
            env = hm.parallel_env(maze)
            env.reset(seed=0)
            title = f"maze {number} of {len(pool)}" if len(pool) > 1 else f"phase {phase}"
            images.append(draw_image(env.scene(), CELL_SIZE, title))
    width, height = images[0].size
    canvas = Image.new("RGB", (width * len(images), height), PAPER)
    for place, image in enumerate(images):
        canvas.paste(image, (place * width, 0))
    return canvas.quantize(COLOURS)


if __name__ == "__main__":
    tyro.cli(make_gallery)
