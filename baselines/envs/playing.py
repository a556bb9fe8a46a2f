"""Playing episodes through PettingZoo's public calls, on any parallel env."""

from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv

from baselines.algorithm import Arrays, ByAgent, Episodes, Policy
from baselines.envs.episode_statistics import INFO_KEYS, UNKNOWN, EpisodeStatistics
from baselines.envs.spaces import task_beneath
from hetero_mazes.limits import MAX_COUNT

# What a learner may know of its info; the rest is for measurement.
PERMITTED_INFOS = ("active", "arrived", "collided", "goal")
_STRANGER = "has no place in possible_agents for"
_FACTS = itemgetter(*INFO_KEYS)

StepResult = tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]


class MonitoredEnv:
    """Steps `env`, checks what it gives, and keeps the account of its episode.

    A maze is scored by its own steps, since wrappers may skip some, or call a time-out an end.
    An episode counts as over after `most_steps`, for an env that has no limit of its own.
    """

    def __init__(self, env: ParallelEnv, most_steps: int = MAX_COUNT) -> None:
        self.env, task = env, task_beneath(env)
        self._maze = env.unwrapped if task else None
        self._most_steps = most_steps
        self._agents = task.num_agents if task else len(env.possible_agents)  # some may be hidden
        self._statistics = EpisodeStatistics(task, 1, self._agents)
        self._facts: list[Any] = []  # by step, agent and key

    @property
    def is_over(self) -> bool:
        return not self.env.agents or len(self._facts) >= self._most_steps

    def reset(self, seed: int | None) -> tuple[ByAgent, ByAgent]:
        self._facts.clear()
        self._returns = dict.fromkeys(self.env.possible_agents, 0.0)
        self._successes: dict[str, bool] = {}
        observations, infos = self._listening_to(self.env.reset, seed=seed)  # a wrapper may step
        if not self.env.agents:
            raise ValueError("the env has no agents after reset(), so there is no episode to play")
        _require_all(self.env.agents, self._returns, _STRANGER)
        return observations, infos

    def step(self, actions: ByAgent) -> StepResult:
        result: StepResult = self._listening_to(self.env.step, actions)
        _, rewards, _, _, infos = result
        _require_all([*self.env.agents, *rewards], self._returns, _STRANGER)
        for agent, reward in rewards.items():
            self._returns[agent] += float(reward)
        if self._maze is None:
            self._note_foreign([infos.get(agent, {}) for agent in self._returns])
        return result

    def _listening_to(self, call: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        """Between calls the env is left as the user made it, so that it can be copied."""
        if self._maze is None:
            return call(*arguments, **keywords)
        self._users_listener, self._maze.on_step = self._maze.on_step, self._note_maze
        try:
            return call(*arguments, **keywords)
        finally:
            self._maze.on_step = self._users_listener

    def _note_maze(self, infos: ByAgent) -> None:
        self._facts.append([*map(_FACTS, infos.values())])
        if self._users_listener:
            self._users_listener(infos)

    def _note_foreign(self, infos: list[ByAgent]) -> None:
        self._facts.append([(0, int(info.get("collided", 0)), 0, 0) for info in infos])
        for agent, info in zip(self._returns, infos, strict=True):
            if "is_success" in info:
                self._successes[agent] = bool(info["is_success"])

    def episode(self, steps_before: int = 0) -> Arrays:
        """The episode that has just ended, as one row."""
        facts = np.array(self._facts).reshape(-1, 1, self._agents, len(INFO_KEYS))
        infos = {key: facts[..., place] for place, key in enumerate(INFO_KEYS)}
        ended = np.arange(len(facts)) == len(facts) - 1
        row = self._statistics.add(steps_before, np.zeros(facts.shape[:3]), ended, infos)
        row["returns"] = np.array([[*self._returns.values()]])  # as the wrappers paid them
        if self._maze is None:
            row["success"][:] = all(self._successes.values()) if self._successes else UNKNOWN
        return row


class MazeCounter:
    """Corrects what a user's algorithm reports, by the steps of the maze beneath its wrappers."""

    def __init__(self, env: ParallelEnv) -> None:
        self._maze = env.unwrapped
        self._total_steps, self._unreported = self._maze.total_steps, 0

    def corrected(self, episodes: Episodes) -> Episodes:
        """It can tell only of a single episode that the maze has just played."""
        steps = self._maze.total_steps - self._total_steps
        self._total_steps += steps
        has_ended = np.size(episodes.get("steps", ())) == 1 and steps and not self._maze.agents
        if has_ended and (scene := self._maze.scene()).steps == steps:
            self._unreported += steps - np.sum(episodes["steps"])
            episodes = {**episodes, "steps": steps, "success": (scene.held_goals >= 0).all()}
        if "total_steps" not in episodes:  # which the recorder refuses
            return episodes
        return {**episodes, "total_steps": np.add(episodes["total_steps"], self._unreported)}


def play_episode(
    monitored: MonitoredEnv,
    policy: Policy,
    seeds: tuple[int | None, int | None],
    greedy: bool,
    steps_before: int = 0,
    after_step: Callable[[StepResult], None] | None = None,
) -> Arrays:
    """One episode's row. `seeds` are the env's and the policy's; `None` keeps the stream."""
    env = monitored.env
    observations, infos = monitored.reset(seeds[0])
    policy.reset(env, seeds[1])
    while not monitored.is_over:
        _require_all(env.agents, observations, "gave no observation to")
        seen = {agent: observations[agent] for agent in env.agents}
        known = {agent: _permitted(infos.get(agent, {})) for agent in env.agents}
        result = monitored.step(policy.act(seen, known, greedy))
        observations, infos = result[0], result[4]
        if after_step:
            after_step(result)
    return monitored.episode(steps_before)


def _require_all(agents: Iterable[str], among: ByAgent, fault: str) -> None:
    for agent in agents:
        if agent not in among:
            raise ValueError(f"the env {fault} its agent {agent!r}")


def _permitted(info: ByAgent) -> ByAgent:
    return {key: info[key] for key in PERMITTED_INFOS if key in info}
