"""`sb3_env` beside SuperSuit's route over `parallel_env`, in joint steps a second."""

from functools import partial

import supersuit
from stable_baselines3.common.vec_env import VecEnv

import hetero_mazes as hm
from benchmarks.cases import Row, batch_steps_a_second, in_turns

TASK, COPIES, TARGET = "Yield-v0", 32, 10


def rate(env: VecEnv) -> float:
    return batch_steps_a_second(env, env.action_space.n, (env.num_envs,)) * COPIES


def side_by_side(case: str, ours: VecEnv, single: hm.MazeEnv) -> Row:
    theirs = supersuit.concat_vec_envs_v1(
        supersuit.pettingzoo_env_to_vec_env_v1(single), COPIES, base_class="stable_baselines3"
    )
    for env in (ours, theirs):
        env.reset()
    return in_turns(case, partial(rate, ours), "SuperSuit", partial(rate, theirs), TARGET)


def measure() -> list[Row]:
    with_identity = supersuit.agent_indicator_v0(hm.parallel_env(TASK))
    return [
        side_by_side(f"{COPIES} copies", hm.sb3_env(TASK, COPIES), hm.parallel_env(TASK)),
        side_by_side("With agent_id", hm.sb3_env(TASK, COPIES, agent_id=True), with_identity),
    ]
