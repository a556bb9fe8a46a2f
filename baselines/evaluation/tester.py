"""Tests: fixed lists of episodes, played by a frozen policy. docs/measures.md has the rules.

Episode i of a list seeds its env with the list's seed plus i, whichever loop plays it.
"""

import dataclasses
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property, lru_cache
from itertools import groupby
from typing import cast

import numpy as np
from numpy.typing import ArrayLike
from pettingzoo import ParallelEnv

import hetero_mazes as hm
from baselines.algorithm import ActsInBatch, Arrays, PlaysFast, Policy
from baselines.config.seeds import EVALUATION_STREAM, LEARNER_STREAM, derived_seed
from baselines.envs.copying import copy_of, restoring
from baselines.envs.episode_statistics import EpisodeStatistics, joined
from baselines.envs.playing import MonitoredEnv, play_episode
from baselines.runs.tables import checked_columns
from hetero_mazes.limits import MAX_COUNT

GREEDY, SAMPLED = WAYS = "greedy", "sampled"
LEAST_EPISODES = 32
MOST_TRAINING_MAZES = 128
SHORT_EPISODES, SHORT_EPISODES_IF_RANDOM = 4, 16
_SCORING, _CHOOSING = range(2)  # the purposes of a list, which keep their seeds apart
_LEAST_FOREIGN_LIMIT, _FOREIGN_LIMIT_FACTOR = 1000, 10
_BATCH_BYTES, _MOST_COPIES = 2**25, 1024
_NOT_RULES = "mazes", "changes", "phase", "max_cycles", "render_mode"
_RULES = [field.name for field in dataclasses.fields(hm.Task) if field.name not in _NOT_RULES]


def foreign_step_limit(episode_lengths: ArrayLike) -> int:
    """The step limit for another library's env, where a policy might otherwise loop for ever."""
    return max(
        _LEAST_FOREIGN_LIMIT, _FOREIGN_LIMIT_FACTOR * int(np.max(episode_lengths, initial=0))
    )


def ways_of(policy: Policy) -> tuple[str, ...]:
    return getattr(policy, "ways", WAYS)


def list_seed(seed: int, purpose: int = _SCORING) -> int:
    return derived_seed(seed, EVALUATION_STREAM, purpose)


