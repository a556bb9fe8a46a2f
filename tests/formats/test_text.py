from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hetero_mazes as hm
from tests.stage import mazes


def test_letters_give_the_order_and_stars_go_row_by_row():
    own, shared = hm.Maze.from_text("B#a\nb.A"), hm.Maze.from_text("A.*\n*.B")
    assert (own.starts, own.goals, own.shared_goals) == (((1, 2), (0, 0)), ((0, 2), (1, 0)), False)
    assert np.argwhere(own.walls).tolist() == [[0, 1]]
    assert (shared.goals, shared.shared_goals) == (((0, 2), (1, 0)), True)


@pytest.mark.parametrize(
    "saved", ["\ufeffA.#\r\n..a\r\n", "\n\n  A.# \t\n\n ..a", "A.#\r..a", "A.#\u00a0\n..a\n\n\n"]
)
def test_how_a_file_was_saved_does_not_matter(saved, tmp_path):
    (tmp_path / "m.txt").write_bytes(saved.encode())
    clean = hm.Maze.from_text("A.#\n..a")
    assert hm.load_maze(tmp_path / "m.txt") == hm.Maze.from_text(saved) == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A..\n\n.a", "m.txt, line 3: 2 cells, but the rows above have 3"),
        ("A.a\n. .", "line 2: unknown character ' ' in column 2"),
        ("A.a\n..A", "line 2: 'A' is repeated"),
        ("A\t.\ta", "line 1: .* nothing between the cells"),
        ("A.\u0430", "cyrillic small letter a. in column 3"),
        ('map = "Aa"', "must end in .toml"),
        ("AB\n\nac", "line 3: the map has 'c' but skips 'b'"),
        ("A.a\n.*.", "line 2: .* both own goals"),
        ("A..", "no goals"),
        (" \n", "empty"),
    ],
)
def test_a_bad_drawing_names_its_place(text, message, tmp_path):
    (tmp_path / "m.txt").write_text(text, "utf-8")
    with pytest.raises(ValueError, match=message):
        hm.load_maze(tmp_path / "m.txt")


@given(mazes(max_agents=30))
def test_text_gives_the_maze_back_or_refuses(maze):
    needs_lists = (
        maze.num_agents > 26
        or set(maze.starts) & set(maze.goals)
        or (maze.shared_goals and list(maze.goals) != sorted(maze.goals))
    )
    if needs_lists:
        with pytest.raises(ValueError, match="to_toml"):
            maze.to_text()
    else:
        assert hm.Maze.from_text(maze.to_text()) == maze


@given(st.text("#.*ABab \n\r\ufeffé") | st.text())
def test_any_text_is_a_maze_or_a_value_error(text):
    with suppress(ValueError):
        assert hm.Maze.from_text(text).num_agents >= 1
