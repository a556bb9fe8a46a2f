"""A run's folder. docs/runs.md describes it.

`run.json` is written first, to claim the folder, and again last, to say that the rest is whole.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, StringConstraints

import hetero_mazes as hm
from baselines.runs.arrays import read_arrays, write_arrays
from baselines.runs.files import locked, replacing
from baselines.runs.record import Run
from baselines.runs.tables import EPISODE_COLUMNS, places_of
from hetero_mazes.validation import located, validated

FORMAT_VERSION = 1
HEADER, POLICY, CHECKPOINT = "run.json", "policy.safetensors", "checkpoint"
EPISODES, EVALUATIONS, TENSORBOARD = "episodes.csv", "evaluations.csv", "tensorboard"
CHECKPOINT_STATE = "state.safetensors"
LOG_NAME = r"^[A-Za-z0-9_-]+$"  # it becomes part of a file's name

Folder = str | PathLike[str]


class Header(BaseModel):
    """What `run.json` holds."""

    format_version: int
    finished: bool
    algorithm: str
    label: str
    settings: dict[str, Any]
    seed: int
    options: dict[str, Any]
    env_name: str
    task: str | None  # a scenario file's text
    spaces: dict[str, str]
    versions: dict[str, str]
    table_rows: float | None
    seconds: float | None
    has_policy: bool
    logs: list[Annotated[str, StringConstraints(pattern=LOG_NAME)]]

    def to_run(self) -> Run:
        """The run without its tables and policy."""
        task = None if self.task is None else _task_from_toml(self.task)
        return Run(task=task, **{name: getattr(self, name) for name in _SAME_IN_BOTH})

    def describes(self, run: Run) -> bool:
        """Whether `run` is the same experiment, however far either has got."""
        mine = self.to_run()
        identity = "algorithm", "settings", "seed", "task"
        return all(getattr(mine, name) == getattr(run, name) for name in identity)


_task_from_toml = lru_cache(1)(hm.Task.from_toml)  # a sweep has many runs of each task
_SAME_IN_BOTH = (
    *("algorithm", "label", "settings", "seed", "options", "env_name", "spaces"),
    *("versions", "table_rows", "seconds"),
)


def read_header(folder: Folder) -> Header:
    path = Path(folder) / HEADER
    if not path.is_file():
        raise FileNotFoundError(f"{folder} holds no run: it has no {HEADER}")
    with located(path):
        fields = json.loads(path.read_text(encoding="utf-8-sig"))
        if not isinstance(fields, dict) or not isinstance(fields.get("format_version"), int):
            raise ValueError("this is not the header of a run: it has no format_version")
        if fields["format_version"] > FORMAT_VERSION:
            raise ValueError(
                f"the format is version {fields['format_version']}, and this release reads up to "
                f"{FORMAT_VERSION}; upgrade hetero-mazes"
            )
        return validated(Header, fields)


def _write_header(run: Run, folder: Path, finished: bool) -> None:
    header = Header(
        format_version=FORMAT_VERSION,
        finished=finished,
        task=run.task.to_toml() if run.task else None,
        has_policy=run.policy_arrays is not None,
        logs=list(run.logs),
        **{name: getattr(run, name) for name in _SAME_IN_BOTH},
    )
    with replacing(folder / HEADER) as draft:
        draft.write_text(json.dumps(header.model_dump(), indent=2) + "\n", encoding="utf-8")


def _is_unfinished(run: Run, folder: Path) -> bool:
    """Whether `folder` holds a start of this same run. Raises if it holds anything else of ours."""
    if (folder / HEADER).exists():
        header = read_header(folder)
        if not header.finished and header.describes(run):
            return True
        raise FileExistsError(f"{folder} already holds a run; choose another folder")
    for pattern in (EPISODES, EVALUATIONS, POLICY, CHECKPOINT, TENSORBOARD, _log_file("*")):
        for path in folder.glob(pattern):
            raise FileExistsError(f"a run would overwrite {path}; choose another folder")
    return False


@contextmanager
def claiming(run: Run, folder: Path) -> Iterator[None]:
    """Hold `folder` for a run in training. One that is refused before it saves any gives it up."""
    checkpoint = folder / CHECKPOINT / CHECKPOINT_STATE
    with locked(folder):
        if _is_unfinished(run, folder) and checkpoint.exists():
            raise FileExistsError(
                f"{folder} already holds a start of this run; `hetero-baselines resume {folder}`"
            )
        _write_header(run, folder, finished=False)
        try:
            yield
        except (ValueError, TypeError):
            if not checkpoint.exists():
                for name in (CHECKPOINT, TENSORBOARD):
                    shutil.rmtree(folder / name, ignore_errors=True)
                (folder / HEADER).unlink()
            raise


def save(run: Run, folder: Folder) -> None:
    """Write `run` to a free folder, or to one that this same run left unfinished."""
    folder = Path(folder)
    with locked(folder):
        if not _is_unfinished(run, folder):
            _write_header(run, folder, finished=False)
        complete(run, folder)


def complete(run: Run, folder: Path) -> None:
    """Write everything to the folder that `run` has claimed."""
    logs = {_log_file(name): table for name, table in run.logs.items()}
    for name, table in {EPISODES: run.episodes, EVALUATIONS: run.evaluations, **logs}.items():
        with replacing(folder / name) as draft:
            table.to_csv(draft, index=False)
    if run.policy_arrays is not None:
        write_arrays(folder / POLICY, run.policy_arrays)
    _write_header(run, folder, finished=True)
    shutil.rmtree(folder / CHECKPOINT, ignore_errors=True)


def load(folder: Folder) -> Run:
    """The run saved in `folder`. No module that it names is imported until its policy is used."""
    header, folder = read_header(folder), Path(folder)
    if not header.finished:
        raise ValueError(f"the run in {folder} is unfinished; `hetero-baselines resume {folder}`")
    with located(folder / HEADER):
        run = header.to_run()
    run.episodes = _read_episodes(folder / EPISODES, run.task)
    run.evaluations = _read_episodes(folder / EVALUATIONS, run.task)
    run.logs = {name: _read_table(folder / _log_file(name)) for name in header.logs}
    run.policy_arrays = read_arrays(folder / POLICY) if header.has_policy else None
    return run


def _log_file(name: str) -> str:
    return f"log-{name}.csv"


def _read_table(path: Path) -> pd.DataFrame:
    with located(path):
        return pd.read_csv(path)


def _read_episodes(path: Path, task: hm.Task | None) -> pd.DataFrame:
    table = _read_table(path)
    with located(path):
        if missing := [name for name in EPISODE_COLUMNS if name not in table]:
            raise ValueError(f"the column {missing[0]!r} is missing")
        if table.empty:  # a header alone does not tell pandas the types
            return pd.DataFrame({n: np.zeros(0, EPISODE_COLUMNS.get(n, float)) for n in table})
        for name, kind in EPISODE_COLUMNS.items():
            if table[name].dtype != kind:
                raise ValueError(f"the column {name!r} must hold only {kind.__name__} values")
        if task:
            places_of(table, task)
    return table
