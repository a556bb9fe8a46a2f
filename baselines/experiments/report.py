"""`report`: from runs to one self-contained page, with its figures and tables beside it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from baselines.envs.wrappers import describe
from baselines.experiments.measuring.groups import Group, by_task, group_runs
from baselines.experiments.measuring.measures import STREAK, TOLERANCE
from baselines.experiments.reporting import tables
from baselines.experiments.reporting.animations import NotAnimated, animate
from baselines.experiments.reporting.figures import MOST_CURVES
from baselines.experiments.reporting.formatting import in_words, without_blanks
from baselines.experiments.reporting.learning_curves import learning_figure
from baselines.experiments.reporting.page import Picture, Section, picture_path, to_html
from baselines.experiments.results import Results, Runs, as_results
from baselines.experiments.summary import by_run, over_seeds
from hetero_mazes.writing import outputs

PAGE = "report.html"
MOST_FIGURES, MOST_ANIMATIONS = 100, 60  # beyond these a page is too slow to build and to open
_OFTEN_SHARED = ("Phase", "Runs", "Played", "Optimum")
# One LaTeX table with every measure would have to be too small to read.
_LATEX_TABLES = {
    "table": ["Runs", "Optimum", "Success", "Makespan / optimum"],
    "table-agents": ["Agents arrived", "Sum of costs", "Return"],
    "table-learning": ["Regret", "Steps to steady", "Ends optimal"],
    "table-changes": ["Recovery steps", "Forgetting"],
}

_READING_THE_TABLES = Section(
    "Reading the tables",
    [
        "Each figure is the interquartile mean over seeds, with its 95% bootstrap interval below. "
        "A test is a fixed list of episodes, played by the frozen policy. Most measures are of the "
        "last test of a phase. It is played greedy or sampled, whichever did better on other "
        "episodes. A run without tests is judged on the last twentieth of the phase's steps.",
        "Regret is the steps spent above the optimum in all training episodes. A run is steady "
        f"from the first of {STREAK} tests running within {TOLERANCE} steps of the optimum. "
        f"It has recovered from a change once as many are within {TOLERANCE} steps of the margin "
        "that it had before. A run that never gets there is charged the whole phase and counted, "
        "so its row's figure is only a floor (≥). "
        "Forgetting is the rise in makespan over optimum on a phase, from its end to the run's.",
        "The optimum is what a perfect team would score, on average if moves slip. Where that is "
        "not known, a lower bound stands in, and the table says so. An episode that fails counts "
        "as the step limit, and always as more than the optimum. Each animation is of the "
        "method's median run, by its last test. Of two middle runs it is the worse.",
    ],
)


def report(
    results: Runs,
    out: str | PathLike[str] | None = None,
    extra: Iterable[Section] | Callable[[Path], Iterable[Section]] = (),
    *,
    import_algorithms: bool = False,
    force: bool = False,
) -> Path:
    """Write report.html, its figures and its tables to the folder `out`, and give the page's path.

    `results` is a folder of runs, which is also the default `out`, or the runs themselves. The
    `extra` sections come first; a function for them gets the folder to write their files to.
    Animating a saved run of a user's own algorithm or wrappers imports the modules that its files
    name, so that needs `import_algorithms`. Only `force` replaces a file that is not as we left it.
    """
    if out is None:
        if not isinstance(results, str | PathLike):
            raise ValueError("these runs did not come from a folder, so give out= to write to")
        out = results
    results = as_results(results)
    if not results.runs and not results.missing:
        raise ValueError("there are no runs to report")

    groups = group_runs(results.runs)
    with outputs(Path(out), force) as drafts:
        summary = _write_tables(groups, drafts)
        sections = [*_missing_runs(results), *(extra(drafts) if callable(extra) else extra)]
        sections += _task_sections(groups, summary, _Gallery(drafts, import_algorithms))
        tables.write_text(drafts / PAGE, to_html(results, [*sections, _READING_THE_TABLES]))
    return Path(out) / PAGE


def _write_tables(groups: list[Group], out: Path) -> pd.DataFrame:
    """Returns the summary."""
    rows = by_run(groups)
    summary = over_seeds(groups, rows)
    words = in_words(summary)
    tables.write_text(out / "table.csv", tables.to_csv(summary))
    tables.write_text(out / "table-by-run.csv", tables.to_csv(rows))
    tables.write_text(out / "table.md", tables.to_markdown(words))
    if len(summary):
        _write_latex(summary, words, out)
    return summary


def _write_latex(summary: pd.DataFrame, words: pd.DataFrame, out: Path) -> None:
    """The methods stand together under each task and phase, so those need no columns."""
    changes = summary.groupby("task")["phase"].transform("max") > 0
    held_out = (", tested on " + summary["tested_on"]).where(
        summary["task"] != summary["tested_on"], ""
    )
    headings = (
        summary["task"] + held_out + (", phase " + summary["phase"].astype(str)).where(changes, "")
    )
    order = pd.factorize(headings)[0].argsort(kind="stable")
    for file, measures in _LATEX_TABLES.items():
        if file == "table" and summary["success_rate"].isna().any():
            measures = [*measures, "Return"]
        if any(name in words for name in measures):
            table = words.filter(["Method", "Played", *measures]).iloc[order]
            tables.write_text(
                out / f"{file}.tex", tables.to_latex(table, headings.iloc[order].tolist())
            )


def _task_sections(
    groups: list[Group], summary: pd.DataFrame, gallery: "_Gallery"
) -> Iterator[Section]:
    """One for each task, and one more for each of its test tasks."""
    words, rows = in_words(summary), summary.groupby(["task", "tested_on"], sort=False).indices
    for number, (name, on_task) in enumerate(by_task(groups).items(), 1):
        names = dict.fromkeys(each for group in on_task for each in group.tested_on)
        for test_task, tested_on in enumerate(names):
            own = rows.get((name, tested_on))
            table, notes = (None, []) if own is None else _condensed(words.iloc[own])
            tested = [group for group in on_task if tested_on in group.tested_on]
            shown = [*gallery.curves(number, tested, test_task, tested_on)]
            if not test_task:
                shown += [*_caveats(on_task), *gallery.animations(number, on_task)]
            notes += [each for each in shown if isinstance(each, str)]
            pictures = [each for each in shown if isinstance(each, Picture)]
            title = f"{name}, tested on {tested_on}" if test_task else name
            yield Section(title, notes, table, pictures)


def _caveats(groups: list[Group]) -> Iterator[str]:
    if wrappers := describe(groups[0].runs[0].wrappers):
        yield f"Wrappers: {wrappers}. Steps, success and the optimum are the maze's own."
    if not all(run.is_described for group in groups for run in group.runs):
        yield (
            "Some of these runs do not record all of their env or settings. "
            "Those are pooled only where they were given one label."
        )


@dataclass
class _Gallery:
    """Makes each task's pictures. In place of one that it cannot make, it says why."""

    out: Path
    import_algorithms: bool
    figures_left: int = MOST_FIGURES
    animations_left: int = MOST_ANIMATIONS

    def curves(
        self, number: int, groups: Sequence[Group], test_task: int, tested_on: str
    ) -> Iterator[Picture | str]:
        played = []
        for group in groups:
            if all(group.phases_on(tested_on)):
                played.append(group)
            else:
                yield f"No curve of {group.label}: one of its runs has no episode to show."
        for part, first in enumerate(range(0, len(played), MOST_CURVES), 1):
            if not self.figures_left:
                yield f"A report draws {MOST_FIGURES} figures; for the rest, report fewer runs."
                return
            self.figures_left -= 1
            kind = f"test {test_task} curves" if test_task else "curves"
            path = picture_path(self.out, number, groups[0].task_name, kind, part)
            yield learning_figure(
                played[first : first + MOST_CURVES], path, tested_on if test_task else None
            )

    def animations(self, number: int, groups: Sequence[Group]) -> Iterator[Picture | str]:
        for place, group in enumerate(groups, 1):
            if not self.animations_left:
                yield f"A report has {MOST_ANIMATIONS} animations; for the rest, report fewer runs."
                return
            path = picture_path(self.out, number, group.task_name, place, group.label)
            try:
                yield animate(group, path, self.import_algorithms)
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
    own = without_blanks(words.drop(columns=["Task", "Tested on"], errors="ignore"))
    shared = [name for name in _OFTEN_SHARED if name in own and own[name].nunique() == 1]
    sentence = " ".join(f"{name}: {own[name].iloc[0]}." for name in shared).replace("\n", " ")
    return own.drop(columns=shared), [sentence] if shared else []
