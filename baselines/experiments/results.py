"""The runs in a folder, and those that should be there and are not."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path

import hetero_mazes as hm
from baselines.algorithm import Arrays
from baselines.experiments.sweep_folder import (
    INDEX,
    failure_note,
    is_finished,
    read_index,
    run_folder,
)
from baselines.runs import storage
from baselines.runs.arrays import read_arrays
from baselines.runs.loading import load
from baselines.runs.record import Run


@dataclass(frozen=True)
class Missing:
    """A run that failed, is unfinished or has not begun."""

    label: str
    task: str
    seed: int
    reason: str


@dataclass
class Results:
    title: str
    runs: list[Run]
    missing: list[Missing] = field(default_factory=list)


Runs = Run | Iterable[Run] | Results | str | PathLike[str]


def load_results(folder: str | PathLike[str]) -> Results:
    """The present study's runs in a sweep's folder; or else every run in or under `folder`."""
    folder = Path(folder)
    if (folder / INDEX).is_file():
        return _load_sweep(folder)
    title = folder.resolve().name
    if (folder / storage.HEADER).is_file():
        return Results(title, [load(folder)])
    results = Results(title, [])
    for found in _runs_and_sweeps_under(folder):
        _add_run_or_sweep(results, found)
    if not results.runs and not results.missing:
        raise FileNotFoundError(f"{folder} holds no runs: no {storage.HEADER} is in or under it")
    return results


def as_results(runs: Runs) -> Results:
    """Whatever `summarize` and `report` are given."""
    if isinstance(runs, Results):
        return runs
    if isinstance(runs, str | PathLike):
        return load_results(runs)
    listed = [runs] if isinstance(runs, Run) else list(runs)
    for run in listed:
        if not isinstance(run, Run):
            raise TypeError(
                f"expected runs, not {type(run).__name__}; baselines.load reads a folder, and "
                "Run.from_episodes takes in a table"
            )
    return Results("Results", listed)


class _RunOnDisk(Run):
    """Leaves its policy in its file until that is used, since a report needs few of them."""

    def __init__(self, folder: Path) -> None:
        vars(self).update(vars(load(folder)))
        self._policy_file = folder.resolve() / storage.POLICY
        if self.policy_arrays is not None:
            del self.policy_arrays

    @cached_property
    def policy_arrays(self) -> Arrays | None:  # type: ignore[override]
        return read_arrays(self._policy_file)


def _load_sweep(out: Path) -> Results:
    """The runs get the names that the study now has for them."""
    index = read_index(out)
    results = Results(index.title, [])
    for listing in index.conditions:
        task, test_tasks = None, tuple[hm.Task, ...]()
        for seed in listing.seeds:
            folder = run_folder(out, listing, seed)
            try:
                if not is_finished(folder):
                    raise ValueError(_why_unfinished(folder))
                run = _RunOnDisk(folder)
            except (OSError, ValueError) as error:
                results.missing.append(Missing(listing.label, listing.task, seed, str(error)))
                continue
            task = task or (run.task and run.task.replace(name=listing.task))
            run.label, run.env_name, run.task = listing.label, listing.task, task
            tested = zip(run.test_tasks, listing.test_tasks, strict=False)
            test_tasks = test_tasks or tuple(each.replace(name=name) for each, name in tested)
            run.test_tasks = test_tasks
            results.runs.append(run)
    return results


def _why_unfinished(folder: Path) -> str:
    if failure_note(folder).exists():
        return failure_note(folder).read_text(encoding="utf-8").partition("\n")[0]
    return "unfinished" if folder.exists() else "not begun"


def _runs_and_sweeps_under(folder: Path) -> Iterator[Path]:
    for child in sorted(folder.iterdir(), key=_natural_order):
        if (child / storage.HEADER).is_file() or (child / INDEX).is_file():
            yield child
        elif child.is_dir() and not child.is_symlink():
            yield from _runs_and_sweeps_under(child)


def _natural_order(path: Path) -> str:
    return re.sub(r"\d+", lambda number: number.group().zfill(20), path.name)


def _add_run_or_sweep(results: Results, folder: Path) -> None:
    if (folder / INDEX).is_file():
        inner = _load_sweep(folder)
        results.runs += inner.runs
        results.missing += inner.missing
        return
    try:
        header = storage.read_header(folder)
    except ValueError as error:
        results.missing.append(Missing(folder.name, "unknown", 0, str(error)))
        return
    try:
        results.runs.append(_RunOnDisk(folder))
    except (OSError, ValueError) as error:
        results.missing.append(Missing(header.label, header.env_name, header.seed, str(error)))
