import re

import numpy as np
import pytest

import hetero_mazes as hm
from hetero_mazes.rendering import draw_ansi
from tests.stage import LEFT, RIGHT, STOP, started, step

ESCAPE = re.compile("\x1b\\[[0-9;]*m")


def drawn(env, views=False, **keywords):
    text = draw_ansi(env.scene(views), colour=False, **keywords)
    return [line.rstrip() for line in text.splitlines()]


@pytest.mark.parametrize("name", [n for n in hm.task_names() if hm.get_task(n).num_agents <= 26])
def test_a_start_reads_like_the_text_format(name):
    env = started(hm.get_task(name))
    assert hm.Maze.from_text("\n".join(drawn(env)[1:]).replace(" ", "")) == env.maze


@pytest.mark.parametrize(
    ("maze", "rules", "actions", "row"),
    [
        ("bA.Ba", {}, (RIGHT, LEFT), "b A!. B!a"),
        ("bA.Ba", {"collisions": "none"}, (RIGHT, LEFT), "b . A+. a"),
        ("Aa.Bb", {}, (RIGHT, STOP), ". A*. B b"),
        ("Ab.Ba", {}, (RIGHT, STOP), ". A . B a"),
        ("A*.B*", {"on_goal": "vanish"}, (RIGHT, STOP), ". a*. B *"),
    ],
)
def test_a_sign_tells_what_happened_to_an_agent(maze, rules, actions, row):
    env = started(maze, **rules)
    step(env, *actions)
    assert drawn(env) == ["step 1", row]


def test_an_agent_on_a_vanished_one_s_cell_is_alone():
    env = started("AaBb", on_goal="vanish")
    step(env, RIGHT, STOP)
    step(env, STOP, LEFT)
    assert drawn(env)[1] == ". B . b"


def test_a_coarse_view_shows_mixed_blocks_and_every_mark_in_a_block():
    env = started("Aa.#..##\nB...b.##", coarsen=2)
    assert drawn(env, "agent_0") == [
        "True maze          What A sees",
        "step 0             2x2 blocks",
        "A a . # . . # #    a A % % . . # #",
        "B . . . b . # #    @ . % % . . # #",
        "",
        "@ another agent   % road and wall in one block",
    ]


def test_views_wrap_to_the_width():
    lines = drawn(started(hm.get_task("Yield-v0")), True, width=50)
    assert max(map(len, lines)) <= 50
    assert "What B sees" in lines


def test_colour_changes_no_character_and_pairs_agents_with_goals():
    env = started("A.#b\nB..a", coarsen=(1, 2))
    coloured = draw_ansi(env.scene(True))
    assert ESCAPE.sub("", coloured) == draw_ansi(env.scene(True), colour=False)
    colour_of = {mark: re.search(f"(\\d+)m{mark} ", coloured)[1] for mark in "AaBb"}
    assert colour_of["A"] == colour_of["a"] != colour_of["B"] == colour_of["b"]


def test_columns_widen_for_longer_letters():
    starts, goals = [(0, i) for i in range(28)], [(1, i) for i in range(28)]
    _, agents, their_goals = drawn(started(hm.Maze(np.zeros((2, 28)), starts, goals)))
    assert agents.endswith("Y  Z  AA AB")
    assert their_goals == agents.lower()
