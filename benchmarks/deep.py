"""The deep learners beside Stable-Baselines3 on the same maze, in joint steps a second.

SB3 gets our networks: one learner for each agent, of the same layers and sizes, on as many copies
and with as many updates. It trains them in turn, and its time is the sum, less all but one of its
passes through the env. It has no critic that reads the state, so `mappo` stands beside plain PPO.
"""

import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import torch
from gymnasium.spaces import Box
from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnvWrapper

import baselines
import hetero_mazes as hm
from baselines.deep.a3c import A3c
from baselines.deep.env_spec import EnvSpec
from baselines.deep.policy import one_thread
from baselines.deep.ppo import Ippo
from baselines.deep.value_decomposition import Vdn
from benchmarks.cases import Rate, Row, in_turns, median_rounds

TESTS_TARGET = 290_000  # steps a second
A3C, IPPO = A3c(), Ippo()
YIELD = hm.get_task("Yield-v0", phase=0, upsample=False)
LARGE = hm.get_task(
    hm.generate("random", 24, 8, seed=0, shared_goals=True), view_radius=3, coarsen=(1, 2) * 4
)


class Job(NamedTuple):
    name: str
    task: hm.Task
    copies: int
    rollout_steps: int

    def steps(self, rollouts: int) -> int:
        return rollouts * self.rollout_steps * self.copies


