"""A stand-in for our vector env, over anyone's env."""

import copy
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium.spaces import Space, flatdim, flatten
from pettingzoo import ParallelEnv

from baselines.algorithm import Arrays, ByAgent
from baselines.deep.env_spec import Array, observation_sizes
from baselines.envs.episode_statistics import joined, no_episodes
from baselines.envs.playing import MonitoredEnv
from baselines.envs.spaces import task_beneath

_INFO_DEFAULTS = {"active": 1, "goal": -1, "arrived": 0, "collided": 0, "phase": 0, "maze": 0}


class ParallelEnvBatch:
    """Copies of any `ParallelEnv` with the calls of `hm.VectorEnv`, and flattened observations.

    Agents may come and go, so `info` also says who is `present` for the next step, and whose
    episode this one `truncated`.
    """

    def __init__(self, env: ParallelEnv, num_envs: int, with_states: bool) -> None:
        try:
            self._envs = [env, *(copy.deepcopy(env) for _ in range(num_envs - 1))]
        except (TypeError, copy.Error) as error:
            raise ValueError(f"this env cannot be copied ({error}); set num_envs=1") from error
        self._monitored, self._episodes = list(map(MonitoredEnv, self._envs)), list[Arrays]()
        self._numbers = {agent: i for i, agent in enumerate(env.possible_agents)}
        self._spaces = {agent: env.observation_space(agent) for agent in env.possible_agents}
        self._shape = num_envs, len(self._numbers), max(observation_sizes(env))
        self._final_states = np.zeros((num_envs, flatdim(env.state_space) if with_states else 0))
        self._steps_before = env.unwrapped.total_steps if task_beneath(env) else None
        self.total_steps = 0

    def reset(self, seed: int) -> tuple[Array, Arrays]:
        obs = np.zeros(self._shape, np.float32)
        for i in range(len(self._envs)):
            self._restart(i, seed + i, obs[i])
        return obs, {"present": self._present()}

    def _restart(self, i: int, seed: int | None, obs: Array) -> None:
        if self._steps_before is not None:  # a maze changes by the count of all its copies
            self._envs[i].unwrapped.total_steps = self._steps_before + self.total_steps
        self._write(self._monitored[i].reset(seed)[0], obs)

    def pop_episodes(self) -> Arrays:
        """Those that have ended since the last call."""
        episodes, self._episodes = joined([no_episodes(len(self._numbers)), *self._episodes]), []
        return episodes

    def _write(self, observations: ByAgent, obs: Array) -> None:
        for agent, number in self._numbers.items():
            if agent in observations:
                flat = _flattened(agent, self._spaces[agent], observations[agent])
                obs[number, : len(flat)] = flat

    def _present(self) -> Array:
        playing = (set(env.agents) for env in self._envs)
        return np.array([[agent in agents for agent in self._numbers] for agents in playing])

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Arrays]:
        self.total_steps += len(self._envs)
        obs, final_obs = np.zeros((2, *self._shape), np.float32)
        rewards, timed_out = np.zeros(actions.shape), np.zeros(actions.shape, bool)
        ended = np.zeros(len(self._envs), bool)
        info = {key: np.full(actions.shape, default) for key, default in _INFO_DEFAULTS.items()}
        for i, (env, chosen) in enumerate(zip(self._envs, actions.tolist(), strict=True)):
            result = self._monitored[i].step({a: chosen[self._numbers[a]] for a in env.agents})
            by_agent, paid, terminated, truncated, infos = result
            self._write(by_agent, final_obs[i])
            for agent, reward in paid.items():
                slot, facts = (i, self._numbers[agent]), infos.get(agent, {})
                rewards[slot], timed_out[slot] = reward, truncated[agent] and not terminated[agent]
                for key in facts.keys() & info.keys():
                    if isinstance(facts[key], int | np.integer | np.bool_):
                        info[key][slot] = facts[key]
            if self._final_states.size:
                self._final_states[i] = np.asarray(flatten(env.state_space, env.state()))
            ended[i] = not env.agents
            if ended[i]:
                self._episodes.append(self._monitored[i].episode())
                self._episodes[-1]["total_steps"][:] = self.total_steps
                self._restart(i, None, obs[i])
            else:
                obs[i] = final_obs[i]
        if not (np.isfinite(rewards).all() and np.isfinite(final_obs).all()):
            raise ValueError("the env gave a reward or an observation that is not a finite number")
        info |= {"final_obs": final_obs, "present": self._present(), "truncated": timed_out}
        truncated_envs = ended & timed_out.any(axis=1)
        return obs, rewards, ended & ~truncated_envs, truncated_envs, info

    def state(self) -> Array:
        return np.array([flatten(env.state_space, env.state()) for env in self._envs], np.float32)

    def final_state(self) -> Array:
        return self._final_states.astype(np.float32)


def _flattened(agent: str, space: Space[Any], observation: Any) -> Array:
    with suppress(IndexError):  # a one-hot place that the space lacks
        flat: Any = flatten(space, observation)
        if len(flat) == flatdim(space):
            return np.asarray(flat)
    raise ValueError(f"{agent} observed {observation!r:.60}, which is not in its space, {space}")
