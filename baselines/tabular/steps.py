"""One step of all agents, for any tabular method: choosing actions, then learning from them.

Both loops call `choose` and `learn`, so a method's own functions are written once.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from hetero_mazes.engine import NO_GOAL, Ints, Record, Records, entry_point, jitable, record_type

# What the loop knows of one agent, and tells its method.
AGENT_STATE = record_type(
    stream=np.uint64,
    num_actions=np.int64,
    row=np.int64,  # the row of its table in which it last acted
    action=np.int64,
    pending_reward=np.float64,  # all that it was paid since that action
    steps=np.int64,  # actions taken in this episode
    waited=np.int64,  # steps since it reached its goal, or could act no more, counting that one
    reward=np.float64,  # for the last step; this and the next four come from the env
    goal=np.int64,
    active=np.bool_,
    collided=np.bool_,
    terminated=np.bool_,
    has_update_due=np.bool_,  # its last action has not been learnt from yet
)

Memory = Any  # a method's NamedTuple of tables, arrays and numbers, with its main table first


@jitable
def _nothing_to_do(memory: Memory, agent: int, agent_state: Record) -> None:
    pass


class Method(NamedTuple):
    """A method's compiled functions. Each works on one agent's part of its memory."""

    has_room: Callable[[Memory], bool]  # for one more step
    act: Callable[[Memory, int, Record, Ints, float, bool], int]  # observation, epsilon, learning
    update: Callable[[Memory, int, Record, Ints, bool], None]  # next observation, is it the last
    end_episode: Callable[[Memory, int, Record], None] = _nothing_to_do


class Exploration(NamedTuple):
    epsilon: float
    learning: bool


class Steps(NamedTuple):
    choose: Callable[[Memory, Records, Ints, Ints, float, bool], None]
    learn: Callable[[Memory, Records, Ints, bool], None]


@cache
def steps_of(method: Method) -> Steps:
    act, update, end_episode = method.act, method.update, method.end_episode

    @jitable
    def choose(
        memory: Memory,
        agent_states: Records,
        observations: Ints,
        actions: Ints,
        epsilon: float,
        learning: bool,
    ) -> None:
        for agent in range(len(agent_states)):
            agent_state = agent_states[agent]
            if agent_state.active:
                actions[agent] = act(
                    memory, agent, agent_state, observations[agent], epsilon, learning
                )
                agent_state.action, agent_state.pending_reward, agent_state.has_update_due = (
                    actions[agent],
                    0.0,
                    True,
                )
                agent_state.steps += 1

    @jitable
    def learn(memory: Memory, agent_states: Records, observations: Ints, is_over: bool) -> None:
        """An agent that can act no more may still be paid, when the others arrive. So its last
        update waits for the episode's end. One that is only cut off by time bootstraps as usual.
        """
        for agent in range(len(agent_states)):
            agent_state = agent_states[agent]
            agent_state.pending_reward += agent_state.reward
            is_last = agent_state.terminated or not agent_state.active
            agent_state.waited = (
                agent_state.waited + 1 if is_last or agent_state.goal != NO_GOAL else 0
            )
            if agent_state.has_update_due and (is_over or not is_last):
                update(memory, agent, agent_state, observations[agent], is_last)
                agent_state.has_update_due = False
            if is_over:
                end_episode(memory, agent, agent_state)
                agent_state.steps = agent_state.waited = 0

    return Steps(choose, learn)


@cache
def steps_from_python(method: Method) -> Steps:
    choose, learn = steps_of(method)
    return Steps(entry_point(choose), entry_point(learn))
