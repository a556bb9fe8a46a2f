import tracemalloc
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hetero_mazes as hm
from hetero_mazes.planning import value_iteration
from tests.stage import mazes, rules


def slow_expected_makespan(maze, slip, max_cycles, **keywords):
    """Explore through the public env, then sum over all pairs of chosen and played actions."""
    task = hm.get_task(maze, observation="positions", max_cycles=10**6, **keywords)
    joint = np.array(list(product(range(task.num_actions), repeat=task.num_agents)))
    paths, numbers, table = np.zeros((1, 0, task.num_agents), int), {"start": 0}, []
    while len(paths):
        last = np.tile(joint, (len(paths), 1))[:, None]
        paths = np.concatenate([paths.repeat(len(joint), axis=0), last], axis=1)
        env = hm.vector_env(task, num_envs=len(paths))
        env.reset(seed=0)
        for at in range(paths.shape[1]):
            positions, _, terminated, _, info = env.step(paths[:, at])
        new = []
        for i, state in enumerate(np.hstack([positions[:, 0], info["goal"]]).tolist()):
            if not terminated[i].all() and tuple(state) not in numbers:
                numbers[tuple(state)] = len(numbers)
                new.append(i)
            table.append(-1 if terminated[i].all() else numbers[tuple(state)])
        paths = paths[new]

    chances = ((joint[:, None] == joint) * (1 - slip) + slip / task.num_actions).prod(axis=2)
    table, values = np.reshape(table, (-1, len(joint))), np.zeros(len(numbers) + 1)
    for _ in range(max_cycles):
        values[:-1] = 1 + (values[table] @ chances).min(axis=1)
    return values[0]


@settings(max_examples=150)
@given(
    mazes(max_side=3, max_agents=3),
    rules(),
    st.sampled_from([0.01, 0.1, 0.5, 1.0]),
    st.sampled_from([1, 3, 17, 100, 300]),
)
def test_it_equals_a_slow_model(maze, keywords, slip, limit):
    found = hm.expected_makespan(maze, slip=slip, max_cycles=limit, **keywords)
    assert found == pytest.approx(slow_expected_makespan(maze, slip, limit, **keywords), abs=1e-6)


@pytest.mark.parametrize("text", ["A..Ba..b", "AB.b.a", "A.b.B.a\n###.###", "CAB***"])
@pytest.mark.parametrize("on_goal", ["freeze", "vanish"])
def test_it_equals_the_slow_model_where_a_slip_can_block_the_way_for_good(text, on_goal):
    maze = hm.Maze.from_text(text)
    keywords = {"slip": 0.2, "max_cycles": 2000, "on_goal": on_goal, "collisions": "priority"}
    expected = slow_expected_makespan(maze, **keywords)
    assert hm.expected_makespan(maze, **keywords) == pytest.approx(expected, abs=1e-6)


@settings(max_examples=60)
@given(mazes(max_side=4, max_agents=3), rules())
def test_without_slip_it_is_the_planners_makespan_up_to_the_limit(maze, keywords):
    try:
        makespan = min(hm.solve(maze, **keywords).makespan, 6)
    except hm.Unsolvable:
        makespan = 6
    assert hm.expected_makespan(maze, max_cycles=6, **keywords) == makespan


def test_a_lone_agent_beside_its_goal_needs_a_geometric_number_of_steps():
    assert hm.expected_makespan(hm.Maze.from_text("Aa"), slip=0.5) == pytest.approx(1 / 0.6)


@pytest.mark.parametrize(("max_cycles", "limit"), [(None, 256), (10**9, 10**9)])
def test_a_team_that_can_never_finish_counts_the_step_limit(max_cycles, limit):
    maze = hm.Maze.from_text("Ab..aB")
    assert hm.expected_makespan(maze, slip=0.1, max_cycles=max_cycles, budget=10**7) == limit


def test_it_is_for_the_pinned_phase():
    assert [hm.expected_makespan("Yield-v0", phase=phase) for phase in (None, 1)] == [14, 12]


def test_a_pool_gets_its_mean_and_mazes_that_differ_only_in_starts_are_solved_once():
    value_iteration._values.cache_clear()
    pool = hm.get_task("Slippery-v0").mazes
    each = [hm.expected_makespan(maze, slip=0.1, max_cycles=100) for maze in pool]
    assert hm.expected_makespan("Slippery-v0") == pytest.approx(np.mean(each))
    assert round(np.mean(each), 2) == 10.61
    assert value_iteration._values.cache_info().misses == 1


@pytest.mark.parametrize(("side", "agents"), [(1024, 1000), (9, 3), (40, 2)])
def test_too_many_states_are_refused_before_anything_large_is_built(side, agents):
    cells = [(0, col) for col in range(agents)]
    maze = hm.Maze(np.zeros((side, side), bool), cells, cells)
    tracemalloc.start()
    try:
        with pytest.raises(hm.TooLarge, match="budget of 30,000,000,000"):
            hm.expected_makespan(maze, slip=0.1)
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


def test_the_budget_stops_the_sweeps_even_after_a_larger_one_has_finished_them():
    maze = hm.Maze.from_text("A....a")
    assert hm.expected_makespan(maze, slip=1.0) > 5
    with pytest.raises(hm.TooLarge, match="budget of 100,000"):
        hm.expected_makespan(maze, slip=1.0, budget=100_000)
