"""The settings and the training loop that all deep methods share.

A method says which networks it wants, in `blueprints`, and how it learns, in `new_trainer`.
"""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Protocol

import numpy as np
import torch
from pettingzoo import ParallelEnv
from pydantic import AfterValidator, Field

import hetero_mazes as hm
from baselines.algorithm import Arrays, Recorder, Start
from baselines.deep.batches import Array
from baselines.deep.networks import Blueprint
from baselines.deep.policy import DeepPolicy, one_thread
from baselines.deep.rollouts import Collector, Rollout
from baselines.deep.roster import (
    Roster,
    require_fit,
    require_room_for_rollout,
    require_room_for_weights,
)
from baselines.runs.arrays import group, under
from baselines.seeds import LEARNER_STREAM, WEIGHTS, derived_seed
from baselines.settings import settings
from hetero_mazes.validation import Fraction, Positive, Real

Logs = Mapping[str, Mapping[str, float]]  # a row for each table
Units = Annotated[Positive, Field(le=4096)]
AboveZero = Annotated[Real, Field(gt=0, le=1e30)]  # torch takes them as float32
NotNegative = Annotated[Real, Field(ge=0)]

_LOG_ROWS = 2000


def _device_name(name: str) -> str:
    """Only the spelling: a run may be planned or opened on a machine without its device."""
    try:
        torch.device(name)
    except RuntimeError:
        raise ValueError(f"{name!r} is not a torch device, such as cpu or cuda") from None
    return name


class Trainer(Protocol):
    """Changes a policy's networks in place, one rollout at a time."""

    def learn(self, rollout: Rollout) -> None: ...

    def logs(self) -> Logs:
        """Figures about the last `learn`. Only asked for now and then."""

    def arrays(self) -> Arrays:
        """All that a checkpoint needs besides the policy and the collector."""

    def take(self, arrays: Arrays) -> None: ...


@settings
class DeepLearner:
    """The defaults are Uwano's Table 1."""

    logs_to_tensorboard: ClassVar[bool] = True
    keeps_values: ClassVar[bool] = False  # these two ask the collector for parts of a `Rollout`
    keeps_final_views: ClassVar[bool] = False

    total_steps: Positive = 20_000_000
    """Joint steps to play over all copies, rounded up to a step of each."""
    num_envs: Positive = 32
    """Copies of the env that are played as one batch."""
    rollout_steps: Positive = 25
    """Steps of each copy between updates."""
    learning_rate: AboveZero = 0.0007
    """The optimiser's step size."""
    gamma: Fraction = 0.99
    """The discount."""
    device: Annotated[str, AfterValidator(_device_name)] = "cpu"
    """Where the networks run: cpu, or a torch device such as cuda."""

    def blueprints(self, roster: Roster) -> list[Blueprint]:
        """One for each agent, or a single one for agents that all have the same actions.

        Either all of their critics read the global state, or none does.
        """
        raise NotImplementedError

    def new_trainer(self, env: ParallelEnv, policy: DeepPolicy, seed: int) -> Trainer:
        raise NotImplementedError

    def new_policy(self, roster: Roster, seed: int) -> DeepPolicy:
        return DeepPolicy(
            roster, self.blueprints(roster), derived_seed(seed, LEARNER_STREAM, WEIGHTS)
        )

    def adapt(self, task: hm.Task) -> hm.Task:
        """Flat views at their native size. An agent that has left is the same as one that waits."""
        return task.replace(observation="flat", upsample=False, dtype="float32", finish="together")

    def require_room(self, env: ParallelEnv) -> None:
        """Refuse settings that would take too much memory on `env`, before any is taken."""
        roster = Roster.of(env)
        plans, steps = self.blueprints(roster), (self.rollout_steps + 1) * self.num_envs
        require_room_for_weights(plans)
        require_room_for_rollout(plans, len(roster.views), steps)

    def load_policy(self, arrays: Arrays) -> DeepPolicy:
        roster = Roster.read(arrays)
        require_fit(self.blueprints(roster), arrays)
        policy = self.new_policy(roster, seed=0)
        policy.take(arrays)
        return policy

    def first_policy(self, env: ParallelEnv, seed: int, start: Start) -> DeepPolicy:
        """The policy that training begins with, on the training device."""
        self.require_room(env)
        policy = self.new_policy(Roster.of(env), seed)
        if saved := start.policy or group("policy", start.checkpoint or {}):
            policy.take(saved)
        policy.networks.to(_usable(self.device))
        return policy

    def new_collector(
        self, env: ParallelEnv, policy: DeepPolicy, seed: int, first_step: int = 0
    ) -> Collector:
        keeps = {"keeps_values": self.keeps_values, "keeps_final_views": self.keeps_final_views}
        return Collector(
            env, policy, self.num_envs, self.rollout_steps, seed, first_step=first_step, **keeps
        )

    def next_length(self, steps: int) -> int:
        """The length of the rollout that follows `steps` steps; 0 when the budget is spent."""
        return max(0, min(self.rollout_steps, -((steps - self.total_steps) // self.num_envs)))

    def is_log_due(self, before: int, after: int) -> bool:
        return before * _LOG_ROWS // self.total_steps < after * _LOG_ROWS // self.total_steps

    def train(
        self, env: ParallelEnv, seed: int, recorder: Recorder, start: Start | None = None
    ) -> DeepPolicy:
        start = start or Start()
        with one_thread():
            policy = self.first_policy(env, seed, start)
            collector = self.new_collector(env, policy, seed)
            trainer, steps = self.new_trainer(env, policy, seed), 0
            if saved := start.checkpoint:
                collector.take(group("collector", saved))
                trainer.take(group("trainer", saved))
                steps = int(saved["collector/env/total_steps"][0])

            def state() -> Arrays:
                learnt = under("policy", policy.arrays()) | under("trainer", trainer.arrays())
                return learnt | under("collector", collector.arrays())

            recorder.watch(policy)
            while length := self.next_length(steps):
                rollout, episodes = collector.collect(steps, length)
                steps += length * self.num_envs
                recorder.add(episodes, steps)
                trainer.learn(rollout)
                if self.is_log_due(rollout.first_step, steps):
                    for table, row in trainer.logs().items():
                        recorder.log(table, steps, row)
                recorder.checkpoint(steps, state)
        policy.networks.cpu()
        return policy


def by_largest(rewards: Array, largest: Array) -> Array:
    """`rewards` in units of the `largest` met so far: one for all agents, or one for each."""
    met = np.abs(rewards).max(axis=0).reshape(-1, len(largest)).max(axis=0)
    np.maximum(largest, met, out=largest)
    scaled: Array = rewards / np.where(largest, largest, 1)
    return scaled


def _usable(name: str) -> torch.device:
    try:
        torch.zeros(1, device=name).cpu()
    except (AssertionError, RuntimeError, ImportError) as error:
        raise ValueError(f"device {name!r} cannot be used: {str(error).splitlines()[0]}") from None
    return torch.device(name)
