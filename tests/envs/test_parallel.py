import copy
import pickle

import numpy as np
import pytest

import hetero_mazes as hm
from tests.stage import DOWN, LEFT, RIGHT, STOP, by_agent, cells, column, started, step

NEAR, FAR = hm.Maze.from_text("Aa..\nBb.."), hm.Maze.from_text("A..a\nB..b")


def wander(env, steps):
    trail = []
    for _ in range(steps):
        if not env.agents:
            env.reset()
        trail.append((step(env, STOP, STOP)[1], cells(env), env.total_steps))
    return trail


def test_a_change_waits_for_the_next_reset_and_a_seed_leaves_the_count():
    env = started(NEAR, changes=[(2, FAR)])
    step(env, STOP, STOP)
    assert column(env.reset(seed=1)[1], "phase") == [0, 0]
    assert column(step(env, STOP, STOP)[4], "phase") == [0, 0]
    assert (env.total_steps, env.maze) == (2, NEAR)
    assert column(env.reset(seed=1)[1], "phase") == [1, 1]
    assert env.maze == FAR
    env.total_steps = 0
    assert column(env.reset()[1], "phase") == [0, 0]


def test_a_pinned_phase_ignores_the_count():
    assert started(NEAR, changes=[(100, FAR)], phase=1).maze == FAR
    env = started(NEAR, changes=[(0, FAR)], phase=0)
    assert env.maze == NEAR
    env.pin_phase(None)
    env.reset()
    assert env.maze == FAR


def test_each_episode_draws_a_maze_from_the_pool():
    env, drawn = started([NEAR, FAR]), []
    for _ in range(400):
        drawn.append(env.reset()[1]["agent_0"]["maze"])
        assert env.maze == (NEAR, FAR)[drawn[-1]]
    assert 160 < sum(drawn) < 240


def test_under_finish_each_an_agent_leaves_on_arrival():
    env = started("Aa.\nB.b", finish="each", max_cycles=2)
    assert step(env, RIGHT, RIGHT)[2] == by_agent([True, False])
    assert env.agents == ["agent_1"]
    views, _, terminated, truncated, _ = env.step({"agent_1": STOP})
    assert (list(views), terminated, truncated) == (["agent_1"], {"agent_1": 0}, {"agent_1": 1})


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ({"agent_0": 1}, "agent_1 is active and needs an action"),
        (by_agent([1, 4]), "agent_1's action must be 0 to 3: 4"),
        (by_agent([1, -1]), "must be 0 to 3"),
        (by_agent([1, 2**70]), "must be 0 to 3"),
        (by_agent([1, 1.0]), "must be an integer"),
        (by_agent([1, "1"]), "must be an integer"),
        (by_agent([1, np.array([1, 2])]), "must be an integer"),
        (by_agent([1, 1, 1]), "unknown agent 'agent_2'"),
        ([1, 1], "must be a dict"),
    ],
)
def test_a_bad_action_is_named_and_changes_nothing(actions, message):
    env, twin = (started(FAR, can_stop=False, slip=0.5) for _ in range(2))
    with pytest.raises((ValueError, TypeError), match=message):
        env.step(actions)
    np.testing.assert_equal(env.snapshot(), twin.snapshot())


def test_numpy_integers_are_actions_and_an_idle_agents_is_ignored():
    env = started("Aa.\nB.b")
    step(env, np.uint8(RIGHT), np.array(RIGHT))
    assert all(step(env, 99, np.int64(RIGHT))[2].values())


def test_a_step_out_of_order_is_an_error():
    env = hm.parallel_env(NEAR)
    with pytest.raises(RuntimeError, match=r"reset\(\) before step"):
        step(env, RIGHT, RIGHT)
    env.reset()
    step(env, RIGHT, RIGHT)
    with pytest.raises(RuntimeError, match="episode is over"):
        step(env, RIGHT, RIGHT)
    assert env.step({}) == ({},) * 5


def test_the_spaces_are_also_in_the_dicts_that_skrl_reads():
    env = hm.parallel_env("Yield-v0", upsample=False)
    assert env.observation_spaces == {a: env.observation_space(a) for a in env.possible_agents}
    assert env.action_spaces == {a: env.action_space(a) for a in env.possible_agents}


def test_writing_to_what_a_step_returned_harms_nothing():
    env, twin = started(FAR), started(FAR)
    result = step(env, STOP, STOP)
    step(twin, STOP, STOP)
    result[0]["agent_0"][:] = 9
    env.state()[:] = 9
    result[4]["agent_0"].clear()
    for part in result:
        part.clear()
    np.testing.assert_equal(step(env, STOP, STOP), step(twin, STOP, STOP))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_from_mid_episode_but_a_fresh_one_has_its_own_luck(clone):
    shared = hm.Maze.from_text("A.*.\nB..*")
    fresh = hm.parallel_env([shared, FAR], slip=0.9, changes=[(60, NEAR)], max_cycles=20)
    assert wander(clone(fresh), 50) != wander(clone(fresh), 50)
    fresh.reset(seed=0)
    for _ in range(8):
        wander(fresh, 7)
        assert wander(clone(fresh), 30) == wander(copy.deepcopy(fresh), 30)
    assert wander(clone(fresh), 30) == wander(fresh, 30)


def test_max_cycles_follows_long_mazes_and_can_be_set():
    corridor = hm.Maze.from_text("A" + "." * 99 + "a")
    env = started(hm.Maze.from_text("Aa" + "." * 99), changes=[(5, corridor)])
    assert (env.max_cycles, started(NEAR).max_cycles) == (400, 256)
    env.max_cycles = 1
    assert step(env, STOP)[3] == {"agent_0": True}
    with pytest.raises(ValueError, match="max_cycles must be at least 1"):
        env.max_cycles = 0


def test_the_state_lists_agents_then_goals_then_walls():
    env = started("A*#\n.B*")
    step(env, RIGHT, LEFT)
    assert env.state().tolist() == [0, 1, 0, 1, 1, 0, -1, 0, 0, 1, 1, 2, 1, 0, 0, 1, 0, 0, 0]


def test_huge_observations_are_refused_with_a_way_out():
    cells = [(0, col) for col in range(100)]
    with pytest.raises(ValueError, match=r"7.8 GiB.*view_radius"):
        hm.parallel_env(hm.Maze(np.zeros((2048, 2048), bool), cells, cells))


def test_turn_by_turn_a_bad_action_is_refused_at_once_and_can_be_retried():
    env = hm.env(FAR, max_cycles=1)
    for too_early in (lambda: env.step(0), lambda: env.observe("agent_0"), env.agent_iter):
        with pytest.raises(RuntimeError, match="call reset"):
            too_early()
    env.reset(seed=0)
    with pytest.raises(ValueError, match="agent_0's action"):
        env.step(7)
    env.step(RIGHT)
    env.step(DOWN)
    assert cells(env) == [(0, 1), (1, 0)]
    with pytest.raises(ValueError, match="must be None"):
        env.step(RIGHT)
    env.step(None)
    env.step(None)
    with pytest.raises(RuntimeError, match="episode is over"):
        env.step(None)
