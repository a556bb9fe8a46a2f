"""Δ of `residual-q`: what one other agent costs, at the pairs of cells where it costs anything.

A row is about one other agent, so rows grow with the number of pairs of agents, and not with
the number of ways to place them all.
"""

from typing import NamedTuple

from baselines.tabular.choosing import best_value
from baselines.tabular.replay import THE_END, is_within_two_steps, usual_reward
from baselines.tabular.table import BLANK_ROW, Table, find_row, visit_row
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
    losses: Floats  # (width,)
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
def sum_values(
    memory: ResidualMemory, agent: int, mind: Record, row: int, observation: Ints, values: Floats
) -> None:
    """Put Q = L + ΣΔ in `values`, for an observation whose own state has `row`."""
    for action in range(mind.num_actions):
        values[action] = memory.alone.values[agent, row, action]
    for other in range(1, len(observation)):
        residuals = memory.pairs.values[agent, pair_row(memory, agent, other, observation)]
        for action in range(mind.num_actions):
            values[action] += residuals[action]


@jitable
def learn_residuals(
    memory: ResidualMemory, agent: int, mind: Record, observation: Ints, next_row: int
) -> None:
    """Move each Δ towards what its agent cost in this step, and will cost from the next state on.

    Without slip, the errors add up to r + γ max Q(next) − Q. With it, this form leaves luck to L.
    """
    rules, scratch = memory.rules, memory.scratch
    seen, losses, suspicion = scratch.seen[agent], scratch.losses, scratch.suspicion
    cost, most_suspicion, may_expand = 0.0, 0, True
    if mind.collided:
        cost = collision_cost(memory, agent, mind, next_row)
        most_suspicion = weigh_suspects(memory, agent, mind, observation)
    whole_loss = share_out_loss(memory, agent, mind, observation, next_row)
    was_misled = rules.expands_when_blocked and changes_the_choice(memory, agent, mind, whole_loss)
    for other in range(1, len(seen)):
        is_blamed = mind.collided and suspicion[other] == most_suspicion
        blocks = was_misled and losses[other] < 0 and observation[other] == seen[other]
        makes_row = may_expand and (is_blamed or blocks)
        rows_before = memory.pairs.counts[agent]
        row = visit_row(memory.pairs, agent, (seen[0], other, seen[other]), makes_row)
        may_expand &= row < rows_before  # a second suspect gets its row if the trouble recurs
        if row != BLANK_ROW:
            target = min(is_blamed * cost + losses[other], 0.0)  # being in the way never helps
            residuals = memory.pairs.values[agent, row]
            error = target - residuals[mind.action]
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
def share_out_loss(
    memory: ResidualMemory, agent: int, mind: Record, observation: Ints, next_row: int
) -> float:
    """Return γ (max Q − max L) in the next state, and put each other's part of it in `losses`.

    A detour is charged to those who make the direct way worse. Judged one at a time, two agents
    that each block one way would both seem cheap to pass.
    """
    losses, gamma = memory.scratch.losses, memory.rules.gamma
    if next_row == THE_END:
        for other in range(len(losses)):
            losses[other] = 0.0
        return 0.0
    alone, values = memory.alone.values[agent, next_row], memory.scratch.values
    sum_values(memory, agent, mind, next_row, observation, values)
    direct = chosen = 0
    for action in range(mind.num_actions):
        direct = action if alone[action] > alone[direct] else direct
        chosen = action if values[action] > values[chosen] else chosen
    detour, worsening = alone[chosen] - alone[direct], values[direct] - alone[direct]
    for other in range(1, len(losses)):
        residuals = memory.pairs.values[agent, pair_row(memory, agent, other, observation)]
        share = residuals[direct] / worsening if worsening < 0 else 0.0
        losses[other] = gamma * (residuals[chosen] + share * detour)
    return float(gamma * (values[chosen] - alone[direct]))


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
