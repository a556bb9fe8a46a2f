"""Playing in a user's env without disturbing it: in a copy, or else leaving it as it was found."""

import copy
import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo import ParallelEnv

import hetero_mazes as hm
from baselines.algorithm import Policy
from baselines.envs.playing import MonitoredEnv, StepResult, play_episode
from baselines.envs.spaces import task_beneath

_STEPS_COMPARED = 1000


class NotCopyable(ValueError):
    """The env cannot be copied, or a copy does not play as it does."""


def copy_of(env: ParallelEnv, task: hm.Task | None) -> ParallelEnv:
    """With `task` beneath its wrappers."""
    swapped = {}
    if task and task != task_beneath(env):
        if type(env.unwrapped) is not hm.MazeEnv:
            raise ValueError("a subclass of MazeEnv cannot be given another task; pass an env")
        swapped[id(env.unwrapped)] = hm.parallel_env(task)
    try:
        return copy.deepcopy(env, swapped)
    except Exception as error:
        raise NotCopyable(f"this env cannot be copied ({error})") from error


def require_true_copies(env: ParallelEnv, policy: Policy) -> None:
    """Play an episode in a copy and in `env` itself, so call this only once training is over.

    A copy of a function still reads the old maze, and some envs copy only their arguments.
    """
    if not data_equivalence(_trajectory(copy_of(env, None), policy), _trajectory(env, policy)):
        raise NotCopyable("a copy of this env does not play as the env does")


def _trajectory(env: ParallelEnv, policy: Policy) -> tuple[Any, ...]:
    steps = []

    def note(result: StepResult) -> None:
        steps.append(copy.deepcopy(tuple(map(dict, result[:4]))))

    with keeping_random_streams(), restoring(env):
        play_episode(MonitoredEnv(env, _STEPS_COMPARED), policy, (0, 0), False, after_step=note)
    return tuple(steps)


@contextmanager
def restoring(env: ParallelEnv) -> Iterator[None]:
    """A maze gets back its count of steps, its phase and its listener, and no maze stays pinned."""
    if (task := task_beneath(env)) is None:
        yield
        return
    maze = env.unwrapped
    total_steps, on_step = maze.total_steps, maze.on_step
    try:
        yield
    finally:
        maze.total_steps, maze.on_step = total_steps, on_step
        maze.pin_maze(None)
        if maze.task.phase != task.phase:
            maze.pin_phase(task.phase)


@contextmanager
def keeping_random_streams() -> Iterator[None]:
    """Users' policies and wrappers may draw from the global ones, as their training does."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
        yield
