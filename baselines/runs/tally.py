"""Turning the steps of a vector env into finished episodes."""

import numpy as np
from numpy.typing import ArrayLike

from baselines.algorithm import Arrays, ByAgent


class Tally:
    """The running totals of each copy's present episode. `totals` is its whole state."""

    def __init__(self, copies: int, agents: int) -> None:
        self.totals: Arrays = {
            "total_steps": np.zeros(1, np.int64),
            "started_at": np.zeros(copies, np.int64),
            "collisions": np.zeros((copies, agents), np.int64),
            "returns": np.zeros((copies, agents)),
        }

    def step(
        self, rewards: ArrayLike, terminated: ArrayLike, truncated: ArrayLike, info: ByAgent
    ) -> Arrays | None:
        """Count one step of every copy. Returns the episodes that it ended, if any."""
        totals = self.totals
        copies = len(totals["returns"])
        totals["total_steps"] += copies
        totals["returns"] += rewards
        totals["collisions"] += info.get("collided", 0)
        ended = np.logical_or(terminated, truncated).nonzero()[0]
        if not len(ended):
            return None
        now = totals["total_steps"][0]
        episodes = {
            "total_steps": np.full(len(ended), now),
            "steps": (now - totals["started_at"][ended]) // copies,
            "success": np.asarray(terminated)[ended],
            "collisions": totals["collisions"][ended].sum(axis=1),
            "returns": totals["returns"][ended],
        }
        totals["started_at"][ended] = now
        totals["returns"][ended] = totals["collisions"][ended] = 0
        return episodes | {key: info[key][ended, 0] for key in ("phase", "maze") if key in info}
