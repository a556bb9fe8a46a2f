"""Uwano (2022): its three experiments, with `pmrl-plus` beside each, and its claims tested."""

from pathlib import Path

from baselines.experiments.measuring.groups import Group, group_runs
from baselines.experiments.reporting.page import Section, picture_path
from baselines.experiments.reporting.tables import to_text, write_table
from baselines.experiments.results import Results
from baselines.experiments.study import Study
from baselines.papers import packaged_table
from baselines.papers import yielding_claims as claims
from baselines.papers.yielding_claims import A3C, DENSE, LSTM, MAIN, PLUS, POLICY, SIMPLE, VALUE
from baselines.papers.yielding_figures import bids_figure, experiment_figure

FULL_STEPS, FULL_CHANGE = 20_000_000, 10_000_000  # Table 1

EXPERIMENTS = {
    "A3C against PMRL-OM, with and without the LSTM": (MAIN, [LSTM, DENSE, PLUS, A3C]),
    "The LSTM's three places": (MAIN, [LSTM, POLICY, PLUS, VALUE]),
    "The simple maze": (SIMPLE, [LSTM, DENSE, PLUS]),
}


def study(seeds: int | None = None, full: bool = False) -> Study:
    table = packaged_table("yielding", seeds)
    if full:
        for task in table["tasks"]:
            task |= {"total_steps": FULL_STEPS, "change_at": FULL_CHANGE}
    return Study.from_table(table)


def conclude(results: Results, out: Path) -> list[Section]:
    groups = group_runs(results.runs)
    table = claims.verdicts(groups)
    notes = [_scale(groups), *claims.TESTS]
    print(to_text(table), "", *notes, sep="\n")
    write_table(table, out / "paper-table")

    sections = [Section("The paper's claims", notes, table)]
    named = {(group.task_name, group.label): group for group in groups}
    for number, (title, (task, labels)) in enumerate(EXPERIMENTS.items(), 1):
        notes = ["Here pmrl-plus has dense networks only."] if task == SIMPLE else []
        if any(compared := [named.get((task, label)) for label in labels]):
            figure = experiment_figure(compared, picture_path(out, "experiment", number))
            sections.append(Section(title, notes, pictures=[figure]))
    bids = [
        bids_figure(bidders, picture_path(out, "bids", task))
        for task in (MAIN, SIMPLE)
        if (bidders := [named[task, label] for label in (LSTM, PLUS) if (task, label) in named])
    ]
    return [*sections, Section("Bids", pictures=bids)]


def _scale(groups: list[Group]) -> str:
    steps = {group.task_name: group.runs[0].settings["total_steps"] for group in groups}
    ours = " and ".join(f"{count:,} steps on {task}" for task, count in steps.items())
    scale = f"Runs took {ours}; the paper's took {FULL_STEPS:,}."
    if min(steps.values(), default=FULL_STEPS) < FULL_STEPS:
        scale += " Its learners may need longer than this to finish at all; --full gives them that."
    return f"{scale} The mazes are reconstructions."
