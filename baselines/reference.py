"""The floor and the ceiling: agents that act at random, and agents that follow the optimal plan."""

from functools import lru_cache
from itertools import cycle
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pettingzoo import ParallelEnv
from scipy import ndimage

import hetero_mazes as hm
from baselines.algorithm import Arrays, ByAgent, Policy, Recorder
from baselines.config.seeds import LEARNER_STREAM, derived_seed
from baselines.config.settings import EpisodicBudget, settings
from baselines.envs.playing import MonitoredEnv, play_episode
from baselines.envs.spaces import action_counts, task_beneath


@settings
class _Reference(EpisodicBudget):
    """Plays its budget with a policy that has nothing to learn."""

    fits_any_env: ClassVar[bool] = True

    def load_policy(self, arrays: Arrays) -> Policy:
        raise NotImplementedError

    def train(self, env: ParallelEnv, seed: int, recorder: Recorder) -> Policy:
        policy = self.load_policy({})
        recorder.watch(self.load_policy({}))  # its own, so that tests draw no numbers here
        episodes, steps = self.limits()
        seeds: tuple[int | None, int | None] = seed, derived_seed(seed, LEARNER_STREAM)
        monitored, played, total_steps = MonitoredEnv(env), 0, 0
        while played < episodes and total_steps < steps:
            row = play_episode(monitored, policy, seeds, False, total_steps)
            recorder.add(row)
            seeds, played, total_steps = (None, None), played + 1, int(row["total_steps"][0])
        return policy


@settings
class Random(_Reference):
    """Every agent draws every action uniformly."""

    def load_policy(self, arrays: Arrays) -> Policy:
        return RandomPolicy()


@settings
class Planner(_Reference):
    """The exact planner. Unlike a learner, it is shown the maze and where everyone stands."""

    def load_policy(self, arrays: Arrays) -> Policy:
        return PlannerPolicy()


class RandomPolicy:
    fits_any_env, ways = True, ("sampled",)

    def __init__(self) -> None:
        self._random = np.random.default_rng()

    def reset(self, env: ParallelEnv, seed: int | None) -> None:
        self._counts = dict(zip(env.possible_agents, action_counts(env), strict=True))
        if seed is not None:
            self._random = np.random.default_rng(seed)

    def act(self, observations: ByAgent, infos: ByAgent, greedy: bool) -> ByAgent:
        draws = zip(observations, self._random.random(len(observations)).tolist(), strict=True)
        return {agent: int(draw * self._counts[agent]) for agent, draw in draws}

    def reset_batch(self, envs: hm.VectorEnv, seed: int) -> None:
        self._num_actions, self._random = envs.task.num_actions, np.random.default_rng(seed)

    def act_batch(self, observations: NDArray[Any], greedy: bool) -> NDArray[Any]:
        return self._random.integers(self._num_actions, size=observations.shape[:2])

    def arrays(self) -> Arrays:
        return {}


class PlannerPolicy:
    """Follows the plan; where agents can slip, it plans again from wherever they are."""

    fits_any_env, ways = True, ("greedy",)

    def reset(self, env: ParallelEnv, seed: int | None) -> None:
        task = task_beneath(env)
        if task is None:
            raise ValueError("the planner needs a maze, and this env is not one")
        roams_shared = task.on_goal == "roam" and env.unwrapped.maze.shared_goals
        if task.slip and roams_shared:
            raise ValueError("the planner cannot replan after slips with roaming on shared goals")
        self._env, self._task = env.unwrapped, task
        # A wrapper may change actions, as a slip does.
        self._replans = bool(task.slip) or (env is not self._env and not roams_shared)
        self._rest_of_plan = cycle(self._solve(self._env.maze))

    def act(self, observations: ByAgent, infos: ByAgent, greedy: bool) -> ByAgent:
        actions = self._replanned() if self._replans else next(self._rest_of_plan)
        by_name = dict(zip(self._env.possible_agents, actions, strict=True))
        return {agent: by_name[agent] for agent in observations}

    def _replanned(self) -> list[int]:
        scene, task = self._env.scene(), self._task
        maze, held = scene.maze, scene.held_goals
        done = (held >= 0) & (task.on_goal != "roam")
        walls = maze.walls.copy()
        if task.on_goal == "freeze" and task.collisions != "none":
            walls[tuple(scene.positions[done].T)] = True
        goals = np.delete(maze.goals, held[done], axis=0)
        if maze.shared_goals:  # a frozen agent may have shut a spare one off
            rooms = ndimage.label(~walls)[0]
            goals = goals[np.isin(rooms[tuple(goals.T)], rooms[tuple(scene.positions[~done].T)])]
        actions = np.zeros(len(held), int)
        try:
            rest = hm.Maze(walls, scene.positions[~done], goals, maze.shared_goals)
            actions[~done] = self._solve(rest)[0]
        except hm.TooLarge:
            raise
        except ValueError:
            pass  # A slip froze someone in another's only way, so no action helps.
        return list(actions)

    def _solve(self, maze: hm.Maze) -> list[list[int]]:
        return _plan(maze, self._task.collisions, self._task.on_goal, self._task.can_stop)

    def arrays(self) -> Arrays:
        return {}


@lru_cache(maxsize=1024)
def _plan(maze: hm.Maze, collisions: str, on_goal: str, can_stop: bool) -> list[list[int]]:
    plan = hm.solve(maze, collisions=collisions, on_goal=on_goal, can_stop=can_stop)
    return plan.actions.tolist()  # type: ignore[no-any-return]
