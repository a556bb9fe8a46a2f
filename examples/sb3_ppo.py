"""Stable-Baselines3's PPO on `sb3_env`, as one policy that all agents share.

It meets the `Algorithm` protocol, so `baselines.train` gives an ordinary `Run`.
"""

from dataclasses import dataclass

import numpy as np
import torch
import tyro
from stable_baselines3 import PPO

import baselines
import hetero_mazes as hm


class SharedPolicy:
    def __init__(self, model):
        self.network = model.policy

    def reset(self, env, seed):
        if seed is not None:
            self.rng = np.random.default_rng(seed)

    def act(self, observations, infos, greedy):
        views = np.hstack([list(observations.values()), np.eye(len(observations))])  # agent_id
        choice = self.network.get_distribution(torch.as_tensor(views)).distribution
        logits = choice.logits.detach().numpy()
        noise = 0 if greedy else self.rng.gumbel(size=logits.shape)  # samples from the softmax
        return dict(zip(observations, (logits + noise).argmax(axis=1), strict=True))


@dataclass
class Sb3Ppo:
    total_steps: int = 30_000
    num_envs: int = 32

    def train(self, env, seed, recorder):
        envs = hm.sb3_env(baselines.task_of(env), self.num_envs, agent_id=True)
        model = PPO("MlpPolicy", envs, 2e-3, n_steps=16, batch_size=256, gamma=0.9, seed=seed)
        policy = SharedPolicy(model)
        recorder.watch(policy)

        def record(step, _):
            shape = self.num_envs, -1  # from SB3's slots to (copies, agents)
            keys = "collided", "phase", "maze", "TimeLimit.truncated"
            info = {key: np.reshape([i[key] for i in step["infos"]], shape) for key in keys}
            ended, truncated = step["dones"].reshape(shape)[:, 0], info["TimeLimit.truncated"][:, 0]
            recorder.add_step(step["rewards"].reshape(shape), ended & ~truncated, truncated, info)
            return True

        model.learn(self.total_steps * envs.task.num_agents, record)  # SB3 counts each agent's step
        return policy


def main(total_steps: int = 30_000, seed: int = 0):
    torch.set_num_threads(1)  # quicker, for a network this small
    task = hm.get_task("YieldSimple-v0", phase=0)
    run = baselines.train(Sb3Ppo, task, seed=seed, total_steps=total_steps)
    untrained = baselines.train("random", task, seed=seed, episodes=100).episodes
    trained = baselines.evaluate(run, episodes=100, seed=seed, greedy=False)
    print(run, run.episodes.tail(3), sep="\n")
    print(
        f"steps: {untrained.steps.mean():.1f} at random, {trained.steps.mean():.1f} trained, "
        f"{hm.solve(task).makespan} at best"
    )


if __name__ == "__main__":
    tyro.cli(main)
