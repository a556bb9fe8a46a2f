"""A study: algorithms by tasks by seeds, checked as a whole. docs/sweeps.md describes the file."""

import dataclasses
import hashlib
import inspect
import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import hetero_mazes as hm
from baselines.config.catalog import algorithm_class, make_algorithm
from baselines.config.settings import DEFAULT_TESTS
from baselines.envs.wrappers import WrapperLike
from baselines.experiments.study_entries import (
    Choices,
    Entry,
    Table,
    hinting_at_vary,
    one_line,
    with_nones,
)
from baselines.runs.migrations import first_settings, study_entry
from baselines.runs.storage import Header, header_of
from baselines.training.train import OPTIONS, checked_options, plan_run
from hetero_mazes.formats.reading import WHOLE_MAP_WORD, parse_toml, read_file, swapped
from hetero_mazes.tracebacks import is_from_users_code
from hetero_mazes.validation import located, refuse_unknown, unknown, whole_number

MAX_RUNS = 200_000
MAX_CONDITIONS = 5_000  # each is checked by building its env
MAX_TEST_TASKS = 100
_MISTAKES_SHOWN = 12
_TASK_KEYWORDS = {"change_at", *(field.name for field in dataclasses.fields(hm.Task))}
_KEYS = ("title", "algorithms", "tasks", "seeds", "settings", "keywords", "test_tasks", *OPTIONS)
OWN_KEYWORDS = {"changes", "change_at", "phase", "name", "description"}  # test tasks keep theirs


@dataclass(frozen=True)
class Condition:
    """One variant of an algorithm on one task, whose `name` is its label. Each seed is a run."""

    label: str
    algorithm: str
    settings: Table  # all of them, defaults included
    task: hm.Task
    wrappers: list[WrapperLike]
    test_tasks: tuple[hm.Task, ...]
    options: Table  # of `train` itself
    code_hash: str | None
    fingerprint: str
    seeds: tuple[int, ...]


@dataclass(frozen=True)
class Study:
    title: str
    conditions: tuple[Condition, ...]  # task by task

    @classmethod
    def from_table(
        cls, table: Mapping[str, Any], folder: str | PathLike[str] = ".", title: str = "Study"
    ) -> "Study":
        """The study that a parsed file describes. Its paths are relative to `folder`."""
        return _Reader(table, Path(folder)).read(title)


def load_study(path: str | PathLike[str]) -> Study:
    """The study in a TOML file. A `ValueError` lists its mistakes, each with its place."""
    file = Path(path)
    with located(path):
        return Study.from_table(parse_toml(read_file(file)), file.parent, title=file.stem)


def fingerprint(header: Header) -> str:
    """A hash of all that decides a run's results but its seed, and so not of any label."""
    options = header.options
    evaluation = options.get("eval_every"), options.get("eval_all_phases")
    settings = first_settings(header.algorithm, header.settings)
    identity = [header.algorithm, settings, _unnamed(header.task or ""), evaluation]
    # Only what is not usual, so that the folders of format version 1 keep their names.
    unusual = {
        "wrappers": [wrapper.model_dump() for wrapper in header.wrappers],
        "test_tasks": [*map(_unnamed, header.test_tasks)],
        "tests": options.get("tests", DEFAULT_TESTS) - DEFAULT_TESTS,
        "code": header.code_hash,
    }
    identity += [{name: value} for name, value in unusual.items() if value]
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:12]


@lru_cache(maxsize=64)
def _unnamed(scenario: str) -> str:
    table = parse_toml(scenario) | {"name": "", "description": ""}
    return json.dumps(table, sort_keys=True, default=str)


@dataclass(frozen=True)
class _Variant:
    """An entry of `algorithms`, with one value for each setting that it varies."""

    label: str
    algorithm: str
    settings: Table
    tasks: set[str] | None  # the labels of the only ones to run it on
    seeds: tuple[int, ...]


@dataclass(frozen=True)
class _TaskVariant:
    """The same for an entry of `tasks`."""

    task: hm.Task
    budget: Table  # its `total_steps`, if it gives any
    wrappers: list[WrapperLike]
    test_tasks: list[hm.Task]


