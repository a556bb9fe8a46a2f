"""From one row of action values to its best value, or to an action."""

from hetero_mazes.engine import Floats, Record, jitable, randint, uniform

# Each loop is compiled twice, since the compiler unrolls the copy that has this constant count.
_USUAL_ACTIONS = 5


@jitable
def best_value(values: Floats, agent_state: Record) -> float:
    if agent_state.num_actions == _USUAL_ACTIONS:
        return _highest(values, _USUAL_ACTIONS)
    return _highest(values, agent_state.num_actions)


@jitable
def epsilon_greedy(values: Floats, agent_state: Record, epsilon: float) -> int:
    if epsilon > 0 and uniform(agent_state) < epsilon:
        return randint(agent_state, agent_state.num_actions)
    if agent_state.num_actions == _USUAL_ACTIONS:
        return _greedy(values, _USUAL_ACTIONS, agent_state)
    return _greedy(values, agent_state.num_actions, agent_state)


@jitable
def _highest(values: Floats, count: int) -> float:
    best = values[0]
    for action in range(1, count):
        best = max(best, values[action])
    return float(best)


@jitable
def _greedy(values: Floats, count: int, agent_state: Record) -> int:
    """Ties are broken at random, since all values start equal."""
    best = _highest(values, count)
    chosen = ties = 0
    for action in range(count):
        is_best = values[action] == best
        chosen, ties = action if is_best else chosen, ties + is_best
    if ties > 1:
        skips, chosen = randint(agent_state, ties), 0
        for action in range(count - 1):  # to the end, as an early exit would be unpredictable
            skips -= values[action] == best
            chosen += skips >= 0
    return chosen
