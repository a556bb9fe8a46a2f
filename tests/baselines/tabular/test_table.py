import numpy as np
import pytest

from baselines.tabular.action_selection import epsilon_greedy
from baselines.tabular.steps import AGENT_STATE
from baselines.tabular.table import (
    BLANK_ROW,
    find_row,
    grown,
    new_table,
    read_table,
    table_arrays,
    visit_row,
)

# Run as plain Python, the hash's deliberate overflow is reported.
pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")


def test_rows_are_made_on_first_visit_and_survive_growth():
    table = new_table(agents=2, width=2, actions=3, initial_value=0.1)
    states = np.random.default_rng(0).permutation(list(np.ndindex(15, 15))) * 2**20
    for number, state in enumerate(states, start=1):
        table = grown(table)
        assert visit_row(table, 1, state, learning=False) == BLANK_ROW
        assert visit_row(table, 1, state, learning=True) == number
    table = read_table(table_arrays(table), like=table)
    assert [find_row(table, 1, state) for state in states] == list(range(1, 226))
    assert find_row(table, 0, states[0]) == BLANK_ROW
    assert (table.values[1, :226] == 0.1).all()
    assert table.values.shape[1] <= 2 * 226


@pytest.mark.parametrize(
    ("epsilon", "shares"), [(0.0, [0.5, 0, 0.5, 0]), (0.4, [0.4, 0.1, 0.4, 0.1])]
)
def test_ties_and_exploration_are_uniform(epsilon, shares):
    agent_state = np.zeros(1, AGENT_STATE).view(np.recarray)[0]
    agent_state.num_actions = 4
    chosen = [
        epsilon_greedy(np.array([2, 1, 2, 0, 9.0]), agent_state, epsilon) for _ in range(2000)
    ]
    assert np.bincount(chosen, minlength=4) / 2000 == pytest.approx(shares, abs=0.03)


def test_a_table_that_memory_cannot_hold_says_what_to_do(monkeypatch):
    def refuse(*_):
        raise MemoryError

    monkeypatch.setattr(
        np, "zeros", lambda shape, *rest: refuse() if shape[1] > 1 else np.ones(shape)
    )
    with pytest.raises(ValueError, match="the memory that this process may have; with this many"):
        new_table(2, 2, 5)
