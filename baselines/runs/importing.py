"""Checking a table of episodes that other code made, and filling in what follows from it."""

from typing import Any

import numpy as np
import pandas as pd

import hetero_mazes as hm
from baselines.runs.tables import EPISODE_COLUMNS


def checked_episodes(episodes: Any, task: hm.Task | None) -> pd.DataFrame:
    """The standard columns first, in their types; any others are kept after them."""
    table = pd.DataFrame(episodes).reset_index(drop=True)
    if missing := [name for name in ("steps", "success") if name not in table]:
        raise ValueError(f"the column {missing[0]!r} is missing; there are {list(table.columns)}")
    for name in EPISODE_COLUMNS:
        if name in table:
            table[name] = _counts(table[name], most=1 if name == "success" else np.inf)
    if "total_steps" not in table:
        table["total_steps"] = table["steps"].cumsum()
    if not table["total_steps"].is_monotonic_increasing:
        raise ValueError("total_steps falls; give one run's episodes, in the order that they ended")
    if "phase" not in table:
        began = table["total_steps"] - table["steps"]
        table["phase"] = began.map(task.phase_at) if task else 0
    defaults = {"episode": np.arange(len(table)), "maze": 0, "collisions": 0}
    table = table.assign(**{name: value for name, value in defaults.items() if name not in table})
    others = [name for name in table if name not in EPISODE_COLUMNS]
    table = table[[*EPISODE_COLUMNS, *others]].astype(EPISODE_COLUMNS)
    if task:
        _check_mazes_exist(table, task)
    return table


def _counts(column: pd.Series, most: float) -> pd.Series:
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    wrong = ~(numbers.between(0, most) & (numbers % 1 == 0))
    if wrong.any():
        row = int(wrong.idxmax())
        expected = "true or false" if most == 1 else "a whole number, 0 or more"
        raise ValueError(f"{column.name} in row {row} must be {expected}, not {column[row]!s}")
    return numbers


def _check_mazes_exist(table: pd.DataFrame, task: hm.Task) -> None:
    for phase, maze in table.groupby("phase")["maze"].max().items():
        if phase >= len(task.pools) or maze >= len(task.pools[phase]):
            raise ValueError(f"{task.name} has no maze {maze} in phase {phase}")
