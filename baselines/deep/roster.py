"""The sizes that an env asks of a team's networks, and the checks made before any is built."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pettingzoo import ParallelEnv

from baselines.algorithm import Arrays
from baselines.arena import action_counts, task_beneath
from baselines.deep.batches import state_size, view_sizes
from baselines.deep.networks import Blueprint
from baselines.runs.arrays import group

_MOST_WEIGHTS, _MOST_ROLLOUT_BYTES = 2**28, 4 * 2**30
_MISFIT = "the saved policy is damaged: its sizes do not fit its weights"


class Roster(NamedTuple):
    """All that decides the networks' shapes, apart from the settings."""

    views: list[int]  # how many numbers each agent sees
    actions: list[int]
    coarse: list[bool]
    state: int  # the size of the global state; 0 if there is none

    @classmethod
    def of(cls, env: ParallelEnv) -> "Roster":
        """Nothing is known of the sensors in another library's env, so they count as coarse."""
        task, views = task_beneath(env), view_sizes(env)
        coarse = [size > 1 for size in task.block_sizes] if task else [True] * len(views)
        return cls(views, action_counts(env), coarse, state_size(env))

    def arrays(self) -> Arrays:
        return {"agents": np.array(self[:3], np.int64), "state_size": np.array([self.state])}

    @classmethod
    def read(cls, arrays: Arrays) -> "Roster":
        agents, state = arrays["agents"].astype(np.int64), arrays["state_size"].astype(np.int64)
        shaped = agents.ndim == 2 and len(agents) == 3 and agents.size and state.shape == (1,)
        if not (shaped and agents[:2].min() >= 1 and state[0] >= 0):
            raise ValueError(_MISFIT)
        views, actions, coarse = agents.tolist()
        return cls(views, actions, [bool(flag) for flag in coarse], int(state[0]))


def require_fit(blueprints: Sequence[Blueprint], arrays: Arrays) -> None:
    """Before networks are built: a damaged roster must not ask for more than the file holds."""
    shapes = [weights.shape for weights in group("networks", arrays).values() if weights.size]
    widest = max((length for shape in shapes for length in shape), default=0)
    needed = max(max(plan.inputs, plan.state_inputs, plan.actions) for plan in blueprints)
    if needed > widest or len(blueprints) > len(shapes):
        raise ValueError(_MISFIT)


def require_room_for_weights(blueprints: Sequence[Blueprint]) -> None:
    if sum(plan.rough_size for plan in blueprints) > _MOST_WEIGHTS:
        raise ValueError(
            "these networks would take over 1 GiB; use fewer hidden units, or give the task "
            "a small view_radius"
        )


def require_room_for_rollout(
    blueprints: Sequence[Blueprint], agents: int, steps: int, keeps_final_views: bool
) -> None:
    """`steps` are those of all copies. Separate critics read one copy of the state."""
    own = max(plan.inputs + plan.units for plan in blueprints)
    numbers = agents * own + agents // len(blueprints) * blueprints[0].state_inputs
    # Learning makes a copy of one network's inputs.
    numbers += (agents * keeps_final_views + agents // len(blueprints)) * own
    if (size := 4 * numbers * steps) > _MOST_ROLLOUT_BYTES:
        raise ValueError(
            f"one rollout would take {size / 2**30:,.1f} GiB, and the limit is 4; lower "
            "num_envs or rollout_steps, or give the task a small view_radius"
        )
