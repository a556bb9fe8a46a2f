"""Two ways to play a tabular team's episodes, with the same outcome for the same seeds.

`CompiledLoop` fuses the learner with the engine. `PlainLoop` works on any PettingZoo env.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from pettingzoo import ParallelEnv

import hetero_mazes as hm
from baselines.algorithm import Arrays, ByAgent
from baselines.episode_statistics import EPISODE, as_columns, count_agent, finish_episode
from baselines.playing import MonitoredEnv, StepResult, play_episode
from baselines.tabular.steps import Memory, Method, steps_from_python, steps_of
from hetero_mazes import engine
from hetero_mazes.engine import Floats, Ints, Records, observe_positions, play_step, start_episode
from hetero_mazes.limits import MAX_COUNT
from hetero_mazes.validation import whole_number

if TYPE_CHECKING:
    from baselines.tabular.policy import TabularPolicy

COUNTS = engine.record_type(total_steps=np.int64, episodes=np.int64, is_playing=np.bool_)
_NO_STREAMS = np.zeros(0, np.uint64)
_AGENT_STEPS_A_CALL = 2**21  # Ctrl-C waits for compiled code to return


class Pace(NamedTuple):
    epsilon: float
    learning: bool


@cache
def _fused_loop(method: Method, pair_widths: tuple[int, int] | None) -> Callable[..., Any]:
    """A pair, the commonest team, gets its own for the widths of an observation and of a key."""
    choose, learn = steps_of(method)
    has_room, is_pair = method.has_room, pair_widths is not None
    pair_sizes = 2, 2, 2, 2, *(pair_widths or (0, 0))

    def play(
        world: engine.World,
        observations: Ints,
        actions: Ints,
        memory: Memory,
        minds: Records,
        pace: Pace,
        all_counts: Records,
        results: Records,
        returns: Floats,
        costs: Ints,
        streams: Any,
        until_step: int,
    ) -> bool:
        """Play until `results` is full or an episode ends at `until_step` or later, and say so.
        It may return false at any step before that, and goes on from there when called again.
        If there are `streams`, each episode starts the env from one of its own.
        """
        layout, rules, state = world.layout, world.rules, world.state
        counts, episode, agents = all_counts[0], state.episodes[0], state.agents[0]
        table = memory[0]
        sizes = len(minds), len(agents), len(table.counts), *observations.shape, table.keys.shape[2]
        if is_pair and sizes != pair_sizes:
            raise AssertionError  # lets the compiler unroll the loops over agents and keys
        for _ in range(_AGENT_STEPS_A_CALL // len(minds)):
            if not has_room(memory):
                break
            result = results[counts.episodes]
            if not counts.is_playing:
                if len(streams):
                    episode.stream = streams[counts.episodes]
                start_episode(layout, rules, state, 0, counts.total_steps)
                observe_positions(world, 0, observations)
                for i in range(len(minds)):
                    minds[i].active = agents[i].active
                    count_agent(result, costs, i, agents[i].goal != engine.NO_GOAL, False)
                counts.is_playing = True

            choose(memory, minds, observations, actions, pace.epsilon, pace.learning)
            play_step(layout, rules, state, 0, world.claims, actions)
            observe_positions(world, 0, observations)
            counts.total_steps += 1
            result.steps += 1
            for i in range(len(minds)):
                mind, agent = minds[i], agents[i]
                mind.reward, mind.goal, mind.collided = agent.reward, agent.goal, agent.collided
                mind.active, mind.terminated = agent.active, episode.terminated
                returns[counts.episodes, i] += agent.reward
                count_agent(result, costs, i, agent.goal != engine.NO_GOAL, agent.collided)
            is_over = episode.terminated or episode.truncated
            if pace.learning:
                learn(memory, minds, observations, is_over)

            if is_over:
                maze = layout.mazes[episode.maze]
                result.total_steps = counts.total_steps
                result.phase, result.maze = maze.phase, maze.index_in_pool
                finish_episode(result, costs, rules.max_cycles)
                counts.episodes += 1
                counts.is_playing = False
                if counts.episodes == len(results) or counts.total_steps >= until_step:
                    return True
        return False

    return engine.entry_point(play)


class CompiledLoop:
    def __init__(self, task: hm.Task, policy: "TabularPolicy") -> None:
        if policy.num_actions.tolist() != [task.num_actions] * task.num_agents:
            raise ValueError("the policy does not fit this task: its agents or actions differ")
        if policy.width > task.num_agents or task.observation != "positions":
            raise ValueError("the policy does not fit this task: it sees something else")
        self._task, self._policy = task, policy
        self._world = engine.build_single_world(task, hm.step_limit(task))
        self._observations = np.zeros((task.num_agents, policy.width), np.int64)
        self._actions, self._costs = np.zeros((2, task.num_agents), np.int64)

    def begin(self, env_seed: int, learner_seed: int) -> None:
        self._world.state.episodes["stream"] = engine.new_streams(env_seed, 1)
        self._minds = self._policy.new_minds(learner_seed)
        self._counts = np.zeros(1, COUNTS)

    def play(
        self, pace: Pace, episodes: int, until_step: int = MAX_COUNT, seed: int | None = None
    ) -> Arrays:
        """At most `episodes`, and none after the first that ends at `until_step` or later.

        With a `seed`, the env of episode i is seeded with `seed + i`, as a batch's copy i is.
        """
        policy, episodes = self._policy, whole_number(episodes, "episodes", least=1)
        widths = policy.width, policy.memory[0].keys.shape[2]
        play = _fused_loop(policy.method, widths if policy.num_agents == 2 else None)
        results, returns = np.zeros(episodes, EPISODE), np.zeros((episodes, policy.num_agents))
        self._counts["episodes"] = 0
        maze = self._world, self._observations, self._actions
        streams = _NO_STREAMS if seed is None else engine.new_streams(seed, episodes)
        progress = self._counts, results, returns, self._costs, streams, until_step
        while not play(*maze, policy.memory, self._minds, pace, *progress):
            policy.make_room()
        played = self._counts["episodes"][0]
        return as_columns(results[:played], returns[:played])

    def between_episodes(self) -> Arrays:
        """Views of all that one episode hands to the next, apart from the policy."""
        return {
            "env_stream": self._world.state.episodes["stream"],
            "learner_streams": self._minds["stream"],
            "total_steps": self._counts["total_steps"],
        }


class PlainLoop:
    """To `play_episode` it is a policy, which also learns after each step."""

    def __init__(self, env: ParallelEnv, policy: "TabularPolicy") -> None:
        self._env, self._monitored, self._policy = env, MonitoredEnv(env), policy

    def begin(self, env_seed: int, learner_seed: int) -> None:
        self._seed: int | None = env_seed
        self._minds = self._policy.new_minds(learner_seed)
        self._total_steps = 0

    def play(self, pace: Pace, episodes: int, until_step: int = MAX_COUNT) -> Arrays:
        """One episode, which is slow enough to be worth reporting at once."""
        self._pace = pace
        seeds, self._seed = (self._seed, None), None
        row = play_episode(self._monitored, self, seeds, False, self._total_steps, self._learn)
        self._total_steps = int(row["total_steps"][0])
        return row

    def reset(self, env: ParallelEnv, seed: int | None) -> None:
        self._policy.reset(env, None)

    def act(self, observations: ByAgent, infos: ByAgent, greedy: bool) -> ByAgent:
        self._policy.make_room()
        return self._policy.choose(self._minds, observations, infos, self._pace)

    def _learn(self, result: StepResult) -> None:
        observations, rewards, terminated, _, infos = result
        for mind, agent in zip(self._minds, self._env.possible_agents, strict=True):
            mind["reward"] = rewards.get(agent, 0.0)
            if agent in observations:
                info = infos.get(agent, {})
                mind["active"], mind["terminated"] = info.get("active", True), terminated[agent]
                mind["goal"] = engine.NO_GOAL
                with suppress(TypeError, ValueError):  # another library may mean a place by it
                    mind["goal"] = info.get("goal", engine.NO_GOAL)
                mind["collided"] = info.get("collided", False)
        if not np.isfinite(self._minds["reward"]).all():
            raise ValueError(f"the env paid a reward that is not a finite number: {dict(rewards)}")
        learn, policy = steps_from_python(self._policy.method).learn, self._policy
        learn(policy.memory, self._minds, policy.as_array(observations), not self._env.agents)

    def between_episodes(self) -> Arrays:
        raise ValueError("another library's env cannot be saved in a checkpoint")
