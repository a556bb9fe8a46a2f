"""Uwano's equations, worked by hand. From Python the compiled functions are plain ones."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from baselines import goal_values as gv
from baselines.goal_values import UNKNOWN

pytestmark = pytest.mark.filterwarnings("ignore:overflow")  # the random stream wraps around

RULES = gv.BidRules(gamma=0.5, delta=1, xi=4, random_target=0, any_reward=True)


def knowing(fewest, pays=10, bids=0, memory_length=10):
    values = gv.new_goal_values(1, len(fewest), memory_length)
    values.fewest[0], values.pays[0], values.bids[0] = fewest, pays, bids
    return values


def episode(**fields):
    record = np.zeros(1, gv.EPISODE_STATE).view(np.recarray)[0]
    for name, value in ({"goal": -1} | fields).items():
        record[name] = value
    return record


def test_eq_5_pays_the_best_other_goals_discounted_reward_plus_delta():
    values = knowing(fewest=[2, 5, 4], pays=[10, 10, 50])
    # Goal 0 gives 10 * 0.5 ** (2 - 5) = 80, and goal 2 gives 50 * 0.5 ** (4 - 5) = 100.
    assert gv.internal_reward(values, RULES, 0, goal=1, took=9) == 101


@given(st.lists(st.integers(1, 100), min_size=2, max_size=5), st.data())
def test_the_internal_reward_satisfies_eq_6(fewest, data):
    target = data.draw(st.integers(0, len(fewest) - 1))
    paid = gv.internal_reward(knowing(fewest), RULES._replace(gamma=0.9), 0, target, took=999)
    others = [10 * 0.9**steps for goal, steps in enumerate(fewest) if goal != target]
    assert paid * 0.9 ** fewest[target] > max(others)


def test_while_no_other_goal_is_known_the_target_pays_its_reward_plus_delta():
    assert gv.internal_reward(knowing([3, UNKNOWN]), RULES, 0, goal=0, took=3) == 11


def test_the_first_way_to_the_target_stands_in_for_its_fewest_steps():
    assert gv.internal_reward(knowing([3, UNKNOWN]), RULES, 0, goal=1, took=5) == 41


def test_the_internal_reward_scales_with_the_goals_pay():
    assert gv.internal_reward(knowing([2, 5], pays=1000), RULES, 0, goal=1, took=5) == 8100


def test_a_goal_other_than_the_target_pays_as_usual():
    assert gv.shaped_reward(knowing([2, 5]), RULES, 0, episode(target=1), 2, 0, 10.0) == 10


def test_only_a_goals_pay_is_replaced_even_if_it_comes_late():
    values, mine = knowing([2, 5]), episode(target=1)
    steps = [(4, -1, -3.0), (5, 1, 0.0), (6, 1, 10.0), (7, 1, 2.0)]
    assert [gv.shaped_reward(values, RULES, 0, mine, *step) for step in steps] == [-3, 0, 81, 2]
    assert (mine.goal, mine.took) == (1, 5)


def test_eq_10_moves_a_bid_a_part_of_the_way():
    values = knowing([2, 5], bids=[8, 1])
    gv.move_bid(values, RULES, 0, goal=0, phi=2.0)
    assert values.bids[0].tolist() == [3 / 4 * 8 + 2 / 4, 1]


@pytest.mark.parametrize(
    ("goal", "rewarded", "eq_9", "eq_11"),
    [(0, True, 4, 4), (0, False, 0, 0), (1, True, 250, 7.5), (1, False, 0, 7.5)],
)
def test_eq_9_and_11_differ_only_for_a_goal_that_is_not_in_memory(goal, rewarded, eq_9, eq_11):
    values = knowing([4, UNKNOWN, 9], bids=[3, 1, 7.5])
    assert gv.original_phi(values, 0, goal, rewarded, longest=250) == eq_9
    assert gv.modified_phi(values, 0, goal, rewarded) == eq_11


def test_received_rewards_means_any_goals_or_only_the_targets():
    elsewhere = episode(target=1, goal=0, is_paid=True)
    assert gv.was_rewarded(RULES, elsewhere)
    assert not gv.was_rewarded(RULES._replace(any_reward=False), elsewhere)
    assert not gv.was_rewarded(RULES, episode(target=1, goal=1))


def test_the_memory_forgets_after_exactly_its_length():
    values, known = gv.new_goal_values(1, 2, memory_length=3), []
    for goal, took in [(0, 2), (0, 7), (-1, 0), (1, 4), (1, 5)]:
        gv.remember(values, 0, episode(goal=goal, took=took))
        known.append(values.fewest[0].tolist())
    assert known == [[2, UNKNOWN], [2, UNKNOWN], [2, UNKNOWN], [7, 4], [UNKNOWN, 4]]


@given(st.lists(st.tuples(st.integers(-1, 2), st.integers(1, 6)), max_size=30), st.integers(1, 6))
def test_the_fewest_steps_are_always_the_least_in_the_last_episodes(episodes, length):
    values = gv.new_goal_values(1, 3, length)
    for count, (goal, took) in enumerate(episodes, start=1):
        gv.remember(values, 0, episode(goal=goal, took=took))
        recent = episodes[:count][-length:]
        least = [min((t for g, t in recent if g == each), default=UNKNOWN) for each in range(3)]
        assert values.fewest[0].tolist() == least


@pytest.mark.parametrize(
    ("bids", "random_target", "shares"),
    [
        ([1, 3, 2], 0, [0, 1, 0]),
        ([3, 1, 3], 0, [0.5, 0, 0.5]),
        ([0, 0, 0], 0, [1 / 3] * 3),
        ([1, 3, 2], 0.3, [0.1, 0.8, 0.1]),
    ],
)
def test_the_target_has_the_highest_bid_with_ties_at_random(bids, random_target, shares):
    values, mine, counts = knowing([1, 1, 1], bids=bids), episode(), np.zeros(3)
    for _ in range(600):
        gv.choose_target(values, RULES._replace(random_target=random_target), 0, mine)
        counts[mine.target] += 1
    assert counts / 600 == pytest.approx(shares, abs=0.06)
