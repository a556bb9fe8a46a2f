"""`report`: from runs to one self-contained page, with its figures and tables beside it."""

import base64
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from os import PathLike
from pathlib import Path

import jinja2
import pandas as pd

from baselines.experiments import tables
from baselines.experiments.animations import RULE, NotAnimated, animate, median_run
from baselines.experiments.figures import MOST_CURVES, learning_figure
from baselines.experiments.groups import Group, by_task, group_runs
from baselines.experiments.measures import STREAK, TOLERANCE
from baselines.experiments.results import Results
from baselines.experiments.sections import Picture, Section, picture_path
from baselines.experiments.summary import Runs, aggregate, as_results, run_rows

PAGE = "report.html"
MOST_FIGURES, MOST_ANIMATIONS = 100, 60  # beyond these a page is too slow to build and to open
_OFTEN_SHARED = ("Phase", "Runs", "Judged on", "Optimum")

_READING_THE_TABLES = Section(
    "Reading the tables",
    [
        "Each figure is the interquartile mean over seeds, with its 95% bootstrap interval below. "
        "Success, makespan and collisions describe the last twentieth of a phase. Runs are judged "
        "on greedy episodes if they played any, and otherwise on their training episodes.",
        "Regret is the steps spent above the optimum in all training episodes. A run is steady "
        f"from the first of {STREAK} episodes running within {TOLERANCE} steps of the optimum. "
        f"It has recovered from a change once as many are within {TOLERANCE} steps of the margin "
        "that it had before. A run that never gets there is charged the whole phase and counted, "
        "so its row's figure is only a floor (≥). "
        "Forgetting is the rise in makespan over optimum on a phase, from its end to the run's.",
        "Where the planner has no exact answer, the lower bound stands in for the optimum, and "
        f"the table says so. {RULE}",
    ],
)


def report(
    results: Runs,
    out: str | PathLike[str] | None = None,
    extra: Iterable[Section] = (),
    *,
    import_algorithms: bool = False,
) -> Path:
    """Write report.html, its figures and its tables to the folder `out`, and give the page's path.

    `results` is a folder of runs, which is also the default `out`, or the runs themselves. The
    `extra` sections come first. Animating a saved run of a user's own algorithm imports the module
    that its files name, so that needs `import_algorithms`.
    """
    if out is None:
        if not isinstance(results, str | PathLike):
            raise ValueError("these runs did not come from a folder, so give out= to write to")
        out = results
    results, out = as_results(results), Path(out)
    if not results.runs and not results.missing:
        raise ValueError("there are no runs to report")

    groups = group_runs(results.runs)
    rows = run_rows(groups)
    summary = aggregate(groups, rows)
    words = tables.in_words(summary)
    tables.write_table(words, out / "table", summary)
    tables.write_text(out / "table-by-run.csv", tables.to_csv(rows))

    sections, gallery = [*_missing_runs(results), *extra], _Gallery(out, rows, import_algorithms)
    for number, (name, on_task) in enumerate(by_task(groups).items(), 1):
        table, notes = _table_of(words, name)
        shown = [*gallery.curves(number, on_task), *gallery.animations(number, on_task)]
        notes += [each for each in shown if isinstance(each, str)]
        pictures = [each for each in shown if isinstance(each, Picture)]
        sections.append(Section(name, notes, table, pictures))

    tables.write_text(out / PAGE, _page(results, [*sections, _READING_THE_TABLES]))
    return out / PAGE


@dataclass
class _Gallery:
    """Makes each task's pictures. In place of one that it cannot make, it says why."""

    out: Path
    rows: pd.DataFrame
    import_algorithms: bool
    figures_left: int = MOST_FIGURES
    animations_left: int = MOST_ANIMATIONS

    def curves(self, number: int, groups: Sequence[Group]) -> Iterator[Picture | str]:
        played = []
        for group in groups:
            if all(len(run.episodes) for run in group.runs):
                played.append(group)
            else:
                yield f"No curve of {group.label}: one of its runs finished no episode."
        for part, first in enumerate(range(0, len(played), MOST_CURVES), 1):
            if not self.figures_left:
                yield f"A report draws {MOST_FIGURES} figures; for the rest, report fewer runs."
                return
            self.figures_left -= 1
            path = picture_path(self.out, number, groups[0].task_name, "curves", part)
            yield learning_figure(played[first : first + MOST_CURVES], path)

    def animations(self, number: int, groups: Sequence[Group]) -> Iterator[Picture | str]:
        for place, group in enumerate(groups, 1):
            if not self.animations_left:
                yield f"A report has {MOST_ANIMATIONS} animations; for the rest, report fewer runs."
                return
            path = picture_path(self.out, number, group.task_name, place, group.label)
            try:
                yield animate(
                    median_run(group, self.rows), group.label, path, self.import_algorithms
                )
                self.animations_left -= 1
            except NotAnimated as reason:
                yield f"No animation of {group.label}: {reason}."


def _missing_runs(results: Results) -> list[Section]:
    if not results.missing:
        return []
    rows = [(each.task, each.label, each.seed, each.reason) for each in results.missing]
    table = pd.DataFrame(rows, columns=["Task", "Method", "Seed", "Reason"])
    seeds = table.groupby(["Task", "Method", "Reason"], sort=False)["Seed"]
    table = seeds.agg(lambda column: ", ".join(map(str, column))).reset_index(name="Seeds")
    note = f"{len(rows):,} of the study's runs are in none of the figures or tables below."
    return [Section("Missing or failed runs", [note], table)]


def _table_of(words: pd.DataFrame, task_name: str) -> tuple[pd.DataFrame | None, list[str]]:
    """A task's rows, and a sentence in place of the columns that are the same in all of them."""
    if words.empty or (own := words[words["Task"] == task_name]).empty:
        return None, []
    own = tables.without_blanks(own.drop(columns="Task"))
    shared = [name for name in _OFTEN_SHARED if name in own and own[name].nunique() == 1]
    sentence = " ".join(f"{name}: {own[name].iloc[0]}." for name in shared)
    return own.drop(columns=shared), [sentence] if shared else []


def _page(results: Results, sections: Sequence[Section]) -> str:
    template = files(__package__).joinpath("report.html.jinja").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["embedded"] = _embedded
    versions = {pair for run in results.runs for pair in run.versions.items()}
    return environment.from_string(template).render(
        results=results, sections=sections, versions=sorted(versions)
    )


def _embedded(path: Path) -> str:
    return f"data:image/{path.suffix[1:]};base64,{base64.b64encode(path.read_bytes()).decode()}"