def measure() -> list[Row]:
    small = Job("Yield-v0", YIELD, A3C.num_envs, A3C.rollout_steps)
    small_ppo = Job("Yield-v0", YIELD, IPPO.num_envs, IPPO.rollout_steps)
    small_q = Job("Yield-v0", YIELD, Vdn().num_envs, Vdn().rollout_steps)
    large = Job("24×24, 8 agents, 320 copies", LARGE, 10 * A3C.num_envs, A3C.rollout_steps)
    large_ppo = large._replace(rollout_steps=IPPO.rollout_steps)
    with one_thread(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [
            _beside(small, "a3c", 400, _a2c, 60, 4.5),
            _beside(small, "a3c", 60, _recurrent_ppo, 20, 2.2, lstm="hidden"),
            _alone(f"pmrl-om, {small.name}", partial(_train, small, "pmrl-om", 40)),
            _alone(f"pmrl-plus, {small.name}", partial(_train, small, "pmrl-plus", 40)),
            _beside(small_ppo, "ippo", 16, _ppo, 4, 2),
            _beside(small_ppo, "mappo", 16, _ppo, 4, 2),
            _beside(large, "a3c", 8, _a2c, 2, 2),
            _alone(f"pmrl-plus, {large.name}", partial(_train, large, "pmrl-plus", 2)),
            _beside(large_ppo, "ippo", 3, _ppo, 1, 2),
            _beside(large_ppo, "mappo", 2, _ppo, 1, 2),
            _alone(f"vdn, {small.name}", partial(_train, small_q, "vdn", 40)),
            _alone(f"qmix, {small.name}", partial(_train, small_q, "qmix", 40)),
            _without_distinct_rows(small_ppo, "ippo", 6),
            _tests(small, 1024),
            _tests(small, None),
            _alone(f"evaluate a3c with the LSTM, {small.name}", _evaluation(small, "hidden", None)),
            _alone("evaluate a3c, 24×24, 8 agents", _evaluation(large, None, None)),
            in_turns(
                f"a3c with two workers, {small.name}",
                partial(_train, small, "a3c", 1500, time.perf_counter, workers=2),
                "One worker",
                partial(_train, small, "a3c", 750, time.perf_counter),
                1.6,
            ),
        ]


def _alone(case: str, rate: Rate) -> Row:
    return Row(case, *median_rounds(rate))


def _tests(job: Job, episodes: int | None) -> Row:
    case = f"evaluate a3c, {job.name}, {f'{episodes:,} episodes' if episodes else 'default list'}"
    return Row(case, *median_rounds(_evaluation(job, None, episodes)), "Target", TESTS_TARGET, 1)


class AllRows:
    """Stands in for `DistinctRows`, and skips no repeat."""

    def __init__(self, rows: torch.Tensor) -> None:
        self._rows = rows

    def select(self, index: Any = None) -> tuple[torch.Tensor, torch.Tensor]:
        rows = self._rows if index is None else self._rows.index_select(0, torch.as_tensor(index))
        return rows, torch.arange(len(rows))


def _without_distinct_rows(job: Job, algorithm: str, rollouts: int) -> Row:
    """Skipping repeated views costs clarity, so it must gain a third."""
    ours = partial(_train, job, algorithm, rollouts)
    plain = mock.patch("baselines.deep.networks.DistinctRows", AllRows)(lambda: ours())
    return in_turns(f"{algorithm}, {job.name}", ours, "Without skipping repeats", plain, 4 / 3)


def _beside(
    job: Job,
    algorithm: str,
    rollouts: int,
    learner: Callable[[Job, int], Any],
    their_rollouts: int,
    target: float,
    **settings: Any,
) -> Row:
    case = f"{algorithm}{' with the LSTM' * ('lstm' in settings)}, {job.name}"
    ours = partial(_train, job, algorithm, rollouts, **settings)
    theirs = partial(_train_sb3, job, learner, their_rollouts)
    return in_turns(case, ours, _PEERS[learner], theirs, target)


def _train(
    job: Job, algorithm: str, rollouts: int, clock: Rate = time.process_time, **settings: Any
) -> float:
    steps, began = job.steps(rollouts), clock()
    baselines.train(
        algorithm, job.task, total_steps=steps, num_envs=job.copies, tests=0, **settings
    )
    return steps / (clock() - began)


def _evaluation(job: Job, lstm: str | None, episodes: int | None) -> Rate:
    def rate() -> float:
        began = time.process_time()
        played = baselines.evaluate(run, episodes=episodes, greedy=False)
        return played["steps"].sum() / (time.process_time() - began)

    run = baselines.train("a3c", job.task, total_steps=1, lstm=lstm, tests=0)
    return rate


def _train_sb3(job: Job, learner: Callable[[Job, int], Any], rollouts: int) -> float:
    learners = [learner(job, agent) for agent in range(job.task.num_agents)]
    steps, began = job.steps(rollouts), time.process_time()
    for each in learners:
        each.learn(steps)
    return steps / (time.process_time() - began - sum(each.env.seconds for each in learners[1:]))


class OneAgent(VecEnvWrapper):
    """One agent's slots, with its view at its own size. The other agents move at random."""

    def __init__(self, job: Job, agent: int) -> None:
        self._slots, self._actions = slice(agent, None, job.task.num_agents), job.task.num_actions
        plan = A3C.network_configs(EnvSpec.of(hm.parallel_env(job.task)))[f"agent_{agent}"]
        self._size, self.a3c_units = plan.inputs, plan.units
        super().__init__(hm.sb3_env(job.task, job.copies), Box(0, 1, (self._size,)))
        self.num_envs = job.copies
        self._random = np.random.default_rng(0)
        self.seconds = 0.0

    def reset(self) -> Any:
        return self.venv.reset()[self._slots, : self._size]

    def step_async(self, actions: np.ndarray) -> None:
        self._mine = actions

    def step_wait(self) -> Any:
        began = time.process_time()
        actions = self._random.integers(self._actions, size=self.venv.num_envs)
        actions[self._slots] = self._mine
        views, rewards, dones, infos = (part[self._slots] for part in self.venv.step(actions))
        for copy in np.flatnonzero(dones):
            infos[copy]["TimeLimit.truncated"] = False  # spares SB3 a bootstrap that `a3c` omits
            del infos[copy]["terminal_observation"]
        self.seconds += time.process_time() - began
        return views[:, : self._size], rewards, dones, infos


class HiddenLayer(BaseFeaturesExtractor):
    """SB3's way to let the policy and the value share a layer."""

    def __init__(self, observation_space: Box, units: int) -> None:
        super().__init__(observation_space, units)
        self.layer = torch.nn.Linear(observation_space.shape[0], units)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return self.layer(observations).relu()


def _a2c(job: Job, agent: int, kind: Any = A2C, **settings: Any) -> Any:
    env = OneAgent(job, agent)
    layers = {
        "net_arch": [],
        "features_extractor_class": HiddenLayer,
        "features_extractor_kwargs": {"units": env.a3c_units},
    }
    return _learner(kind, job, env, layers, **settings)


def _recurrent_ppo(job: Job, agent: int) -> Any:
    """One update a rollout. Only a coarse agent has the LSTM."""
    once = {"n_epochs": 1, "batch_size": job.steps(1)}
    if job.task.block_sizes[agent] == 1:
        return _a2c(job, agent, PPO, **once)
    env = OneAgent(job, agent)
    layers = {
        "net_arch": [],
        "lstm_hidden_size": env.a3c_units,
        "shared_lstm": True,
        "enable_critic_lstm": False,
    }
    return _learner(RecurrentPPO, job, env, layers, "MlpLstmPolicy", **once)


def _ppo(job: Job, agent: int) -> Any:
    layers = {"net_arch": [IPPO.hidden_units] * 2, "activation_fn": torch.nn.ReLU}
    updates = {"n_epochs": IPPO.epochs, "batch_size": job.steps(1) // IPPO.minibatches}
    return _learner(PPO, job, OneAgent(job, agent), layers, **updates)


def _learner(
    kind: Any, job: Job, env: OneAgent, layers: Any, policy: str = "MlpPolicy", **settings: Any
) -> Any:
    return kind(
        policy, env, n_steps=job.rollout_steps, policy_kwargs=layers, device="cpu", **settings
    )


_PEERS = {_a2c: "SB3 A2C", _recurrent_ppo: "SB3 RecurrentPPO, one epoch", _ppo: "SB3 PPO"}
