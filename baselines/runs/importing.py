"""Checking a table of episodes that other code made, and filling in what follows from it."""

from typing import Any

import numpy as np
import pandas as pd

import hetero_mazes as hm
from baselines.runs.tables import EPISODE_COLUMNS, IF_UNKNOWN, places_of


def checked_episodes(episodes: Any, task: hm.Task | None) -> pd.DataFrame:
    """The standard columns first, in their types; any others are kept after them."""
    table = pd.DataFrame(episodes).reset_index(drop=True)
    if missing := [name for name in ("steps", "success") if name not in table]:
        raise ValueError(f"the column {missing[0]!r} is missing; there are {list(table.columns)}")
    for name, kind in EPISODE_COLUMNS.items():
        if name in table and kind is not np.float64:
            table[name] = _counts(table[name], most=1 if name == "success" else np.inf)
    if "total_steps" not in table:
        table["total_steps"] = table["steps"].cumsum()
    if not table["total_steps"].is_monotonic_increasing:
        raise ValueError("total_steps falls; give one run's episodes, in the order that they ended")
    if task:
        table = table.assign(**places_of(table, task))
    defaults = {"episode": np.arange(len(table)), **IF_UNKNOWN}
    table = table.assign(**{name: value for name, value in defaults.items() if name not in table})
    others = [name for name in table if name not in EPISODE_COLUMNS]
    return table[[*EPISODE_COLUMNS, *others]].astype(EPISODE_COLUMNS | {"success": bool})


def checked_evaluations(
    evaluations: Any, training: pd.DataFrame, task: hm.Task | None
) -> pd.DataFrame:
    """Their clock is that of the `training` episodes, since their own steps do not count."""
    table = pd.DataFrame(evaluations).reset_index(drop=True)
    if "total_steps" in table:
        steps = _counts(table["total_steps"], np.inf)
        rows = (training["total_steps"].searchsorted(steps, "right") - 1).clip(0)
    elif "episode" in table:
        rows = pd.Index(training["episode"]).get_indexer(_counts(table["episode"], np.inf))
        if (rows < 0).any():
            raise ValueError(f"no training episode has the number in row {(rows < 0).argmax()}")
    else:
        raise ValueError("say when each was played, with `total_steps` or `episode`")
    if len(training):
        clock = training.iloc[rows].reset_index(drop=True)
        missing = [name for name in ("episode", "total_steps", "phase") if name not in table]
        table = table.assign(**{name: clock[name] for name in missing})
    return checked_episodes(table, task)


def _counts(column: pd.Series, most: float) -> pd.Series:
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    wrong = ~(numbers.between(0, most) & (numbers % 1 == 0))
    if wrong.any():
        row = int(wrong.idxmax())
        expected = "true or false" if most == 1 else "a whole number, 0 or more"
        raise ValueError(f"{column.name} in row {row} must be {expected}, not {column[row]!s}")
    return numbers
