import tracemalloc
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings

import hetero_mazes as hm
from hetero_mazes.planning import search
from hetero_mazes.planning.bounds import bounds_for_agents
from hetero_mazes.planning.budget import Budget
from hetero_mazes.planning.prioritized_planning import plan_by_priority
from hetero_mazes.planning.search import TooLarge, Unsolvable, solve
from tests.stage import mazes, rules, started, step

ALL_RULES = [
    {"collisions": collisions, "on_goal": on_goal, "can_stop": can_stop}
    for collisions, on_goal, can_stop in product(
        ["block", "priority", "none"], ["freeze", "vanish", "roam"], [True, False]
    )
]


def replayed_makespan(task, **keywords):
    """The plan's makespan, once the env has agreed with it; None if there is no plan."""
    task = hm.Maze.from_text(task) if isinstance(task, str) and "-v" not in task else task
    try:
        plan = solve(task, **keywords)
    except Unsolvable:
        return None
    env = started(hm.get_task(task), max_cycles=10**6, **keywords)
    assert plan.actions.shape == (plan.makespan, env.num_agents)
    ended = [all(step(env, *actions)[2].values()) for actions in plan.actions]
    assert ended == [False] * (plan.makespan - 1) + [True]
    return plan.makespan


def brute_force_makespan(maze, **keywords):
    """Try every joint action from every state, breadth first, through the public env alone."""
    task = hm.get_task(maze, observation="positions", max_cycles=10**6, **keywords)
    joint = np.array(list(product(range(task.num_actions), repeat=task.num_agents)))
    paths, seen = np.zeros((1, 0, task.num_agents), int), set()
    while len(paths):
        makespan = paths.shape[1] + 1
        last = np.tile(joint, (len(paths), 1))[:, None]
        paths = np.concatenate([paths.repeat(len(joint), axis=0), last], axis=1)
        env = hm.vector_env(task, num_envs=len(paths))
        env.reset(seed=0)
        for at in range(makespan):
            positions, _, terminated, _, info = env.step(paths[:, at])
        if terminated.any():
            return makespan
        states = (2 * positions[:, 0] + info["arrived"]) @ 256 ** np.arange(task.num_agents)
        firsts = dict(zip(*np.unique(states, return_index=True), strict=True))
        paths = paths[[first for state, first in firsts.items() if state not in seen]]
        seen.update(firsts)
    return None


def open_map(side, agents):
    cells = np.random.default_rng(0).choice(side * side, 2 * agents, replace=False)
    cells = np.stack(np.divmod(cells, side), axis=1)
    return hm.Maze(np.zeros((side, side), bool), cells[:agents], cells[agents:])


@pytest.mark.parametrize(
    ("name", "phase", "optimum"),
    [
        ("Doorway-v0", None, 13),
        ("YieldSimple-v0", 0, 6),
        ("YieldSimple-v0", 1, 6),
        ("Yield-v0", None, 14),
        ("Yield-v0", 1, 12),
    ],
)
def test_the_registered_mazes_have_their_known_optima(name, phase, optimum):
    assert replayed_makespan(name, phase=phase) == optimum


@settings(max_examples=120)
@given(mazes(max_side=4, max_agents=3))
def test_the_makespan_equals_brute_force_under_every_rule(maze):
    for keywords in ALL_RULES:
        assert replayed_makespan(maze, **keywords) == brute_force_makespan(maze, **keywords)


@settings(max_examples=300)
@given(mazes(max_side=6, max_agents=4), rules())
def test_a_plan_ends_the_episode_at_exactly_its_makespan(maze, keywords):
    makespan = replayed_makespan(maze, **keywords)
    assert makespan is None or makespan >= hm.lower_bound(maze)


@settings(max_examples=100)
@given(mazes(max_side=5, max_agents=4), rules())
def test_neither_pauses_nor_sharper_bounds_change_the_answer(maze, keywords):
    expected = replayed_makespan(maze, **keywords)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hetero_mazes.planning.astar._WORK_PER_CALL", 1)
        patch.setattr(search, "plan_by_priority", lambda *arguments: None)
        patch.setattr(search, "cost_of_pairs", lambda task, maze: 0)
        patch.setattr("hetero_mazes.planning.captures._MAX_ASSIGNMENTS", 0)
        assert replayed_makespan(maze, **keywords) == expected


