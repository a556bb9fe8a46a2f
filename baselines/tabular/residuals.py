"""Δ of `residual-q`: what one other agent costs, at the pairs of cells where it costs anything.

A row is about one other agent, so rows grow with the number of pairs of agents, and not with
the number of ways to place them all.
"""

from typing import NamedTuple

from baselines.tabular.action_selection import best_value
from baselines.tabular.dyna import TERMINAL, is_within_two_steps, likeliest_reward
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
    memory: ResidualMemory,
    agent: int,
    agent_state: Record,
    row: int,
    observation: Ints,
    values: Floats,
) -> None:
    """Put Q = L + ΣΔ in `values`, for an observation whose own state has `row`."""
    for action in range(agent_state.num_actions):
        values[action] = memory.alone.values[agent, row, action]
    for other in range(1, len(observation)):
        residuals = memory.pairs.values[agent, pair_row(memory, agent, other, observation)]
        for action in range(agent_state.num_actions):
            values[action] += residuals[action]


@jitable
def learn_residuals(
    memory: ResidualMemory, agent: int, agent_state: Record, observation: Ints, next_row: int
) -> None:
    """Move each Δ towards what its agent cost in this step, and will cost from the next state on.

    Without slip, the errors add up to r + γ max Q(next) − Q. With slip, L absorbs the chance.
    """
    rules, scratch = memory.rules, memory.scratch
    seen, losses, suspicion = scratch.seen[agent], scratch.losses, scratch.suspicion
    cost, most_suspicion, may_expand = 0.0, 0, True
    if agent_state.collided:
        cost = collision_cost(memory, agent, agent_state, next_row)
        most_suspicion = rank_suspects(memory, agent, agent_state, observation)
    whole_loss = attribute_loss(memory, agent, agent_state, observation, next_row)
    was_misled = rules.expands_when_blocked and changes_the_choice(
        memory, agent, agent_state, whole_loss
    )
    for other in range(1, len(seen)):
        is_blamed = agent_state.collided and suspicion[other] == most_suspicion
        blocks = was_misled and losses[other] < 0 and observation[other] == seen[other]
        makes_row = may_expand and (is_blamed or blocks)
        rows_before = memory.pairs.counts[agent]
        row = visit_row(memory.pairs, agent, (seen[0], other, seen[other]), makes_row)
        may_expand &= row < rows_before  # at most one new row a step
        if row != BLANK_ROW:
            target = min(is_blamed * cost + losses[other], 0.0)  # being in the way never helps
            residuals = memory.pairs.values[agent, row]
            error = target - residuals[agent_state.action]
            residuals[agent_state.action] += error * learning_rate(memory, agent, error)


@jitable
def learning_rate(memory: ResidualMemory, agent: int, error: float) -> float:
    """Hysteretic (Matignon et al., 2007): a low return is often just the other exploring.

    An agent that waits at its goal has time to spare, so it lowers Δ faster and gives way.
    """
    rules = memory.rules
    if error > 0:
        return rules.alpha
    return float(min(rules.alpha_down + rules.yielding * memory.mean_wait[agent], rules.alpha))


@jitable
def attribute_loss(
    memory: ResidualMemory, agent: int, agent_state: Record, observation: Ints, next_row: int
) -> float:
    """Return γ (max Q − max L) in the next state, and put each other's part of it in `losses`.

    A detour is charged to those who make the direct way worse. Judged one at a time, two agents
    that each block one way would both seem cheap to pass.
    """
    losses, gamma = memory.scratch.losses, memory.rules.gamma
    if next_row == TERMINAL:
        for other in range(len(losses)):
            losses[other] = 0.0
        return 0.0
    alone, values = memory.alone.values[agent, next_row], memory.scratch.values
    sum_values(memory, agent, agent_state, next_row, observation, values)
    direct = chosen = 0
    for action in range(agent_state.num_actions):
        direct = action if alone[action] > alone[direct] else direct
        chosen = action if values[action] > values[chosen] else chosen
    detour, worsening = alone[chosen] - alone[direct], values[direct] - alone[direct]
    for other in range(1, len(losses)):
        residuals = memory.pairs.values[agent, pair_row(memory, agent, other, observation)]
        share = residuals[direct] / worsening if worsening < 0 else 0.0
        losses[other] = gamma * (residuals[chosen] + share * detour)
    return float(gamma * (values[chosen] - alone[direct]))


@jitable
def collision_cost(memory: ResidualMemory, agent: int, agent_state: Record, next_row: int) -> float:
    """The outcome of a step that collided, less what L expected of it.

    Values shrink with the distance from the goal, so the penalty is shrunk alike. Otherwise it
    would weigh most on the agent with the longest way to go, which should not be the one to yield.
    """
    rules, values, reward = memory.rules, memory.alone.values[agent], agent_state.pending_reward
    future = 0.0 if next_row == TERMINAL else best_value(values[next_row], agent_state)
    if rules.discounts_penalty and next_row != TERMINAL:
        usual = min(likeliest_reward(memory.model, agent, agent_state.row, agent_state.action), 0.0)
        reward = usual + (reward - usual) * min(max(future / rules.goal_value, 0.0), 1.0)
    return float(reward + rules.gamma * future - values[agent_state.row, agent_state.action])


@jitable
def rank_suspects(
    memory: ResidualMemory, agent: int, agent_state: Record, observation: Ints
) -> int:
    """Guess whom the agent ran into: first by nearness, and then by who stood still.

    Returns the highest suspicion. With no clue at all, everyone has it.
    """
    seen, suspicion, most = memory.scratch.seen[agent], memory.scratch.suspicion, 0
    for other in range(1, len(seen)):
        row = find_row(memory.alone, agent, (seen[other],))
        is_near = len(seen) > 2 and is_within_two_steps(
            memory.model, agent, agent_state, agent_state.row, row
        )
        suspicion[other] = 2 * is_near + (observation[other] == seen[other])
        most = max(most, suspicion[other])
    return most


@jitable
def changes_the_choice(
    memory: ResidualMemory, agent: int, agent_state: Record, loss: float
) -> bool:
    """Whether the action was L's best, and `loss` puts it behind one that L ranks lower."""
    values = memory.alone.values[agent, agent_state.row]
    if loss >= 0 or values[agent_state.action] < best_value(values, agent_state):
        return False
    for action in range(agent_state.num_actions):
        if values[agent_state.action] + loss < values[action] < values[agent_state.action]:
            return True
    return False
