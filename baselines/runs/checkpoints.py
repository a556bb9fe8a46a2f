"""Points from which an interrupted run goes on.

Each checkpoint adds a file with the table rows since the last, then replaces the file with the
learner's state, which says how many of those count. So its cost does not grow with the run.
"""

import re
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from baselines.algorithm import Arrays
from baselines.runs import migrations
from baselines.runs.arrays import fill, group, read_arrays, under, write_arrays
from baselines.runs.storage import CHECKPOINT, CHECKPOINT_STATE, FORMAT_VERSION
from baselines.runs.tables import GrowingTable
from hetero_mazes.limits import MAX_COUNT
from hetero_mazes.validation import located

DEFAULT_SECONDS = 30


@dataclass
class Checkpoint:
    total_steps: int
    seconds: float
    learner: Arrays
    statistics: Arrays  # of the episodes under way, for `Recorder.add_step`
    tables: dict[str, GrowingTable] = field(default_factory=dict)


class Checkpoints:
    """Due every so many steps; or, with `None`, by the clock; or, with 0, never."""

    def __init__(self, run_folder: Path, every: int | None) -> None:
        self.run_folder = run_folder
        self._folder, self._every = run_folder / CHECKPOINT, every
        self._state, self._init = self._folder / CHECKPOINT_STATE, self._folder / "init.safetensors"
        self._parts = 0
        self._rows_saved: dict[str, int] = {}
        self._schedule(0)

    def _schedule(self, total_steps: int) -> None:
        every, self.last_step = self._every, total_steps
        self.due_at_step = (total_steps // every + 1) * every if every else MAX_COUNT
        self._due_at_time = time.monotonic() + DEFAULT_SECONDS if every is None else np.inf

    def is_due(self, total_steps: int) -> bool:
        return total_steps >= self.due_at_step or time.monotonic() >= self._due_at_time

    def write(self, checkpoint: Checkpoint) -> None:
        self._folder.mkdir(exist_ok=True)
        new_rows: Arrays = {}
        for name, table in checkpoint.tables.items():
            columns = table.rows_from(self._rows_saved.get(name, 0))
            # Numbered, since the file does not keep their order.
            new_rows |= {f"{name}/{i}/{c}": values for i, (c, values) in enumerate(columns.items())}
            self._rows_saved[name] = table.length
        write_arrays(self._part(self._parts), new_rows)
        self._parts += 1
        state = under("learner", checkpoint.learner) | under("statistics", checkpoint.statistics)
        state["counts"] = np.array([self._parts, checkpoint.total_steps])
        state["format_version"] = np.array([FORMAT_VERSION])
        write_arrays(self._state, state | {"seconds": np.array([checkpoint.seconds])})
        self._schedule(checkpoint.total_steps)

    def read(self) -> Checkpoint | None:
        """The last whole checkpoint. Later ones follow on from it."""
        if not self._state.exists():
            return None
        state = migrations.checkpoint_state(read_arrays(self._state))
        counts, seconds = np.zeros(2, np.int64), np.zeros(1)
        with located(self._state):
            fill({"counts": counts, "seconds": seconds}, state)
        self._parts, total_steps = counts.tolist()
        found = Checkpoint(
            total_steps, seconds.item(), group("learner", state), group("statistics", state)
        )
        for path in map(self._part, range(self._parts)):
            rows = read_arrays(path)
            with located(path):
                _add_rows(found.tables, rows)
        self._rows_saved = {name: table.length for name, table in found.tables.items()}
        self._schedule(total_steps)
        return found

    def write_initial_policy(self, arrays: Arrays) -> None:
        """Kept so that a run stopped before its first checkpoint can begin again."""
        self._folder.mkdir(exist_ok=True)
        write_arrays(self._init, arrays)

    def read_initial_policy(self) -> Arrays:
        return read_arrays(self._init)

    def _part(self, number: int) -> Path:
        return self._folder / f"rows-{number}.safetensors"


def _add_rows(tables: dict[str, GrowingTable], arrays: Arrays) -> None:
    if stray := [key for key in arrays if not re.match(r"[^/]+/\d+/", key)]:
        raise ValueError(f"the array {stray[0]!r} is no column of a table")
    parts: dict[str, Arrays] = {}
    for key in sorted(arrays, key=lambda key: int(key.split("/")[1])):
        name, _, column = key.split("/", 2)
        parts.setdefault(name, {})[column] = arrays[key]
    for name, columns in migrations.checkpoint_rows(parts).items():
        if len({values.size for values in columns.values()}) > 1:
            raise ValueError(f"the columns of {name!r} differ in length")
        if name in tables:
            tables[name].extend(columns)
        else:
            tables[name] = GrowingTable(columns)