@settings(max_examples=300)
@given(mazes(max_side=5, max_agents=4), rules())
def test_the_answer_stays_when_the_first_search_gives_up_at_once(maze, keywords):
    expected = replayed_makespan(maze, **keywords)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_FIRST_ALLOWANCE", 1)
        assert replayed_makespan(maze, **keywords) == expected


def test_a_swap_in_a_corridor_is_unsolvable_unless_agents_pass_through():
    with pytest.raises(Unsolvable, match="collisions='block'"):
        solve(hm.Maze.from_text("Ab..aB"))
    assert replayed_makespan("Ab..aB", collisions="none") == 4


def test_a_shared_goal_stops_the_first_agent_that_steps_on_it():
    assert replayed_makespan("A...B*...*") is None
    assert replayed_makespan("A...B*...*", on_goal="vanish") == 9
    assert replayed_makespan("A...B*...*", on_goal="roam") == 5


def test_agents_that_cannot_stop_wait_by_refusing_each_other():
    walls = np.zeros((9, 9), bool)
    maze = hm.Maze(walls, [(4, 3), (4, 4), (3, 3)], [(4, 3), (4, 4), (3, 4)])
    assert replayed_makespan(maze, on_goal="roam", can_stop=False) == 1
    assert replayed_makespan(maze, on_goal="roam", can_stop=False, collisions="none") > 3


def test_a_roaming_agent_that_cannot_stop_walks_to_a_wall_to_get_in_step():
    starts = [(10, 10), (10, 12), (12, 10), (12, 12)]
    maze = hm.Maze(np.zeros((23, 23), bool), starts, [(10, 11), *starts[1:]])
    assert replayed_makespan(maze, on_goal="roam", can_stop=False, collisions="none") == 21


@pytest.mark.parametrize("keywords", ALL_RULES)
def test_agents_that_all_start_on_their_goals_still_play_a_step(keywords):
    maze = hm.Maze(np.zeros((2, 3), bool), [(0, 0), (1, 2)], [(0, 0), (1, 2)])
    assert (hm.lower_bound(maze), replayed_makespan(maze, **keywords)) == (0, 1)


def test_slip_the_step_limit_and_the_views_are_ignored():
    assert solve("Doorway-v0", slip=1.0, max_cycles=2, view_radius=0).makespan == 13


def test_a_pool_is_refused():
    with pytest.raises(ValueError, match="pool of 2"):
        solve([hm.Maze.from_text("A.a"), hm.Maze.from_text("Aa.")])


@pytest.mark.parametrize("on_goal", ["freeze", "vanish", "roam"])
def test_many_agents_are_solved_on_an_open_map(on_goal):
    maze = open_map(32, 100)
    assert replayed_makespan(maze, on_goal=on_goal) == hm.lower_bound(maze)


def test_routes_on_a_large_map_cost_only_the_space_and_time_that_they_touch():
    maze = hm.generate("warehouse", 320, 64, seed=3)
    assert replayed_makespan(maze, view_radius=0) == hm.lower_bound(maze)


def test_prioritized_planning_gives_up_when_its_reservation_table_is_full():
    task = hm.get_task(open_map(64, 100))
    bounds = bounds_for_agents(task, task.mazes[0], Budget(10**9, "the test"))
    small, large = Budget(10**6, "the test"), Budget(10**8, "the test")
    assert plan_by_priority(task, bounds, hm.lower_bound(task), small) is None
    assert 0 < small.spent < small.limit // 2
    assert plan_by_priority(task, bounds, hm.lower_bound(task), large) is not None


def test_a_hopeless_task_is_refused_before_anything_large_is_built():
    maze = open_map(1024, 1000)
    tracemalloc.start()
    try:
        with pytest.raises(TooLarge, match="budget of 1,000,000,000"):
            solve(maze)
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


def test_the_budget_stops_a_search_and_a_larger_one_finishes_it():
    maze = hm.Maze.from_text("ABCD.dcba\n####.####\n####.####\n####.####")
    with pytest.raises(TooLarge, match="budget of 20,000"):
        solve(maze, budget=20_000, on_goal="roam")
    assert replayed_makespan(maze, on_goal="roam") == 8


@pytest.mark.parametrize("budget", [0, -1, 1.5, "many", None])
def test_a_bad_budget_is_named(budget):
    with pytest.raises(ValueError, match="budget must be"):
        solve(budget=budget)
