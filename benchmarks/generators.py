"""Generating and changing mazes, in CPU time. Each call has another seed."""

from functools import partial

import hetero_mazes as hm
from benchmarks.calls import Cost, cost, sized
from hetero_mazes.generators.kinds import KINDS

FIRST_SEED = 500
CASES = (10, 2, 100), (256, 256, 10), (2048, 4096, 1)  # side, agents, seeds


def measure() -> list[Cost]:
    for kind in KINDS:
        hm.change_maze(hm.generate(kind))  # compiles
    rows = []
    for side, agents, count in CASES:
        seeds, size = range(FIRST_SEED, FIRST_SEED + count), sized(side, agents)
        for kind in KINDS:
            rows.append(cost(f"{kind}: {size}", partial(hm.generate, kind, side, agents), seeds))
        change = partial(hm.change_maze, hm.generate("rooms", side, agents, FIRST_SEED), "both")
        rows.append(cost(f"change_maze on rooms: {size}", change, seeds))
    return rows
