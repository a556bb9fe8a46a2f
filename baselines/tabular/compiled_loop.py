"""A tabular team's episodes, with the learner and the engine fused in one compiled loop."""

from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar, Protocol

import numpy as np

import hetero_mazes as hm
from baselines.algorithm import Arrays
from baselines.envs.episode_statistics import EPISODE, as_columns, count_agent, finish_episode
from baselines.tabular.steps import Exploration, Memory, Method, steps_of
from hetero_mazes import engine
from hetero_mazes.engine import Floats, Ints, Records, observe_positions, play_step, start_episode
from hetero_mazes.limits import MAX_COUNT
from hetero_mazes.validation import whole_number

COUNTS = engine.record_type(total_steps=np.int64, episodes=np.int64, is_playing=np.bool_)
_NO_STREAMS = np.zeros(0, np.uint64)
_AGENT_STEPS_A_CALL = 2**21  # Ctrl-C waits for compiled code to return


class Team(Protocol):
    """What the loop needs of a `TabularPolicy`."""

    method: ClassVar[Method]
    memory: Memory
    num_agents: int
    num_actions: Ints
    width: int

    def new_agent_states(self, seed: int | None) -> Records: ...

    def make_room(self) -> None: ...


@cache
def _fused_loop(method: Method, pair_widths: tuple[int, int] | None) -> Callable[..., Any]:
    """Two agents, the commonest team, get a loop compiled for their `pair_widths`: those of an
    observation and of a table's key.
    """
    choose, learn = steps_of(method)
    has_room, is_pair = method.has_room, pair_widths is not None
    pair_sizes = 2, 2, 2, 2, *(pair_widths or (0, 0))

    def play(
        world: engine.World,
        observations: Ints,
        actions: Ints,
        memory: Memory,
        agent_states: Records,
        exploration: Exploration,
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
        sizes = (
            len(agent_states),
            len(agents),
            len(table.counts),
            *observations.shape,
            table.keys.shape[2],
        )
        if is_pair and sizes != pair_sizes:
            raise AssertionError  # lets the compiler unroll the loops over agents and keys
        for _ in range(_AGENT_STEPS_A_CALL // len(agent_states)):
            if not has_room(memory):
                break
            result = results[counts.episodes]
            if not counts.is_playing:
                if len(streams):
                    episode.stream = streams[counts.episodes]
                start_episode(layout, rules, state, 0, counts.total_steps)
                observe_positions(world, 0, observations)
                for i in range(len(agent_states)):
                    agent_states[i].active = agents[i].active
                    count_agent(result, costs, i, agents[i].goal != engine.NO_GOAL, False)
                counts.is_playing = True

            choose(
                memory,
                agent_states,
                observations,
                actions,
                exploration.epsilon,
                exploration.learning,
            )
            play_step(layout, rules, state, 0, world.claims, actions)
            observe_positions(world, 0, observations)
            counts.total_steps += 1
            result.steps += 1
            for i in range(len(agent_states)):
                agent_state, agent = agent_states[i], agents[i]
                agent_state.reward, agent_state.goal, agent_state.collided = (
                    agent.reward,
                    agent.goal,
                    agent.collided,
                )
                agent_state.active, agent_state.terminated = agent.active, episode.terminated
                returns[counts.episodes, i] += agent.reward
                count_agent(result, costs, i, agent.goal != engine.NO_GOAL, agent.collided)
            is_over = episode.terminated or episode.truncated
            if exploration.learning:
                learn(memory, agent_states, observations, is_over)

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
    def __init__(self, task: hm.Task, policy: Team) -> None:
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
        self._agent_states = self._policy.new_agent_states(learner_seed)
        self._counts = np.zeros(1, COUNTS)

    def play(
        self,
        exploration: Exploration,
        episodes: int,
        until_step: int = MAX_COUNT,
        seed: int | None = None,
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
        while not play(*maze, policy.memory, self._agent_states, exploration, *progress):
            policy.make_room()
        played = self._counts["episodes"][0]
        return as_columns(results[:played], returns[:played])

    def state_dict(self) -> Arrays:
        """Views of all that one episode hands to the next, apart from the policy."""
        return {
            "env_stream": self._world.state.episodes["stream"],
            "learner_streams": self._agent_states["stream"],
            "total_steps": self._counts["total_steps"],
        }
