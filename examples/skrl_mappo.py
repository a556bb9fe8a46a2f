"""skrl's MAPPO through its PettingZoo wrapper, with an actor and a central critic for each agent.

Needs `pip install skrl`; `python examples/run_isolated.py skrl` keeps that apart.
"""

import torch
import tyro
from skrl.envs.wrappers.torch import wrap_env
from skrl.memories.torch import RandomMemory
from skrl.multi_agents.torch.mappo import MAPPO, MAPPO_CFG
from skrl.resources.preprocessors.torch import RunningStandardScaler
from skrl.trainers.torch import SequentialTrainer
from skrl.utils import set_seed
from skrl.utils.model_instantiators.torch import categorical_model, deterministic_model

import hetero_mazes as hm

BATCH = 500


def networks(env, agent):
    spaces = {
        "observation_space": env.observation_space(agent),
        "state_space": env.state_space(agent),
        "action_space": env.action_space(agent),
    }
    layers = {"name": "net", "layers": [64, 64], "activations": "tanh"}
    actor, critic = (layers | {"input": source} for source in ("OBSERVATIONS", "STATES"))
    return {
        "policy": categorical_model(**spaces, network=[actor], output="ACTIONS"),
        "value": deterministic_model(**spaces, network=[critic], output="ONE"),
    }


@torch.no_grad()
def mean_steps(env, mappo, episodes=20):
    before = env.total_steps
    for _ in range(episodes):
        observations, _ = env.reset()
        while env.agents:
            actions, _ = mappo.act(observations, env.state(), timestep=0, timesteps=0)
            observations, *_ = env.step(actions)
    return (env.total_steps - before) / episodes


def main(total_steps: int = 15_000, seed: int = 0):
    torch.set_num_threads(1)  # quicker, for a network this small
    set_seed(seed)
    task = hm.get_task("YieldSimple-v0", phase=0)
    env = wrap_env(hm.parallel_env(task), wrapper="pettingzoo")
    agents = env.possible_agents
    nothing = {agent: {} for agent in agents}  # skrl 2.1 refuses its own default, which is {}
    config = MAPPO_CFG(
        rollouts=BATCH,
        discount_factor=0.9,
        learning_rate=2e-3,
        state_preprocessor=RunningStandardScaler,  # the state holds rows and columns
        state_preprocessor_kwargs={"size": env.state_space(agents[0])},
        time_limit_bootstrap=True,
        learning_rate_scheduler_kwargs=nothing.copy(),
        observation_preprocessor_kwargs=nothing,
        value_preprocessor_kwargs=nothing,
    )
    config.experiment.write_interval = config.experiment.checkpoint_interval = 0  # write no files
    mappo = MAPPO(
        possible_agents=agents,
        models={agent: networks(env, agent) for agent in agents},
        memories={agent: RandomMemory(memory_size=BATCH) for agent in agents},
        observation_spaces=env.observation_spaces,
        state_spaces=env.state_spaces,
        action_spaces=env.action_spaces,
        cfg=config,
    )
    plan = {"timesteps": total_steps, "headless": True, "close_environment_at_exit": False}
    trainer = SequentialTrainer(env=env, agents=mappo, cfg=plan)
    untrained = mean_steps(env, mappo)
    trainer.train()
    print(
        f"steps: {untrained:.1f} untrained, {mean_steps(env, mappo):.1f} trained, "
        f"{hm.solve(task).makespan} at best"
    )


if __name__ == "__main__":
    tyro.cli(main)
