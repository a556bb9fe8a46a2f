"""The collector plays a batch of envs with any deep policy, and keeps what learning needs."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from pettingzoo import ParallelEnv

import hetero_mazes as hm
from baselines.algorithm import Arrays
from baselines.config.seeds import ACTIONS, ENV_STREAM, LEARNER_STREAM, derived_seed
from baselines.deep.env_batch import ParallelEnvBatch
from baselines.deep.env_spec import Array, state_range
from baselines.deep.networks import Flags, Inputs, RnnState
from baselines.deep.policy import DeepPolicy
from baselines.deep.state_dicts import load_into
from baselines.envs.episode_statistics import EpisodeStatistics
from baselines.envs.spaces import task_of
from baselines.runs.arrays import group, under


class Final(NamedTuple):
    """How some episodes ended. The rollout itself has the next episode's start in that place."""

    t: int
    envs: Array
    inputs: list[Inputs]  # for each group, as a single step of those envs
    states: Array


@dataclass
class Rollout:
    """T steps of N envs with A agents. The collector writes over it at its next call."""

    first_step: int  # the run's count of steps before it
    inputs: list[Inputs]  # for each group, over T + 1 steps; the last is the next rollout's first
    states: Array  # (T + 1, N, state size), scaled to 0–1; the size is 0 unless they are asked for
    starts: Flags  # (T + 1, N): this observation is an episode's first
    actions: Array  # (T, N, A), as are the next six
    rewards: Array
    goals: Array  # the goal that the agent holds after the step, or -1
    active: Flags  # the action was the agent's to choose
    value_mask: Flags  # the step is part of the agent's return
    continues: Flags  # its return goes on into the next step
    truncated: Flags  # its return was cut short by a time limit
    finals: list[Final]  # where a time limit cut an episode short, or on request where any ended


