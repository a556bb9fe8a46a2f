"""Copies of an env, stepped together: our vector env, or a stand-in for it over anyone's env."""

import copy
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium.spaces import Space, flatdim, flatten, flatten_space
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

import hetero_mazes as hm
from baselines.algorithm import Arrays, ByAgent
from baselines.arena import task_beneath, task_of
from baselines.episode_statistics import joined, no_episodes
from baselines.playing import MonitoredEnv

Array = NDArray[Any]

_INFO_DEFAULTS = {"active": 1, "goal": -1, "arrived": 0, "collided": 0, "phase": 0, "maze": 0}


def view_sizes(env: ParallelEnv) -> list[int]:
    """How many numbers each agent's observation has, with discrete parts made one-hot."""
    spaces = {agent: env.observation_space(agent) for agent in env.possible_agents}
    for agent, space in spaces.items():
        if not space.is_np_flattenable:
            raise ValueError(f"a network needs observations of one size, but {agent} has {space}")
    return [flatdim(space) for space in spaces.values()]


def state_size(env: ParallelEnv) -> int:
    """The size of `env.state()`, or 0 if it declares none."""
    return flatdim(env.state_space) if hasattr(env, "state_space") else 0


def state_range(env: ParallelEnv) -> tuple[Array, Array]:
    """The least value and the span of each number of `env.state()`; 0 and 1 if it is unbounded."""
    space: Any = flatten_space(env.state_space)
    low, span = space.low, space.high.astype(float) - space.low
    bounded = (span > 0) & (span < np.finfo(np.float32).max)  # some write infinity as this limit
    return np.where(bounded, low, 0).astype("f"), np.where(bounded, span, 1).astype("f")


class ZooBatch:
    """Copies of any `ParallelEnv` with the calls of `hm.VectorEnv`, and flattened observations.

    Agents may come and go, so `info` also says who is `present` for the next step, and whose
    episode was `cut` by a time limit in this one.
    """

    def __init__(self, env: ParallelEnv, copies: int, with_states: bool) -> None:
        try:
            self._envs = [env, *(copy.deepcopy(env) for _ in range(copies - 1))]
        except (TypeError, copy.Error) as error:
            raise ValueError(f"this env cannot be copied ({error}); set num_envs=1") from error
        self._monitored, self._episodes = list(map(MonitoredEnv, self._envs)), list[Arrays]()
        self._numbers = {agent: i for i, agent in enumerate(env.possible_agents)}
        self._spaces = {agent: env.observation_space(agent) for agent in env.possible_agents}
        self._shape = copies, len(self._numbers), max(view_sizes(env))
        self._final_states = np.zeros((copies, state_size(env) * with_states), np.float32)
        self._steps_before = env.unwrapped.total_steps if task_beneath(env) else None
        self.total_steps = 0

    def reset(self, seed: int) -> tuple[Array, Arrays]:
        views = np.zeros(self._shape, np.float32)
        for i in range(len(self._envs)):
            self._restart(i, seed + i, views[i])
        return views, {"present": self._present()}

    def _restart(self, i: int, seed: int | None, views: Array) -> None:
        if self._steps_before is not None:  # a maze changes by the count of all its copies
            self._envs[i].unwrapped.total_steps = self._steps_before + self.total_steps
        self._write(self._monitored[i].reset(seed)[0], views)

    def pop_episodes(self) -> Arrays:
        """Those that have ended since the last call."""
        episodes, self._episodes = joined([no_episodes(len(self._numbers)), *self._episodes]), []
        return episodes

    def _write(self, observations: ByAgent, views: Array) -> None:
        for agent, number in self._numbers.items():
            if agent in observations:
                flat = _flattened(agent, self._spaces[agent], observations[agent])
                views[number, : len(flat)] = flat

    def _present(self) -> Array:
        playing = (set(env.agents) for env in self._envs)
        return np.array([[agent in agents for agent in self._numbers] for agents in playing])

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Arrays]:
        self.total_steps += len(self._envs)
        views, final_views = np.zeros((2, *self._shape), np.float32)
        rewards, cut = np.zeros(actions.shape), np.zeros(actions.shape, bool)
        ended = np.zeros(len(self._envs), bool)
        info = {key: np.full(actions.shape, default) for key, default in _INFO_DEFAULTS.items()}
        for i, (env, chosen) in enumerate(zip(self._envs, actions.tolist(), strict=True)):
            result = self._monitored[i].step({a: chosen[self._numbers[a]] for a in env.agents})
            observations, paid, terminated, truncated, infos = result
            self._write(observations, final_views[i])
            for agent, reward in paid.items():
                slot, facts = (i, self._numbers[agent]), infos.get(agent, {})
                rewards[slot], cut[slot] = reward, truncated[agent] and not terminated[agent]
                for key in facts.keys() & info.keys():
                    if isinstance(facts[key], int | np.integer | np.bool_):
                        info[key][slot] = facts[key]
            if self._final_states.size:
                self._final_states[i] = np.asarray(flatten(env.state_space, env.state()))
            ended[i] = not env.agents
            if ended[i]:
                self._episodes.append(self._monitored[i].episode())
                self._episodes[-1]["total_steps"][:] = self.total_steps
                self._restart(i, None, views[i])
            else:
                views[i] = final_views[i]
        if not (np.isfinite(rewards).all() and np.isfinite(final_views).all()):
            raise ValueError("the env gave a reward or an observation that is not a finite number")
        info |= {"final_obs": final_views, "present": self._present(), "cut": cut}
        timed_out = ended & cut.any(axis=1)
        return views, rewards, ended & ~timed_out, timed_out, info

    def state(self) -> Array:
        return np.array([flatten(env.state_space, env.state()) for env in self._envs], np.float32)

    def final_state(self) -> Array:
        return self._final_states.copy()


def _flattened(agent: str, space: Space[Any], observation: Any) -> Array:
    with suppress(IndexError):  # a one-hot place that the space lacks
        flat: Any = flatten(space, observation)
        if len(flat) == flatdim(space):
            return np.asarray(flat)
    raise ValueError(f"{agent} observed {observation!r:.60}, which is not in its space, {space}")


Batch = hm.VectorEnv | ZooBatch


def open_batch(env: ParallelEnv, copies: int, with_states: bool) -> Batch:
    task = task_of(env)
    if task and task.observation == "flat" and task.finish == "together":
        return hm.vector_env(task, copies)
    return ZooBatch(env, copies, with_states)
