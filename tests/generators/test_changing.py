import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

import hetero_mazes as hm
from hetero_mazes.generators.kinds import KINDS
from tests.stage import mazes

MOVES = ["starts", "goals", "both"]


def assert_moved(maze, changed, move):
    assert np.array_equal(changed.walls, maze.walls)
    assert (changed.shared_goals, len(changed.goals)) == (maze.shared_goals, len(maze.goals))
    assert set(changed.start_cells == maze.start_cells) == {move == "goals"}
    if maze.shared_goals:
        assert (set(changed.goals) == set(maze.goals)) == (move == "starts")
    else:
        assert set(changed.goal_cells == maze.goal_cells) == {move == "starts"}


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("kind", KINDS)
def test_a_generated_maze_changes_and_stays_solvable(kind, move):
    for seed in range(8):
        maze = hm.generate(kind, 8, 3, seed, shared_goals=seed % 2 == 1)
        changed = hm.change_maze(maze, move, seed)
        assert_moved(maze, changed, move)
        assert hm.solve(changed).makespan > 0
    large = hm.generate(kind, 64, 64)
    assert_moved(large, hm.change_maze(large, move), move)


@settings(max_examples=40)
@given(mazes(max_side=7, max_agents=3), st.sampled_from(MOVES), st.integers(0, 99))
def test_any_maze_that_changes_is_then_solvable(maze, move, seed):
    try:
        changed = hm.change_maze(maze, move, seed)
    except ValueError:
        reject()
    assert_moved(maze, changed, move)
    assert hm.solve(changed).makespan > 0


@pytest.mark.parametrize("text", ["A.a..b.B", "A..a\n####\nB..b", "A.*..*.B"])
@pytest.mark.parametrize("move", MOVES)
def test_a_corridor_or_a_divided_maze_changes_too(text, move):
    maze = hm.Maze.from_text(text)
    for seed in range(5):
        changed = hm.change_maze(maze, move, seed)
        assert_moved(maze, changed, move)
        assert hm.solve(changed).makespan > 0


def test_a_seed_gives_the_same_change_in_every_release():
    assert hm.change_maze(hm.Maze.from_text("A.a..b.B"), seed=1).to_text() == "a..AB.b."
    first, second, _ = hm.get_task("ChangeBack-v0").pools
    assert hm.change_maze(first[0], seed=7) == second[0]


def test_mistakes_name_their_cause():
    with pytest.raises(ValueError, match="no new goals that leave <Maze 1x2"):
        hm.change_maze(hm.Maze.from_text("Aa"), "goals")
    with pytest.raises(ValueError, match="did you mean 'goals'"):
        hm.change_maze(hm.generate("random"), "goal")
    with pytest.raises(TypeError, match="expected a Maze"):
        hm.change_maze("Doorway-v0")
