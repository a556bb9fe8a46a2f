import gc
import weakref

import pytest
from hypothesis import given, settings

import hetero_mazes as hm
from hetero_mazes.planning.bfs import distances_to
from tests.stage import mazes


@settings(max_examples=300)
@given(mazes(max_side=24, max_agents=40))
def test_the_lower_bound_equals_a_bfs_for_every_agent(maze):
    goals = maze.goal_cells
    routes = [
        distances_to(maze, goals if maze.shared_goals else goals[[i]])[start]
        for i, start in enumerate(maze.start_cells)
    ]
    assert hm.lower_bound(maze) == max(routes)


def test_the_longest_route_may_lie_in_another_region_than_the_widest():
    assert hm.lower_bound(hm.Maze.from_text("A...a#B#b\n.....#.#.\n.....#...")) == 6


def test_the_lower_bound_follows_the_pinned_phase_and_refuses_a_pool():
    near, far = hm.Maze.from_text("Aa.."), hm.Maze.from_text("A..a")
    assert hm.lower_bound(near, changes=[(5, far)]) == 1
    assert hm.lower_bound(near, changes=[(5, far)], phase=1) == 3
    with pytest.raises(ValueError, match="pool of 2"):
        hm.lower_bound([near, far])


def test_the_step_limit_leaves_room_on_the_longest_maze_of_any_phase():
    near, far = hm.Maze.from_text("Aa" + "." * 99), hm.Maze.from_text("A" + "." * 99 + "a")
    assert hm.step_limit(hm.get_task(near)) == 256
    assert hm.step_limit(hm.get_task(near, changes=[(5, [near, far])])) == 400
    assert hm.step_limit(hm.get_task(far, max_cycles=7)) == 7


def test_a_remembered_bound_does_not_keep_its_maze_alive():
    maze = hm.Maze.from_text("A.#.#\n....a")
    assert hm.lower_bound(maze) == 5
    reference = weakref.ref(maze)
    del maze
    gc.collect()
    assert reference() is None
