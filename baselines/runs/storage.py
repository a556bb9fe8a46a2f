"""Writing a run's folder. docs/runs.md describes it.

`run.json` is written first, to claim the folder, and again last, to say that the rest is whole.
"""

import itertools
import json
import math
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import pandas as pd
from pydantic import BaseModel, StringConstraints

from baselines.runs import migrations
from baselines.runs.arrays import write_arrays
from baselines.runs.locking import locked
from hetero_mazes.validation import located, validated
from hetero_mazes.writing import file_hash, replacing, write_text

if TYPE_CHECKING:
    from baselines.runs.record import Run

FORMAT_VERSION = 2
HEADER, POLICY, CHECKPOINT = "run.json", "policy.safetensors", "checkpoint"
EPISODES, EVALUATIONS, TESTS = "episodes.csv", "evaluations.csv", "tests.csv"
TENSORBOARD, CHECKPOINT_STATE = "tensorboard", "state.safetensors"
LOG_NAME = r"^[A-Za-z0-9_-]+$"  # it becomes part of a file's name

Folder = str | PathLike[str]


class NewerFormat(ValueError):
    """A run that is sound, as far as we know, but from a later release."""


class Wrapper(BaseModel):
    name: str
    settings: dict[str, Any] | None


class TableEnd(BaseModel):
    """Enough to notice that a table was cut short, however it has been saved since."""

    rows: int
    last_column: str
    last_value: float | None  # if it is a finite number


class Header(BaseModel):
    """What `run.json` holds."""

    format_version: int
    finished: bool
    failure: str | None = None  # why an unfinished run stopped, if it raised an error
    algorithm: str
    label: str
    has_label: bool
    settings: dict[str, Any]
    code_hash: str | None = None
    is_described: bool
    seed: int
    options: dict[str, Any]
    env_name: str
    task: str | None  # a scenario file's text
    wrappers: list[Wrapper]
    test_tasks: list[str] = []
    spaces: dict[str, str]
    versions: dict[str, str]
    total_steps: int = 0
    table_rows: float | None
    seconds: float | None
    has_policy: bool
    policy_hash: str | None = None
    logs: list[Annotated[str, StringConstraints(pattern=LOG_NAME)]]
    tables: dict[str, TableEnd] = {}  # by file


SAME_IN_A_RUN = {
    *("algorithm", "label", "has_label", "settings", "code_hash", "is_described", "seed"),
    *("options", "env_name", "wrappers", "spaces", "versions", "total_steps", "table_rows"),
    "seconds",
}
_IDENTITY = {"algorithm", "settings", "seed", "task", "wrappers"}


def log_file(name: str) -> str:
    return f"log-{name}.csv"


def read_header(folder: Folder) -> Header:
    path = Path(folder) / HEADER
    if not path.is_file():
        raise FileNotFoundError(f"{folder} holds no run: it has no {HEADER}")
    with located(path):
        fields = json.loads(path.read_text(encoding="utf-8-sig"))
        if not isinstance(fields, dict) or not isinstance(fields.get("format_version"), int):
            raise ValueError("this is not the header of a run: it has no format_version")
        if fields["format_version"] <= FORMAT_VERSION:
            return validated(Header, migrations.header(fields))
    raise NewerFormat(
        f"{path}: the format is version {fields['format_version']}, and this release reads up to "
        f"{FORMAT_VERSION}; upgrade hetero-mazes"
    )


def header_of(run: "Run") -> Header:
    return Header(
        format_version=FORMAT_VERSION,
        finished=False,
        task=run.task.to_toml() if run.task else None,
        test_tasks=[task.to_toml() for task in run.test_tasks],
        has_policy=run.policy_arrays is not None,
        logs=list(run.logs),
        **{name: getattr(run, name) for name in SAME_IN_A_RUN},
    )


def _write_header(header: Header, folder: Path, **changes: Any) -> None:
    fields = header.model_copy(update=changes).model_dump()
    write_text(folder / HEADER, json.dumps(fields, indent=2) + "\n")


def _files_in(folder: Path) -> list[Path]:
    """Those that have the names of a run's files."""
    names = HEADER, EPISODES, EVALUATIONS, TESTS, POLICY, CHECKPOINT, TENSORBOARD, log_file("*")
    return [path for name in names for path in folder.glob(name)]


def free_name(stem: Path) -> Path:
    """The first of `stem-1`, `stem-2` and so on that does not exist."""
    names = (stem.with_name(f"{stem.name}-{number}") for number in itertools.count(1))
    return next(path for path in names if not path.exists())


def _claim(run: "Run", folder: Path) -> None:
    """Raises unless `folder` is free, holds a start of this same run, or a run that only failed."""
    header, found = header_of(run), _files_in(folder)
    if folder / HEADER in found:
        old = read_header(folder)
        is_same = old.model_dump(include=_IDENTITY) == header.model_dump(include=_IDENTITY)
        if old.failure and not (folder / CHECKPOINT / CHECKPOINT_STATE).exists():
            (aside := free_name(folder / "failed")).mkdir()
            for path in reversed(found):  # the header last, so that a crash leaves no stray files
                path.rename(aside / path.name)
        elif old.finished or not is_same:
            raise FileExistsError(f"{folder} already holds a run; choose another folder")
    elif found:
        raise FileExistsError(f"a run would overwrite {found[0]}; choose another folder")
    _write_header(header, folder)


@contextmanager
def claiming(run: "Run", folder: Path) -> Iterator[None]:
    """Hold `folder` for a run in training."""
    with locked(folder):
        if (folder / CHECKPOINT / CHECKPOINT_STATE).exists() and (folder / HEADER).exists():
            raise FileExistsError(
                f"{folder} already holds a start of a run; `hetero-baselines resume {folder}`"
            )
        _claim(run, folder)
        with noting_failure(run, folder):
            yield


@contextmanager
def noting_failure(run: "Run", folder: Path) -> Iterator[None]:
    """A run that raises an error keeps its record, with the cause."""
    try:
        yield
    except Exception as error:
        with suppress(OSError):  # the error may be a full disk
            if not read_header(folder).finished:  # as when a last warning is made an error
                _write_header(header_of(run), folder, failure=f"{type(error).__name__}: {error}")
        raise


def save(run: "Run", folder: Folder) -> None:
    """Write `run` to a free folder, or to one that this same run left unfinished."""
    folder = Path(folder)
    with locked(folder):
        _claim(run, folder)
        complete(run, folder)


def complete(run: "Run", folder: Path) -> None:
    """Write everything to the folder that `run` has claimed."""
    tables = {EPISODES: run.episodes, EVALUATIONS: run.evaluations, TESTS: run.tests}
    tables |= {log_file(name): table for name, table in run.logs.items()}
    for name, table in tables.items():
        with replacing(folder / name) as draft:
            table.to_csv(draft, index=False)
    policy_hash = None
    if run.policy_arrays is not None:
        write_arrays(folder / POLICY, run.policy_arrays)
        policy_hash = file_hash(folder / POLICY)
    ends = {name: end_of(table) for name, table in tables.items()}
    _write_header(header_of(run), folder, finished=True, tables=ends, policy_hash=policy_hash)
    shutil.rmtree(folder / CHECKPOINT, ignore_errors=True)


def end_of(table: pd.DataFrame, column: str | None = None) -> TableEnd:
    column = column or str(table.columns[-1] if table.shape[1] else "")
    last: Any = table[column].iat[-1] if len(table) and column in table else None
    is_finite = pd.api.types.is_number(last) and math.isfinite(last)
    return TableEnd(
        rows=len(table), last_column=column, last_value=float(last) if is_finite else None
    )
