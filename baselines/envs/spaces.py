"""The env that an algorithm is given: one of ours made afresh, or anyone's as it comes."""

from typing import Any, TypeAlias

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete, Space
from pettingzoo import AECEnv, ParallelEnv

import hetero_mazes as hm
from baselines.algorithm import AdaptsTask, Algorithm

Source: TypeAlias = hm.TaskLike | ParallelEnv

_FORM = "observation", "upsample", "dtype", "finish"


def task_of(env: ParallelEnv) -> hm.Task | None:
    """The task of a bare env of ours. Any other may differ from its task, so it gives `None`."""
    return env.task if type(env) is hm.MazeEnv else None


def task_beneath(env: ParallelEnv) -> hm.Task | None:
    """The task of an env of ours, whatever wraps it."""
    return env.unwrapped.task if isinstance(env.unwrapped, hm.MazeEnv) else None


def resolve(source: Source) -> hm.Task | ParallelEnv:
    """The task that `source` stands for, or else the env that it is."""
    if isinstance(source, AECEnv):
        raise TypeError("this is an AEC env; pass a ParallelEnv (see pettingzoo's aec_to_parallel)")
    if isinstance(source, ParallelEnv):
        return task_of(source) or source
    return hm.get_task(source)


def adapted(task: hm.Task, algorithm: Algorithm | None) -> hm.Task:
    return algorithm.adapt(task) if isinstance(algorithm, AdaptsTask) else task


def in_form_of(model: hm.Task | None, task: hm.Task) -> hm.Task:
    """`task` with the kind of observations that wrappers around `model` were made for."""
    return task.replace(**{name: getattr(model or task, name) for name in _FORM})


def as_played(task: hm.Task, algorithm: Algorithm, env: ParallelEnv) -> hm.Task:
    """Another task for an algorithm that trains in `env`."""
    return adapted(task, algorithm) if task_of(env) else in_form_of(task_beneath(env), task)


def action_counts(env: ParallelEnv) -> list[int]:
    """How many actions each agent has. Our learners need them numbered from 0."""
    spaces = {agent: env.action_space(agent) for agent in env.possible_agents}
    for agent, space in spaces.items():
        if not isinstance(space, Discrete) or space.start != 0:
            raise ValueError(f"this learner needs Discrete actions from 0, but {agent} has {space}")
    return [int(space.n) for space in spaces.values()]


def describe_spaces(env: ParallelEnv) -> dict[str, str]:
    """What must be the same in two envs for a policy of one to play in the other."""
    task = task_beneath(env)
    # Block numbers mean other places on a map of another shape.
    where = " on {}x{}".format(*task.shape) if task and task.observation == "positions" else ""
    return {
        str(agent): f"sees {_size(env.observation_space(agent))}{where}, "
        f"does {_size(env.action_space(agent))}"
        for agent in env.possible_agents
    }


def _size(space: Space[Any]) -> str:
    if isinstance(space, Discrete):
        return f"one of {space.n}"
    if isinstance(space, MultiDiscrete):
        return f"{space.nvec.size} of {np.max(space.nvec, initial=0)}"
    return str(space.shape or type(space).__name__)


def require_same_spaces(trained_on: dict[str, str], task: hm.Task | None, env: ParallelEnv) -> None:
    """`task` is the one beneath those spaces, if there was one, in the form that it was played."""
    offered = describe_spaces(env)
    if list(offered) != list(trained_on):
        raise ValueError(
            f"the run does not fit: its agents are {', '.join(trained_on)}, "
            f"and here they are {', '.join(offered)}"
        )
    pairs = [*zip(offered, trained_on.values(), offered.values(), strict=True)]
    if task and (here := task_beneath(env)):
        pairs += zip(offered, _layouts(task), _layouts(here), strict=False)
    for agent, theirs, ours in pairs:
        if theirs != ours:
            raise ValueError(f"the run does not fit: its {agent} {theirs}; here it {ours}")


def _layouts(task: hm.Task) -> list[str]:
    """How each view is laid out, which the length of a flat one does not tell."""
    layouts = []
    for size, radius in zip(task.block_sizes, task.view_radii, strict=True):
        size = 1 if task.upsample and task.observation != "positions" else size
        rows, cols = (-(-side // size) for side in task.shape)
        layouts.append(
            f"sees a map of {rows}x{cols}" if radius is None else f"sees a radius of {radius}"
        )
    return layouts
