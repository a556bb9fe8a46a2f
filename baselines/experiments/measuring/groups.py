"""Sorting runs into groups that differ only in their seeds."""

import warnings
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import hetero_mazes as hm
from baselines.experiments.measuring.phases import phases_of
from baselines.runs.record import Run

_LONGEST_HINT = 40  # characters of a value, when it tells two groups apart


@dataclass(frozen=True)
class Group:
    """The seeds of one method on one task. No two groups have the same pair of names."""

    task_name: str
    label: str
    runs: list[Run]

    @property
    def task(self) -> hm.Task | None:
        return self.runs[0].task

    def median_run(self) -> Run:
        """By final makespan, and then by seed. Of two middle runs it is the worse."""
        ranked = sorted(
            (phases[-1].judged.final.makespan.mean(), run.seed, place)
            for place, run in enumerate(self.runs)
            if (phases := phases_of(run))
        )
        return self.runs[ranked[len(ranked) // 2][-1] if ranked else 0]


def group_runs(runs: Iterable[Run]) -> list[Group]:
    """By task and then by label, each in order of first appearance.

    Runs that share a name but not a task or settings are kept apart, and named for the difference.
    """
    groups = []
    tasks = _split([(run.env_name, _task_traits(run), run) for run in runs])
    for task_name, on_task in tasks.items():
        by_method = _split([(run.label, _method_traits(run), run) for run in on_task])
        groups += [Group(task_name, label, seeds) for label, seeds in by_method.items()]
    _warn_of_repeated_seeds(groups)
    return groups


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
        return {"mazes": run.options.get("task_under_wrappers")}
    traits = vars(run.task) | {"change_at": run.task.change_at}
    return {key: traits[key] for key in traits if key not in ("name", "description", "render_mode")}


def _method_traits(run: Run) -> dict[str, Any]:
    options = {key: run.options.get(key) or None for key in ("eval_every", "has_init")}
    return {"algorithm": run.algorithm, **run.settings, **options}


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
        if key not in ("mazes", "changes")
        and any(traits.get(key) != variants[0].get(key) for traits in variants)
        and all(len(str(traits.get(key))) <= _LONGEST_HINT for traits in variants)
    ]
