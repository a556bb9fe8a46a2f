"""Stable-Baselines3's PPO by SuperSuit's usual route. sb3_ppo.py shows the faster one."""

import numpy as np
import supersuit
import torch
import tyro
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.utils import set_random_seed
from stable_baselines3.common.vec_env import VecMonitor

import hetero_mazes as hm

TASK = "YieldSimple-v0"
COPIES = 32


def copies_of(env):
    env = supersuit.pettingzoo_env_to_vec_env_v1(supersuit.agent_indicator_v0(env))
    return VecMonitor(supersuit.concat_vec_envs_v1(env, COPIES, base_class="stable_baselines3"))


def mean_steps(model):
    envs = copies_of(hm.parallel_env(TASK, phase=0))  # pinned, whatever training has reached
    _, steps = evaluate_policy(
        model, envs, envs.num_envs, deterministic=False, return_episode_rewards=True
    )
    return np.mean(steps)


def main(total_steps: int = 30_000, seed: int = 0):
    torch.set_num_threads(1)  # quicker, for a network this small
    set_random_seed(seed)  # PPO(seed=...) fails on SuperSuit's envs
    task = hm.get_task(TASK)
    change_at = [step // COPIES for step in task.change_at]  # each copy counts only its own steps
    envs = copies_of(hm.parallel_env(task, change_at=change_at))
    model = PPO("MlpPolicy", envs, 2e-3, n_steps=16, batch_size=256, gamma=0.9)
    untrained = mean_steps(model)
    model.learn(total_steps * task.num_agents)  # SB3 counts each agent's step
    print(
        f"steps: {untrained:.1f} untrained, {mean_steps(model):.1f} trained, "
        f"{hm.solve(task).makespan} at best"
    )


if __name__ == "__main__":
    tyro.cli(main)
