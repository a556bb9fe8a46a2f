"""Reading a run's folder, and noticing if it is damaged."""

import math
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

import hetero_mazes as hm
from baselines.algorithm import Arrays
from baselines.config.catalog import BUILT_IN
from baselines.runs import migrations, storage
from baselines.runs.arrays import read_arrays
from baselines.runs.record import Run
from baselines.runs.storage import Folder, Header
from baselines.runs.tables import EPISODE_COLUMNS, TEST_COLUMNS, places_of, to_frame
from hetero_mazes.validation import located
from hetero_mazes.writing import file_hash

_task_from_toml = lru_cache(16)(hm.Task.from_toml)  # a sweep has many runs of each task


def load(folder: Folder, *, import_algorithms: bool = False) -> Run:
    """The run saved in `folder`.

    Using its policy imports a user's algorithm or wrappers only with `import_algorithms`.
    """
    header, folder = storage.read_header(folder), Path(folder)
    if not header.finished:
        why = f"failed ({header.failure})" if header.failure else "is unfinished"
        raise ValueError(f"the run in {folder} {why}; `hetero-baselines resume {folder}`")
    with located(folder / storage.HEADER):
        run = run_of(header, import_algorithms)
    run.episodes = _read_episodes(folder / storage.EPISODES, header, run.task)
    if (saved := header.tables.get(storage.EVALUATIONS)) and not saved.rows:
        run.evaluations = run.episodes.iloc[:0]  # reading even an empty table is slow
    else:
        run.evaluations = _read_episodes(folder / storage.EVALUATIONS, header, run.task)
    run.logs = {name: _read_table(folder / storage.log_file(name), header) for name in header.logs}
    run.policy_arrays = _read_policy(folder / storage.POLICY, header) if header.has_policy else None
    if header.format_version > 1:
        run.tests = _read_tests(folder / storage.TESTS, header, run)
    else:
        run.total_steps = int(run.episodes["total_steps"].to_numpy().max(initial=0))
        with located(folder / storage.EPISODES):
            _require_whole_budget(run)
        if run.algorithm in BUILT_IN:  # a batch's last episodes were still under way
            run.total_steps = max(run.total_steps, run.settings.get("total_steps") or 0)
    return run


def run_of(header: Header, may_import: bool) -> Run:
    """The run without its tables and policy."""
    fields = header.model_dump(include=storage.SAME_IN_A_RUN)
    fields["algorithm"], fields["settings"] = migrations.settings(header.algorithm, header.settings)
    return Run(
        task=None if header.task is None else _task_from_toml(header.task),
        test_tasks=tuple(map(_task_from_toml, header.test_tasks)),
        may_import=may_import,
        **fields,
    )


def _read_policy(path: Path, header: Header) -> Arrays:
    if header.policy_hash and file_hash(path) != header.policy_hash:
        raise ValueError(f"{path} is damaged: it is not as it was saved")
    return read_arrays(path)


def _read_table(path: Path, header: Header) -> pd.DataFrame:
    with located(path):
        # pandas 3.1 reads numbers back exactly, and earlier versions only if asked.
        exactly = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}
        table = pd.read_csv(path, **exactly)
        saved = header.tables.get(path.name)
        found = storage.end_of(table, saved.last_column if saved else None)
        if saved and found.rows != saved.rows:
            raise ValueError(f"it is damaged: it has {found.rows:,} of its {saved.rows:,} rows")
        if saved and saved.last_value is not None:
            last = math.nan if found.last_value is None else found.last_value
            if not math.isclose(last, saved.last_value, rel_tol=1e-6):
                raise ValueError(
                    f"it is damaged: its last {saved.last_column} should be {saved.last_value}"
                )
    return table


def _read_episodes(path: Path, header: Header, task: hm.Task | None) -> pd.DataFrame:
    table = _read_table(path, header)
    with located(path):
        table = _typed(migrations.episodes(table) if header.format_version == 1 else table)
        if task and len(table):
            places_of(table, task)
    return table


def _read_tests(path: Path, header: Header, run: Run) -> pd.DataFrame:
    table, tasks = _read_table(path, header), [run.task, *run.test_tasks]
    with located(path):
        table = _typed(table, TEST_COLUMNS)
        numbers, phases, mazes = (table[name].to_numpy() for name in ("test_task", "phase", "maze"))
        for number in np.unique(numbers):
            if not 0 <= number < len(tasks):
                raise ValueError(f"the run has no test task {number}")
            if task := tasks[number]:
                own = numbers == number
                places_of({"phase": phases[own], "maze": mazes[own]}, task)
    return table


def _typed(table: pd.DataFrame, types: dict[str, type] = EPISODE_COLUMNS) -> pd.DataFrame:
    if missing := [name for name in types if name not in table]:
        raise ValueError(f"the column {missing[0]!r} is missing")
    if table.empty:  # a header alone does not tell pandas the types
        return to_frame({name: np.zeros(0, types.get(name, float)) for name in table})
    found = dict(table.dtypes.items())
    for name, kind in (types | {"success": np.bool_}).items():
        if name == "success" and found[name] != kind and set(table[name].dropna()) <= {True, False}:
            table[name] = table[name].astype("boolean")  # it is missing for some
        elif found[name] != kind and not (kind is np.float64 and found[name] == np.int64):
            raise ValueError(f"the column {name!r} must hold only {kind.__name__} values")
    return table


def _require_whole_budget(run: Run) -> None:
    """Version 1 did not count its rows, but a built-in algorithm always spends its budget."""
    numbers = run.episodes["episode"].to_numpy()
    is_whole = not run.spaces or np.array_equal(numbers, np.arange(len(numbers)))
    if run.algorithm in BUILT_IN and run.spaces:
        is_whole &= len(numbers) >= (run.settings.get("episodes") or 0)
        if run.task and not run.wrappers:
            under_way = run.settings.get("num_envs", 0) * run.settings.get("workers", 1)
            unrecorded = under_way * hm.step_limit(run.task)
            is_whole &= run.total_steps + unrecorded >= (run.settings.get("total_steps") or 0)
    if not is_whole:
        raise ValueError("it is damaged: it has lost rows")
