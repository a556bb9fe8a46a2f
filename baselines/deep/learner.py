"""The settings and the training loop that all deep learners share.

A learner describes its networks in `network_configs`, and `make_trainer` gives what updates them.
"""

import dataclasses
import threading
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from pettingzoo import ParallelEnv
from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from torch import nn

import hetero_mazes as hm
from baselines.algorithm import Arrays, Recorder, Start
from baselines.config.seeds import LEARNER_STREAM, WEIGHTS, derived_seed
from baselines.config.settings import settings
from baselines.deep import migrations
from baselines.deep.collector import Collector, Rollout
from baselines.deep.encoders import encoder_class, encoder_name
from baselines.deep.env_spec import MISFIT, Array, EnvSpec
from baselines.deep.networks import Network, NetworkConfig
from baselines.deep.policy import DeepPolicy, one_thread
from baselines.deep.state_dicts import as_arrays, load_into
from baselines.envs.spaces import task_beneath
from baselines.runs.arrays import group, under
from hetero_mazes.validation import Fraction, Positive, Real

Logs = Mapping[str, Mapping[str, float]]  # a row for each table
Units = Annotated[Positive, Field(le=4096)]
AboveZero = Annotated[Real, Field(gt=0, le=1e30)]  # torch takes them as float32
NotNegative = Annotated[Real, Field(ge=0)]

_LOG_ROWS = 2000
_MOST_BYTES = 4 * 2**30
_SEEDING = threading.Lock()  # torch's layers draw their first weights from one global stream


class Trainer:
    """Changes a policy's networks in place. Its `state` and its `optimizers` are saved."""

    lock: Any = nullcontext()  # among workers, a real one

    def __init__(self, policy: DeepPolicy) -> None:
        self.policy = policy
        self.state: Arrays = {"largest_rewards": np.zeros(len(policy.groups))}
        self.optimizers: dict[str, Any] = {}  # each with a `state_dict` as `Adam` has

    def explore(self, scores: Array, draws: Array, total_steps: int) -> Array:
        """Actions to train on, from `scores` (envs, agents, actions) and uniform `draws`."""
        return self.policy.sample(scores, draws)

    def learn(self, rollout: Rollout) -> None:
        raise NotImplementedError

    def pull(self) -> None:
        """Bring the networks up to date with `state`, which workers have in common."""

    def logs(self) -> Logs:
        """Figures about the last `learn`. Only asked for now and then."""
        return {}

    def as_tensor(self, array: Any) -> torch.Tensor:
        return torch.as_tensor(array, device=self.policy.device)

    def scaled(self, rewards: Array) -> Array:
        """`rewards` in units of the largest that each network's agents have met so far."""
        largest = self.state["largest_rewards"]
        met = np.abs(rewards).max(axis=0).reshape(-1, len(largest)).max(axis=0)
        np.maximum(largest, met, out=largest)
        return np.asarray(rewards / np.where(largest, largest, 1))

    def state_dict(self) -> dict[str, Any]:
        """The very arrays and tensors that training changes, apart from the policy's."""
        state = dict(self.state)
        for name, optimizer in self.optimizers.items():
            state |= under(f"optimizers/{name}", optimizer.state_dict())
        return state

    def load_state_dict(self, saved: Arrays) -> None:
        load_into(self.state_dict(), saved)

    def checkpoint(self) -> Arrays:
        state = as_arrays(self.state_dict())
        return under("trainer", state) | under("policy", self.policy.arrays())

    def finish(self, env: ParallelEnv) -> DeepPolicy:
        """The trained policy, with what a later run needs to go on from it."""
        state = as_arrays(self.state_dict())
        self.policy.trainer_state = state | {"task_rewards": _task_rewards(env)}
        self.policy.to("cpu")
        return self.policy

    def go_on_from(self, saved: Arrays) -> None:
        """For `init=`: take whatever still fits of an earlier run's `state` and `optimizers`."""
        state = {name: mine for name, mine in Trainer.state_dict(self).items() if name in saved}
        load_into({n: mine for n, mine in state.items() if mine.shape == saved[n].shape}, saved)


