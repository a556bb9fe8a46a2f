"""Trying a trained policy, without teaching it anything."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pettingzoo import ParallelEnv

import hetero_mazes as hm
from baselines.config.seeds import LEARNER_STREAM, derived_seed
from baselines.envs.copying import NotCopyable, copy_of, require_true_copies
from baselines.envs.playing import MonitoredEnv, play_episode
from baselines.envs.spaces import Source, adapted, in_form_of, resolve, task_beneath, task_of
from baselines.envs.wrappers import WrapperLike, wrap
from baselines.evaluation.tester import GREEDY, SAMPLED, Tester, foreign_step_limit, list_seed
from baselines.runs.loading import load
from baselines.runs.record import Run
from baselines.runs.storage import Folder
from baselines.runs.tables import episode_columns, to_frame
from hetero_mazes.rendering import Scene
from hetero_mazes.validation import whole_number

MOST_EPISODES = 10**7


def evaluate(
    run: Run | Folder,
    task: Source | None = None,
    *,
    episodes: int | None = None,
    seed: int = 0,
    greedy: bool | None = None,
    wrappers: Sequence[WrapperLike] | None = None,
    import_algorithms: bool = False,
) -> pd.DataFrame:
    """Test `run`'s policy on its own task or another, and return a table like `run.episodes`.

    By default every maze is played equally often, in at least 32 episodes, and in the better of
    the two ways; the table's `attrs["played"]` names it. The phase is the one in which training
    ended, unless the task pins one. A task gets the run's own wrappers, unless given `wrappers`.
    """
    first_seed = list_seed(whole_number(seed, "seed"))
    if episodes is not None:
        episodes = whole_number(episodes, "episodes", least=1, most=MOST_EPISODES)
    run = run if isinstance(run, Run) else load(run)
    run.may_import |= import_algorithms
    tester, agents = _tester_for(run, task, wrappers)
    way = _way(run, tester, greedy)
    mazes = tester.list_of(episodes) if episodes else tester.whole_list()
    played = tester.play_list(run.policy, way, mazes, first_seed)
    played["total_steps"] = np.cumsum(played["steps"])
    table = to_frame(episode_columns(played, agents))
    table.attrs["played"] = way
    return table


def replay(
    run: Run,
    task: hm.TaskLike | None = None,
    *,
    seed: int = 0,
    views: bool | list[str] = False,
    greedy: bool | None = None,
) -> list[Scene]:
    """An episode on the first maze of `evaluate`'s list, as a scene for each moment."""
    tester, _ = _tester_for(run, task, None)
    greedy, seed = _way(run, tester, greedy) == GREEDY, list_seed(whole_number(seed, "seed"))
    with tester.env_in_phase() as env:
        if task_beneath(env) is None:
            raise ValueError("only mazes can be drawn, and this env is not one")
        maze_env = env.unwrapped
        maze_env.pin_maze(0)
        maze_env.reset(seed=seed)
        scenes = [maze_env.scene(views)]
        maze_env.on_step = lambda _: scenes.append(maze_env.scene(views))
        seeds = seed, derived_seed(seed, LEARNER_STREAM)
        play_episode(MonitoredEnv(env), run.policy, seeds, greedy)
    return scenes


def _way(run: Run, tester: Tester, greedy: bool | None) -> str:
    return tester.better_way(run.policy) if greedy is None else GREEDY if greedy else SAMPLED


def _tester_for(
    run: Run, source: Source | None, wrappers: Sequence[WrapperLike] | None
) -> tuple[Tester, list[str]]:
    """With the names of its agents."""
    if source is None:
        source = run.task or run.env
    if source is None:
        raise ValueError(f"this run was trained on {run.env_name}, which it does not hold; pass it")
    env = resolve(source)
    if not isinstance(env, hm.Task):
        if wrappers:
            raise ValueError("wrappers= goes with a task; wrap another env yourself")
    elif wrappers is None and run.wrappers:
        env = _in_own_wrappers(run, env)
    else:
        env = wrap(hm.parallel_env(adapted(env, run.learner)), wrappers or [])[0]
    if not getattr(run.policy, "fits_any_env", False):
        run.require_fit(env)
    task = task_beneath(env)
    limit = hm.step_limit(task) if task else foreign_step_limit(run.episodes["steps"].to_numpy())
    tester = Tester(task, run.last_phase, limit, None if task_of(env) else env)
    try:
        if not task_of(env):
            require_true_copies(env, run.policy)
    except NotCopyable:
        tester.copies_env = False
    return tester, list(env.possible_agents)


def _in_own_wrappers(run: Run, task: hm.Task) -> ParallelEnv:
    trained_in = run.wrapped_env()
    if (played := in_form_of(task_beneath(trained_in), task)) == task_beneath(trained_in):
        return trained_in
    try:
        require_true_copies(trained_in, run.policy)
    except NotCopyable as reason:
        raise ValueError(f"{reason}; for another task, give wrappers= or a wrapped env") from None
    return copy_of(trained_in, played)
