import pytest
from hypothesis import given, settings

import hetero_mazes as hm
from hetero_mazes.planning.bfs import distances_to
from hetero_mazes.planning.selfish import last_selfish_arrival, selfish_makespan
from tests.stage import mazes


@pytest.mark.parametrize(("name", "expected"), [("YieldSimple-v0", [9, 9]), ("Yield-v0", [18, 14])])
def test_selfish_agents_take_longer_in_the_yield_mazes(name, expected):
    assert [selfish_makespan(name, phase=phase) for phase in (0, 1)] == expected


def test_own_goals_leave_no_choice():
    assert selfish_makespan("Doorway-v0") == hm.lower_bound("Doorway-v0") == 10


@settings(max_examples=200)
@given(mazes(max_side=10, max_agents=20, shared=True))
def test_the_closest_agent_and_free_goal_are_paired_again_and_again(maze):
    pairs = [
        (steps, agent, goal)
        for goal, cell in enumerate(maze.goal_cells)
        for agent, steps in enumerate(distances_to(maze, [cell])[maze.start_cells])
    ]
    while pairs:
        steps, agent, goal = min(pairs)
        pairs = [pair for pair in pairs if pair[1] != agent and pair[2] != goal]
    assert selfish_makespan(maze) == steps
    assert last_selfish_arrival(maze, maze.start_cells, maze.goal_cells, enough=4) == min(steps, 4)
