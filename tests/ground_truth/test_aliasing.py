from collections import defaultdict
from functools import cache
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hetero_mazes as hm
from hetero_mazes.ground_truth.aliasing import Alias
from tests.ground_truth.brute_force import action_between, shortest_routes
from tests.stage import DOWN, LEFT, RIGHT, UP, mazes


def test_the_coarse_agent_of_the_main_maze_needs_memory():
    fine, coarse = hm.aliasing("Yield-v0")
    assert not fine.needs_memory
    assert coarse.route[-1] == (4, 0)
    assert coarse.blocks == ((0, 2), (0, 4))
    assert hm.aliasing("Yield-v0", phase=1)[1].needs_memory


def test_a_teammate_that_changes_block_tells_two_views_apart():
    coarse = hm.aliasing("Yield-v0", teammates=True)[1]
    assert coarse.aliases == (Alias(((0, 5), (0, 4)), (LEFT, DOWN), ((0, 2),)),)


def test_a_goal_that_a_teammate_takes_tells_two_views_apart():
    maze = hm.Maze.from_text("A.#B\n#*#*")
    keywords = {"coarsen": 2, "on_goal": "vanish"}
    assert hm.aliasing(maze, **keywords)[0].aliases[0].actions == (RIGHT, DOWN)
    assert not hm.aliasing(maze, teammates=True, **keywords)[0].needs_memory


@pytest.mark.parametrize("phase", [0, 1])
def test_the_simple_maze_needs_none(phase):
    assert not any(own.needs_memory for own in hm.aliasing("YieldSimple-v0", phase=phase))


def test_a_local_view_can_confuse_distant_cells():
    maze = hm.Maze.from_text("A.....\n#####.\n......\n.#####\n......\n#####.\n.....a")
    assert not hm.aliasing(maze)[0].needs_memory
    (alias,) = hm.aliasing(maze, view_radius=1)[0].aliases
    assert set(alias.actions) == {LEFT, RIGHT}
    assert {(0, 2), (2, 2)} <= set(alias.blocks)


def test_a_route_goes_round_a_shared_goal_that_would_hold_it():
    maze = hm.Maze.from_text("A..*.*\n.B....")
    assert hm.solve(maze).makespan == 5
    routes = [own.route for own in hm.aliasing(maze)]
    assert [route[-1] for route in routes] == [(0, 3), (0, 5)]
    assert (0, 3) not in routes[1]


def test_a_single_column_goes_up_and_not_left():
    maze = hm.Maze.from_text("a\n.\n.\nA")
    (own,) = hm.aliasing(maze, coarsen=2, view_radius=0)
    assert [action_between(*move) for move in pairwise(own.route)] == [UP] * 3
    assert not own.needs_memory


@settings(max_examples=100)
@given(
    mazes(max_side=7, max_agents=2),
    st.sampled_from([(2, None), (3, None), (1, 0), (1, 1), (2, 1), (2, 0)]),
)
def test_no_shortest_route_has_fewer_aliases_in_the_env_s_own_views(maze, sensor):
    keywords = dict(zip(("coarsen", "view_radius"), sensor, strict=True))
    goals = maze.goals if maze.shared_goals else maze.goals[:1]

    @cache
    def view(cell):
        alone = hm.Maze(maze.walls, [cell], goals, maze.shared_goals)
        return hm.parallel_env(alone, **keywords).reset(seed=0)[0]["agent_0"].tobytes()

    def aliases(route):
        actions = defaultdict(set)
        for cell, after in pairwise(route):
            actions[view(cell)].add(action_between(cell, after))
        return sum(len(each) > 1 for each in actions.values())

    found, routes = hm.aliasing(maze, goals="nearest", **keywords)[0], shortest_routes(maze, 0)
    assert found.route in routes
    assert len(found.aliases) == aliases(found.route) == min(map(aliases, routes))


def test_a_search_past_the_budget_is_refused():
    with pytest.raises(hm.TooLarge, match="aliasing needs more than the budget of 20,000"):
        hm.aliasing("Doorway-v0", coarsen=2, budget=20_000)
