"""The collector: it plays a batch of envs with a team's networks, and keeps what learning needs."""

from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
import torch
from pettingzoo import ParallelEnv
from torch import Tensor

import hetero_mazes as hm
from baselines.algorithm import Arrays
from baselines.arena import task_of
from baselines.deep.acting import ASIDE, Actor, States
from baselines.deep.batches import Array, ZooBatch, open_batch
from baselines.deep.lstm import Flags
from baselines.deep.outcomes import Outcomes
from baselines.deep.policy import DeepPolicy, draw_actions
from baselines.episode_statistics import EpisodeStatistics
from baselines.runs.arrays import fill, group, under
from baselines.seeds import ACTIONS, ENV_STREAM, LEARNER_STREAM, derived_seed


@dataclass
class Rollout:
    """T steps of N copies with A agents. The collector writes over it at its next call.

    The lists have an entry for each of the policy's squads, whose R rows are N × its members.
    """

    first_step: int  # the run's count of steps before it
    views: list[Tensor]  # (T + 1, R, inputs); the last is where the next rollout begins
    memories: list[Tensor]  # the recurrent state before the first step
    starts: Flags  # (T + 1, N): this view is the first of an episode
    logits: Array  # (T, N, A, actions): what the actions were drawn from
    actions: Array  # (T, N, A), as are the next six
    rewards: Array
    goals: Array  # the goal that the agent holds after the step, or -1
    active: Flags  # the action was the agent's to choose
    counted: Flags  # its value matters: it is active, or waits where waiting has been paid
    continues: Flags  # its return goes on into the next step
    timed_out: Flags  # its return was cut short by a time limit
    final_views: list[Array]  # on request (T, R, inputs): the last view, where an episode ended
    values: Array  # on request (T + 1, N, A)
    final_values: Array  # with them (T, N, A): the value of the last view, where `timed_out`
    states: Tensor | None  # (T + 1, R, state_inputs), for critics that read `state()`


class Collector:
    """`arrays` and `take` carry all that one rollout hands to the next."""

    def __init__(
        self,
        env: ParallelEnv,
        policy: DeepPolicy,
        copies: int,
        length: int,
        seed: int,
        *,
        first_step: int = 0,
        keeps_values: bool = False,
        keeps_final_views: bool = False,
    ) -> None:
        squads, agents = policy.squads, policy.num_agents
        self._seed, self._device = derived_seed(seed, LEARNER_STREAM, ACTIONS), policy.device
        self._lstms = [lstm for squad in squads for lstm in squad.network.lstms]
        reads_state = bool(squads[0].network.blueprint.state_inputs)
        self._states = States(env, squads[0], length, copies) if reads_state else None
        self._logits = policy.blank_logits(length, copies)
        self._actors = [Actor(squad, self._logits, self._states) for squad in squads]
        self._actions = np.zeros((length, copies, agents), np.int64)
        self._keeps_values = keeps_values
        self._values = np.zeros((length + 1, copies, agents), np.float32)
        self._final_values = np.zeros((length, copies, agents), np.float32)
        self._final_views = [
            np.zeros((length, *actor.views.shape[1:]), np.float32)
            for actor in self._actors
            if keeps_final_views
        ]

        self._batch = open_batch(env, copies, reads_state)
        self._batch.total_steps = first_step
        self._seen, info = self._batch.reset(seed=derived_seed(seed, ENV_STREAM))
        self._outcomes = Outcomes(length, copies, agents, info)
        self._statistics = EpisodeStatistics(task_of(env), copies, agents)

    def collect(self, first_step: int, length: int) -> tuple[Rollout, Arrays]:
        """Play `length` steps of every copy. Gives the rollout, and the episodes that it ended."""
        self._batch.total_steps = first_step
        memories = [actor.memory.clone() for actor in self._actors]
        draws = np.random.default_rng([self._seed, first_step]).random(self._actions.shape)
        with torch.inference_mode(), ExitStack() as stack:
            for lstm in self._lstms:
                stack.enter_context(lstm.packed())
            for t in range(length):
                self._look(t)
                self._step(t, draws[t])
            self._look(length)
            if self._keeps_values:
                for actor in self._actors:
                    actor.appraise(length, self._values[length])
        from_env, played = self._outcomes.read(length)
        if isinstance(self._batch, ZooBatch):
            episodes = self._batch.pop_episodes()
        else:
            episodes = self._statistics.add(first_step, played["rewards"], played["ended"], played)
        rollout = Rollout(
            first_step=first_step,
            views=[actor.views[: length + 1].to(self._device) for actor in self._actors],
            memories=memories,
            logits=self._logits[:length],
            actions=self._actions[:length],
            final_views=[views[:length] for views in self._final_views],
            values=self._values[: length + 1],
            final_values=self._final_values[:length],
            states=self._states.rows[: length + 1].to(self._device) if self._states else None,
            **from_env,
        )
        return rollout, episodes

    def _look(self, t: int) -> None:
        for actor in self._actors:
            actor.see(t, self._seen)
        if self._states:
            self._states.see(t, self._batch.state())

    def _step(self, t: int, draws: Array) -> None:
        actions, values = self._actions[t], self._values[t] if self._keeps_values else None
        for actor in self._actors:
            actor.think(t, values)
        draw_actions(self._logits[t], draws, actions)
        self._seen, rewards, terminated, truncated, info = self._batch.step(actions)
        self._outcomes.store(t, rewards, terminated, truncated, info)
        if self._keeps_values and info.get("cut", truncated).any():
            self._appraise_final_views(t, info["final_obs"])
        if (self._lstms or self._final_views) and (ended := terminated | truncated).any():
            self._end_episodes(t, ended, info["final_obs"])

    def _end_episodes(self, t: int, ended: Array, observations: Array) -> None:
        for number, actor in enumerate(self._actors):
            actor.forget(ended)
            if self._final_views:
                actor.see(ASIDE, observations)
                self._final_views[number][t] = actor.views.numpy()[ASIDE]

    def _appraise_final_views(self, t: int, observations: Array) -> None:
        if self._states:
            self._states.see(ASIDE, self._batch.final_state())
        for actor in self._actors:
            actor.see(ASIDE, observations)
            actor.appraise(ASIDE, self._final_values[t])

    def _vector_env(self) -> hm.VectorEnv:
        if not isinstance(self._batch, hm.VectorEnv):
            raise ValueError("another library's env cannot be saved in a checkpoint")
        return self._batch

    def arrays(self) -> Arrays:
        memories = {f"memory_{i}": a.memory.numpy(force=True) for i, a in enumerate(self._actors)}
        memories |= under("statistics", self._statistics.state_dict())
        return self._outcomes.carried | memories | under("env", self._vector_env().snapshot())

    def take(self, arrays: Arrays) -> None:
        self._seen, _ = self._vector_env().restore(group("env", arrays))
        fill(self._outcomes.carried, arrays)
        fill(self._statistics.state_dict(), group("statistics", arrays))
        for i, actor in enumerate(self._actors):
            memory = np.empty(actor.memory.shape, np.float32)
            fill({f"memory_{i}": memory}, arrays)
            actor.memory.copy_(torch.from_numpy(memory))
