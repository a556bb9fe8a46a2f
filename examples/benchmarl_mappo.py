"""BenchMARL's MAPPO or QMIX, with a network for each agent.

Needs `pip install benchmarl`; `python examples/run_isolated.py benchmarl` keeps that apart.
"""

from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Literal

import torch
import tyro
from benchmarl.algorithms import MappoConfig, QmixConfig
from benchmarl.environments.pettingzoo.common import PettingZooClass
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import MlpConfig
from torchrl.envs import ExplorationType, PettingZooWrapper, set_exploration_type

import hetero_mazes as hm

ALGORITHMS = {"mappo": MappoConfig, "qmix": QmixConfig}
BATCH = 500


class MazeTask(PettingZooClass):
    """`name` is a task's, and `config` holds its keywords."""

    def get_env_fun(self, num_envs, continuous_actions, seed, device):
        return lambda: PettingZooWrapper(
            hm.parallel_env(self.name, **self.config), return_state=True, seed=seed, device=device
        )

    def supports_discrete_actions(self):
        return True

    def max_steps(self, env):
        return env.max_cycles


def mean_steps(experiment, episodes=20):
    env = experiment.task.get_env_fun(1, False, experiment.seed, "cpu")()
    with torch.no_grad(), set_exploration_type(ExplorationType.RANDOM):
        steps = [env.rollout(env.max_cycles, experiment.policy).numel() for _ in range(episodes)]
    return sum(steps) / episodes


def main(total_steps: int = 10_000, seed: int = 0, algorithm: Literal["mappo", "qmix"] = "mappo"):
    torch.set_num_threads(1)  # quicker, for a network this small
    task = MazeTask("YieldSimple-v0", {"phase": 0})
    network = replace(MlpConfig.get_from_yaml(), num_cells=[64, 64])
    with TemporaryDirectory() as folder:
        config = replace(
            ExperimentConfig.get_from_yaml(),
            max_n_frames=total_steps,
            share_policy_params=False,
            gamma=0.9,
            lr=2e-3,
            on_policy_collected_frames_per_batch=BATCH,
            on_policy_minibatch_size=BATCH,
            on_policy_n_minibatch_iters=10,
            on_policy_n_envs_per_worker=1,
            off_policy_collected_frames_per_batch=BATCH,
            off_policy_memory_size=total_steps,
            off_policy_n_optimizer_steps=50,
            off_policy_n_envs_per_worker=1,
            evaluation=False,
            loggers=[],  # the default would send the run to Weights & Biases
            save_folder=folder,
        )
        experiment = Experiment(task, ALGORITHMS[algorithm].get_from_yaml(), network, seed, config)
        untrained = mean_steps(experiment)
        experiment.run()
        torch.set_num_threads(1)  # TorchRL raised it on closing its envs
        trained = mean_steps(experiment)
    best = hm.solve(hm.get_task(task.name, **task.config)).makespan
    print(f"steps: {untrained:.1f} untrained, {trained:.1f} trained, {best} at best")


if __name__ == "__main__":
    tyro.cli(main)
