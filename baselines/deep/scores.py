"""The episodes that a rollout finishes, found in one compiled pass: step by step in Python, this
would cost as much as acting does.
"""

from typing import Any

import numpy as np

from baselines.algorithm import Arrays
from hetero_mazes.engine import entry_point

_STEPS, _COLLISIONS, _RETURNS = range(3)  # columns of the totals; the agents' returns come last


def new_totals(copies: int, agents: int) -> Any:
    """The running totals of each copy's present episode."""
    return np.zeros((copies, _RETURNS + agents))


def finished_episodes(totals: Any, outcomes: Arrays, steps_before: int) -> Arrays:
    """Add `outcomes`, whose axes are (steps, copies, ...), to `totals`; give those that ended."""
    ended = outcomes["terminated"] | outcomes["truncated"]
    where = step, _ = ended.nonzero()
    rows = np.empty((len(step), totals.shape[1]))
    _add_up(totals, outcomes["rewards"], outcomes["collided"], ended, rows)
    return {
        "total_steps": steps_before + (step + 1) * len(totals),
        "phase": outcomes["phase"][..., 0][where],
        "maze": outcomes["maze"][..., 0][where],
        "steps": rows[:, _STEPS],
        "success": outcomes["terminated"][where],
        "collisions": rows[:, _COLLISIONS],
        "returns": rows[:, _RETURNS:],
    }


@entry_point
def _add_up(totals: Any, rewards: Any, collided: Any, ended: Any, rows: Any) -> None:
    count = 0
    for step in range(rewards.shape[0]):
        for copy in range(rewards.shape[1]):
            totals[copy, _STEPS] += 1
            for agent in range(rewards.shape[2]):
                totals[copy, _COLLISIONS] += collided[step, copy, agent]
                totals[copy, _RETURNS + agent] += rewards[step, copy, agent]
            if ended[step, copy]:
                for column in range(totals.shape[1]):
                    rows[count, column], totals[copy, column] = totals[copy, column], 0.0
                count += 1
