import hashlib

import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

import hetero_mazes as hm
from hetero_mazes.floor import find_regions
from hetero_mazes.generators.kinds import KINDS
from hetero_mazes.planning.bfs import UNREACHABLE, distances_to

every_kind = pytest.mark.parametrize("kind", KINDS)

# These must never change: users name a maze by its seed.
PINNED = {
    "random": "4d182a95d3ddf3d4",
    "rooms": "0f658a855e52b654",
    "labyrinth": "ce15e9f8cf765453",
    "warehouse": "458966880975ee37",
    "doorway": "f6788b79fffb9970",
    "yield": "930144fa228739d0",
}


def fingerprint(kind):
    requests = [(6, 2), ((7, 12), 3), ((12, 5), 4), (9, 12), (40, 30), (256, 256)]
    mazes = [
        hm.generate(kind, size, agents, seed, shared_goals=seed == 1)
        for size, agents in requests
        for seed in (0, 1, 2**70)
    ]
    text = repr([(np.packbits(m.walls).tobytes(), m.starts, m.goals) for m in mazes])
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@every_kind
def test_a_seed_gives_the_same_maze_in_every_release(kind):
    assert fingerprint(kind) == PINNED[kind]


@every_kind
def test_seeds_give_different_mazes(kind):
    assert len({hm.generate(kind, seed=seed) for seed in range(30)}) == 30


@every_kind
@settings(max_examples=40)
@given(
    size=st.tuples(st.integers(1, 9), st.integers(1, 9)),
    agents=st.integers(1, 4),
    seed=st.integers(0, 2**64),
    shared=st.booleans(),
)
def test_the_planner_solves_every_maze(kind, size, agents, seed, shared):
    try:
        maze = hm.generate(kind, size, agents, seed, shared)
    except ValueError:
        assert size[0] * size[1] < 12 * agents or min(size) < 3 or (kind, agents) == ("yield", 1)
        reject()
    assert (maze.shape, maze.num_agents) == (size, agents)
    assert maze.shared_goals == (shared or kind == "yield")
    assert hm.Maze.from_text(maze.to_text()) == maze
    assert hm.solve(maze).makespan >= hm.lower_bound(maze) > 0


@every_kind
@pytest.mark.parametrize(("size", "agents"), [(8, 8), (16, 32), ((33, 64), 100)])
def test_in_a_crowd_each_agent_has_a_way_round_all_other_starts_and_goals(kind, size, agents):
    maze = hm.generate(kind, size, agents, seed=3)
    ends = np.concatenate([maze.start_cells, maze.goal_cells])
    for goal in maze.goal_cells:
        steps = distances_to(maze, [goal], dead_ends=ends[ends != goal])
        assert (steps[maze.start_cells] < UNREACHABLE).all()
    assert (find_regions(maze.walls, maze.start_cells)[~maze.walls.ravel()] == 0).all()


@pytest.mark.parametrize("size", [9, 12, (15, 20)])
def test_a_labyrinth_has_one_way_between_any_two_cells(size):
    free = ~hm.generate("labyrinth", size).walls
    edges = (free[1:] & free[:-1]).sum() + (free[:, 1:] & free[:, :-1]).sum()
    assert edges == free.sum() - 1


def test_a_fifth_of_a_random_maze_is_wall():
    assert hm.generate("random", 20).walls.sum() == 80


def door_of(maze):
    (door,) = [
        cell
        for cell in np.flatnonzero(~maze.walls)
        for row, col in [divmod(cell, maze.shape[1])]
        if (~maze.walls[row]).sum() == 1 or (~maze.walls[:, col]).sum() == 1
    ]
    return door


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("agents", [2, 5])
def test_everyone_must_pass_the_door_and_the_first_two_meet_there(agents, shared):
    doors = set()
    for seed in range(25):
        maze = hm.generate("doorway", (7, 9), agents, seed, shared)
        doors.add(door := door_of(maze))
        for agent, start in enumerate(maze.start_cells):
            steps = distances_to(maze, [start], dead_ends=[door])[maze.goal_cells]
            assert np.all((steps if shared else steps[agent]) == UNREACHABLE)
        assert all(hm.interference_states(maze, goals="nearest")[:2])
    assert len(doors) > 12


@pytest.mark.parametrize(("size", "agents"), [(5, 2), ((6, 10), 2), (8, 3), (8, 4), (12, 6)])
def test_in_a_yield_maze_taking_the_nearest_loses_at_least_two_steps(size, agents):
    for seed in range(25):
        assert hm.price_of_selfishness(hm.generate("yield", size, agents, seed)).steps >= 2


@pytest.mark.parametrize(
    ("kind", "keywords", "cause"),
    [
        ("labirinth", {}, "did you mean 'labyrinth'"),
        ("random", {"size": 0}, "size must be at least 1"),
        ("random", {"size": (4, 2049)}, "size must be at most 2,048"),
        ("random", {"size": (4, 5, 6)}, r"one number or \(rows, cols\)"),
        ("random", {"size": "8"}, "size must be a whole number"),
        ("random", {"num_agents": 0}, "num_agents must be at least 1"),
        ("random", {"size": 2048, "num_agents": 4097}, "at most 4,096"),
        ("random", {"seed": -1}, "seed must be at least 0"),
        ("random", {"shared_goals": "yes"}, "true or false"),
        ("rooms", {"size": 3, "num_agents": 5}, "larger size or fewer agents"),
        ("rooms", {"size": 30, "num_agents": 290}, "larger size or fewer agents"),
        ("doorway", {"size": 2, "num_agents": 1}, "no doorway maze of 2x2"),
        ("yield", {"num_agents": 1}, "num_agents must be at least 2"),
    ],
)
def test_an_impossible_request_names_its_cause(kind, keywords, cause):
    with pytest.raises(ValueError, match=cause):
        hm.generate(kind, **keywords)
