"""The floor and the ceiling: agents that act at random, and agents that follow the optimal plan."""

from functools import lru_cache

import numpy as np
from pettingzoo import ParallelEnv
from scipy import ndimage

import hetero_mazes as hm
from baselines.algorithm import Arrays, ByAgent, Policy, Recorder
from baselines.arena import action_counts, task_beneath
from baselines.playing import as_columns, episode_seeds, play_episode
from baselines.settings import EpisodicBudget, settings


@settings
class _Reference(EpisodicBudget):
    """Plays its budget with a policy that has nothing to learn."""

    def load_policy(self, arrays: Arrays) -> Policy:
        raise NotImplementedError

    def train(self, env: ParallelEnv, seed: int, recorder: Recorder) -> Policy:
        policy = self.load_policy({})
        recorder.watch(self.load_policy({}))  # its own, so that evaluations draw no numbers here
        episodes, steps = self.limits()
        played, total_steps, seeds = 0, 0, episode_seeds(seed)
        while played < episodes and total_steps < steps:
            row = play_episode(env, policy, *next(seeds), greedy=False)
            recorder.add(as_columns([row], total_steps))
            played, total_steps = played + 1, total_steps + row["steps"]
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
    fits_any_env = True

    def __init__(self) -> None:
        self._random = np.random.default_rng()

    def reset(self, env: ParallelEnv, seed: int | None) -> None:
        self._counts = dict(zip(env.possible_agents, action_counts(env), strict=True))
        if seed is not None:
            self._random = np.random.default_rng(seed)

    def act(self, observations: ByAgent, infos: ByAgent, greedy: bool) -> ByAgent:
        draws = zip(observations, self._random.random(len(observations)).tolist(), strict=True)
        return {agent: int(draw * self._counts[agent]) for agent, draw in draws}

    def arrays(self) -> Arrays:
        return {}


class PlannerPolicy:
    """Follows the plan; where agents can slip, it plans again from wherever they are."""

    fits_any_env = True

    def reset(self, env: ParallelEnv, seed: int | None) -> None:
        task = task_beneath(env)
        if task is None:
            raise ValueError("the planner needs a maze, and this env is not one")
        if task.slip and task.on_goal == "roam" and env.unwrapped.maze.shared_goals:
            raise ValueError("the planner cannot replan after slips with roaming on shared goals")
        self._env, self._task = env.unwrapped, task
        self._rest_of_plan = iter(self._solve(self._env.maze))

    def act(self, observations: ByAgent, infos: ByAgent, greedy: bool) -> ByAgent:
        actions = self._replanned() if self._task.slip else next(self._rest_of_plan)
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
