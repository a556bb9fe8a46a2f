from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hetero_mazes as hm
from tests.stage import DOWN, LEFT, RIGHT, STOP, UP, cells, column, mazes, rules, started, step

OFFSETS = [(-1, 0), (1, 0), (0, -1), (0, 1), (0, 0)]
seeds = st.integers(0, 2**32)


def test_each_action_moves_its_own_way():
    env = started("....\n.A..\n...a")
    visited = [step(env, action) and cells(env)[0] for action in (UP, RIGHT, DOWN, LEFT, STOP)]
    assert visited == [(0, 1), (0, 2), (1, 2), (1, 1), (1, 1)]


@pytest.mark.parametrize("action", [UP, LEFT, RIGHT])
def test_a_wall_or_the_edge_leaves_an_agent_in_place(action):
    env = started("A#\n.a", wall_reward=-2, collision_reward=-5)
    _, rewards, _, _, infos = step(env, action)
    assert cells(env) == [(0, 0)]
    assert rewards == {"agent_0": -2}
    assert (column(infos, "hit_wall"), column(infos, "collided")) == ([1], [0])


def test_a_refused_move_holds_up_the_queue_behind_it():
    env = started("ABC#\ncab.", collision_reward=-5)
    _, rewards, _, _, _ = step(env, RIGHT, RIGHT, RIGHT)
    assert cells(env) == [(0, 0), (0, 1), (0, 2)]
    assert list(rewards.values()) == [-5, -5, -5]


@pytest.mark.parametrize("collisions", ["block", "priority"])
def test_agents_may_follow_and_rotate_but_not_swap(collisions):
    env = started("AB.ab\nDC.cd", collisions=collisions)
    infos = step(env, RIGHT, DOWN, LEFT, UP)[4]
    assert cells(env) == [(0, 1), (1, 1), (1, 0), (0, 0)]
    assert column(infos, "collided") == [0, 0, 0, 0]
    infos = step(env, RIGHT, LEFT, RIGHT, RIGHT)[4]
    assert cells(env) == [(0, 2), (1, 1), (1, 0), (0, 1)]
    assert column(infos, "collided") == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("collisions", "after", "collided"),
    [
        ("block", [(0, 2), (0, 0)], [1, 1]),
        ("priority", [(0, 1), (0, 0)], [0, 1]),
        ("none", [(0, 1), (0, 1)], [0, 0]),
    ],
)
def test_two_agents_want_one_cell(collisions, after, collided):
    env = started("B.A\na.b", collisions=collisions)
    infos = step(env, LEFT, RIGHT)[4]
    assert (cells(env), column(infos, "collided")) == (after, collided)


def test_slip_draws_from_all_actions_at_its_rate():
    env = hm.vector_env(hm.Maze.from_text("...a\n.A..\n...."), num_envs=20_000, slip=0.5)
    env.reset(seed=0)
    env.step(np.full((20_000, 1), STOP))
    moves = env.positions[:, 0] - (1, 1)
    shares = [(moves == offset).all(axis=1).mean() for offset in OFFSETS]
    assert shares == pytest.approx([0.1, 0.1, 0.1, 0.1, 0.6], abs=0.01)


def by_the_book(walls, before, actions, active, on_board, collisions):
    """The rules as the docs state them, slowly: refuse moves until nothing changes."""
    wanted = {}
    for i in on_board:
        row, col = np.add(before[i], OFFSETS[actions[i] if active[i] else STOP]).tolist()
        is_free = 0 <= row < len(walls) and 0 <= col < len(walls[0]) and not walls[row, col]
        wanted[i] = (row, col) if is_free else before[i]
    movers = {i for i in on_board if wanted[i] != before[i]}
    refused = set()
    while collisions != "none":
        more = {
            i
            for i in movers - refused
            for j in set(on_board) - {i}
            if (before[j] == wanted[i] and (j not in movers - refused or wanted[j] == before[i]))
            or (j in movers and wanted[j] == wanted[i] and (collisions == "block" or j < i))
        }
        if not more:
            break
        refused |= more
    after = [wanted[i] if i in movers - refused else cell for i, cell in enumerate(before)]
    bumped = {i for i in set(on_board) - movers if any(wanted[j] == before[i] for j in movers)}
    hit = set() if collisions == "none" else refused | bumped
    return after, [int(bool(active[i]) and i in hit) for i in range(len(before))]


@given(mazes(max_agents=14), rules(), seeds)
def test_moves_follow_the_written_rules(maze, keywords, seed):
    env, rng = hm.parallel_env(maze, max_cycles=25, **keywords), np.random.default_rng(seed)
    _, infos = env.reset(seed=0)
    while env.agents:
        before, active = cells(env), column(infos, "active")
        on_board = [i for i, is_on in enumerate(active) if is_on or env.task.on_goal != "vanish"]
        actions = rng.integers(env.task.num_actions, size=maze.num_agents)
        infos = step(env, *actions)[4]
        expected = by_the_book(maze.walls, before, actions, active, on_board, env.task.collisions)
        assert (cells(env), column(infos, "collided")) == expected


@given(mazes(max_agents=14), st.sampled_from(["block", "priority"]), seeds)
def test_agents_never_share_a_cell_or_swap(maze, collisions, seed):
    env = started(maze, seed, collisions=collisions, slip=1.0, max_cycles=25)
    while env.agents:
        before = cells(env)
        step(env, *[STOP] * maze.num_agents)
        after = cells(env)
        assert len(set(after)) == len(after)
        assert not any(maze.walls[cell] for cell in after)
        for i, j in combinations(range(len(after)), 2):
            assert (after[i], after[j]) != (before[j], before[i])


@given(mazes(max_agents=14), st.sampled_from(["freeze", "vanish", "roam"]), seeds)
def test_under_block_the_order_of_agents_does_not_matter(maze, on_goal, seed):
    rng = np.random.default_rng(seed)
    order = rng.permutation(maze.num_agents)
    goals = maze.goals if maze.shared_goals else [maze.goals[i] for i in order]
    shuffled = hm.Maze(maze.walls, [maze.starts[i] for i in order], goals, maze.shared_goals)
    keywords = {"on_goal": on_goal, "collision_reward": -3, "max_cycles": 25}
    env, twin = started(maze, **keywords), started(shuffled, **keywords)
    while env.agents:
        actions = rng.integers(5, size=maze.num_agents)
        rewards, twin_rewards = step(env, *actions)[1], step(twin, *actions[order])[1]
        assert twin.positions.tolist() == env.positions[order].tolist()
        assert list(twin_rewards.values()) == [rewards[f"agent_{i}"] for i in order]
    assert not twin.agents