class _Reader:
    """Reads in stages, and goes on after a mistake to the end of its stage."""

    def __init__(self, table: Mapping[str, Any], folder: Path) -> None:
        self._table, self._folder = table, folder
        self._mistakes: dict[str, str] = {}  # where each was first seen
        self._tasks: dict[str, _TaskVariant] = {}
        self._task_groups: dict[str, list[str]] = {}  # by any label that `tasks = [...]` may give

    def read(self, title: str) -> Study:
        table = self._table
        for key in table:
            with self._at(""):
                refuse_unknown("key", [key], _KEYS)
        self._stop_at_mistakes()

        with self._at("title"):
            title = one_line(table["title"]) if "title" in table else title
        with self._at(""):
            seeds = _seeds(table.get("seeds"))
        with self._at(""):
            options = _options(table)
        algorithms = self._entries("algorithms", "settings")
        tasks = self._entries("tasks", "keywords")
        self._stop_at_mistakes()
        _refuse_too_many([*algorithms.values()], [*tasks.values()], len(seeds))

        for place, entry in tasks.items():
            with self._at(place):
                self._add_tasks(entry)
        variants: list[tuple[str, _Variant]] = []
        for place, entry in algorithms.items():
            with self._at(place):
                variants += [(place, variant) for variant in self._variants(entry, seeds)]
        most_seeds = max((len(variant.seeds) for _, variant in variants), default=0)
        _refuse_too_many([*algorithms.values()], [*tasks.values()], most_seeds)

        conditions: dict[tuple[str, str], Condition] = {}
        for name, task in self._tasks.items():
            for place, variant in variants:
                if variant.tasks is None or name in variant.tasks:
                    with self._at(f"{place} on {name}"):
                        if (variant.label, name) in conditions:
                            raise _repeated(variant.label)
                        made = _condition(variant, task, options)
                        conditions[variant.label, name] = made
        self._stop_at_mistakes()
        return Study(title, tuple(conditions.values()))

    def _entries(self, key: str, shared_key: str) -> dict[str, Entry]:
        """By their places in the file."""
        shared, entries = Choices({}, {}), {}
        with self._at(f"[{shared_key}]"):
            given = Choices.read(self._table.get(shared_key, {}))
            if misplaced := sorted(given.keys & {"name", "label", *_KEYS}):
                raise ValueError(f"{misplaced[0]} does not belong here; put it above this table")
            shared = given
        with self._at(""):
            listed = self._table.get(key)
            if not isinstance(listed, list | tuple) or not listed:
                example = "joint-q" if key == "algorithms" else "Doorway-v0"
                raise ValueError(
                    f'{key} must be a list of one or more, as in {key} = ["{example}"]'
                )
            for number, raw in enumerate(listed, start=1):
                with self._at(place := f"{key}, entry {number}"):
                    entry = Entry.read(raw, shared)
                    entries[f"{place} ({entry.label or entry.name})"] = entry
        return entries

    def _add_tasks(self, entry: Entry) -> None:
        base = self._find_task(entry.name)
        stem = entry.label or base.name
        for label, values in entry.choices.variants(stem):
            if label in self._tasks:
                raise _repeated(label)
            keywords, budget = dict(values), {}
            if "total_steps" in keywords:
                budget["total_steps"] = whole_number(keywords.pop("total_steps"), "total_steps", 1)
            if "episodes" in keywords:
                raise ValueError("a task's budget is total_steps; give episodes to an algorithm")
            wrappers = keywords.pop("wrappers", [])
            if "__main__:" in repr(wrappers):
                raise ValueError("workers cannot import __main__; put the wrapper in a module")
            held_out = keywords.pop("test_tasks", self._table.get("test_tasks", []))
            task = _with_keywords(base, keywords | {"name": label})
            with located("test_tasks"):
                self._tasks[label] = _TaskVariant(
                    task, budget, wrappers, self._test_tasks(held_out, keywords)
                )
            for group in {stem, label}:
                self._task_groups.setdefault(group, []).append(label)

    def _test_tasks(self, listed: Any, keywords: Table) -> list[hm.Task]:
        """They get the training task's `keywords`, so that only the mazes differ unless asked."""
        if not isinstance(listed, list | tuple):
            raise ValueError('must be a list, as in test_tasks = ["PoolTest-v0"]')
        shared, tasks = Choices(keywords, {}).without(OWN_KEYWORDS), []
        for entry in (Entry.read(raw, shared) for raw in listed):
            base = self._find_task(entry.name)
            for label, values in entry.choices.variants(entry.label or base.name):
                tasks.append(_with_keywords(base, values | {"name": label}))
                if len(tasks) > MAX_TEST_TASKS:
                    raise ValueError(f"there are over {MAX_TEST_TASKS}, which is the limit")
        return tasks

    def _find_task(self, name: str) -> hm.Task:
        if name in hm.task_names():
            return hm.get_task(name)
        # `Path.expanduser` would raise for a name that only starts with a tilde.
        path = self._folder / os.path.expanduser(name)  # noqa: PTH111
        if path.suffix or path.is_file():
            return hm.get_task(path)
        raise unknown("task", name, hm.task_names())

    def _variants(self, entry: Entry, seeds: tuple[int, ...]) -> Iterator[_Variant]:
        if entry.name.startswith("__main__:"):
            raise ValueError("workers cannot import __main__; put the algorithm in a module")
        constructor = algorithm_class(entry.name)
        only = entry.choices.fixed.get("tasks")
        if only is not None:
            if not (isinstance(only, list) and only and all(isinstance(t, str) for t in only)):
                raise ValueError(f"tasks must be a list of the labels of tasks, not {only!r}")
            if not self._mistakes:  # or else a label may be missing because its task was refused
                refuse_unknown("task", only, self._task_groups)
            only = {label for group in only for label in self._task_groups.get(group, ())}
        if "seeds" in entry.choices.fixed:
            seeds = _seeds(entry.choices.fixed["seeds"])
        if varied := sorted(entry.choices.varied.keys() & {"seeds", "tasks"}):
            raise ValueError(f"{varied[0]} is a list already; take it out of vary")
        choices = entry.choices.without({"seeds", "tasks"})
        # A constructor may require `total_steps`, so it is tried with its first task's.
        budget = next((t.budget for name, t in self._tasks.items() if not only or name in only), {})
        for label, values in choices.variants(entry.label or entry.name):
            if misplaced := sorted(values.keys() & _KEYS):
                raise ValueError(f"{misplaced[0]} is the whole study's; put it at the top")
            name, values = study_entry(entry.name, values)
            settings = with_nones(values, algorithm_class(name))
            for key in sorted(settings.keys() & _TASK_KEYWORDS):
                if key not in inspect.signature(constructor).parameters:
                    raise ValueError(f"{key} is a keyword of the task; put it under [keywords]")
            with hinting_at_vary(settings):
                make_algorithm(name, _with_budget(settings, budget))
            yield _Variant(label, name, settings, only, seeds)

    @contextmanager
    def _at(self, place: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, TypeError) as error:
            if is_from_users_code(error):
                raise  # a bug there needs its traceback
            cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else error
            self._mistakes.setdefault(str(cause), place)

    def _stop_at_mistakes(self) -> None:
        lines = [f"{place}: {cause}" if place else cause for cause, place in self._mistakes.items()]
        if len(lines) > 1:
            raise ValueError("\n  ".join([f"{len(lines)} mistakes", *lines[:_MISTAKES_SHOWN]]))
        if lines:
            raise ValueError(lines[0])


