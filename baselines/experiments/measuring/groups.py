"""Sorting runs into groups that differ only in their seeds."""

import warnings
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import hetero_mazes as hm
from baselines.config.catalog import is_lossy
from baselines.envs.wrappers import describe
from baselines.experiments.measuring.phases import Phase, phases_of
from baselines.runs.record import Run

_LONGEST_HINT = 60  # characters of a value, when it tells two groups apart
_UNKNOWN = "(unknown)"  # stands for all that a run does not record


@dataclass(frozen=True)
class Group:
    """The seeds of one method on one task. No two groups have the same pair of names."""

    task_name: str
    label: str
    runs: list[Run]

    @property
    def task(self) -> hm.Task | None:
        return self.runs[0].task

    @property
    def tested_on(self) -> list[str]:
        """The names of the training task and then of the test tasks, which all differ."""
        names = [self.task_name]
        for number, task in enumerate(self.runs[0].test_tasks, 1):
            names.append(f"{task.name} (test {number})" if task.name in names else task.name)
        return names

    @cached_property
    def phases(self) -> list[list[list[Phase]]]:
        """By the task tested on, and then by run."""
        return [[phases_of(run, n) for run in self.runs] for n in range(len(self.tested_on))]

    def phases_on(self, tested_on: str) -> list[list[Phase]]:
        return self.phases[self.tested_on.index(tested_on)]

    def median_run(self) -> Run:
        """By its last test's makespan, and then by seed. Of two middle runs it is the worse."""
        ranked = sorted(
            (phases[-1].series.last.makespan.mean(), run.seed, place)
            for place, (run, phases) in enumerate(zip(self.runs, self.phases[0], strict=True))
            if phases
        )
        return self.runs[ranked[len(ranked) // 2][-1] if ranked else 0]


def group_runs(runs: Iterable[Run]) -> list[Group]:
    """By task and then by label, each in order of first appearance.

    Runs that share a name but not a task or settings are kept apart, and named for the difference.
    So are those that may differ in what they do not record, unless the user gave them one label.
    """
    groups = []
    tasks = _split([(run.env_name, _task_traits(run), run) for run in runs])
    for task_name, on_task in tasks.items():
        entries = [(run.label, _method_traits(run), run) for run in on_task]
        groups += [Group(task_name, label, seeds) for label, seeds in _split(entries).items()]
        _warn_of_unknown_likeness(task_name, on_task)
    _warn_of_repeated_seeds(groups)
    return groups


def _has_label(run: Run) -> bool:
    return run.has_label or run.label != run.algorithm


def _warn_of_unknown_likeness(task_name: str, runs: Iterable[Run]) -> None:
    unknown = Counter(run.label for run in runs if not (run.is_described or _has_label(run)))
    for label, count in unknown.items():
        if count > 1:
            warnings.warn(
                f"{count} runs of {label} on {task_name} are kept apart, since their env or their "
                "settings are not recorded in full; give one label to those that are alike",
                stacklevel=4,
            )


def by_task(groups: Iterable[Group]) -> dict[str, list[Group]]:
    tasks: dict[str, list[Group]] = {}
    for group in groups:
        tasks.setdefault(group.task_name, []).append(group)
    return tasks


def _warn_of_repeated_seeds(groups: Iterable[Group]) -> None:
    """As when two sweeps in one folder overlap. Imported runs need not have seeds of their own."""
    for group in groups:
        seeds = Counter(run.seed for run in group.runs if run.spaces)
        if seeds.total() > len(seeds):
            warnings.warn(
                f"{group.label} on {group.task_name} has seed {seeds.most_common(1)[0][0]} more "
                "than once; every copy counts as a run, which makes intervals too narrow",
                stacklevel=4,
            )
            return


def _task_traits(run: Run) -> dict[str, Any]:
    if run.task is None:
        return {}
    traits = vars(run.task) | {"change_at": run.task.change_at}
    traits["wrappers"] = describe(run.wrappers) or None
    return {key: traits[key] for key in traits if key not in ("name", "description", "render_mode")}


def _method_traits(run: Run) -> dict[str, Any]:
    options = {key: run.options.get(key) or None for key in ("tests", "eval_every", "has_init")}
    settings = run.settings
    if not run.is_described:  # an object's description holds its address
        settings = {name: value for name, value in settings.items() if not is_lossy(value)}
    traits = {"algorithm": run.algorithm, **settings, **options}
    traits |= {"tested_on": [task.name for task in run.test_tasks], "test_tasks": run.test_tasks}
    if not _has_label(run):
        traits |= {"code": run.code_hash, "init": run.options.get("init")}
        traits[_UNKNOWN] = None if run.is_described else object()
    return traits


def _split(entries: Sequence[tuple[str, dict[str, Any], Run]]) -> dict[str, list[Run]]:
    """The runs of each distinct name and traits, under a name that only they have."""
    variants: dict[str, dict[Hashable, tuple[dict[str, Any], list[Run]]]] = {}
    for name, traits, run in entries:
        variants.setdefault(name, {}).setdefault(_hashable(traits), (traits, []))[1].append(run)

    named: dict[str, list[Run]] = {}
    for name, known in variants.items():
        differing = _differing_keys([traits for traits, _ in known.values()])
        for number, (traits, runs) in enumerate(known.values(), 1):
            hints = [f"{key}={traits.get(key)}" for key in differing]
            unique = f"{name} ({', '.join(hints) or number})" if len(known) > 1 else name
            while unique in named or (unique != name and unique in variants):
                unique += f" ({number})"
            named[unique] = runs
    return named


def _hashable(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _hashable(each)) for key, each in value.items())
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


def _differing_keys(variants: Sequence[Mapping[str, Any]]) -> list[str]:
    """Those whose values are short enough to show, which mazes are not."""
    keys = dict.fromkeys(key for traits in variants for key in traits)
    return [
        key
        for key in keys
        if key not in ("mazes", "changes", "test_tasks", _UNKNOWN)
        and any(traits.get(key) != variants[0].get(key) for traits in variants)
        and all(len(str(traits.get(key))) <= _LONGEST_HINT for traits in variants)
    ]
