"""A tabular team's episodes on any PettingZoo env, with the same outcome as `CompiledLoop`'s."""

from contextlib import suppress

import numpy as np
from pettingzoo import ParallelEnv

from baselines.algorithm import Arrays, ByAgent
from baselines.envs.playing import MonitoredEnv, StepResult, play_episode
from baselines.tabular.policy import TabularPolicy
from baselines.tabular.steps import Exploration, steps_from_python
from hetero_mazes import engine
from hetero_mazes.limits import MAX_COUNT


class PlainLoop:
    """To `play_episode` it is a policy, which also learns after each step."""

    def __init__(self, env: ParallelEnv, policy: TabularPolicy) -> None:
        self._env, self._monitored, self._policy = env, MonitoredEnv(env), policy

    def begin(self, env_seed: int, learner_seed: int) -> None:
        self._seed: int | None = env_seed
        self._agent_states = self._policy.new_agent_states(learner_seed)
        self._total_steps = 0

    def play(self, exploration: Exploration, episodes: int, until_step: int = MAX_COUNT) -> Arrays:
        """One episode, which is slow enough to be worth reporting at once."""
        self._exploration = exploration
        seeds, self._seed = (self._seed, None), None
        row = play_episode(self._monitored, self, seeds, False, self._total_steps, self._learn)
        self._total_steps = int(row["total_steps"][0])
        return row

    def reset(self, env: ParallelEnv, seed: int | None) -> None:
        self._policy.reset(env, None)

    def act(self, observations: ByAgent, infos: ByAgent, greedy: bool) -> ByAgent:
        self._policy.make_room()
        return self._policy.choose(self._agent_states, observations, infos, self._exploration)

    def _learn(self, result: StepResult) -> None:
        observations, rewards, terminated, _, infos = result
        for agent_state, agent in zip(self._agent_states, self._env.possible_agents, strict=True):
            agent_state["reward"] = rewards.get(agent, 0.0)
            if agent in observations:
                info = infos.get(agent, {})
                agent_state["active"], agent_state["terminated"] = (
                    info.get("active", True),
                    terminated[agent],
                )
                agent_state["goal"] = engine.NO_GOAL
                with suppress(TypeError, ValueError):  # another library may mean a place by it
                    agent_state["goal"] = info.get("goal", engine.NO_GOAL)
                agent_state["collided"] = info.get("collided", False)
        if not np.isfinite(self._agent_states["reward"]).all():
            raise ValueError(f"the env paid a reward that is not a finite number: {dict(rewards)}")
        learn, policy = steps_from_python(self._policy.method).learn, self._policy
        learn(
            policy.memory, self._agent_states, policy.as_array(observations), not self._env.agents
        )

    def state_dict(self) -> Arrays:
        raise ValueError("another library's env cannot be saved in a checkpoint")
