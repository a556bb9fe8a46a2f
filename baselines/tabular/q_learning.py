"""Watkins's Q-learning, with one table for each agent. The equations are Arai and Xu's."""

from typing import NamedTuple

from baselines.tabular.action_selection import best_value, epsilon_greedy
from baselines.tabular.policy import TabularPolicy
from baselines.tabular.steps import Method
from baselines.tabular.table import Table, find_row, has_room, new_table, visit_row
from hetero_mazes.engine import Floats, Ints, Record, jitable


class QMemory(NamedTuple):
    q: Table
    alpha: float
    gamma: float


@jitable
def state_value(q: Table, agent: int, agent_state: Record, observation: Ints) -> float:
    """Eq. 3."""
    return best_value(q.values[agent, find_row(q, agent, observation)], agent_state)


@jitable
def move_towards(values: Floats, action: int, target: float, alpha: float) -> None:
    """Eq. 2, where `target` is the reward plus the discounted value of the next state."""
    values[action] = (1 - alpha) * values[action] + alpha * target


@jitable
def act(
    memory: QMemory,
    agent: int,
    agent_state: Record,
    observation: Ints,
    epsilon: float,
    learning: bool,
) -> int:
    agent_state.row = visit_row(memory.q, agent, observation, learning)
    return epsilon_greedy(memory.q.values[agent, agent_state.row], agent_state, epsilon)


@jitable
def update(
    memory: QMemory, agent: int, agent_state: Record, observation: Ints, is_last: bool
) -> None:
    future = 0.0 if is_last else state_value(memory.q, agent, agent_state, observation)
    target = agent_state.pending_reward + memory.gamma * future
    move_towards(memory.q.values[agent, agent_state.row], agent_state.action, target, memory.alpha)


@jitable
def room_for_a_step(memory: QMemory) -> bool:
    return has_room(memory.q)


class QPolicy(TabularPolicy):
    method = Method(room_for_a_step, act, update)

    def new_memory(self) -> QMemory:
        q = new_table(self.num_agents, self.width, self.num_actions.max(), self.config.initial_q)
        return QMemory(q, self.config.alpha, self.config.gamma)
