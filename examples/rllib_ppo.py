"""RLlib's PPO through its PettingZoo wrapper, with a policy for each agent.

Ray probes a public address as it starts. `python examples/run_isolated.py rllib` installs it
apart, and runs this script in a network that holds only loopback.
"""

import ray
import tyro
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
from ray.tune import register_env

import hetero_mazes as hm

BATCH = 1000


def main(total_steps: int = 15_000, seed: int = 0):
    ray.init(num_cpus=1, include_dashboard=False)
    task = hm.get_task("YieldSimple-v0", phase=0)
    register_env("maze", lambda _: ParallelPettingZooEnv(hm.parallel_env(task)))
    algorithm = (
        PPOConfig()
        .environment("maze")
        .env_runners(num_env_runners=0, num_envs_per_env_runner=8)
        .multi_agent(
            policies=set(hm.parallel_env(task).possible_agents),
            policy_mapping_fn=lambda agent, *_, **__: agent,
        )
        .rl_module(model_config={"fcnet_hiddens": [64, 64]})
        .training(
            lr=2e-3, gamma=0.9, train_batch_size_per_learner=BATCH, minibatch_size=250, num_epochs=5
        )
        .debugging(seed=seed)
        .build_algo()
    )
    steps = [
        algorithm.train()["env_runners"]["episode_len_mean"] for _ in range(total_steps // BATCH)
    ]
    algorithm.stop()
    ray.shutdown()
    print(
        f"steps: {steps[0]:.1f} at first, {steps[-1]:.1f} trained, "
        f"{hm.solve(task).makespan} at best"
    )


if __name__ == "__main__":
    tyro.cli(main)
