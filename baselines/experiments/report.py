"""`report`: from runs to one self-contained page, with its figures and tables beside it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from baselines.experiments.measuring.groups import Group, by_task, group_runs
from baselines.experiments.measuring.measures import STREAK, TOLERANCE
from baselines.experiments.reporting import tables
from baselines.experiments.reporting.animations import NotAnimated, animate
from baselines.experiments.reporting.figures import MOST_CURVES, learning_figure
from baselines.experiments.reporting.page import Picture, Section, picture_path, to_html
from baselines.experiments.reporting.wording import in_words, without_blanks
from baselines.experiments.results import Results, Runs, as_results
from baselines.experiments.summary import by_run, over_seeds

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
        "the table says so. Each animation is a greedy episode of the method's median run, by "
        "makespan at the end of training. Of two middle runs it is the worse.",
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
    rows = by_run(groups)
    summary = over_seeds(groups, rows)
    words = in_words(summary)
    tables.write_table(words, out / "table", summary)
    tables.write_text(out / "table-by-run.csv", tables.to_csv(rows))

    sections, gallery = [*_missing_runs(results), *extra], _Gallery(out, import_algorithms)
    task_tables = dict(iter(words.groupby("Task", sort=False))) if len(words) else {}
    for number, (name, on_task) in enumerate(by_task(groups).items(), 1):
        table, notes = _condensed(task_tables[name]) if name in task_tables else (None, [])
        shown = [*gallery.curves(number, on_task), *gallery.animations(number, on_task)]
        notes += [each for each in shown if isinstance(each, str)]
        pictures = [each for each in shown if isinstance(each, Picture)]
        sections.append(Section(name, notes, table, pictures))

    tables.write_text(out / PAGE, to_html(results, [*sections, _READING_THE_TABLES]))
    return out / PAGE


@dataclass
class _Gallery:
    """Makes each task's pictures. In place of one that it cannot make, it says why."""

    out: Path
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
                yield animate(group.median_run(), group.label, path, self.import_algorithms)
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


def _condensed(words: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """A task's rows, and a sentence in place of the columns that are the same in all of them."""
    own = without_blanks(words.drop(columns="Task"))
    shared = [name for name in _OFTEN_SHARED if name in own and own[name].nunique() == 1]
    sentence = " ".join(f"{name}: {own[name].iloc[0]}." for name in shared)
    return own.drop(columns=shared), [sentence] if shared else []
