"""The calls from Python into the engine: reset, look at and step a range of copies.

A copy's number is always unsigned: with a second type, all that takes it would compile twice.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hetero_mazes.compiling import entry_point, jitable, unsigned, with_fixed_types
from hetero_mazes.engine.arrays import (
    NO_GOAL,
    Floats,
    Ints,
    Layout,
    Rules,
    State,
)
from hetero_mazes.engine.drawing import Output
from hetero_mazes.engine.episode import play_step, start_episode, start_in_maze
from hetero_mazes.engine.optics import Optics
from hetero_mazes.engine.outline import is_worth_outlining
from hetero_mazes.engine.sensors import see_positions, view_drawer
from hetero_mazes.engine.world import World
from hetero_mazes.floor import Bools

INFO_KEYS = ("active", "arrived", "collided", "goal", "hit_wall", "phase", "maze")
ALL_VALID = -1

InfoArray = NDArray[np.int32]  # (keys, copies, agents)
Span = tuple[int, int]  # the first copy, and one past the last


class Outcome(NamedTuple):
    """Where a step writes its results."""

    rewards: Floats  # (copies, agents)
    ended: Bools  # (2, copies): terminated, truncated
    infos: InfoArray


class Kernels(NamedTuple):
    look: Callable[..., None]
    step: Callable[..., int]


@with_fixed_types
@entry_point
def restart_all(world: World, total_steps: int) -> None:
    for copy in range(unsigned(len(world.state.episodes))):
        start_episode(world.layout, world.rules, world.state, copy, total_steps)


@with_fixed_types
@entry_point
def restart_in_mazes(world: World, mazes: Ints) -> None:
    for copy in range(unsigned(len(mazes))):
        start_in_maze(world.layout, world.rules, world.state, copy, mazes[copy])


@jitable
def write_infos(layout: Layout, state: State, copy: int, infos: InfoArray) -> None:
    maze = layout.mazes[state.episodes[copy].maze]
    for i in range(state.agents.shape[1]):
        agent = state.agents[copy, i]
        infos[0, copy, i] = agent.active
        infos[1, copy, i] = agent.goal != NO_GOAL
        infos[2, copy, i] = agent.collided
        infos[3, copy, i] = agent.goal
        infos[4, copy, i] = agent.hit_wall
        infos[5, copy, i] = maze.phase
        infos[6, copy, i] = maze.index_in_pool


@jitable
def first_invalid_action(rules: Rules, state: State, actions: Ints, span: Span) -> int:
    """Its flat index, or `ALL_VALID`. An agent that is not active may be given anything."""
    for copy in range(unsigned(span[0]), unsigned(span[1])):
        for i in range(state.agents.shape[1]):
            if (
                unsigned(actions[copy, i]) >= unsigned(rules.num_actions)
                and state.agents[copy, i].active
            ):
                return int(np.int64(copy) * actions.shape[1] + i)
    return ALL_VALID


@with_fixed_types
@entry_point
def check_actions(world: World, actions: Ints) -> int:
    return first_invalid_action(world.rules, world.state, actions, (0, len(actions)))


@jitable
def keep_final_state(state: State, copy: int, final: State) -> None:
    final.episodes[copy] = state.episodes[copy]
    for i in range(state.agents.shape[1]):
        final.agents[copy, i] = state.agents[copy, i]


def kernels_for(layout: Layout, optics: Optics, dtype: str) -> Kernels:
    """The entry points for observations of one type: `int64` positions, or else views."""
    has_many_goals = dtype != "int64" and is_worth_outlining(layout, optics)
    return _kernels(dtype, len(optics.sensors) == 2, has_many_goals)


@cache
def _kernels(dtype: str, is_pair: bool, has_many_goals: bool) -> Kernels:
    """A pair, the commonest team, gets a `step` of its own: the same code, but a check at its top
    lets the compiler unroll every loop over the agents.
    """
    see = see_positions if dtype == "int64" else view_drawer(not is_pair, has_many_goals)

    def look(world: World, observations: Output, infos: InfoArray) -> None:
        """Fill both arrays. Either may be empty."""
        for copy in range(unsigned(len(observations))):
            see(world, copy, observations[copy])
        for copy in range(unsigned(infos.shape[1])):
            write_infos(world.layout, world.state, copy, infos)

    def step(
        world: World,
        actions: Ints,
        outcome: Outcome,
        observations: Output,
        final_observations: Output,
        span: Span,
        restart_at: int,
    ) -> int:
        """Step the copies in `span`. Unless `restart_at` is negative, finished ones restart as at
        that total of steps. Any invalid action in the span stops it before anything changes.
        """
        layout, rules, state = world.layout, world.rules, world.state
        if is_pair and not state.agents.shape[1] == observations.shape[1] == 2:
            raise AssertionError
        invalid = first_invalid_action(rules, state, actions, span)
        if invalid != ALL_VALID:
            return invalid
        for copy in range(unsigned(span[0]), unsigned(span[1])):
            episode = state.episodes[copy]
            play_step(layout, rules, state, copy, world.claims, actions[copy])
            write_infos(layout, state, copy, outcome.infos)
            for i in range(state.agents.shape[1]):
                outcome.rewards[copy, i] = state.agents[copy, i].reward
            outcome.ended[0, copy], outcome.ended[1, copy] = episode.terminated, episode.truncated

            while True:  # twice for a copy that restarts; one call site keeps the code small
                restarts = restart_at >= 0 and (episode.terminated or episode.truncated)
                output = final_observations if restarts else observations
                see(world, copy, output[copy])
                if not restarts:
                    break
                keep_final_state(state, copy, world.final)
                start_episode(layout, rules, state, copy, restart_at)
        return ALL_VALID

    return Kernels(with_fixed_types(entry_point(look)), with_fixed_types(entry_point(step)))
