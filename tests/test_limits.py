import tracemalloc
from contextlib import contextmanager

import numpy as np
import pytest

import hetero_mazes as hm
from hetero_mazes.formats import reading


@contextmanager
def refused_in_little_memory(message):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            yield
        assert tracemalloc.get_traced_memory()[1] < 4 * 2**20
    finally:
        tracemalloc.stop()


def open_floor(side, agents):
    cells = [divmod(number, side) for number in range(agents + 1)]
    return hm.Maze(np.zeros((side, side), bool), cells[:-1], cells[1:])


def repeating(drawing, pool, changes, change=""):
    steps = ", ".join(f"{{at = {step}{change}}}" for step in range(changes))
    return f'map = "{drawing}"\npool = [{"{}, " * pool}]\nchanges = [{steps}]'


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: hm.Maze.from_text("." * 2049), "line 1: the limit is 2,048"),
        (lambda: hm.Maze.from_text(".\n" * 2049), "line 2049: the limit is 2,048"),
        (lambda: hm.Maze([[0] * 2049] * 2049, [(0, 0)], [(0, 1)]), "limit is 2,048"),
        (lambda: hm.Maze(np.broadcast_to(0, (9999, 9999)), [(0, 0)], [(0, 1)]), "limit is 2,048"),
        (lambda: hm.generate("random", size=2049), "at most 2,048"),
        (lambda: hm.get_task(view_radius=2049), "view_radius: .*at most 2,048"),
        (lambda: open_floor(65, 4097), "limit is 4,096"),
        (lambda: hm.generate("random", size=2048, num_agents=4097), "at most 4,096"),
        (lambda: hm.get_task(coarsen=range(1, 10**6)), "limit is 4,096"),
        (lambda: hm.vector_env(num_envs=10**9), "view_radius"),
        (lambda: hm.Task.from_toml("\n" + "a." * 10**5 + "a = 1"), "line 2: .*dotted parts"),
        (lambda: hm.Task.from_toml("[" + '\'a\' . "\\"".' * 10**4), "dotted parts"),
        (lambda: hm.Task.from_toml(repeating("Aa", 2000, 1000)), "2,002,000 mazes"),
        (lambda: hm.Task.from_toml(repeating("A" + "*" * 2000, 100, 100)), "2,001 starts and"),
    ],
)
def test_what_is_over_a_limit_is_refused_before_it_is_built(build, message):
    with refused_in_little_memory(message):
        build()


def test_one_maze_of_many_goals_cannot_swell_a_large_pool():
    many = hm.Maze(np.zeros((128, 128), bool), [(0, 0)], [*np.ndindex(128, 128)][1:], True)
    few = hm.Maze(many.walls, many.starts, many.goals[:1])
    with refused_in_little_memory("16,383 goals in the largest"):
        hm.get_task([many, *[few] * 20_000])


def test_changes_that_replace_a_pool_do_not_count_as_repeating_it():
    task = hm.Task.from_toml(repeating("Aa", 2000, 1000, change=', map = "aA"'))
    assert sum(map(len, task.pools)) == 3000


@pytest.mark.parametrize("make", [hm.parallel_env, hm.env, hm.joint_env])
def test_observations_over_2_gib_are_refused_before_they_are_built(make):
    maze = open_floor(512, 410)  # 409 agents would fit
    with refused_in_little_memory("view_radius"):
        make(maze)


@pytest.mark.parametrize("load", [hm.get_task, lambda path: hm.load_movingai(path, path, 1)])
def test_a_file_over_64_mib_is_refused_unread(load, tmp_path):
    with (tmp_path / "big.toml").open("wb") as file:
        file.truncate(64 * 2**20 + 1)
    with refused_in_little_memory("limit of 64 MiB"):
        load(tmp_path / "big.toml")


def test_a_file_of_just_the_limit_is_read_whole(monkeypatch, tmp_path):
    monkeypatch.setattr(reading, "MAX_FILE_BYTES", 100)
    (tmp_path / "m.txt").write_bytes(b"A." + b"\n" * 96 + b".a")
    assert hm.load_maze(tmp_path / "m.txt").shape == (2, 2)


def test_what_is_just_at_a_limit_is_taken():
    assert hm.Maze.from_text("Aa" + "." * 2046).shape == (1, 2048)
    assert hm.Maze.from_text("A\na" + "\n." * 2046).shape == (2048, 1)
    task = hm.get_task(open_floor(65, 4096), view_radius=[2048] * 4096)
    assert (task.num_agents, task.view_radii[0]) == (4096, 2048)
