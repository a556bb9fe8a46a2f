"""The calls from Python into the engine: reset, observe and step a batch of envs.

An env's number is always unsigned: a second type would compile every function that takes it twice.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hetero_mazes.compiling import entry_point, jitable, unsigned, with_fixed_types
from hetero_mazes.engine.arrays import NO_GOAL, Floats, Ints, Layout, Rules, State
from hetero_mazes.engine.drawing import Output
from hetero_mazes.engine.episode import play_step, start_episode, start_in_maze
from hetero_mazes.engine.goal_index import needs_goal_index
from hetero_mazes.engine.sensor_tables import SensorTables
from hetero_mazes.engine.sensors import make_view_observer, observe_positions
from hetero_mazes.engine.world import World
from hetero_mazes.floor import Bools

INFO_KEYS = ("active", "arrived", "collided", "goal", "hit_wall", "phase", "maze")
ALL_VALID = -1

InfoArray = NDArray[np.int32]  # (keys, envs, agents)
Span = tuple[int, int]  # the first env, and one past the last


class Outcome(NamedTuple):
    """Where a step writes its results."""

    rewards: Floats  # (envs, agents)
    ended: Bools  # (2, envs): terminated, truncated
    infos: InfoArray


class Kernels(NamedTuple):
    observe: Callable[..., None]
    step: Callable[..., int]


@with_fixed_types
@entry_point
def restart_all(world: World, total_steps: int) -> None:
    for env in range(unsigned(len(world.state.episodes))):
        start_episode(world.layout, world.rules, world.state, env, total_steps)


@with_fixed_types
@entry_point
def restart_in_mazes(world: World, mazes: Ints) -> None:
    for env in range(unsigned(len(mazes))):
        start_in_maze(world.layout, world.rules, world.state, env, mazes[env])


@jitable
def write_infos(layout: Layout, state: State, env: int, infos: InfoArray) -> None:
    maze = layout.mazes[state.episodes[env].maze]
    for i in range(state.agents.shape[1]):
        agent = state.agents[env, i]
        infos[0, env, i] = agent.active
        infos[1, env, i] = agent.goal != NO_GOAL
        infos[2, env, i] = agent.collided
        infos[3, env, i] = agent.goal
        infos[4, env, i] = agent.hit_wall
        infos[5, env, i] = maze.phase
        infos[6, env, i] = maze.index_in_pool


@jitable
def first_invalid_action(rules: Rules, state: State, actions: Ints, span: Span) -> int:
    """Its flat index, or `ALL_VALID`. An agent that is not active may be given anything."""
    for env in range(unsigned(span[0]), unsigned(span[1])):
        for i in range(state.agents.shape[1]):
            if (
                unsigned(actions[env, i]) >= unsigned(rules.num_actions)
                and state.agents[env, i].active
            ):
                return int(np.int64(env) * actions.shape[1] + i)
    return ALL_VALID


@with_fixed_types
@entry_point
def check_actions(world: World, actions: Ints) -> int:
    return first_invalid_action(world.rules, world.state, actions, (0, len(actions)))


@jitable
def keep_final_state(state: State, env: int, final: State) -> None:
    final.episodes[env] = state.episodes[env]
    for i in range(state.agents.shape[1]):
        final.agents[env, i] = state.agents[env, i]


def kernels_for(layout: Layout, tables: SensorTables, dtype: str) -> Kernels:
    """The entry points for observations of one type: `int64` positions, or else views."""
    has_many_goals = dtype != "int64" and needs_goal_index(layout, tables)
    return _kernels(dtype, len(tables.sensors) == 2, has_many_goals)


@cache
def _kernels(dtype: str, is_pair: bool, has_many_goals: bool) -> Kernels:
    """Two agents, the usual number, get a `step` of their own. It is the same code, but the check
    at its top lets the compiler unroll every loop over the agents.
    """
    sense = (
        observe_positions if dtype == "int64" else make_view_observer(not is_pair, has_many_goals)
    )

    def observe(world: World, observations: Output, infos: InfoArray) -> None:
        """Fill both arrays. Either may be empty."""
        for env in range(unsigned(len(observations))):
            sense(world, env, observations[env])
        for env in range(unsigned(infos.shape[1])):
            write_infos(world.layout, world.state, env, infos)

    def step(
        world: World,
        actions: Ints,
        outcome: Outcome,
        observations: Output,
        final_observations: Output,
        span: Span,
        restart_at: int,
    ) -> int:
        """Step the envs in `span`. Finished ones restart in the phase for `restart_at` total steps,
        unless that is negative. If any action is invalid, nothing changes: its index is returned.
        """
        layout, rules, state = world.layout, world.rules, world.state
        if is_pair and not state.agents.shape[1] == observations.shape[1] == 2:
            raise AssertionError
        invalid = first_invalid_action(rules, state, actions, span)
        if invalid != ALL_VALID:
            return invalid
        for env in range(unsigned(span[0]), unsigned(span[1])):
            episode = state.episodes[env]
            play_step(layout, rules, state, env, world.claims, actions[env])
            write_infos(layout, state, env, outcome.infos)
            for i in range(state.agents.shape[1]):
                outcome.rewards[env, i] = state.agents[env, i].reward
            outcome.ended[0, env], outcome.ended[1, env] = episode.terminated, episode.truncated

            while True:  # twice for an env that restarts; one call site keeps the code small
                restarts = restart_at >= 0 and (episode.terminated or episode.truncated)
                output = final_observations if restarts else observations
                sense(world, env, output[env])
                if not restarts:
                    break
                keep_final_state(state, env, world.final)
                start_episode(layout, rules, state, env, restart_at)
        return ALL_VALID

    return Kernels(with_fixed_types(entry_point(observe)), with_fixed_types(entry_point(step)))
