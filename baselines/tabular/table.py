"""A table of action values for each agent, whose rows are made on first visit.

It is a hash table in plain arrays, so it compiles, pickles and saves as it is. Compiled code never
grows it: a loop stops when `has_room` fails, and Python calls `grown`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from baselines.algorithm import Arrays
from hetero_mazes.engine import Floats, Ints, entry_point, jitable

BLANK_ROW = 0  # stands for every state without a row, and keeps the initial values
_FIRST_CAPACITY = 64
_MOST_BYTES = 4 * 2**30
_ROWS_A_STEP = 2  # one for the state that it leaves, and one for the state that it reaches
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)

Key = Ints | tuple[int, ...]  # compiled code cannot make an array, but it can make a tuple


class Table(NamedTuple):
    values: Floats  # (agents, capacity, actions)
    keys: Ints  # (agents, capacity, width): the start of the observation that each row is for
    slots: NDArray[np.uint32]  # (agents, a power of two): rows by the hash of their keys
    counts: Ints  # (agents,): rows in use, the blank one included


def new_table(agents: int, width: int, actions: int, initial_value: float = 0.0) -> Table:
    blank = np.full((agents, 1, actions), initial_value)
    return _table_with(blank, np.zeros((agents, 1, width), np.int64), np.ones(agents, np.int64))


def table_of_keys(states: list[Ints]) -> Table:
    """A set for each agent: a table without values, with a row for each of its `states`."""
    counts = np.array([len(each) + 1 for each in states], np.int64)
    keys = np.zeros((len(states), counts.max(), 1), np.int64)
    for agent, each in enumerate(states):
        keys[agent, 1 : counts[agent], 0] = each
    return _table_with(keys[..., :0].astype(float), keys, counts)


def grown(table: Table) -> Table:
    return table if has_room(table) else _table_with(table.values, table.keys, table.counts)


def table_arrays(table: Table) -> Arrays:
    used = table.counts.max()
    with _within_memory(used):
        values, keys = table.values[:, :used].copy(), table.keys[:, :used].copy()
    return {"values": values, "keys": keys, "counts": table.counts.copy()}


def _too_large(used: int, limit: str) -> ValueError:
    return ValueError(
        f"after {used:,} states an agent, the tables would pass {limit}; with this many agents "
        "or steps, use a learner that looks at the others less, or a deep one"
    )


@contextmanager
def _within_memory(used: int) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise _too_large(used, "the memory that this process may have") from None


def read_table(arrays: Arrays, like: Table) -> Table:
    """The table in `arrays`, which may come from a file and must be shaped `like` a new one."""
    values, keys, counts = arrays["values"], arrays["keys"], arrays["counts"].astype(np.int64)
    agents, used = len(like.counts), int(counts.max(initial=0))
    shapes = (agents,), (agents, used, like.values.shape[2]), (agents, used, like.keys.shape[2])
    if (counts.shape, values.shape, keys.shape) != shapes or counts.min() < 1:
        raise ValueError("a saved table does not fit this learner: its arrays have other shapes")
    if not np.isfinite(values).all():
        raise ValueError("a saved table has values that are not finite")
    return _table_with(values, keys, counts)


def _table_with(values: Floats, keys: Ints, counts: Ints) -> Table:
    """A table with these rows, and room for a step."""
    agents, used = len(counts), int(counts.max())
    capacity = max(_FIRST_CAPACITY, 1 << (used + _ROWS_A_STEP - 1).bit_length())
    if agents * capacity * (values.shape[2] + keys.shape[2] + 2) * 8 > _MOST_BYTES:
        raise _too_large(used, "4 GiB")
    with _within_memory(used):
        table = Table(
            values=np.zeros((agents, capacity, values.shape[2])),
            keys=np.zeros((agents, capacity, keys.shape[2]), np.int64),
            slots=np.full((agents, 4 * capacity), BLANK_ROW, np.uint32),
            counts=counts.copy(),
        )
    table.values[:, :used], table.keys[:, :used] = values[:, :used], keys[:, :used]
    _fill_slots(table)
    return table


@entry_point
def _fill_slots(table: Table) -> None:
    for agent in range(len(table.counts)):
        for row in range(1, table.counts[agent]):
            table.slots[agent, _slot_of(table, agent, table.keys[agent, row])] = row


@jitable
def has_room(table: Table) -> bool:
    """Whether every agent can make the rows of one more step."""
    most = 0
    for agent in range(len(table.counts)):
        most = max(most, table.counts[agent])
    return bool(most + _ROWS_A_STEP <= table.keys.shape[1])


@jitable
def _slot_of(table: Table, agent: int, observation: Key) -> np.uint64:
    """The slot that holds this observation's row, or the free one where it would go."""
    width, last = table.keys.shape[2], np.uint64(table.slots.shape[1] - 1)
    mixed = np.uint64(0)
    for i in range(width):
        mixed = (mixed + np.uint64(observation[i])) * _GOLDEN
    slot = mixed >> np.uint64(32) & last
    while table.slots[agent, slot] != BLANK_ROW:
        row, same = table.slots[agent, slot], 0
        while same < width and table.keys[agent, row, same] == observation[same]:
            same += 1
        if same == width:
            break
        slot = (slot + np.uint64(1)) & last
    return slot


@jitable
def find_row(table: Table, agent: int, observation: Key) -> int:
    return int(np.int64(table.slots[agent, _slot_of(table, agent, observation)]))


@jitable
def add_row(table: Table, agent: int, observation: Key, first_values: Floats) -> int:
    """Make the row of an observation that has none."""
    row = int(table.counts[agent])
    table.counts[agent] += 1
    table.slots[agent, _slot_of(table, agent, observation)] = row
    for i in range(table.keys.shape[2]):
        table.keys[agent, row, i] = observation[i]
    for action in range(len(first_values)):
        table.values[agent, row, action] = first_values[action]
    return row


@jitable
def visit_row(table: Table, agent: int, observation: Key, learning: bool) -> int:
    """The observation's row, made now if this is a first visit while learning."""
    row = find_row(table, agent, observation)
    if row == BLANK_ROW and learning:
        return add_row(table, agent, observation, table.values[agent, BLANK_ROW])
    return row
