"""The figures in docs/ppo.md: `python studies/ppo.py sb3`, `tasks` or `spread`."""

from typing import Any

import pandas as pd
import torch
import tyro
from mpe2 import simple_spread_v4  # type: ignore[import-untyped]
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy

import baselines
import hetero_mazes as hm
from baselines.deep.ppo import Ippo

SEEDS = (100, 101, 102, 103, 104)  # the defaults were chosen on 0 to 2
ALGORITHMS = ("ippo", "mappo")

# Doorway's rewards in units of the largest, which is how ippo takes them in any case.
UNIT_DOORWAY = hm.get_task("Doorway-v0", goal_reward=1, collision_reward=-0.1, wall_reward=-0.04)

Row = dict[str, Any]


def sb3(total_steps: int = 2**20, seeds: tuple[int, ...] = SEEDS) -> None:
    """ippo with shared weights beside Stable-Baselines3's PPO, with the same settings."""
    torch.set_num_threads(1)
    sides = {"ippo": _ours, "SB3": _theirs}
    config = Ippo(total_steps=total_steps, shared_weights=True, advantage_epsilon=1e-8)
    rows = [
        _shown({"learner": name, "seed": seed} | train(config, seed))
        for seed in seeds
        for name, train in sides.items()
    ]
    print(pd.DataFrame(rows).drop(columns="seed").groupby("learner").agg(["mean", "std"]).round(1))


def _ours(config: Ippo, seed: int) -> Row:
    run = baselines.train(config, UNIT_DOORWAY, seed=seed, tests=0)
    greedy = baselines.evaluate(run, episodes=1, greedy=True)["steps"].item()
    return {"greedy": greedy, "completed": int(run.episodes["success"].sum())}


def _theirs(config: Ippo, seed: int) -> Row:
    agents, completed = UNIT_DOORWAY.num_agents, 0
    assert config.num_envs

    def count_completed(step: Row, _: Row) -> bool:
        nonlocal completed
        ended = step["dones"][::agents].nonzero()[0] * agents
        completed += sum(step["infos"][slot]["is_success"] for slot in ended)
        return True

    model = PPO(
        "MlpPolicy",
        hm.sb3_env(UNIT_DOORWAY, config.num_envs, agent_id=True),
        learning_rate=config.learning_rate,
        n_steps=config.rollout_steps,
        batch_size=config.rollout_steps * config.num_envs * agents // config.minibatches,
        n_epochs=config.epochs,
        gamma=config.gamma,
        gae_lambda=config.gae_lambda,
        clip_range=config.clip_range,
        ent_coef=config.beta,
        vf_coef=config.value_weight,
        max_grad_norm=config.max_grad_norm,
        policy_kwargs={
            "net_arch": [config.hidden_units] * 2,
            "activation_fn": torch.nn.ReLU,
            "ortho_init": False,
        },
        seed=seed,
        device="cpu",
    )
    model.learn(config.total_steps * agents, count_completed)  # SB3 counts a step for each agent
    one_copy = hm.sb3_env(UNIT_DOORWAY, agent_id=True)
    _, lengths = evaluate_policy(model, one_copy, agents, return_episode_rewards=True, warn=False)
    assert isinstance(lengths, list)
    return {"greedy": int(lengths[0]), "completed": completed}


def tasks(
    names: tuple[str, ...] = ("YieldSimple-v0", "Doorway-v0"), seeds: tuple[int, ...] = SEEDS
) -> None:
    """With default settings: the last test of each phase, beside the optimum."""
    for name in names:
        for algorithm in ALGORITHMS:
            for seed in seeds:
                run = baselines.train(algorithm, name, seed=seed, tests=1)
                for row in baselines.summarize(run).itertuples():
                    _shown(
                        {"task": name, "learner": algorithm, "seed": seed, "phase": row.phase}
                        | {"makespan": row.makespan, "played": row.played}
                        | {"optimum": hm.solve(name, phase=row.phase).makespan}
                    )


def spread(total_steps: int = 40_000, seeds: tuple[int, ...] = SEEDS[:3]) -> None:
    """An agent's mean return on mpe2's simple_spread, in the first and last 200 episodes."""
    settings: Row = {
        "total_steps": total_steps,
        "num_envs": 16,
        "tests": 0,
        "shared_weights": True,
        "gamma": 0.9,
    }
    for algorithm in ALGORITHMS:
        for seed in seeds:
            run = baselines.train(algorithm, simple_spread_v4.parallel_env(), seed=seed, **settings)
            returns = run.episodes.filter(like="return_").mean(axis=1)
            ends = {"first": returns.head(200).mean(), "last": returns.tail(200).mean()}
            _shown({"learner": algorithm, "seed": seed} | ends)


def _shown(row: Row) -> Row:
    cells = (f"{key}={round(x, 1) if isinstance(x, float) else x}" for key, x in row.items())
    print(*cells, flush=True)
    return row


if __name__ == "__main__":
    tyro.extras.subcommand_cli_from_dict({"sb3": sb3, "tasks": tasks, "spread": spread})
