"""TorchRL's PPO through its PettingZoo wrapper, with a network for each agent.

Needs `pip install torchrl`; `python examples/run_isolated.py torchrl` keeps that apart.
"""

import torch
import tyro
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import ExplorationType, PettingZooWrapper, check_env_specs, set_exploration_type
from torchrl.modules import MultiAgentMLP, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss, ValueEstimators

import hetero_mazes as hm

# TorchRL stacks agent_0, agent_1, ... into one group, which it calls "agent".
VIEW, LOGITS, VALUE = ("agent", "observation"), ("agent", "logits"), ("agent", "state_value")
PER_AGENT = {name: ("agent", name) for name in ("action", "reward", "done", "terminated")}


def networks(env, outputs, key):
    agents, inputs = env.observation_spec[VIEW].shape
    layers = MultiAgentMLP(
        inputs, outputs, agents, centralized=False, share_params=False, depth=2, num_cells=64
    )
    return TensorDictModule(layers, [VIEW], [key])


def mean_steps(env, actor, episodes=20):
    with torch.no_grad(), set_exploration_type(ExplorationType.RANDOM):
        return sum(len(env.rollout(env.max_cycles, actor)) for _ in range(episodes)) / episodes


def main(total_steps: int = 25_000, seed: int = 0):
    torch.set_num_threads(1)  # quicker, for a network this small
    torch.manual_seed(seed)
    task = hm.get_task("YieldSimple-v0", phase=0)
    env = PettingZooWrapper(hm.parallel_env(task), return_state=True, seed=seed)
    check_env_specs(env)

    actor = ProbabilisticActor(
        networks(env, task.num_actions, LOGITS),
        in_keys={"logits": LOGITS},
        out_keys=[env.action_key],
        distribution_class=torch.distributions.Categorical,
        return_log_prob=True,
    )
    ppo = ClipPPOLoss(actor, networks(env, 1, VALUE))
    ppo.set_keys(value=VALUE, **PER_AGENT)
    ppo.make_value_estimator(ValueEstimators.GAE, gamma=0.9, lmbda=0.95)
    optimizer = torch.optim.Adam(ppo.parameters(), 2e-3)

    untrained = mean_steps(env, actor)
    batches = Collector(
        env,
        actor,
        frames_per_batch=500,
        total_frames=total_steps,
        auto_register_policy_transforms=False,
    )
    for batch in batches:
        with torch.no_grad():
            ppo.value_estimator(batch, params=ppo.critic_network_params)
        for _ in range(10):
            losses = ppo(batch)
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            optimizer.step()
    print(
        f"steps: {untrained:.1f} untrained, {mean_steps(env, actor):.1f} trained, "
        f"{hm.solve(task).makespan} at best"
    )


if __name__ == "__main__":
    tyro.cli(main)
