"""A run: what was trained, on what, and how it went."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import metadata
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from pettingzoo import ParallelEnv

import hetero_mazes as hm
from baselines.algorithm import Algorithm, Arrays, LoadsPolicy, Policy, SavesItself
from baselines.config.catalog import as_json, is_at_hand, make_algorithm
from baselines.config.user_code import CONSENT, already_imported
from baselines.envs.spaces import adapted, require_same_spaces
from baselines.envs.wrappers import WrapperLike, WrapperRecord, as_arguments, describe, wrap
from baselines.runs import storage
from baselines.runs.arrays import SavedArrays
from baselines.runs.importing import checked_episodes, checked_evaluations
from baselines.runs.tables import no_tests, to_frame
from hetero_mazes.validation import located, whole_number

_LIBRARIES = ("hetero-mazes", "numpy", "numba", "pettingzoo", "gymnasium", "pandas", "torch")
_NO_TESTS = to_frame(no_tests())


@cache
def library_versions() -> dict[str, str]:
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in _LIBRARIES}
    return {name: package.version for name, package in found.items() if package}


@dataclass(eq=False, repr=False)
class Run:
    """What `train` returns and `load` gives back."""

    algorithm: str
    settings: dict[str, Any]
    seed: int
    task: hm.Task | None  # None after training on another library's env
    env_name: str
    spaces: dict[str, str]  # by agent
    label: str = ""  # for tables and figures; by default the algorithm's name
    options: dict[str, Any] = field(default_factory=dict)  # those of `train` itself
    versions: dict[str, str] = field(default_factory=lambda: dict(library_versions()))
    wrappers: list[WrapperRecord] = field(default_factory=list)
    test_tasks: tuple[hm.Task, ...] = ()
    code_hash: str | None = None  # of the user's own modules
    has_label: bool = False  # from the user, who so vouches that runs with it are alike
    is_described: bool = True  # the record tells it from any run that differs but by its seed

    episodes: pd.DataFrame = field(default_factory=pd.DataFrame)
    evaluations: pd.DataFrame = field(default_factory=pd.DataFrame)
    tests: pd.DataFrame = field(default_factory=lambda: _NO_TESTS.copy(deep=False))
    logs: dict[str, pd.DataFrame] = field(default_factory=dict)
    total_steps: int = 0  # played in training, those of unfinished episodes included
    table_rows: float | None = None
    seconds: float | None = None
    policy_arrays: Arrays | None = None
    env: ParallelEnv | None = None  # if it is not a bare task's; never saved
    may_import: bool = False  # the user has agreed to import the modules that it names

    def __post_init__(self) -> None:
        self.label = self.label or self.algorithm

    @classmethod
    def from_episodes(
        cls,
        episodes: Any,
        task: hm.TaskLike | None = None,
        *,
        algorithm: str = "external",
        seed: int = 0,
        settings: dict[str, Any] | None = None,
        evaluations: Any = None,
    ) -> "Run":
        """Take in results made by other code, so that they can be measured and reported.

        `episodes` is anything that makes a DataFrame, with at least `steps` and `success`.
        """
        known = None if task is None else hm.get_task(task)
        with located("episodes"):
            table = checked_episodes(episodes, known)
        with located("evaluations"):
            tried = (
                table[:0] if evaluations is None else checked_evaluations(evaluations, table, known)
            )
        return cls(
            algorithm=algorithm,
            settings=as_json(dict(settings or {})),
            seed=whole_number(seed, "seed"),
            task=known,
            env_name=known.name if known else "unknown",
            spaces={},
            episodes=table,
            evaluations=tried,
            total_steps=int(table["total_steps"].to_numpy().max(initial=0)),
        )

    @property
    def last_phase(self) -> int:
        """The phase in which training ended."""
        played = self.episodes.get("phase", ()), self.tests["training_phase"]
        return int(max(np.asarray(phases).max(initial=0) for phases in played))

    @cached_property
    def learner(self) -> Algorithm:
        """The algorithm with its settings."""
        if not self.spaces:
            raise ValueError("this run holds only episodes, with no algorithm or policy to use")
        if not (self.may_import or is_at_hand(self.algorithm)):
            raise ValueError(f"this run would import {self.algorithm}; {CONSENT}")
        encoder = str(self.settings.get("encoder"))
        if ":" in encoder and not (self.may_import or already_imported(encoder)):
            raise ValueError(f"this run would import {encoder}; {CONSENT}")
        return make_algorithm(self.algorithm, self.settings)

    def wrappers_to_import(self) -> list[WrapperLike]:
        """Raises unless they are recorded in full, and the user has agreed."""
        trained = f"this run was trained under {describe(self.wrappers)}"
        if (arguments := as_arguments(self.wrappers)) is None:
            raise ValueError(
                f"{trained}, which it cannot rebuild; name them with --wrappers, or in Python pass "
                "wrappers=[...] or the wrapped env"
            )
        if arguments and not self.may_import:
            names = ", ".join(record["name"] for record in self.wrappers)
            raise ValueError(f"{trained}, so it would import {names}; {CONSENT}")
        return arguments

    def wrapped_env(self) -> ParallelEnv:
        """The task inside the wrappers that it was trained in."""
        if self.env is None and self.task:
            wrappers = self.wrappers_to_import()
            self.env = wrap(hm.parallel_env(adapted(self.task, self.learner)), wrappers)[0]
        return self.env

    def require_fit(self, env: ParallelEnv) -> None:
        """Raise unless this run's policy would read the observations of `env` rightly."""
        came_wrapped = as_arguments(self.wrappers) is None  # and so was played as it came
        played = self.task and (self.task if came_wrapped else adapted(self.task, self.learner))
        require_same_spaces(self.spaces, played, env)

    @cached_property
    def policy(self) -> Policy:
        """The trained policy."""
        if not isinstance(self.learner, LoadsPolicy) or self.policy_arrays is None:
            raise ValueError(
                f"this run has no saved policy: for that, {self.algorithm} needs `load_policy`, "
                "and its policy needs `arrays`"
            )
        return self.learner.load_policy(SavedArrays(self.policy_arrays))

    def keep(self, learner: Algorithm, policy: Policy) -> None:
        """Hold the outcome of training."""
        self.learner, self.policy = learner, policy
        self.policy_arrays = policy.arrays() if isinstance(policy, SavesItself) else None
        self.table_rows = getattr(policy, "table_rows", None)

    def take_policy_edits(self) -> None:
        """Bring `policy_arrays` up to date with a policy that the user may have changed."""
        policy, before = vars(self).get("policy"), self.policy_arrays
        if before is None or not isinstance(policy, SavesItself):
            return
        arrays = policy.arrays()
        shapes = [{name: a.shape for name, a in each.items()} for each in (arrays, before)]
        if shapes[0] != shapes[1] and isinstance(self.learner, LoadsPolicy):
            with located("the policy was changed, so that its algorithm could not load it"):
                self.learner.load_policy(SavedArrays(arrays))
        self.policy_arrays = arrays

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the run where `load` finds it. A folder that holds another run is refused."""
        self.take_policy_edits()
        storage.save(self, folder)

    def __getstate__(self) -> dict[str, Any]:
        """Between processes a policy travels as arrays, where it can."""
        self.take_policy_edits()
        state = dict(vars(self))
        if self.policy_arrays is not None and isinstance(state.get("learner"), LoadsPolicy):
            state.pop("policy", None)
        return state

    def __repr__(self) -> str:
        played = f"{len(self.episodes):,} episodes"
        return f"<Run of {self.algorithm} on {self.env_name}, seed {self.seed}, {played}>"