class Collector:
    def __init__(
        self, config: Any, env: ParallelEnv, policy: DeepPolicy, seed: int, first_step: int = 0
    ) -> None:
        """`config` is the `DeepLearner`, which says how much to play and what to keep."""
        num_envs, length, with_states = config.num_envs, config.rollout_steps, config.needs_states
        self._policy, self._seed = policy, derived_seed(seed, LEARNER_STREAM, ACTIONS)
        self._low, self._span = state_range(env) if with_states else (np.zeros(0, "f"),) * 2
        self._config, agents, task = config, policy.num_agents, task_of(env)
        if task and task.observation == "flat" and task.finish == "together":
            self._envs: Any = hm.vector_env(task, num_envs)
        else:
            self._envs = ParallelEnvBatch(env, num_envs, with_states)
        self._envs.total_steps = first_step
        self._observations, info = self._envs.reset(seed=derived_seed(seed, ENV_STREAM))
        self._statistics = EpisodeStatistics(task, num_envs, agents)
        self._rnn_states = policy.initial_states(num_envs)

        shapes = (each.inputs(self._observations).shape for each in policy.groups)
        self._inputs = [np.zeros((length + 1, *shape), np.float32) for shape in shapes]
        state_size = policy.env_spec.state_size * with_states
        self._states = np.zeros((length + 1, num_envs, state_size), np.float32)
        present = info.get("present", np.ones((num_envs, agents), bool))
        self._carried = {  # from one rollout to the next
            "starts": np.ones(num_envs, bool),
            "present": present,
            "active": present.copy(),
            "paid_while_waiting": np.zeros(agents, bool),
        }

    def collect(self, first_step: int, length: int, explore: Any) -> tuple[Rollout, Arrays]:
        """Play `length` steps of every env by `Trainer.explore`. Gives the ended episodes too."""
        policy, envs, shape = self._policy, self._envs, self._observations.shape[:2]
        envs.total_steps, first_rnn_states = first_step, list(self._rnn_states)
        draws = np.random.default_rng([self._seed, first_step]).random((length, *shape))
        steps, finals = [], []
        with torch.inference_mode():
            for t in range(length):
                scores = policy.step(self._store_inputs(t), self._rnn_states, self._states[t])
                actions = explore(scores, draws[t], first_step + t * shape[0])
                self._observations, rewards, terminated, truncated, info = envs.step(actions)
                ended, final_observations = terminated | truncated, info.pop("final_obs")
                truncated = info.setdefault("truncated", truncated[:, None])  # by agent
                steps.append(info | {"actions": actions, "rewards": rewards, "ended": ended})
                if np.count_nonzero(truncated) or (self._config.needs_all_finals and ended.any()):
                    kept = truncated.any(axis=1) | (ended & self._config.needs_all_finals)
                    finals.append(self._final(t, np.flatnonzero(kept), final_observations))
                if any(self._rnn_states) and ended.any():
                    self._reset_rnn_states(ended)
            self._store_inputs(length)

        played = {key: np.array([step[key] for step in steps]) for key in steps[0]}
        masks, states = self._masks(played), self._states[: length + 1]
        observations = [stored[: length + 1] for stored in self._inputs]
        rollout = Rollout(
            first_step=first_step,
            inputs=self._as_inputs(observations, states, first_rnn_states, masks["starts"]),
            states=states,
            actions=played["actions"],
            rewards=played["rewards"],
            goals=played["goal"],
            finals=finals,
            **masks,
        )
        if not isinstance(envs, hm.VectorEnv):
            return rollout, envs.pop_episodes()
        return rollout, self._statistics.add(first_step, rollout.rewards, played["ended"], played)

    def _store_inputs(self, t: int) -> list[Array]:
        for i, each in enumerate(self._policy.groups):
            self._inputs[i][t] = each.inputs(self._observations)
        if self._config.needs_states:
            self._states[t] = (self._envs.state() - self._low) / self._span
        return [stored[t] for stored in self._inputs]

    def _reset_rnn_states(self, ended: Flags) -> None:
        for i, each in enumerate(self._policy.groups):
            mask = torch.as_tensor(~ended.repeat(each.size)[:, None], device=self._policy.device)
            self._rnn_states[i] = {n: state * mask for n, state in self._rnn_states[i].items()}

    def _masks(self, played: Arrays) -> Arrays:
        """An agent's return ends when it arrives. Once it has been paid while waiting, as under
        `reward_on="team"`, its returns run on to the episode's end.
        """
        carried, ended, stays_active = self._carried, played["ended"], played["active"] != 0
        starts = np.concatenate([carried["starts"][None], ended])
        present = played.get("present", np.ones_like(stays_active))
        present = np.concatenate([carried["present"][None], present])
        active = np.concatenate([carried["active"][None], stays_active | ended[..., None]])
        active &= present
        carried |= {"starts": starts[-1], "present": present[-1], "active": active[-1]}
        waiting_pays = carried["paid_while_waiting"]
        waiting_pays[((played["rewards"] != 0) & ~active[:-1]).nonzero()[2]] = True
        value_mask = present & (active | waiting_pays)
        return {
            "starts": starts,
            "active": active[:-1],
            "value_mask": value_mask[:-1],
            "continues": value_mask[1:] & ~ended[..., None],
            "truncated": played["truncated"] & (stays_active | waiting_pays),
        }

    def _final(self, t: int, envs: Array, observations: Array) -> Final:
        states = self._envs.final_state() if self._config.needs_states else self._states[0]
        states = (states[None, envs] - self._low) / self._span
        rnn_states = [
            {name: state[each.rows(envs)] for name, state in rnn_state.items()}
            for each, rnn_state in zip(self._policy.groups, self._rnn_states, strict=True)
        ]
        inputs = [each.inputs(observations[envs])[None] for each in self._policy.groups]
        starts = np.zeros((1, len(envs)), bool)
        return Final(t, envs, self._as_inputs(inputs, states, rnn_states, starts), states)

    def _as_inputs(
        self, observations: list[Array], states: Array, rnn_states: list[RnnState], starts: Flags
    ) -> list[Inputs]:
        policy, inputs, critic_states = self._policy, [], None
        if policy.network_of(first := policy.groups[0]).config.state_inputs:  # the same for all
            rows = np.array([first.state_inputs(step) for step in states])
            critic_states = torch.as_tensor(rows, device=policy.device)
        for each, seen, rnn_state in zip(policy.groups, observations, rnn_states, strict=True):
            tensor = torch.as_tensor(seen, device=policy.device)
            inputs.append(Inputs(tensor, critic_states, rnn_state, starts.repeat(each.size, 1)))
        return inputs

    def state_dict(self) -> dict[str, Any]:
        """All that one rollout hands to the next, on a bare task."""
        state: dict[str, Any] = self._carried | under("statistics", self._statistics.state_dict())
        for each, rnn_state in zip(self._policy.groups, self._rnn_states, strict=True):
            state |= {f"{each.name}.{name}": values for name, values in rnn_state.items()}
        return state | under("env", self._envs.snapshot())

    def load_state_dict(self, saved: Arrays) -> None:
        self._observations, _ = self._envs.restore(group("env", saved))
        load_into(self.state_dict(), saved)
