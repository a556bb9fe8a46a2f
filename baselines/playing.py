"""Playing episodes through PettingZoo's public calls, on any parallel env."""

from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv

from baselines.algorithm import Arrays, ByAgent, Policy
from baselines.seeds import LEARNER_STREAM, derived_seed

# What a learner may know of its info; the rest is for measurement.
PERMITTED_INFOS = ("active", "arrived", "collided", "goal")
_STRANGER = "has no place in possible_agents for"

StepResult = tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]


def episode_seeds(seed: int) -> Iterator[tuple[int | None, int | None]]:
    """For one episode after another: the env and the policy are each seeded once."""
    yield seed, derived_seed(seed, LEARNER_STREAM)
    yield from repeat((None, None))


def play_episode(
    env: ParallelEnv,
    policy: Policy,
    seed: int | None,
    policy_seed: int | None,
    greedy: bool,
    after_step: Callable[[StepResult], None] | None = None,
) -> dict[str, Any]:
    """One episode's row, without its `total_steps`."""
    observations, infos = env.reset(seed=seed)
    if not env.agents:
        raise ValueError("the env has no agents after reset(), so there is no episode to play")
    policy.reset(env, policy_seed)
    first = infos.get(env.agents[0], {})
    returns = dict.fromkeys(env.possible_agents, 0.0)
    steps, collisions, timed_out = 0, 0, False
    _require_all(env.agents, returns, _STRANGER)
    while env.agents:
        _require_all(env.agents, observations, "gave no observation to")
        seen = {agent: observations[agent] for agent in env.agents}
        known = {agent: _permitted(infos.get(agent, {})) for agent in env.agents}
        result = env.step(policy.act(seen, known, greedy))
        observations, rewards, terminated, truncated, infos = result
        _require_all([*env.agents, *rewards], returns, _STRANGER)
        steps += 1
        for agent, reward in rewards.items():
            returns[agent] += float(reward)
            collisions += int(infos.get(agent, {}).get("collided", 0))
            timed_out |= bool(truncated[agent] and not terminated[agent])
        if after_step:
            after_step(result)
    return {
        "phase": first.get("phase", 0),
        "maze": first.get("maze", 0),
        "steps": steps,
        "success": not timed_out,
        "collisions": collisions,
        "returns": list(returns.values()),
    }


def _require_all(agents: Iterable[str], among: ByAgent, fault: str) -> None:
    for agent in agents:
        if agent not in among:
            raise ValueError(f"the env {fault} its agent {agent!r}")


def _permitted(info: ByAgent) -> ByAgent:
    return {key: info[key] for key in PERMITTED_INFOS if key in info}


def as_columns(rows: Iterable[dict[str, Any]], steps_before: int = 0) -> Arrays:
    """Consecutive episodes' rows as `Episodes`."""
    rows = list(rows)
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return columns | {"total_steps": steps_before + np.cumsum(columns["steps"])}