class Tester:
    """Plays one phase of a task: on the bare task, or in a copy of `env`, which wraps a maze.

    With an `env` and no `task`, it is another library's. `step_limit` is the whole task's. The
    phase is the one that the task pins, or else `phase` or the last before it.
    """

    def __init__(
        self, task: hm.Task | None, phase: int, step_limit: int, env: ParallelEnv | None = None
    ) -> None:
        if task:
            phase = min(phase, len(task.changes)) if task.phase is None else task.phase
        self.phase, self._task, self._env, self.step_limit = phase, task, env, step_limit
        self._pool = task.pools[phase] if task else ()
        self.num_mazes = max(len(self._pool), 1)
        self._is_random = bool(env or self.num_mazes > 1 or (task and task.slip))
        self.copies_env = True  # or else it plays in `env` itself
        self._on_maze, self._batch_of = cache(self._task_on), lru_cache(2)(self._new_batch)

    def test(self, policy: Policy, most_mazes: int | None) -> tuple[str, Arrays]:
        """The better way to play, and the whole list played that way."""
        way = self.better_way(policy)
        return way, self.play_list(policy, way, self.whole_list(most_mazes), list_seed(0))

    def short_test(self, policy: Policy, way: str) -> Arrays:
        episodes = SHORT_EPISODES_IF_RANDOM if self._is_random else SHORT_EPISODES
        rounds = max(episodes // self.num_mazes, 1)
        mazes = self.list_of(min(episodes, rounds * self.num_mazes))
        return self.play_list(policy, way, mazes, list_seed(0))

    def whole_list(self, most_mazes: int | None = None) -> list[int]:
        mazes = min(self.num_mazes, most_mazes or self.num_mazes)
        return self.list_of(mazes * math.ceil(LEAST_EPISODES / mazes))

    def list_of(self, episodes: int) -> list[int]:
        """The maze of each episode: all as equally often as the count allows."""
        return sorted(episode % self.num_mazes for episode in range(episodes))

    def better_way(self, policy: Policy) -> str:
        """Chosen on episodes of their own, so that the choice does not flatter the score."""
        if len(ways := ways_of(policy)) == 1:
            return ways[0]
        mazes, seed = self.whole_list(MOST_TRAINING_MAZES), list_seed(0, _CHOOSING)
        return min(ways, key=lambda way: self._cost(self.play_list(policy, way, mazes, seed)))

    def _cost(self, played: Arrays) -> tuple[float, ...]:
        success = played["success"] == 1
        if self._task is None:
            return -success.mean(), -played["returns"].mean()
        makespans = np.where(success, played["steps"], self.step_limit + 1)
        return makespans.mean(), played["sum_of_costs"].mean()

    def play_list(self, policy: Policy, way: str, mazes: list[int] | None, seed: int) -> Arrays:
        """An episode on each of `mazes`. With `None`, one on whichever maze the env draws."""
        greedy = way == GREEDY
        if self._env is None and hasattr(policy, "play"):  # far quicker than asking the protocol
            played = self._play_fast(cast(PlaysFast, policy), greedy, mazes, seed)
        elif self._env is None and isinstance(policy, ActsInBatch):
            played = self._play_in_batches(policy, greedy, mazes, seed)
        else:
            played = self._play_in_turn(policy, greedy, mazes, seed)
        played["phase"][:] = self.phase
        return played

    def _play_fast(
        self, policy: PlaysFast, greedy: bool, mazes: list[int] | None, seed: int
    ) -> Arrays:
        parts, agents = [], self._on_maze(None).num_agents
        for maze, count in _blocks(mazes):
            parts.append(
                checked_columns(policy.play(self._on_maze(maze), count, seed, greedy), agents)
            )
            parts[-1]["maze"] += maze or 0
            seed += count
        return joined(parts)

    def _play_in_turn(
        self, policy: Policy, greedy: bool, mazes: list[int] | None, seed: int
    ) -> Arrays:
        rows = []
        with self.env_in_phase() as env:
            monitored = MonitoredEnv(env, MAX_COUNT if self._task else self.step_limit)
            for maze, count in _blocks(mazes):
                if self._task:
                    env.unwrapped.pin_maze(maze)
                for episode in range(count):
                    seeds = seed + episode, None if episode else derived_seed(seed, LEARNER_STREAM)
                    rows.append(play_episode(monitored, policy, seeds, greedy))
                seed += count
        return joined(rows)

    def _play_in_batches(
        self, policy: ActsInBatch, greedy: bool, mazes: list[int] | None, seed: int
    ) -> Arrays:
        size = self._most_copies
        batches = [mazes[i : i + size] for i in range(0, len(mazes), size)] if mazes else [None]
        starts = range(seed, seed + size * len(batches), size)
        return joined(
            [self._play_batch(policy, greedy, *b) for b in zip(batches, starts, strict=True)]
        )

    def _play_batch(
        self, policy: ActsInBatch, greedy: bool, mazes: list[int] | None, seed: int
    ) -> Arrays:
        """Each copy's first episode. Those that end early play on, but are not counted again."""
        envs, statistics = self._batch_of(len(mazes) if mazes else 1)
        for totals in statistics.state_dict().values():
            totals[...] = 0
        envs.pin_maze(mazes)
        observations, _ = envs.reset(seed=seed)
        policy.reset_batch(envs, derived_seed(seed, LEARNER_STREAM))
        playing, parts, copies = np.ones(envs.num_envs, bool), [], []
        while playing.any():
            step = envs.step(policy.act_batch(observations, greedy))
            observations, rewards, terminated, truncated, info = step
            ended = (terminated | truncated) & playing
            if episodes := statistics.add_if_any(0, rewards, ended, info):
                parts.append(episodes)
                copies.append(np.flatnonzero(ended))
                playing &= ~ended
        order = np.argsort(np.concatenate(copies))
        return {name: values[order] for name, values in joined(parts).items()}

    def _task_on(self, maze: int | None) -> hm.Task:
        """Only this phase, or one maze of it: a task with many phases is slow to set up."""
        assert self._task
        mazes = self._pool if maze is None else self._pool[maze]
        rules = {name: getattr(self._task, name) for name in _RULES}
        return hm.get_task(mazes, **rules, max_cycles=self.step_limit)

    def _new_batch(self, copies: int) -> tuple[hm.VectorEnv, EpisodeStatistics]:
        task = self._on_maze(None).replace(finish="together")
        return hm.vector_env(task, copies), EpisodeStatistics(task, copies, task.num_agents)

    @cached_property
    def _most_copies(self) -> int:
        one = self._batch_of(1)[0]
        numbers = one.num_agents * math.prod(one.observation_shape)
        return int(np.clip(_BATCH_BYTES // (4 * numbers), 1, _MOST_COPIES))

    @cached_property
    def _bare_env(self) -> ParallelEnv:
        return hm.parallel_env(self._on_maze(None))

    @contextmanager
    def env_in_phase(self) -> Iterator[ParallelEnv]:
        """The wrappers are copied as they are now, since a policy may rely on their state."""
        env = self._env or self._bare_env
        if self._env and self.copies_env:
            env = copy_of(env, self._task)
        with restoring(env):
            if self._env and self._task:
                env.unwrapped.pin_phase(self.phase)
            yield env


def _blocks(mazes: list[int] | None) -> list[tuple[int | None, int]]:
    """Each maze of a list, and its count of episodes."""
    return [(maze, len(list(same))) for maze, same in groupby(mazes)] if mazes else [(None, 1)]
