"""The engine's state as named arrays, and back again after checks."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hetero_mazes.engine.arrays import NO_GOAL, Layout, State, build_state
from hetero_mazes.limits import MAX_COUNT

Snapshot = dict[str, NDArray[Any]]


def _fields(state: State) -> Snapshot:
    """Views into `state`, by name."""
    records = state.episodes, state.agents
    return {name: array[name] for array in records for name in array.dtype.names or ()}


def take_snapshot(state: State) -> Snapshot:
    return {name: values.copy() for name, values in _fields(state).items()}


def read_snapshot(snapshot: Mapping[str, NDArray[Any]], layout: Layout, copies: int) -> State:
    """The state in `snapshot`. It may come from a file, and compiled code would trust it."""
    state = build_state(layout, copies)
    for name, values in _fields(state).items():
        if name not in snapshot or np.shape(snapshot[name]) != values.shape:
            raise ValueError(f"the snapshot is not of this env: {name!r} must be {values.shape}")
        with np.errstate(invalid="ignore"):
            values[...] = snapshot[name]
        if not np.array_equal(values, snapshot[name], equal_nan=values.dtype.kind == "f"):
            raise ValueError(f"the snapshot is damaged: {name!r} must hold {values.dtype} values")

    def require_within(name: str, least: int, limit: Any) -> None:
        values = _fields(state)[name]
        if ((values < least) | (values >= limit)).any():
            raise ValueError(f"the snapshot is not of this env: {name!r} is out of range")

    require_within("steps", 0, MAX_COUNT)
    require_within("maze", 0, len(layout.mazes))
    mazes = layout.mazes[state.episodes["maze"]]
    require_within("cell", 0, layout.exits.shape[1])
    require_within("goal", NO_GOAL, mazes["num_goals"][:, None])
    copy, agent = np.nonzero((state.agents["goal"] != NO_GOAL) & mazes["shared_goals"][:, None])
    state.taken[copy, state.agents["goal"][copy, agent]] = True
    return state
