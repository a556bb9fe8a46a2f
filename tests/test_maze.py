import pickle

import numpy as np
import pytest
from PIL import Image

import hetero_mazes as hm

SPLIT = [[0, 0, 1, 0, 0]]


def test_a_maze_is_an_immutable_value():
    walls = np.array([[0, 0, 0], [1, 0, 0]], bool)
    maze = hm.Maze(walls, np.array([[0, 0]]), [[1, 2]])
    walls[0, 1] = True
    assert {maze} == {hm.Maze.from_text("A..\n#.a")} != {hm.Maze.from_text("A..\n..a")}
    for each in (maze, pickle.loads(pickle.dumps(maze))):
        with pytest.raises(ValueError, match="WRITEABLE"):
            each.walls.flags.writeable = True
        with pytest.raises(AttributeError):
            each.starts = ()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((SPLIT, [(0, 2)], [(0, 0)]), r"start 0 at \(0, 2\) is on a wall"),
        ((SPLIT, [(0, 0)], [(0, 2)]), r"goal 0 at \(0, 2\) is on a wall"),
        ((SPLIT, [(0, -1)], [(0, 0)]), "outside the 1x5 map"),
        ((SPLIT, [(0, 0.5)], [(0, 0)]), "two whole numbers"),
        ((SPLIT, (0, 0), [(0, 1)]), "two whole numbers"),
        ((SPLIT, [(0, 0)] * 2, [(0, 0), (0, 1)]), "starts 0 and 1 are both at"),
        ((SPLIT, [(0, 0), (0, 1)], [(0, 0)] * 2), "goals 0 and 1 are both at"),
        ((SPLIT, [(0, 0), (0, 1)], [(0, 0)]), "2 starts but 1 goals"),
        ((SPLIT, [(0, 0)], [(0, 4)]), r"goal 0 at \(0, 4\) is unreachable"),
        ((SPLIT, [(0, 0)], [(0, 0), (0, 1)], True), "on a shared goal"),
        ((SPLIT, [(0, 0)], [(0, 1), (0, 4)], True), "goal 1 .* unreachable"),
        ((SPLIT, [(0, 0), (0, 1)], [(0, 3), (0, 4)], True), r"fewer shared goals \(0\)"),
        ((SPLIT, [], []), "no starts"),
        (([[0, 0], [0]], [(0, 0)], [(0, 1)]), "ragged"),
        (([[0, 2]], [(0, 0)], [(0, 1)]), "only True and False"),
    ],
)
def test_a_bad_maze_says_what_and_where(arguments, message):
    with pytest.raises(ValueError, match=message):
        hm.Maze(*arguments)


def test_a_pool_on_one_floor_keeps_its_walls_once():
    first = hm.Maze(np.zeros((300, 300), bool), [(0, 0)], [(9, 9)])
    pool = [hm.Maze(first.walls, [(0, col)], first.goals) for col in range(50)]
    pickled = pickle.dumps(hm.Task.from_toml(hm.get_task(pool).to_toml()))
    assert len(pickled) < 2 * first.walls.size
    assert len({id(maze.wall_bytes) for maze in pickle.loads(pickled).mazes}) == 1


def test_walls_from_a_picture_make_the_same_maze_as_text():
    picture = Image.fromarray(np.array([[0, 0, 255]], np.uint8)).convert("1")
    assert hm.Maze(np.asarray(picture), [(0, 0)], [(0, 1)]) == hm.Maze.from_text("Aa#")
