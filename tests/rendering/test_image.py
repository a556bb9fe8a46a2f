from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageColor

import hetero_mazes as hm
from hetero_mazes.rendering import agent_colour, agent_letter, draw_image
from hetero_mazes.rendering.cache import cached_images
from hetero_mazes.rendering.layout import lay_out
from hetero_mazes.rendering.palette import COLLISION, FLOOR, HATCH, NEUTRAL, WALL
from tests.stage import LEFT, RIGHT, STOP, mazes, rules, started, step


def patch(scene, row, col, viewer=None):
    """The pixels of one cell of the true maze, or of one block of a view."""
    layout = lay_out(scene, None)
    left, top, side = layout.maze if viewer is None else layout.views[viewer]
    left, top = left + col * side, top + layout.heading + row * side
    return np.array(draw_image(scene))[top : top + side, left : left + side]


def holds(pixels, colour):
    return (pixels == ImageColor.getrgb(colour)).all(axis=-1).sum() > 20


def test_walls_agents_and_their_goals_are_where_the_maze_has_them():
    scene = started("A.#b\nB..a").scene()
    expected = {(0, 1): FLOOR, (0, 2): WALL}
    expected |= dict.fromkeys([(0, 0), (1, 3)], agent_colour(0))
    expected |= dict.fromkeys([(1, 0), (0, 3)], agent_colour(1))
    for cell, colour in expected.items():
        found = [each for each in {*expected.values()} if holds(patch(scene, *cell), each)]
        assert {*found, FLOOR} == {colour, FLOOR}
        assert colour in found


def test_a_shared_goal_is_neutral_until_it_is_held():
    env = started("A.*B*")
    assert holds(patch(env.scene(), 0, 4), NEUTRAL)
    step(env, STOP, RIGHT)
    assert not holds(patch(env.scene(), 0, 4), NEUTRAL)
    assert holds(patch(env.scene(), 0, 2), NEUTRAL)


def test_a_collision_shows_for_one_step():
    env = started("bA.Ba")
    step(env, RIGHT, LEFT)
    assert holds(patch(env.scene(), 0, 1), COLLISION)
    step(env, STOP, STOP)
    assert not holds(patch(env.scene(), 0, 1), COLLISION)


def test_agents_in_one_cell_all_show():
    env = started("ABC\nabc", collisions="none")
    step(env, RIGHT, STOP, LEFT)
    assert all(holds(patch(env.scene(), 0, 1), agent_colour(i)) for i in range(3))


def test_a_vanished_agent_is_paler_than_a_frozen_one():
    brightness = {}
    for on_goal in ("freeze", "vanish"):
        env = started("AaBb", on_goal=on_goal)
        step(env, RIGHT, STOP)
        brightness[on_goal] = patch(env.scene(), 0, 1).mean()
    assert brightness["vanish"] > brightness["freeze"] + 20


def test_a_coarse_view_has_the_maze_s_scale_and_hatches_mixed_blocks():
    scene = started("Aa.#..##\nB...b.##", coarsen=2).scene(True)
    crowded, mixed, road, wall = (patch(scene, 0, col, viewer=0) for col in range(4))
    assert len(road) == 2 * len(patch(scene, 0, 0))
    assert [holds(block, HATCH) for block in (mixed, road, wall)] == [True, False, False]
    assert [holds(block, WALL) for block in (mixed, road, wall)] == [False, False, True]
    assert holds(crowded, agent_colour(0))
    assert holds(crowded, NEUTRAL)
    assert not holds(crowded, agent_colour(1))


def test_a_move_inside_a_block_leaves_the_drawn_view_unchanged():
    env = started("A...\n...a", coarsen=2)
    before = patch(env.scene(True), 0, 0, viewer=0)
    step(env, RIGHT)
    assert np.array_equal(patch(env.scene(True), 0, 0, viewer=0), before)


def test_a_local_window_is_outlined_on_the_true_maze():
    scene = started("...A...a", view_radius=1).scene(True)
    outlined = [holds(patch(scene, 0, col)[:3, 6:-6], agent_colour(0)) for col in range(7)]
    assert outlined == [False, False, True, True, True, False, False]


@settings(max_examples=15)
@given(
    mazes(max_agents=5),
    rules(),
    st.sampled_from([1, 2, 3, 10**6]),
    st.sampled_from([None, 0, 2, 40]),
    st.sampled_from([1, 7, 24]),
)
def test_frames_keep_one_even_size(maze, rules, coarsen, view_radius, cell_size):
    env = started(maze, coarsen=coarsen, view_radius=view_radius, **rules)
    first = env.scene(True)
    step(env, *[RIGHT] * maze.num_agents)
    later = replace(env.scene(True), steps=10**9)
    width, height = draw_image(first, cell_size).size
    assert draw_image(later, cell_size).size == (width, height)
    assert width % 2 == height % 2 == 0


def test_the_largest_maze_makes_a_picture_of_bounded_size():
    cells = [(row, col) for row in range(16, 2048, 32) for col in range(16, 2048, 32)]
    maze = hm.Maze(np.zeros((2048, 2048), bool), cells, [(row, col + 12) for row, col in cells])
    scene = started(maze, view_radius=1, max_cycles=1).scene(True)
    layout = lay_out(scene, None)
    image = draw_image(scene)
    assert image.width * image.height < 2**24
    assert "showing the first 64 of 4,096 views" in layout.key
    last = layout.maze.left + 2032, layout.maze.top + layout.heading + 2032
    assert image.getpixel(last) == ImageColor.getrgb(agent_colour(4095))
    with pytest.raises(ValueError, match="smaller cell size"):
        draw_image(scene, cell_size=48)


@pytest.mark.parametrize("cell_size", [0, -1, 2.5, "big", 10**6])
def test_a_bad_cell_size_is_refused(cell_size):
    with pytest.raises(ValueError, match="cell_size"):
        draw_image(started("Aa").scene(), cell_size)


def test_letters_never_repeat():
    letters = [agent_letter(i) for i in range(4096)]
    assert [letters[i] for i in (0, 25, 26, 701, 702)] == ["A", "Z", "AA", "ZZ", "AAA"]
    assert len(set(letters)) == 4096
    with pytest.raises(ValueError, match="at least 0"):
        agent_letter(-1)


def test_the_image_cache_keeps_to_its_budget():
    square = cached_images(25_000)(lambda side, shade: Image.new("L", (side, side), shade))
    first = square(100, 0)
    square(100, 1)
    assert square(200, 0) is not square(200, 0)
    assert square(100, 0) is first
    square(100, 2)
    assert square(100, 0) is not first
