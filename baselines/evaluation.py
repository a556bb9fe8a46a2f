"""Trying a trained policy, without teaching it anything."""

import copy
from itertools import islice
from typing import cast

import pandas as pd
from pettingzoo import ParallelEnv

import hetero_mazes as hm
from baselines.algorithm import Episodes, PlaysFast, Policy
from baselines.arena import Source, adapted, require_same_spaces, resolve, task_beneath, task_of
from baselines.playing import as_columns, episode_seeds, play_episode
from baselines.runs.record import Run
from baselines.runs.storage import Folder, load
from baselines.runs.tables import episode_frame
from hetero_mazes.rendering import Scene
from hetero_mazes.validation import whole_number


def evaluate(
    run: Run | Folder,
    task: Source | None = None,
    *,
    episodes: int = 10,
    seed: int = 0,
    greedy: bool = True,
) -> pd.DataFrame:
    """Play `run`'s policy on its own task or another, and return a table like `run.episodes`.

    The phase is the one in which training ended, unless the task pins one.
    """
    count, seed = whole_number(episodes, "episodes", least=1), whole_number(seed, "seed")
    run = run if isinstance(run, Run) else load(run)
    env = _env_for(run, task)
    return episode_frame(play(env, run.policy, count, seed, greedy), env.possible_agents)


def replay(
    run: Run, task: hm.TaskLike | None = None, *, seed: int = 0, views: bool | list[str] = False
) -> list[Scene]:
    """The first episode that `evaluate` would play, as a scene for each moment."""
    env = _env_for(run, task)
    if task_beneath(env) is None:
        raise ValueError("only mazes can be drawn, and this env is not one")
    maze_env = env.unwrapped
    opening = copy.deepcopy(maze_env)
    opening.reset(seed=seed)
    scenes = [opening.scene(views)]
    seeds = next(episode_seeds(seed))
    play_episode(env, run.policy, *seeds, True, lambda _: scenes.append(maze_env.scene(views)))
    return scenes


def play(env: ParallelEnv, policy: Policy, episodes: int, seed: int, greedy: bool) -> Episodes:
    if hasattr(policy, "play") and (task := task_of(env)):  # isinstance would outlast the episode
        return cast(PlaysFast, policy).play(task, episodes, seed, greedy)
    seeds = islice(episode_seeds(seed), episodes)
    return as_columns(play_episode(env, policy, *pair, greedy) for pair in seeds)


def pinned_to(env: ParallelEnv, phase: int) -> ParallelEnv:
    """A spare env that stays in `phase`, or in the phase that its task already pins."""
    spare = copy.deepcopy(env)
    if (task := task_beneath(spare)) and task.phase is None:
        spare.unwrapped.pin_phase(min(phase, len(task.changes)))
    return spare


def _env_for(run: Run, source: Source | None) -> ParallelEnv:
    if source is None:
        source = run.task or run.env
    if source is None:
        raise ValueError(f"this run was trained on {run.env_name}, which it does not hold; pass it")
    env = resolve(source)
    if isinstance(env, hm.Task):
        env = hm.parallel_env(adapted(env, run.learner))
    if not getattr(run.policy, "fits_any_env", False):
        require_same_spaces(run.spaces, env)
    # Another library's env may not survive a copy, and has no phase to pin.
    return pinned_to(env, run.last_phase) if task_beneath(env) else env