def _device_name(name: str) -> str:
    """Only the spelling: a run may be planned or opened on a machine without its device."""
    try:
        torch.device(name)
    except RuntimeError:
        raise ValueError(f"{name!r} is not a torch device, such as cpu or cuda") from None
    return name


@settings
class DeepLearner:
    """The defaults are Uwano's Table 1."""

    logs_to_tensorboard: ClassVar[bool] = True
    policy_class: ClassVar[type[DeepPolicy]] = DeepPolicy
    needs_states: ClassVar[bool] = False  # fill `Rollout.states`
    needs_all_finals: ClassVar[bool] = False  # fill `Rollout.finals` for every episode's end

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
    encoder: Annotated[str, BeforeValidator(encoder_name)] = "mlp"
    """What reads a view: mlp, cnn, or your own nn.Module as my_module:MyEncoder."""
    device: Annotated[str, AfterValidator(_device_name)] = "cpu"
    """Where the networks run: cpu, or a torch device such as cuda."""

    def network_configs(self, env_spec: EnvSpec) -> dict[str, NetworkConfig]:
        """One for each of agent_0, agent_1 and so on, or a single one called `shared`."""
        raise NotImplementedError

    def make_network(self, env_spec: EnvSpec) -> nn.ModuleDict:
        """What becomes `policy.network`. Override it to replace layers, or to add some."""
        encoder = encoder_class(vars(self)["_given"].get("encoder", self.encoder))
        configs = self.network_configs(env_spec)
        return nn.ModuleDict({name: Network(config, encoder) for name, config in configs.items()})

    def make_trainer(self, env: ParallelEnv, policy: DeepPolicy, seed: int) -> Trainer:
        raise NotImplementedError

    def unused_settings(self, env: ParallelEnv) -> dict[str, str]:
        """The settings that would do nothing on `env`, each with the reason."""
        return {}

    def adapt(self, task: hm.Task) -> hm.Task:
        """Flat views at their native size. An agent that has left is the same as one that waits."""
        return task.replace(observation="flat", upsample=False, dtype="float32", finish="together")

    def train(
        self, env: ParallelEnv, seed: int, recorder: Recorder, start: Start | None = None
    ) -> DeepPolicy:
        with one_thread(), torch.enable_grad():
            trainer, checkpoint = self.start_trainer(env, seed, start or Start())
            policy, steps = trainer.policy, 0
            collector = Collector(self, env, policy, seed)
            if checkpoint:
                collector.load_state_dict(group("collector", checkpoint))
                steps = int(checkpoint["collector/env/total_steps"][0])

            def state() -> Arrays:
                return trainer.checkpoint() | under("collector", as_arrays(collector.state_dict()))

            recorder.watch(policy)
            while length := self.next_length(steps):
                rollout, episodes = collector.collect(steps, length, trainer.explore)
                steps += length * self.num_envs
                recorder.add(episodes, steps)
                trainer.learn(rollout)
                if self.is_log_due(rollout.first_step, steps):
                    for table, row in trainer.logs().items():
                        recorder.log(table, steps, row)
                recorder.checkpoint(steps, state)
        return trainer.finish(env)

    def next_length(self, steps: int) -> int:
        """The length of the rollout that follows `steps` steps; 0 when the budget is spent."""
        return max(0, min(self.rollout_steps, -((steps - self.total_steps) // self.num_envs)))

    def is_log_due(self, before: int, after: int) -> bool:
        return before * _LOG_ROWS // self.total_steps < after * _LOG_ROWS // self.total_steps

    def start_trainer(self, env: ParallelEnv, seed: int, start: Start) -> tuple[Trainer, Arrays]:
        """The trainer with its policy as training begins, and the checkpoint if there is one."""
        checkpoint = migrations.checkpoint(start.checkpoint or {}, self)
        earlier = migrations.policy(start.policy or {}, self)
        policy = self.make_policy(EnvSpec.of(env), seed)
        if saved := earlier or group("policy", checkpoint):
            policy.load_weights(saved)
        policy.to(_usable(self.device))
        trainer = self.make_trainer(env, policy, seed)
        if checkpoint:
            trainer.load_state_dict(group("trainer", checkpoint))
        elif state := group("trainer", earlier):
            if not np.array_equal(state["task_rewards"], _task_rewards(env)):
                state.pop("largest_rewards", None)
            trainer.go_on_from(state)
        return trainer, checkpoint

    def make_policy(self, env_spec: EnvSpec, seed: int) -> DeepPolicy:
        with _SEEDING, torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(derived_seed(seed, LEARNER_STREAM, WEIGHTS))
            return self.policy_class(env_spec, self.make_network(env_spec))

    def load_policy(self, arrays: Arrays) -> DeepPolicy:
        arrays = migrations.policy(arrays, self)
        env_spec, weights = EnvSpec.from_arrays(arrays), group("network", arrays)
        configs = self.network_configs(env_spec).values()  # damaged sizes must not be built
        if len(configs) > len(weights) or 16 * sum(c.rough_size for c in configs) > _MOST_BYTES:
            raise ValueError(MISFIT)
        policy = self.make_policy(env_spec, seed=0)
        policy.load_weights(arrays)
        policy.trainer_state = group("trainer", arrays)
        return policy

    @model_validator(mode="wrap")
    @classmethod
    def _note_given(cls, arguments: Any, build: Any) -> Any:
        learner = build(arguments)
        vars(learner)["_given"] = dict(arguments.kwargs or {})
        return learner

    @property
    def named_code(self) -> list[str]:
        """What a run's `code_hash` must cover, besides the learner itself."""
        return [self.encoder]

    def require_room(self, env: ParallelEnv) -> None:
        """Refuse settings that would do nothing on `env`, or take too much memory."""
        given = vars(self)["_given"].keys()
        # Sweeps and `resume` pass every setting, defaults included, so those are not checked.
        is_record = given | {"encoder"} >= {field.name for field in dataclasses.fields(self)}
        for name, reason in self.unused_settings(env).items():
            if name in given and not is_record:
                raise ValueError(f"{name}={getattr(self, name)!r} would do nothing: {reason}")

        if self.needs_states and not hasattr(env, "state_space"):
            raise ValueError("this learner reads state(), but the env has no state_space; use ippo")
        if (size := self._bytes_needed(EnvSpec.of(env))) > _MOST_BYTES:
            raise ValueError(
                f"training would take {size / 2**30:,.1f} GiB, and the limit is 4; lower num_envs "
                "or rollout_steps, use fewer hidden units, or give the task a small view_radius"
            )

    def _bytes_needed(self, env_spec: EnvSpec) -> int:
        configs = self.network_configs(env_spec).values()
        rows = (self.rollout_steps + 1) * self.num_envs * len(env_spec.coarse) // len(configs)
        stored = sum(c.inputs + c.units for c in configs) + env_spec.state_size * self.needs_states
        # Learning copies one network's inputs, and centring copies them again.
        copied = max(c.inputs * (1 + bool(c.input_gain)) + c.state_inputs for c in configs)
        weights = 4 * sum(c.rough_size for c in configs)  # with gradients and the optimiser's state
        return 4 * (rows * (stored + copied) + weights)


def _task_rewards(env: ParallelEnv) -> Array:
    """An earlier run's scale of rewards holds only while these are the same."""
    task = task_beneath(env)
    names = [field.name for field in dataclasses.fields(hm.Task) if field.name.endswith("_reward")]
    return np.array([getattr(task, name) for name in names if task], float)


def _usable(name: str) -> torch.device:
    try:
        torch.zeros(1, device=name).cpu()
    except (AssertionError, RuntimeError, ImportError) as error:
        raise ValueError(f"device {name!r} cannot be used: {str(error).splitlines()[0]}") from None
    return torch.device(name)
