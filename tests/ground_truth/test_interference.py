from itertools import pairwise, permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hetero_mazes as hm
from tests.ground_truth.brute_force import action_between, shortest_routes
from tests.stage import STOP, cells, column, mazes, started, step

ON_GOAL = st.sampled_from(["freeze", "vanish", "roam"])


def test_in_the_doorway_they_are_the_cells_on_either_side_of_the_door():
    assert hm.interference_states("Doorway-v0") == [((1, 3),), ((3, 3),)]
    assert hm.interference_states("Doorway-v0", collisions="none") == [(), ()]


def test_routes_that_cross_at_different_times_interfere_only_with_a_delay():
    maze = hm.Maze.from_text("###B#\nA...a\n###b#")
    assert hm.interference_states(maze, delay=1) == [(), ()]
    assert hm.interference_states(maze, delay=2) == [((1, 2),), ((0, 3),)]
    assert hm.interference_states(maze, delay=10**15) == [((1, 2),), ((0, 3),)]


def test_shared_goals_are_dealt_out_as_in_an_optimal_plan():
    maze = hm.Maze.from_text("A.*.B\n....*")
    crowded = hm.Maze.from_text("A.*.B\n.....\n....*")
    assert hm.interference_states(maze) == hm.interference_states(crowded) == [(), ()]
    assert hm.interference_states(crowded, goals="nearest") == [((0, 1),), ((0, 3),)]


def timed_steps(maze, agent, delay, on_goal):
    """Each (time, from, to) of the agent on any route with any delay, and if it is then active."""
    steps = set()
    for route in shortest_routes(maze, agent):
        for late in range(delay + 1 if len(route) > 1 else 1):
            walk = route[:1] * late + route
            steps |= {(time, *move, True) for time, move in enumerate(pairwise(walk))}
            if on_goal != "vanish":
                parked = route[-1], route[-1], on_goal == "roam"
                steps |= {(time, *parked) for time in range(len(walk) - 1, maze.walls.size + delay)}
    return steps


@settings(max_examples=150)
@given(mazes(max_side=5, max_agents=4), st.sampled_from([0, 0, 1, 3]), ON_GOAL)
def test_they_are_what_trying_every_pair_of_routes_finds(maze, delay, on_goal):
    steps = [timed_steps(maze, agent, delay, on_goal) for agent in range(maze.num_agents)]
    expected = [set() for _ in steps]
    for me, other in permutations(range(maze.num_agents), 2):
        expected[me] |= {
            at
            for time, at, to, is_active in steps[me]
            for when, their_at, their_to, _ in steps[other]
            if is_active and time == when and (at != to or their_at != their_to)
            if to == their_to or (at, to) == (their_to, their_at)
        }
    found = hm.interference_states(maze, delay=delay, goals="nearest", on_goal=on_goal)
    assert found == [tuple(sorted(own)) for own in expected]


@settings(max_examples=100)
@given(mazes(max_agents=2, shared=False), ON_GOAL, st.integers(0, 99))
def test_the_first_collision_in_an_env_comes_from_them(maze, on_goal, seed):
    states, rng = hm.interference_states(maze, on_goal=on_goal), np.random.default_rng(seed)
    choices = [shortest_routes(maze, agent) for agent in range(maze.num_agents)]
    walks = [pairwise(routes[rng.integers(len(routes))]) for routes in choices]
    actions = [iter([action_between(*move) for move in walk]) for walk in walks]
    env, collided = started(maze, on_goal=on_goal), []
    while env.agents and not any(collided):
        before = cells(env)
        collided = column(step(env, *(next(own, STOP) for own in actions))[4], "collided")
    assert all(before[agent] in states[agent] for agent in np.flatnonzero(collided))


@pytest.mark.parametrize(
    ("task", "keywords", "cause"),
    [
        ("Doorway-v0", {"delay": -1}, "delay must be at least 0"),
        ("Doorway-v0", {"goals": "neerest"}, "did you mean 'nearest'"),
        ("Doorway-v0", {"budget": 100}, "interference states needs more than the budget of 100"),
        ("Yield-v0", {"budget": 100}, "goals='nearest' needs no plan"),
        ("PoolTest-v0", {}, "pool of 16"),
    ],
)
def test_mistakes_name_their_cause(task, keywords, cause):
    with pytest.raises(ValueError, match=cause):
        hm.interference_states(task, **keywords)
