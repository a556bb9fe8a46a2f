"""The collector: it plays a batch of envs with a team's networks, and keeps what learning needs."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from pettingzoo import ParallelEnv
from torch import Tensor

import hetero_mazes as hm
from baselines.algorithm import Arrays
from baselines.deep.batches import Array, open_batch, state_range
from baselines.deep.lstm import Flags
from baselines.deep.networks import Network
from baselines.deep.policy import DeepPolicy, draw_actions
from baselines.deep.scores import finished_episodes, new_totals
from baselines.goal_values import fill
from baselines.runs.files import group, under
from baselines.settings import ENV_STREAM, LEARNER_STREAM, derived_seed

_MOST_BYTES = 4 * 2**30
_INFO_KEYS = ("active", "goal", "collided", "phase", "maze")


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
    states: list[Tensor | None]  # (T + 1, R, state_inputs), for a critic that reads `state()`

    def starts_of(self, members: int) -> Flags:
        """`starts` for each row of a squad."""
        return self.starts.repeat(members, axis=1)


class Slot(NamedTuple):
    """A squad's parts of the buffers at one step, sliced once and for all."""

    network: Network
    inputs: Tensor
    logits: Array  # (N, members, actions)
    next_views: Array
    source: tuple[slice, ...]  # of those views in the batch's observations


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
        self._squads, self.copies = policy.squads, copies
        self._keeps_values, self._seed = keeps_values, derived_seed(seed, LEARNER_STREAM, 1)
        plans = [squad.network.blueprint for squad in self._squads]
        agents = policy.num_agents
        numbers = agents * max(plan.inputs + plan.state_inputs + plan.units for plan in plans)
        if (size := 4 * numbers * (length + 1) * copies) > _MOST_BYTES:
            raise ValueError(
                f"one rollout would take {size / 2**30:,.1f} GiB, and the limit is 4; lower "
                "num_envs or rollout_steps, or give the task a small view_radius"
            )
        self._reads_state = any(plan.state_inputs for plan in plans)
        if self._reads_state:
            self._state_low, self._state_span = state_range(env)
        self._batch = open_batch(env, copies, self._reads_state)
        self._batch.total_steps, self._device = first_step, policy.device

        self._inputs = [squad.blank_inputs(length + 1, copies) for squad in self._squads]
        self._final_inputs = [
            s.blank_inputs(length, copies) for s in self._squads * keeps_final_views
        ]
        self._views = [torch.from_numpy(inputs).flatten(1, 2) for inputs in self._inputs]
        self._states = np.zeros((length + 1, copies, policy.roster.state * self._reads_state), "f")
        self._logits = policy.blank_logits(length, copies)
        self._slots = [self._slots_at(t) for t in range(length)]
        shape = length, copies, agents
        self._actions = np.zeros(shape, np.int64)
        self._values = np.zeros((length + 1, copies, agents), np.float32)
        self._final_values = np.zeros(shape, np.float32)
        self._outcomes: Arrays = {key: np.zeros(shape, np.int32) for key in _INFO_KEYS} | {
            "rewards": np.zeros(shape),
            "terminated": np.zeros(shape[:2], bool),
            "truncated": np.zeros(shape[:2], bool),
            "present": np.ones(shape, bool),
            "cut": np.zeros(shape, bool),
        }

        self._seen, info = self._batch.reset(seed=derived_seed(seed, ENV_STREAM))
        self._copied_keys = _INFO_KEYS + ("present", "cut") * ("present" in info)
        self._memories = [squad.network.new_memory(copies * squad.size) for squad in self._squads]
        present = info.get("present", np.ones(shape[1:], bool))
        self._carried: Arrays = {
            "totals": new_totals(copies, agents),
            "starts": np.ones(copies, bool),
            "present": present,
            "active": present.copy(),
            "waiting_pays": np.zeros(agents, bool),
        }

    def _slots_at(self, t: int) -> list[Slot]:
        return [
            Slot(
                network=squad.network,
                inputs=views[t],
                logits=self._logits[t, :, squad.members, : squad.network.blueprint.actions],
                next_views=inputs[t + 1, ..., : squad.view_size],
                source=np.s_[:, squad.members, : squad.view_size],
            )
            for squad, views, inputs in zip(self._squads, self._views, self._inputs, strict=True)
        ]

    def collect(self, first_step: int, length: int) -> tuple[Rollout, Arrays]:
        """Play `length` steps of every copy. Gives the rollout, and the episodes that it ended."""
        batch, outcomes = self._batch, self._outcomes
        batch.total_steps = first_step
        memories = [memory.clone() for memory in self._memories]
        recurrent = [torch.unflatten(m, 2, (self.copies, -1)) for m in self._memories if len(m)]
        draws = np.random.default_rng([self._seed, first_step]).random(self._actions.shape)
        with torch.inference_mode(), ExitStack() as stack:
            for lstm in (lstm for squad in self._squads for lstm in squad.network.lstms):
                stack.enter_context(lstm.packed())
            self._hand_out(self._seen, [inputs[0] for inputs in self._inputs])
            if self._reads_state:
                self._states[0] = batch.state()
            for t in range(length):
                self._think(t)
                draw_actions(self._logits[t], draws[t], self._actions[t])
                self._seen, rewards, terminated, truncated, info = batch.step(self._actions[t])
                outcomes["rewards"][t] = rewards
                outcomes["terminated"][t], outcomes["truncated"][t] = terminated, truncated
                for key in self._copied_keys:
                    outcomes[key][t] = info[key]
                if self._final_inputs:
                    self._hand_out(info["final_obs"], [inputs[t] for inputs in self._final_inputs])
                if self._keeps_values and info.get("cut", truncated).any():
                    states = batch.final_state() if self._reads_state else None
                    self._final_values[t] = self._appraise(info["final_obs"], states)
                for memory in recurrent:
                    goes_on = torch.from_numpy(~(terminated | truncated)).to(memory)
                    memory.mul_(goes_on[:, None, None])
                for slot in self._slots[t]:
                    slot.next_views[...] = self._seen[slot.source]
                if self._reads_state:
                    self._states[t + 1] = batch.state()
            if self._keeps_values:
                self._values[length] = self._appraise(self._seen, self._states[length])
        played = {name: values[:length] for name, values in outcomes.items()}
        episodes = finished_episodes(self._carried["totals"], played, first_step)
        return self._rollout(first_step, played, memories), episodes

    def _hand_out(self, observations: Array, inputs: list[Array]) -> None:
        for squad, theirs in zip(self._squads, inputs, strict=True):
            theirs[..., : squad.view_size] = observations[:, squad.members, : squad.view_size]

    def _critic_inputs(self, number: int, states: Any) -> Tensor | None:
        """The scaled state for each of a squad's rows. Any further inputs say whose row it is."""
        squad = self._squads[number]
        if not (width := squad.network.blueprint.state_inputs):
            return None
        rows = np.empty((*states.shape[:-1], squad.size, width), np.float32)
        scaled = (states - self._state_low) / self._state_span
        rows[..., : states.shape[-1]] = scaled[..., None, :]
        rows[..., states.shape[-1] :] = np.eye(squad.size, width - states.shape[-1])
        return torch.from_numpy(rows).flatten(-3, -2).to(self._device)

    def _think(self, t: int) -> None:
        for number, (network, views, kept, _, source) in enumerate(self._slots[t]):
            states = self._critic_inputs(number, self._states[t]) if self._reads_state else None
            memory = self._memories[number]
            logits, values = network.step(
                views.to(self._device), memory, states, self._keeps_values
            )
            kept[...] = logits.numpy(force=True).reshape(kept.shape)
            if values is not None:
                self._values[t][source[:2]] = values.view(self.copies, -1).numpy(force=True)

    def _appraise(self, observations: Array, states: Array | None) -> Array:
        """The values of `observations` if they came next. The memories stay as they are."""
        inputs, values = [squad.blank_inputs(self.copies) for squad in self._squads], []
        self._hand_out(observations, inputs)
        for number, squad in enumerate(self._squads):
            views = torch.from_numpy(inputs[number]).flatten(0, 1).to(self._device)
            memory = self._memories[number].clone()
            _, theirs = squad.network.step(views, memory, self._critic_inputs(number, states), True)
            assert theirs is not None
            values.append(theirs.numpy(force=True).reshape(self.copies, -1))
        return np.concatenate(values, axis=1)

    def _rollout(self, first_step: int, played: Arrays, memories: list[Tensor]) -> Rollout:
        carried, length = self._carried, len(played["rewards"])
        ended = played["terminated"] | played["truncated"]
        goes_on = played["active"] != 0
        starts = np.concatenate([carried["starts"][None], ended])
        present = np.concatenate([carried["present"][None], played["present"]])
        active = np.concatenate([carried["active"][None], goes_on | ended[..., None]]) & present
        carried |= {"starts": starts[-1], "present": present[-1], "active": active[-1]}

        # Arriving ends an agent's return, unless it has known pay to come later, as a team's does.
        carried["waiting_pays"][((played["rewards"] != 0) & ~active[:-1]).nonzero()[2]] = True
        counted = present & (active | carried["waiting_pays"])
        cut = played["cut"] if "cut" in self._copied_keys else played["truncated"][..., None]
        return Rollout(
            first_step=first_step,
            views=[views[: length + 1].to(self._device) for views in self._views],
            memories=memories,
            starts=starts,
            logits=self._logits[:length],
            actions=self._actions[:length],
            rewards=played["rewards"],
            goals=played["goal"],
            active=active[:-1],
            counted=counted[:-1],
            continues=counted[1:] & ~ended[..., None],
            timed_out=cut & (goes_on | carried["waiting_pays"]),
            final_views=[a[:length].reshape(length, -1, a.shape[-1]) for a in self._final_inputs],
            values=self._values[: length + 1],
            final_values=self._final_values[:length],
            states=[
                self._critic_inputs(n, self._states[: length + 1]) for n in range(len(memories))
            ],
        )

    def _vector_env(self) -> hm.VectorEnv:
        if not isinstance(self._batch, hm.VectorEnv):
            raise ValueError("another library's env cannot be saved in a checkpoint")
        return self._batch

    def arrays(self) -> Arrays:
        memories = {f"memory_{i}": m.numpy(force=True) for i, m in enumerate(self._memories)}
        return self._carried | memories | under("env", self._vector_env().snapshot())

    def take(self, arrays: Arrays) -> None:
        self._seen, _ = self._vector_env().restore(group("env", arrays))
        fill(self._carried, arrays)
        for i, memory in enumerate(self._memories):
            memory.copy_(torch.tensor(arrays[f"memory_{i}"]))
