"""The planner and the ground truth, in CPU time. Each call has another maze or other rules."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

import hetero_mazes as hm
from benchmarks.calls import Cost, cost, sized

SEED = 500
KINDS = "random", "rooms", "labyrinth", "warehouse", "doorway"
RULES = [
    {"collisions": collisions, "on_goal": on_goal, "can_stop": can_stop}
    for collisions, on_goal, can_stop in product(
        ("block", "priority", "none"), ("freeze", "vanish", "roam"), (True, False)
    )
]
ANALYSES = {
    "interference_states": hm.interference_states,
    "aliasing, coarsen=2": partial(hm.aliasing, coarsen=2),
    "aliasing, view_radius=2": partial(hm.aliasing, view_radius=2),
}


def winding_corridor(side: int) -> np.ndarray:
    walls = np.zeros((side, side), bool)
    walls[1::2] = True
    walls[1::4, -1] = walls[3::4, 0] = False
    return walls


def anywhere(side: int, agents: int, seed: int, shared: bool = False) -> Iterator[hm.Maze]:
    """Starts and goals at random, so not always solvable: on each kind's walls, and two more."""
    floors = [hm.generate(kind, side, seed=seed).walls for kind in KINDS]
    rng = np.random.default_rng(seed)
    for walls in (*floors, np.zeros((side, side), bool), winding_corridor(side)):
        cells = rng.choice(np.argwhere(~walls), 2 * agents, replace=False)
        yield hm.Maze(walls, cells[:agents], cells[agents:], shared)


def generated(side: int, agents: int, *kinds: str, shared: bool = False) -> list[hm.Maze]:
    return [hm.generate(kind, side, agents, SEED, shared) for kind in kinds or KINDS]


def compile_all() -> None:
    for name in "Yield-v0", "Crowd-v0":
        hm.aliasing(name, view_radius=1)
        hm.price_of_selfishness(name)
    hm.solve(hm.Maze.from_text("ABCD.dcba" + "\n####.####" * 3))  # needs the bounds for pairs
    hm.expected_makespan("Slippery-v0")


def solving() -> Iterator[Cost]:
    for side, agents in (32, 2), (10, 4):
        draws = product(range(SEED, SEED + 8), (False, True))
        mazes = [maze for seed, shared in draws for maze in anywhere(side, agents, seed, shared)]
        tasks = [hm.get_task(maze, **rules) for maze in mazes for rules in RULES]
        yield cost(f"solve, all rules: {sized(side, agents)}", hm.solve, tasks)
    for side, agents in (32, 100), (320, 64), (1024, 64), (2048, 4096):
        mazes = generated(side, agents, "random", "rooms", "warehouse")
        yield cost(f"solve, with room to pass: {sized(side, agents)}", hm.solve, mazes)
    jams = generated(32, 64, "labyrinth") + generated(32, 64, "doorway", shared=True)
    yield cost(f"solve, a labyrinth, and one door to shared goals: {sized(32, 64)}", hm.solve, jams)


def slipping() -> Iterator[Cost]:
    for side, agents in (8, 2), (32, 2), (8, 3):
        tasks = [hm.get_task(maze, slip=0.1) for maze in anywhere(side, agents, SEED)]
        yield cost(f"expected_makespan: {sized(side, agents)}", hm.expected_makespan, tasks)


def distances() -> Iterator[Cost]:
    for side, agents in (32, 64), (1024, 1000), (2048, 4096):
        mazes = list(anywhere(side, agents, SEED))
        yield cost(f"lower_bound: {sized(side, agents)}", hm.lower_bound, mazes)
    for side, agents in (32, 64), (1024, 1000):
        mazes = generated(side, agents, shared=True)
        yield cost(f"selfish_makespan: {sized(side, agents)}", hm.selfish_makespan, mazes)


def analysing() -> Iterator[Cost]:
    for side in 32, 256:
        mazes = generated(side, side, "rooms", "labyrinth", "doorway")
        for name, analysis in ANALYSES.items():
            yield cost(f"{name}: {sized(side, side)}", analysis, mazes)


def measure() -> list[Cost]:
    compile_all()
    return [*solving(), *slipping(), *distances(), *analysing()]
