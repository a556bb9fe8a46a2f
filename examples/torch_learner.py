"""A learner of one's own: Q-learning in PyTorch, on the vector env.

It meets the `Algorithm` protocol, so `baselines.train` gives an ordinary `Run`.
"""

from dataclasses import dataclass

import numpy as np
import torch
import tyro
from torch import nn

import baselines
import hetero_mazes as hm


class EpsilonGreedy:
    """A `Policy`: every agent acts on the same network's values for its own view."""

    def __init__(self, network, epsilon):
        self.network, self.epsilon = network, epsilon

    def reset(self, env, seed):
        if seed is not None:
            self.rng = np.random.default_rng(seed)

    def act(self, observations, infos, greedy):
        values = self.network(torch.as_tensor(np.stack(list(observations.values()))))
        actions = choose(values, 0 if greedy else self.epsilon, self.rng)
        return dict(zip(observations, actions, strict=True))


def choose(values, epsilon, rng):
    best = values.argmax(-1).numpy()
    at_random = rng.integers(values.shape[-1], size=best.shape)
    return np.where(rng.random(best.shape) < epsilon, at_random, best)


@dataclass
class QLearning:
    total_steps: int = 100_000
    num_envs: int = 64
    gamma: float = 0.9
    learning_rate: float = 3e-3
    last_epsilon: float = 0.1

    def train(self, env, seed, recorder):
        torch.manual_seed(seed)
        rng = np.random.default_rng(seed)
        envs = hm.vector_env(baselines.task_of(env), self.num_envs)
        network = nn.Sequential(
            nn.Linear(*envs.observation_shape, 64),
            nn.LayerNorm(64),  # steadies the values, in place of a target network
            nn.ReLU(),
            nn.Linear(64, envs.task.num_actions),
        )
        optimizer = torch.optim.Adam(network.parameters(), self.learning_rate)
        policy = EpsilonGreedy(network, self.last_epsilon)
        recorder.watch(policy)

        views, info = envs.reset(seed=seed)
        acting = info["active"] == 1
        while envs.total_steps < self.total_steps:
            values = network(torch.as_tensor(views))  # (copies, agents, actions)
            epsilon = max(1 - envs.total_steps / self.total_steps, self.last_epsilon)
            actions = choose(values, epsilon, rng)
            views, rewards, terminated, truncated, info = envs.step(actions)
            recorder.add_step(rewards, terminated, truncated, info)

            # A finished copy has already restarted, so its true next view is in `final_obs`.
            ended = (terminated | truncated)[:, None]
            next_views = np.where(ended[..., None], info["final_obs"], views)
            goes_on = (info["active"] == 1) & ~terminated[:, None]
            next_values = network(torch.as_tensor(next_views)).detach().amax(-1).numpy()
            targets = torch.as_tensor(rewards + self.gamma * goes_on * next_values)
            chosen = values.gather(-1, torch.as_tensor(actions)[..., None])[..., 0]
            optimizer.zero_grad()
            (chosen - targets)[acting].square().mean().backward()
            optimizer.step()
            acting = goes_on | ended
        return policy


def main(total_steps: int = 100_000, seed: int = 0):
    torch.set_num_threads(1)  # quicker, for a network this small
    task = hm.get_task("YieldSimple-v0", phase=0)
    run = baselines.train(QLearning, task, seed=seed, total_steps=total_steps)
    untrained = baselines.train("random", task, seed=seed, episodes=100).episodes
    trained = baselines.evaluate(run, episodes=100, seed=seed, greedy=False)
    print(run, run.episodes.tail(3), sep="\n")
    print(
        f"steps: {untrained.steps.mean():.1f} at random, {trained.steps.mean():.1f} trained, "
        f"{hm.solve(task).makespan} at best"
    )


if __name__ == "__main__":
    tyro.cli(main)
