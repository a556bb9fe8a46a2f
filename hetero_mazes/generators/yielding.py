"""Shared goals, placed so that everyone taking the nearest is slower than the optimum.

The proof needs no planner. Each goal is put at the end of a route from one agent, the routes get a
schedule without collisions, and the maze is kept only if that beats the selfish makespan.
"""

from itertools import count, pairwise, product
from math import isqrt

import numpy as np

from hetero_mazes.generators.floors import Shape, random_walls
from hetero_mazes.generators.rng import Rng
from hetero_mazes.generators.road_search import RoadSearch
from hetero_mazes.maze import Maze
from hetero_mazes.planning.selfish import last_selfish_arrival

WALL_PERCENT = 12
MIN_GAP = 2


def yielding(rng: Rng, shape: Shape, agents: int, shared: bool) -> Maze | None:
    """`None` if selfishness costs too little here. Goals are shared, whatever `shared` says."""
    builder = random_walls(rng, shape, WALL_PERCENT)
    starts = builder.add_endpoints(rng.shuffled(builder.numbers[~builder.walls]), agents)
    # Longer routes than this would leave a nearer goal for everyone.
    longest = max(2, isqrt(sum(shape) ** 2 // (2 * agents)))
    reach = rng.between(max(2, longest // 2), longest)

    routes, search, is_used = [], RoadSearch(builder), np.zeros(len(builder.kinds), bool)
    for start in starts.tolist():
        cells, steps = search.road_near(start, reach)
        is_far, is_free = 4 * steps >= 3 * reach, ~is_used[cells]
        goal = builder.add_endpoints(
            rng.shuffled(cells[is_free & is_far], cells[is_free & ~is_far]), 1
        )
        routes.append(search.route_to(int(goal[0])))
        is_used[routes[-1]] = True

    maze = builder.maze(starts, np.array([route[-1] for route in routes]), shared=True)
    return maze if _is_selfishness_slower(maze, _prioritized_makespan(routes) + MIN_GAP) else None


def _prioritized_makespan(routes: list[list[int]]) -> int:
    """Longest first, each agent waits on its start, which no route crosses, until it can go."""
    visits: set[tuple[int, int]] = set()
    moves: set[tuple[int, int, int]] = set()
    for route in sorted(routes, key=len, reverse=True):
        for delay in count(1):
            timed = [(time, *move) for time, move in enumerate(pairwise(route), delay)]
            if not any((time, to) in visits or (time, to, at) in moves for time, at, to in timed):
                break
        moves.update(timed)
        visits.update((time, to) for time, _, to in timed)
    return max(visits)[0]


def _is_selfishness_slower(maze: Maze, least: int) -> bool:
    """With agents and goals numbered either way round, so that one tie cannot decide it."""
    starts, goals = maze.start_cells, maze.goal_cells
    return all(
        last_selfish_arrival(maze, starts[::one], goals[::other], enough=least) == least
        for one, other in product((1, -1), repeat=2)
    )
