"""How well `entropy-q` finds the true interference states."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import hetero_mazes as hm
from baselines.runs.record import Run
from baselines.tabular.entropy_q import EntropyPolicy


class Detection(NamedTuple):
    """Counts of states, over all agents and runs. A share of no states is NaN."""

    marked: int
    true: int
    hits: int

    @property
    def precision(self) -> float:
        return self.hits / self.marked if self.marked else math.nan

    @property
    def recall(self) -> float:
        return self.hits / self.true if self.true else math.nan


def score_detection(runs: Run | Iterable[Run], delay: int = 0) -> Detection:
    """The states that `runs` marked, against `hm.interference_states` with this `delay`."""
    marked = true = hits = 0
    for run in [runs] if isinstance(runs, Run) else runs:
        if run.task is None or not isinstance(policy := run.policy, EntropyPolicy):
            raise ValueError(
                f"scoring needs entropy-q on a task, not {run.algorithm} on {run.env_name}"
            )
        for agent, cells in enumerate(hm.interference_states(run.task, delay=delay)):
            size = run.task.block_sizes[agent]  # a coarse agent's states are its blocks
            width = math.ceil(run.task.shape[1] / size)
            states = {row // size * width + col // size for row, col in cells}
            found = set(policy.interference_states(agent))
            marked, true, hits = marked + len(found), true + len(states), hits + len(found & states)
    return Detection(marked, true, hits)
