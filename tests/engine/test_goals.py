import pytest

import hetero_mazes as hm
from tests.stage import DOWN, LEFT, RIGHT, STOP, UP, cells, column, started, step


def test_anothers_own_goal_is_only_road():
    env = started("Ab.a\nB...")
    _, rewards, _, _, infos = step(env, RIGHT, STOP)
    assert (rewards["agent_0"], column(infos, "goal")) == (0, [-1, -1])


def test_a_frozen_agent_stays_in_the_way_and_pays_nothing_more():
    env = started("BAab", collision_reward=-5, step_reward=-1, goal_reward=10)
    assert list(step(env, RIGHT, RIGHT)[1].values()) == [9, -1]
    _, rewards, _, _, infos = env.step({"agent_1": RIGHT})
    assert cells(env) == [(0, 2), (0, 1)]
    assert list(rewards.values()) == [0, -6]
    assert (column(infos, "active"), column(infos, "collided")) == ([0, 1], [0, 1])


def test_a_vanished_agent_makes_way_but_keeps_its_shared_goal():
    env = started("BA**", on_goal="vanish")
    step(env, RIGHT, RIGHT)
    _, rewards, _, _, infos = step(env, LEFT, RIGHT)
    assert (cells(env), column(infos, "goal")) == ([(0, 2), (0, 2)], [0, -1])
    assert list(rewards.values()) == [0, 0]
    assert column(step(env, LEFT, STOP)[4], "collided") == [0, 0]
    assert all(step(env, LEFT, RIGHT)[2].values())


def test_the_lowest_number_takes_a_goal_and_a_roamer_hands_it_on():
    env = started("B*A\n..*", collisions="none", on_goal="roam")
    assert column(step(env, LEFT, RIGHT)[4], "goal") == [0, -1]
    _, rewards, _, _, infos = step(env, DOWN, STOP)
    assert (column(infos, "goal"), column(infos, "arrived")) == ([-1, 0], [0, 1])
    assert list(rewards.values()) == [0, 1]
    assert column(step(env, UP, STOP)[4], "goal") == [-1, 0]


def test_shared_goals_keep_their_numbers_in_any_order():
    maze = hm.Maze([[0] * 5] * 2, [(1, 0), (1, 2), (1, 4)], [(0, 4), (0, 0), (0, 3), (0, 2)], True)
    assert column(step(started(maze), UP, UP, UP)[4], "goal") == [1, 3, 0]


def test_arrival_pays_once_an_episode():
    env = started("Aa\nBb", on_goal="roam")
    paid = [step(env, action, STOP)[1]["agent_0"] for action in (RIGHT, LEFT, RIGHT, STOP)]
    assert paid == [1, 0, 0, 0]
    env.reset()
    assert step(env, RIGHT, STOP)[1]["agent_0"] == 1


def test_the_team_is_paid_only_on_completion():
    env = started("Aa.\nB.b", reward_on="team", goal_reward=7)
    assert list(step(env, RIGHT, RIGHT)[1].values()) == [0, 0]
    assert list(step(env, RIGHT, RIGHT)[1].values()) == [7, 7]


@pytest.mark.parametrize(("reward_on", "pay"), [("arrival", 0), ("team", 1)])
def test_starting_on_the_goals_still_plays_one_step(reward_on, pay):
    env = hm.parallel_env(hm.Maze([[0, 0]], [(0, 0)], [(0, 0)]), reward_on=reward_on)
    assert column(env.reset()[1], "arrived") == [1]
    _, rewards, terminated, _, _ = env.step({})
    assert (rewards, terminated) == ({"agent_0": pay}, {"agent_0": True})


def test_arriving_on_the_last_allowed_step_is_not_a_time_out():
    for action, flags in ((RIGHT, (True, False)), (STOP, (False, True))):
        env = started("Aa", max_cycles=1)
        _, _, terminated, truncated, _ = step(env, action)
        assert (terminated["agent_0"], truncated["agent_0"]) == flags
        assert env.agents == []
