"""A run: what was trained, on what, and how it went."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import metadata
from os import PathLike
from typing import Any

import pandas as pd
from pettingzoo import ParallelEnv

import hetero_mazes as hm
from baselines.algorithm import Algorithm, Arrays, LoadsPolicy, Policy, SavesItself
from baselines.catalog import as_json, make_algorithm
from baselines.runs.arrays import SavedArrays
from baselines.runs.importing import checked_episodes, checked_evaluations
from hetero_mazes.validation import located, whole_number

_LIBRARIES = ("hetero-mazes", "numpy", "numba", "pettingzoo", "gymnasium", "pandas", "torch")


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
    task: hm.Task | None  # None after training on a wrapped or foreign env
    env_name: str
    spaces: dict[str, str]  # by agent
    label: str = ""  # for tables and figures; by default the algorithm's name
    options: dict[str, Any] = field(default_factory=dict)  # those of `train` itself
    versions: dict[str, str] = field(default_factory=lambda: dict(library_versions()))

    episodes: pd.DataFrame = field(default_factory=pd.DataFrame)
    evaluations: pd.DataFrame = field(default_factory=pd.DataFrame)
    logs: dict[str, pd.DataFrame] = field(default_factory=dict)
    table_rows: float | None = None
    seconds: float | None = None
    policy_arrays: Arrays | None = None
    env: ParallelEnv | None = None  # where there is no task; never saved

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
        )

    @property
    def last_phase(self) -> int:
        """The phase in which training ended."""
        return int(self.episodes["phase"].max()) if len(self.episodes) else 0

    @cached_property
    def learner(self) -> Algorithm:
        """The algorithm with its settings. Asking for it imports the module that the run names."""
        if not self.spaces:
            raise ValueError("this run holds only episodes, with no algorithm or policy to use")
        return make_algorithm(self.algorithm, self.settings)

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

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the run where `load` finds it. A folder that holds another run is refused."""
        from baselines.runs.storage import save

        save(self, folder)

    def __getstate__(self) -> dict[str, Any]:
        """Between processes a policy travels as arrays, where it can."""
        state = dict(vars(self))
        if self.policy_arrays is not None and isinstance(state.get("learner"), LoadsPolicy):
            state.pop("policy", None)
        return state

    def __repr__(self) -> str:
        played = f"{len(self.episodes):,} episodes"
        return f"<Run of {self.algorithm} on {self.env_name}, seed {self.seed}, {played}>"
