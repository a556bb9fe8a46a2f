from contextlib import suppress
from string import ascii_letters

import numpy as np
import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

import hetero_mazes as hm
from hetero_mazes.formats.scenario import PHASE_KEYS
from hetero_mazes.task import KEYWORDS
from tests.stage import mazes, rules

MAP = 'map = """\nA..b\nB..a\n"""\n'


def test_a_change_keeps_what_it_does_not_mention():
    task = hm.Task.from_toml(
        MAP
        + """
        [[changes]]
        at = 10
        starts = [[0, 1], [1, 1]]
        [[changes]]
        at = 2e1
        map = "..#.\\n...."
        [[changes]]
        at = 30
        shared_goals = true
        """
    )
    drawings = [pool[0].to_text() for pool in task.pools[:3]]
    assert drawings == ["A..b\nB..a", ".A.b\n.B.a", ".A#b\n.B.a"]
    assert (task.change_at, task.pools[3][0].shared_goals) == ((10, 20, 30), True)


def test_a_pool_shares_the_table_above_it_and_a_change_reaches_each_maze():
    task = hm.Task.from_toml(
        """
        map = "...a"
        pool = [{starts = [[0, 0]]}, {starts = [[0, 1]]}]
        changes = [{at = 5, goals = [[0, 2]]}]
        """
    )
    drawings = [[maze.to_text() for maze in pool] for pool in task.pools]
    assert drawings == [["A..a", ".A.a"], ["A.a.", ".Aa."]]


def test_a_change_of_walls_keeps_them_once_for_the_whole_pool():
    pool = "pool = [{starts = [[0, 0]]}, {starts = [[0, 1]]}]"
    task = hm.Task.from_toml(f'map = "..a."\n{pool}\nchanges = [{{at = 5, map = "...#"}}]')
    assert task.pools[1][0].wall_bytes is task.pools[1][1].wall_bytes


def test_a_map_with_every_letter_between_dots_is_no_dotted_key():
    assert hm.Task.from_toml(f'map = ".{".".join(ascii_letters)}."').num_agents == 26


def test_a_file_saved_on_windows_is_the_same_task(tmp_path):
    text = hm.get_task().to_toml()
    (tmp_path / "t.TOML").write_bytes(("\ufeff" + text.replace("\n", " \r\n\r\n ")).encode())
    assert hm.get_task(str(tmp_path / "t.TOML")) == hm.get_task()
    assert hm.load_maze(tmp_path / "t.TOML") == hm.get_task().mazes[0]


@given(mazes(max_agents=30), rules(), st.booleans())
def test_every_task_survives_its_own_toml(maze, keywords, mixed_radii):
    opened = hm.Maze(np.zeros(maze.shape, bool), maze.starts, maze.starts)
    turned = hm.Maze(maze.walls, maze.starts[::-1], maze.goals, maze.shared_goals)
    task = hm.get_task(
        [maze, turned],
        changes=[(3, opened), (5, [maze, opened]), (9, [turned, maze]), (11, maze)],
        view_radius=[None, *range(maze.num_agents - 1)] if mixed_radii else 2,
        step_reward=-0.1,
        phase=2,
        name='a "name"\n',
        **keywords,
    )
    back = hm.Task.from_toml(task.to_toml())
    assert (back, back.name) == (task, task.name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MAP + "slipp = 0.1", "t.toml: unknown key 'slipp'; did you mean 'slip'"),
        (MAP + "slip = ", "line 5: invalid value at the end"),
        (MAP + "starts = [[0, 1], [1, 1]]", "both drawn in the map and listed"),
        (MAP + "[[changes]]\nat = 5\nslip = 0.1", r"change 1: slip .* above \[\[changes"),
        (MAP + "[[changes]]\ngoals = []", "change 1: `at` is missing"),
        (MAP + "[changes]\nat = 5", "two brackets"),
        ('map = "A*"\nshared_goals = false', "shared_goals is false"),
        ('map = "A.\\na"', "within the map, line 2: 1 cells"),
        (MAP + "[[changes]]\nat = 5\n" + MAP.replace("B..", "B."), "map, line 9: 3 cells"),
        ('map = "hall.txt"', "the drawing itself"),
        (MAP + "[[pool]]\nslip = 0.1", r"slip .* above \[\[pool"),
        (MAP + "[[changes]]\nat = 50.000", "50.000 is ambiguous; write 50 or 50_000"),
        (MAP + 'view_radius = "none"', '"whole"'),
        (MAP + "SLIP = 0.1", "did you mean 'slip'"),
        ("slip = 0.1", "`map` is missing"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[-25:],
)
def test_a_bad_scenario_names_its_place(text, message, tmp_path):
    (tmp_path / "t.toml").write_text(text)
    with pytest.raises(ValueError, match=message):
        hm.get_task(tmp_path / "t.toml")


def test_three_decimal_zeros_are_plain_where_a_fraction_is_allowed():
    reward = hm.Task.from_toml(MAP + "goal_reward = 10.000").goal_reward
    assert (reward, type(reward)) == (10, float)


keys = st.sampled_from([*PHASE_KEYS, *KEYWORDS, "at", "change_at"])
values = st.recursive(
    st.sampled_from([0, 1, -1, 2**63 - 1, 0.5, float("inf"), True, "whole", "....\n...."]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
)


@given(st.dictionaries(keys, values, max_size=2))
def test_any_table_is_a_task_or_a_value_error(table):
    with suppress(ValueError):
        assert hm.Task.from_toml(tomli_w.dumps({"map": "A..b\nB..a"} | table)).num_agents == 2


@given(st.integers(0, 110), st.integers(0, 4), st.text("\"'\\[]{}=,.#*019aC \n\r\t“", max_size=4))
def test_any_edit_gives_a_task_or_a_value_error(at, cut, inserted):
    text = MAP + "coarsen = [1, 2]\n[[changes]]\nat = 5\npool = [{goals = [[0, 1], [1, 1]]}, {}]\n"
    with suppress(ValueError):
        assert hm.Task.from_toml(text[:at] + inserted + text[at + cut :]).num_agents >= 1
