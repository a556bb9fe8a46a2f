"""Tables that grow as a run goes, at the cost of their values alone."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import hetero_mazes as hm
from baselines.algorithm import Arrays, Episodes
from baselines.envs.episode_statistics import UNKNOWN
from hetero_mazes.validation import refuse_unknown

EPISODES, EVALUATIONS, TESTS = ".episodes", ".evaluations", ".tests"  # no log can have these names
EPISODE_COLUMNS: dict[str, type] = {
    "episode": np.int64,
    "total_steps": np.int64,
    "phase": np.int64,
    "maze": np.int64,
    "steps": np.int64,
    "success": np.int8,  # 1, 0 or UNKNOWN; in a DataFrame, true, false or missing
    "collisions": np.int64,
    "arrival_rate": np.float64,
    "sum_of_costs": np.float64,
}
TEST_COLUMNS: dict[str, type] = {
    "test_task": np.int64,
    "training_phase": np.int64,
    "whole": np.bool_,
    "greedy": np.bool_,
    **EPISODE_COLUMNS,
    "mean_return": np.float64,
}
IF_UNKNOWN = {
    "phase": 0,
    "maze": 0,
    "collisions": 0,
    "arrival_rate": np.nan,
    "sum_of_costs": np.nan,
}


def checked_columns(episodes: Episodes, agents: int) -> Arrays:
    """`episodes` with every column, as new arrays of the right types and shapes."""
    refuse_unknown("column", episodes.keys() - EPISODE_COLUMNS, (*EPISODE_COLUMNS, "returns"))
    count = np.size(episodes.get("steps", 0))
    given = {"episode": 0, **IF_UNKNOWN, **episodes}
    if missing := [name for name in (*EPISODE_COLUMNS, "returns") if name not in given]:
        raise ValueError(f"episodes need {' and '.join(missing)} too")
    returns = np.asarray(given["returns"], np.float64)
    if returns.size != count * agents:
        raise ValueError(f"returns has shape {returns.shape}, not ({count}, {agents} agents)")
    return _filled(EPISODE_COLUMNS, given, count) | {"returns": returns.reshape(count, agents)}


def episode_columns(episodes: Episodes, agents: Sequence[Any], first: int = 0) -> Arrays:
    """The columns of `run.episodes`, with the episodes numbered from `first`."""
    columns = checked_columns(episodes, len(agents))
    columns["episode"] = np.arange(first, first + len(columns["steps"]))
    by_agent = zip(agents, columns.pop("returns").T, strict=True)
    return columns | {f"return_{agent}": returns for agent, returns in by_agent}


def columns_of_test(played: Arrays, facts: Mapping[str, Any]) -> Arrays:
    """The columns of `run.tests`, where `facts` hold for all of the episodes."""
    returns = played["returns"]
    given = {**played, **facts, "mean_return": returns.sum(axis=1) / returns.shape[1]}
    return _filled(TEST_COLUMNS, given, len(played["steps"]))


def no_tests() -> Arrays:
    return {name: np.zeros(0, kind) for name, kind in TEST_COLUMNS.items()}


def _filled(types: Mapping[str, type], given: Mapping[str, Any], count: int) -> Arrays:
    columns: Arrays = {name: np.empty(count, kind) for name, kind in types.items()}
    for name, values in columns.items():
        values[:] = given[name]
    return columns


def to_frame(columns: Mapping[str, Any]) -> pd.DataFrame:
    """Shares the columns' memory."""
    if (success := columns.get("success")) is not None and success.dtype == np.int8:
        unknown = success == UNKNOWN
        flags = pd.arrays.BooleanArray(success == 1, unknown) if unknown.any() else success != 0
        columns = {**columns, "success": flags}
    return pd.DataFrame(columns, copy=False)


def places_of(episodes: Any, task: hm.Task) -> Arrays:
    """The `phase` and `maze` of episodes on `task`: checked if given, and else worked out."""
    if "phase" in episodes:
        phases = np.asarray(episodes["phase"], np.int64)
    else:
        began = np.ravel(np.subtract(episodes.get("total_steps", 0), episodes.get("steps", 0)))
        phases = np.array([task.phase_at(steps) for steps in began.tolist()], np.int64)
    sizes = np.array([*map(len, task.pools), 0])  # the last is for any phase that is not there
    sizes = sizes[np.clip(phases, -1, len(task.pools))]
    if "maze" not in episodes and (sizes > 1).any():
        raise ValueError(f"{task.name} has a pool, so each episode needs `maze`, its index there")
    mazes = np.asarray(episodes.get("maze", 0), np.int64)
    if (absent := (mazes < 0) | (mazes >= sizes)).any():
        phase, maze = (np.broadcast_to(a, absent.shape)[absent][0] for a in (phases, mazes))
        raise ValueError(f"{task.name} has no maze {maze} in phase {phase}")
    return {"phase": phases, "maze": mazes}


class GrowingTable:
    """Columns with the names and types of the first that it is given."""

    def __init__(self, columns: Arrays) -> None:
        self.types = {name: values.dtype for name, values in columns.items()}
        self._bytes = {name: bytearray() for name in columns}
        self.length = 0
        self.extend(columns)

    def extend(self, columns: Mapping[str, Any]) -> None:
        if columns.keys() != self.types.keys():
            raise ValueError(f"this table has the columns {list(self.types)}, not {list(columns)}")
        for name, kind in self.types.items():
            self._bytes[name] += np.asarray(columns[name], kind).tobytes()
        self.length += np.size(next(iter(columns.values())))

    def column(self, name: str, first: int = 0) -> NDArray[Any]:
        return np.frombuffer(self._bytes[name], self.types[name])[first:].copy()

    def rows_from(self, first: int) -> Arrays:
        return {name: self.column(name, first) for name in self.types}

    def cut(self, length: int) -> None:
        """Keep only the first rows."""
        for name, kind in self.types.items():
            del self._bytes[name][length * kind.itemsize :]
        self.length = length

    def to_frame(self) -> pd.DataFrame:
        """Shares the table's memory, so nothing can be added afterwards."""
        return to_frame(
            {name: np.frombuffer(self._bytes[name], t) for name, t in self.types.items()}
        )
