"""Δ of `residual-q`: what one other agent costs, at the pairs of cells where it costs anything.

Each other agent is learnt about as if it were the only one, so rows grow with the number of
pairs of agents, and not with the number of ways to place them all.
"""

from typing import NamedTuple

import numpy as np

from baselines.tabular.replay import THE_END, is_within_two_steps, usual_reward
from baselines.tabular.table import BLANK_ROW, Table, best_value, find_row, visit_row
from hetero_mazes.engine import Floats, Ints, Record, jitable


class ResidualRules(NamedTuple):
    goal_value: float
    gamma: float
    replays: int
    alpha: float
    alpha_down: float
    yielding: float
    discounts_penalty: bool
    expands: bool
    expands_when_blocked: bool


class Scratch(NamedTuple):
    """Nothing here outlasts an episode, so it is not saved."""

    seen: Ints  # (agents, width): the observation on which each last acted
    values: Floats  # (actions,)
    suspicion: Ints  # (width,)


class ResidualMemory(NamedTuple):
    alone: Table  # L, by the agent's own state
    model: Table  # its steps without a collision
    pairs: Table  # Δ, by its own state, the other's place in the observation, and the other's state
    mean_wait: Floats  # (agents,)
    episodes: Ints  # (agents,): those in that mean
    rules: ResidualRules
    scratch: Scratch


@jitable
def pair_row(memory: ResidualMemory, agent: int, other: int, observation: Ints) -> int:
    return find_row(memory.pairs, agent, (observation[0], other, observation[other]))


@jitable
def learn_residuals(
    memory: ResidualMemory, agent: int, mind: Record, observation: Ints, next_row: int
) -> None:
    """Move each Δ towards what its agent cost in this step, and will cost from the next pair on.

    Without slip, the error is r + γ max Q(next) − Q. With it, this form leaves the luck to L.
    """
    rules, seen = memory.rules, memory.scratch.seen[agent]
    cost, most_suspicion, may_expand = 0.0, 0, True
    if mind.collided:
        cost = collision_cost(memory, agent, mind, next_row)
        most_suspicion = weigh_suspects(memory, agent, mind, observation)
    for other in range(1, len(seen)):
        is_blamed = mind.collided and memory.scratch.suspicion[other] == most_suspicion
        target = cost if is_blamed else 0.0
        if next_row != THE_END:
            target += rules.gamma * loss_ahead(memory, agent, mind, other, observation, next_row)
        row = pair_row(memory, agent, other, seen)
        if row == BLANK_ROW and may_expand:
            stands_still = rules.expands_when_blocked and observation[other] == seen[other]
            if is_blamed or (stands_still and changes_the_choice(memory, agent, mind, target)):
                row = visit_row(memory.pairs, agent, (seen[0], other, seen[other]), True)
                may_expand = False  # a second suspect gets its row if the collision recurs
        if row != BLANK_ROW:
            residuals = memory.pairs.values[agent, row]
            error = min(target, 0.0) - residuals[mind.action]  # being in the way never helps
            residuals[mind.action] += error * learning_rate(memory, agent, error)


@jitable
def learning_rate(memory: ResidualMemory, agent: int, error: float) -> float:
    """Hysteretic (Matignon et al., 2007): bad news is often just the other exploring.

    An agent that waits at its goal has time to spare, so it heeds bad news sooner and gives way.
    """
    rules = memory.rules
    if error > 0:
        return rules.alpha
    return float(min(rules.alpha_down + rules.yielding * memory.mean_wait[agent], rules.alpha))


@jitable
def loss_ahead(
    memory: ResidualMemory, agent: int, mind: Record, other: int, observation: Ints, row: int
) -> float:
    """By how much one other agent lowers the value of the state that `observation` shows."""
    pair = pair_row(memory, agent, other, observation)
    if pair == BLANK_ROW:
        return 0.0
    alone, residuals, best = (
        memory.alone.values[agent, row],
        memory.pairs.values[agent, pair],
        -np.inf,
    )
    for action in range(mind.num_actions):
        best = max(best, alone[action] + residuals[action])
    return best - best_value(alone, mind)


@jitable
def collision_cost(memory: ResidualMemory, agent: int, mind: Record, next_row: int) -> float:
    """The outcome of a step that collided, less what L expected of it.

    Discounting shrinks the worth of a step far from the goal, but not a penalty. In full, it would
    scare off the agent with the longest way to go, which is the one that should not yield.
    """
    rules, values, reward = memory.rules, memory.alone.values[agent], mind.owed
    future = 0.0 if next_row == THE_END else best_value(values[next_row], mind)
    if rules.discounts_penalty and next_row != THE_END:
        usual = min(usual_reward(memory.model, agent, mind.row, mind.action), 0.0)
        reward = usual + (reward - usual) * min(max(future / rules.goal_value, 0.0), 1.0)
    return float(reward + rules.gamma * future - values[mind.row, mind.action])


@jitable
def weigh_suspects(memory: ResidualMemory, agent: int, mind: Record, observation: Ints) -> int:
    """An agent is not told whom it ran into. Being near counts most, then having been held up too.

    Returns the highest suspicion. With no clue at all, everyone has it.
    """
    seen, suspicion, most = memory.scratch.seen[agent], memory.scratch.suspicion, 0
    for other in range(1, len(seen)):
        row = find_row(memory.alone, agent, (seen[other],))
        is_near = len(seen) > 2 and is_within_two_steps(memory.model, agent, mind, mind.row, row)
        suspicion[other] = 2 * is_near + (observation[other] == seen[other])
        most = max(most, suspicion[other])
    return most


@jitable
def changes_the_choice(memory: ResidualMemory, agent: int, mind: Record, loss: float) -> bool:
    """Whether the action was L's best, and `loss` puts it behind one that L ranks lower."""
    values = memory.alone.values[agent, mind.row]
    if loss >= 0 or values[mind.action] < best_value(values, mind):
        return False
    for action in range(mind.num_actions):
        if values[mind.action] + loss < values[action] < values[mind.action]:
            return True
    return False
