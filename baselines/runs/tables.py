"""Tables that grow as a run goes, at the cost of their values alone."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

import hetero_mazes as hm
from baselines.algorithm import Arrays, Episodes
from hetero_mazes.validation import refuse_unknown

EPISODE_COLUMNS: dict[str, type] = {
    "episode": np.int64,
    "total_steps": np.int64,
    "phase": np.int64,
    "maze": np.int64,
    "steps": np.int64,
    "success": np.bool_,
    "collisions": np.int64,
}
ZERO_IF_UNKNOWN = {"phase": 0, "maze": 0, "collisions": 0}


def episode_columns(episodes: Episodes, agents: Sequence[Any], first: int = 0) -> Arrays:
    """The columns of `run.episodes`, with the episodes numbered from `first`."""
    refuse_unknown("column", episodes, (*EPISODE_COLUMNS, "returns"))
    count = np.size(episodes.get("steps", 0))
    given = {"episode": np.arange(first, first + count), **ZERO_IF_UNKNOWN, **episodes}
    if missing := [name for name in (*EPISODE_COLUMNS, "returns") if name not in given]:
        raise ValueError(f"episodes need {' and '.join(missing)} too")
    columns: Arrays = {}
    for name, kind in EPISODE_COLUMNS.items():
        columns[name] = np.empty(count, kind)
        columns[name][:] = given[name]
    returns = np.asarray(given["returns"], np.float64)
    if returns.size != count * len(agents):
        raise ValueError(f"returns has shape {returns.shape}, not ({count}, {len(agents)} agents)")
    by_agent = returns.reshape(count, len(agents)).T
    return columns | {f"return_{agent}": row for agent, row in zip(agents, by_agent, strict=True)}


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


def no_episodes(agents: Sequence[Any]) -> Arrays:
    empty: Episodes = {"steps": [], "total_steps": [], "success": [], "returns": []}
    return episode_columns(empty, agents)


def episode_frame(episodes: Episodes, agents: Sequence[Any]) -> pd.DataFrame:
    return pd.DataFrame(episode_columns(episodes, agents))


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

    def rows_from(self, first: int) -> Arrays:
        return {
            name: np.frombuffer(self._bytes[name], kind)[first:].copy()
            for name, kind in self.types.items()
        }

    def to_frame(self) -> pd.DataFrame:
        """Shares the table's memory, so nothing can be added afterwards."""
        columns = {name: np.frombuffer(self._bytes[name], t) for name, t in self.types.items()}
        return pd.DataFrame(columns, copy=False)
