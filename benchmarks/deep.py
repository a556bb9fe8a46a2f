"""`a3c` beside Stable-Baselines3 on the same maze, in joint steps of training a second.

SB3 gets our networks: one learner for each agent, of the same layers and sizes, on the same 32
copies with one update a rollout. It trains them in turn, and its time is the sum, less one of its
two passes through the env.
"""

import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

import baselines
import hetero_mazes as hm
from baselines.deep.policy import one_thread
from benchmarks.cases import Row, in_turns

TASK = hm.get_task("Yield-v0", phase=0, upsample=False)
COPIES, ROLLOUT = 32, 25
UNITS = 16, 256  # for the fine agent and the coarse one


def measure() -> list[Row]:
    with one_thread(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [
            in_turns(
                "a3c, dense", lambda: _ours(400_000), "SB3 A2C", lambda: _sb3_dense(80_000), 4.5
            ),
            in_turns(
                "a3c, LSTM",
                lambda: _ours(64_000, lstm="hidden"),
                "SB3 RecurrentPPO, one epoch",
                lambda: _sb3_lstm(24_000),
                2.2,
            ),
            in_turns(
                "a3c, dense, two workers",
                lambda: _ours(1_600_000, time.perf_counter, workers=2),
                "one worker",
                lambda: _ours(800_000, time.perf_counter),
                1.6,
            ),
        ]


def _ours(steps: int, clock: Callable[[], float] = time.process_time, **settings: Any) -> float:
    began = clock()
    baselines.train("a3c", TASK, total_steps=steps, **settings)
    return steps / (clock() - began)


class OneAgent(VecEnvWrapper):
    """One agent's slots, with its view at its own size. The other agent moves at random."""

    def __init__(self, agent: int) -> None:
        team = hm.sb3_env(TASK, COPIES)
        self._slots = slice(agent, None, TASK.num_agents)
        self._size = team.inner.observation_space(f"agent_{agent}").shape[0]
        super().__init__(team, Box(0, 1, (self._size,)))
        self.num_envs = COPIES
        self._random = np.random.default_rng(0)
        self.seconds = 0.0

    def reset(self) -> Any:
        return self.venv.reset()[self._slots, : self._size]

    def step_async(self, actions: np.ndarray) -> None:
        self._mine = actions

    def step_wait(self) -> Any:
        began = time.process_time()
        actions = self._random.integers(TASK.num_actions, size=self.venv.num_envs)
        actions[self._slots] = self._mine
        views, rewards, dones, infos = (part[self._slots] for part in self.venv.step(actions))
        for copy in np.flatnonzero(dones):
            infos[copy]["TimeLimit.truncated"] = False  # `a3c` does not bootstrap there either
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


def _dense(kind: Any, env: VecEnv, units: int, **settings: Any) -> Any:
    layers = {
        "net_arch": [],
        "features_extractor_class": HiddenLayer,
        "features_extractor_kwargs": {"units": units},
    }
    return kind("MlpPolicy", env, n_steps=ROLLOUT, policy_kwargs=layers, device="cpu", **settings)


def _sb3_dense(steps: int) -> float:
    return _rate([_dense(A2C, OneAgent(i), units) for i, units in enumerate(UNITS)], steps)


def _sb3_lstm(steps: int) -> float:
    once: dict[str, Any] = {"n_epochs": 1, "batch_size": COPIES * ROLLOUT}
    layers = {
        "net_arch": [],
        "lstm_hidden_size": UNITS[1],
        "shared_lstm": True,
        "enable_critic_lstm": False,
    }
    coarse = RecurrentPPO(
        "MlpLstmPolicy", OneAgent(1), n_steps=ROLLOUT, policy_kwargs=layers, device="cpu", **once
    )
    return _rate([_dense(PPO, OneAgent(0), UNITS[0], **once), coarse], steps)


def _rate(learners: list[Any], steps: int) -> float:
    began = time.process_time()
    for learner in learners:
        learner.learn(steps)
    return steps / (time.process_time() - began - learners[0].env.seconds)
