import numpy as np
import pettingzoo
import pytest

import hetero_mazes as hm
from hetero_mazes import registry

MAZE = hm.Maze.from_text("A..b\nB..a")


def test_keywords_override_a_task_and_leave_it_as_it_was():
    task = hm.get_task("Yield-v0", change_at=2e3, coarsen=np.array([2, 3]), dtype=np.uint8)
    assert (task.change_at, task.block_sizes, task.dtype) == ((2000,), (2, 3), "uint8")
    assert (task.goal_reward, task.name) == (10, "Yield-v0")
    assert (hm.get_task().change_at, hm.get_task().block_sizes) == ((10_000_000,), (1, 2))
    with pytest.raises(AttributeError):
        task.slip = 0.5


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"coarsn": 2}, "unknown keyword 'coarsn'; did you mean 'coarsen'"),
        ({"collisions": "blok"}, "did you mean 'block'"),
        ({"coarsen": 0}, "coarsen: a block size must be at least 1"),
        ({"coarsen": True}, "coarsen: .*whole number"),
        ({"coarsen": (1, 2, 3)}, "3 values for 2 agents"),
        ({"view_radius": (None, 1), "observation": "positions"}, "view_radius=None"),
        ({"slip": 1.5}, "slip: should be less than or equal to 1"),
        ({"goal_reward": float("nan")}, "goal_reward: .*finite"),
        ({"goal_reward": "1"}, "goal_reward: must be a number"),
        ({"max_cycles": 0}, "max_cycles: must be at least 1"),
        ({"max_cycles": 2**64}, "max_cycles: must be at most"),
        ({"finish": "each", "on_goal": "roam"}, "cannot be 'roam'"),
        ({"finish": "each", "reward_on": "team"}, "reward_on='team'"),
        ({"phase": 1}, "the last one is 0"),
        ({"change_at": 5}, "one step per change"),
        ({"changes": (5, MAZE)}, r"list of \(step, maze or pool\) pairs"),
        ({"changes": [(5, MAZE), (5, MAZE)]}, "steps must rise"),
        ({"changes": [(5, [])]}, "at least one maze"),
        ({"changes": [(5, hm.Maze.from_text("Aa"))]}, r"maze 0 of phase 1 has shape \(1, 2\)"),
    ],
)
def test_a_bad_keyword_is_named(keywords, message):
    with pytest.raises(ValueError, match=message):
        hm.get_task(MAZE, **keywords)


def test_an_unknown_task_gets_the_nearest_name():
    with pytest.raises(ValueError, match=r"unknown task 'Dorway-v0'; did you mean 'Doorway-v0'\?"):
        hm.get_task("Dorway-v0")
    with pytest.raises(ValueError, match="from_text"):
        hm.get_task("A.\n.a")
    with pytest.raises(TypeError, match="a task is"):
        hm.get_task(3)


def test_a_registered_name_works_everywhere_and_cannot_be_taken_over(monkeypatch):
    monkeypatch.setattr(registry, "_tasks", dict(registry._tasks))
    hm.register("Mine-v0", MAZE)
    hm.register("Mine-v0", MAZE)
    assert "Mine-v0" in hm.task_names()
    if hasattr(pettingzoo, "make"):
        assert pettingzoo.make("parallel", "hetero_mazes/Mine-v0").maze == MAZE
    with pytest.raises(ValueError, match="already names another task"):
        hm.register("Doorway-v0", MAZE)
    for name in ("my maze", "Doorway_v0", "Doorway-v00"):
        with pytest.raises(ValueError, match="cannot name a task"):
            hm.register(name, MAZE)


def test_a_repr_is_short_however_large_the_task():
    maze = hm.Maze.from_text("A.a")
    changes = [(step, maze) for step in range(1, 50)]
    task = hm.get_task([maze] * 1000, changes=changes, slip=0.1, name="Hall")
    assert repr(task) == (
        "<Task 'Hall': 1x3, agents=1, mazes=1049, slip=0.1, change_at=(1, 2, 3, 4, 5, 6, ...)>"
    )
