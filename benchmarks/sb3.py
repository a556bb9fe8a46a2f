"""`sb3_env` beside SuperSuit's route over `parallel_env`, in joint steps a second."""

import time

import numpy as np
import supersuit
from stable_baselines3.common.vec_env import VecEnv

import hetero_mazes as hm
from benchmarks.cases import Row

TASK = "Yield-v0"
COPIES = 32
TARGET_RATIO = 10.0
ROUNDS = 3
STEPS = 300  # a round; more than the task's step limit, so that copies restart in each


def measure() -> list[Row]:
    plain = hm.parallel_env(TASK)
    with_identity = supersuit.agent_indicator_v0(hm.parallel_env(TASK))
    return [
        _side_by_side(f"SB3 VecEnv, {COPIES} copies", hm.sb3_env(TASK, COPIES), plain),
        _side_by_side(
            f"SB3 VecEnv, {COPIES} copies, agent identity",
            hm.sb3_env(TASK, COPIES, agent_id=True),
            with_identity,
        ),
    ]


def _side_by_side(case: str, ours: VecEnv, single: hm.MazeEnv) -> Row:
    """The two take turns on the same random actions, and each is given its median round."""
    theirs = supersuit.concat_vec_envs_v1(
        supersuit.pettingzoo_env_to_vec_env_v1(single), COPIES, base_class="stable_baselines3"
    )
    actions = np.random.default_rng(0).integers(
        hm.get_task(TASK).num_actions, size=(ROUNDS, STEPS, ours.num_envs)
    )
    for env in (ours, theirs):
        env.reset()
        env.step(actions[0, 0])
    rates = np.median([(_rate(ours, each), _rate(theirs, each)) for each in actions], axis=0)
    return Row(case, rates[0], "SuperSuit", rates[1], TARGET_RATIO)


def _rate(env: VecEnv, actions: np.ndarray) -> float:
    began = time.process_time()
    for row in actions:
        env.step(row)
    return len(actions) * COPIES / (time.process_time() - began)
