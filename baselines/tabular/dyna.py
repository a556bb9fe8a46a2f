"""Sutton's Dyna: a model of the steps taken, and planning updates drawn from it.

For each action tried in a state, a model keeps where it led, how often and for what reward. A
backup takes the mean over those outcomes, so slip is averaged out and no learning rate is needed.
Older visits weigh less, so the model follows a change without being told of it.
"""

import numpy as np

from baselines.tabular.action_selection import best_value
from baselines.tabular.table import BLANK_ROW, Table, find_row, new_table, visit_row
from hetero_mazes.engine import Ints, Record, jitable, randint

TERMINAL = -1  # in place of a row, for a step after which nothing more is paid
MOST_REPLAYS = 1000
OUTCOMES = 5  # enough for slip; a sixth takes the place of the rarest
_DECAY = 0.98  # of an outcome's weight, at each later visit

# The model is a table keyed by a row of Q and an action. An entry has these three runs of values.
_NEXT_ROW, _WEIGHT, _REWARD = 0, OUTCOMES, 2 * OUTCOMES


def new_model(agents: int) -> Table:
    return new_table(agents, 2, 3 * OUTCOMES)


def check_model(model: Table, q: Table, num_actions: Ints) -> None:
    """Compiled code follows a model's rows and actions unchecked, and these came from a file."""
    for agent, count in enumerate(model.counts):
        rows, actions = model.keys[agent, 1:count].T
        next_rows, weights, _ = np.split(model.values[agent, 1:count], 3, axis=1)
        if not (
            np.isin(rows, np.arange(1, q.counts[agent])).all()
            and np.isin(actions, np.arange(num_actions[agent])).all()
            and np.isin(next_rows, np.arange(TERMINAL, q.counts[agent])).all()
            and (weights >= 0).all()
            and weights.any(axis=1).all()
            and not model.values[agent, BLANK_ROW].any()
        ):
            raise ValueError(
                "the saved policy is damaged: its remembered steps do not fit its table"
            )


@jitable
def learn_step(
    model: Table,
    q: Table,
    agent: int,
    agent_state: Record,
    next_row: int,
    reward: float,
    gamma: float,
) -> None:
    """Remember the outcome of the agent's last action, and back that action up."""
    entry = visit_row(model, agent, (agent_state.row, agent_state.action), True)
    outcomes, same, rarest = model.values[agent, entry], -1, 0
    for i in range(OUTCOMES):
        outcomes[_WEIGHT + i] *= _DECAY
        if outcomes[_WEIGHT + i] > 0 and outcomes[_NEXT_ROW + i] == next_row:
            same = i
        if outcomes[_WEIGHT + i] < outcomes[_WEIGHT + rarest]:
            rarest = i
    if same < 0:
        same = rarest
        outcomes[_NEXT_ROW + same], outcomes[_WEIGHT + same] = next_row, 0.0
    outcomes[_WEIGHT + same] += 1
    outcomes[_REWARD + same] += (reward - outcomes[_REWARD + same]) / outcomes[_WEIGHT + same]
    _back_up(model, q, agent, agent_state, entry, gamma)


@jitable
def plan(model: Table, q: Table, agent: int, agent_state: Record, count: int, gamma: float) -> None:
    """Back up `count` remembered actions, drawn at random."""
    remembered = model.counts[agent] - 1
    for _ in range(count if remembered else 0):
        _back_up(model, q, agent, agent_state, 1 + randint(agent_state, remembered), gamma)


@jitable
def _back_up(
    model: Table, q: Table, agent: int, agent_state: Record, entry: int, gamma: float
) -> None:
    outcomes, total, mean = model.values[agent, entry], 0.0, 0.0
    for i in range(OUTCOMES):
        total += outcomes[_WEIGHT + i]
    for i in range(OUTCOMES):
        if outcomes[_WEIGHT + i] > 0:
            row = int(outcomes[_NEXT_ROW + i])
            future = 0.0 if row == TERMINAL else best_value(q.values[agent, row], agent_state)
            # A sure outcome's share is exactly 1, so equally short routes stay exactly tied.
            mean += outcomes[_WEIGHT + i] / total * (outcomes[_REWARD + i] + gamma * future)
    q.values[agent, model.keys[agent, entry, 0], model.keys[agent, entry, 1]] = mean


@jitable
def is_in_model(model: Table, agent: int, row: int, action: int) -> bool:
    return find_row(model, agent, (row, action)) != BLANK_ROW


@jitable
def likeliest_reward(model: Table, agent: int, row: int, action: int) -> float:
    """That of the action's likeliest outcome, or 0 if it has none yet."""
    outcomes, likeliest = model.values[agent, find_row(model, agent, (row, action))], 0
    for i in range(OUTCOMES):
        if outcomes[_WEIGHT + i] > outcomes[_WEIGHT + likeliest]:
            likeliest = i
    return float(outcomes[_REWARD + likeliest])


@jitable
def is_within_two_steps(
    model: Table, agent: int, agent_state: Record, row: int, other_row: int
) -> bool:
    """Whether remembered steps lead from one row to the other."""
    for action in range(agent_state.num_actions):
        outcomes = model.values[agent, find_row(model, agent, (row, action))]
        for i in range(OUTCOMES):
            between = int(outcomes[_NEXT_ROW + i])
            if outcomes[_WEIGHT + i] > 0 and (
                between == other_row or _leads_to(model, agent, agent_state, between, other_row)
            ):
                return True
    return False


@jitable
def _leads_to(model: Table, agent: int, agent_state: Record, row: int, other_row: int) -> bool:
    for action in range(agent_state.num_actions):
        outcomes = model.values[agent, find_row(model, agent, (row, action))]
        for i in range(OUTCOMES):
            if outcomes[_WEIGHT + i] > 0 and outcomes[_NEXT_ROW + i] == other_row:
                return True
    return False