def _with_budget(settings: Table, budget: Table) -> Table:
    """An algorithm's own budget wins over its task's."""
    return Choices(settings, {}).over(Choices(budget, {})).fixed


def _with_keywords(task: hm.Task, values: Table) -> hm.Task:
    keywords = with_nones(values, hm.Task)
    if "view_radius" in keywords:
        keywords["view_radius"] = swapped(keywords["view_radius"], WHOLE_MAP_WORD, None)
    with hinting_at_vary(keywords):
        return task.replace(**keywords)


def _condition(variant: _Variant, on: _TaskVariant, options: Table) -> Condition:
    settings = _with_budget(variant.settings, on.budget)
    run, _ = plan_run(variant.algorithm, on.task, settings, options, on.wrappers, on.test_tasks)
    return Condition(
        label=variant.label,
        algorithm=run.algorithm,
        settings=run.settings,
        task=on.task,
        wrappers=on.wrappers,
        test_tasks=run.test_tasks,
        options=options,
        code_hash=run.code_hash,
        fingerprint=fingerprint(header_of(run)),
        seeds=variant.seeds,
    )


def _seeds(given: Any) -> tuple[int, ...]:
    if given is None or given == []:
        raise ValueError("seeds is missing: a count, as in seeds = 20, or a list")
    if not isinstance(given, list | tuple | range):
        return tuple(range(whole_number(given, "seeds", least=1, most=MAX_RUNS)))
    seeds = Counter(whole_number(seed, "each of the seeds") for seed in given)
    for seed, count in seeds.items():
        if count > 1:
            raise ValueError(f"seeds has {seed} more than once")
    return tuple(seeds)


def _options(table: Mapping[str, Any]) -> Table:
    all_phases = table.get("eval_all_phases", False)
    if not isinstance(all_phases, bool):
        raise ValueError(f"eval_all_phases must be true or false, not {all_phases!r}")
    return checked_options(table)


def _refuse_too_many(algorithms: list[Entry], tasks: list[Entry], seeds: int) -> None:
    variants, task_count = (
        sum(e.choices.count for e in entries) for entries in (algorithms, tasks)
    )
    if variants * task_count > MAX_CONDITIONS or variants * task_count * seeds > MAX_RUNS:
        raise ValueError(
            f"{variants:,} algorithms × {task_count:,} tasks × {seeds:,} seeds is too many: the "
            f"limits are {MAX_CONDITIONS:,} pairs of algorithm and task, and {MAX_RUNS:,} runs"
        )


def _repeated(label: str) -> ValueError:
    return ValueError(f"the label {label!r} is used twice; give one of the two another `label`")
