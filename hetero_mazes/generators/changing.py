"""`change_maze`: the same walls with new starts, new goals or both, and still solvable."""

from functools import partial
from typing import Literal

import numpy as np

from hetero_mazes.engine.arrays import Ints
from hetero_mazes.floor import NO_REGION, Bools, find_regions, rows_and_cols
from hetero_mazes.generators.attempts import NoRoom, first_success
from hetero_mazes.generators.building import ENDPOINT, MazeBuilder
from hetero_mazes.generators.rng import Rng
from hetero_mazes.maze import Maze
from hetero_mazes.planning.bfs import UNREACHABLE, distances_to
from hetero_mazes.validation import refuse_unknown

_MAX_CHECKED_CELLS = 2 * 10**7  # agents times cells, past which a check is not quick


def change_maze(
    maze: Maze, move: Literal["starts", "goals", "both"] = "both", seed: int = 0
) -> Maze:
    """A version of `maze` with other starts or goals, the same for a seed in every release."""
    if not isinstance(maze, Maze):
        raise TypeError(f"expected a Maze, such as get_task(name).mazes[0], not {maze!r}")
    refuse_unknown("move", [move], ("starts", "goals", "both"))
    endpoints = np.concatenate([maze.start_cells, maze.goal_cells]).astype(np.int64)
    is_start = np.arange(len(endpoints)) < maze.num_agents
    moves = np.where(is_start, move != "goals", move != "starts")
    rng, size, changed = Rng(seed), maze.walls.size, None

    if (road := _road_beside(maze, endpoints[~moves])) is not None:
        attempt = partial(_beside_the_road, rng, maze, endpoints, moves, road)
        changed = first_success(attempt, size, maze.num_agents)
    if changed is None and size * maze.num_agents <= _MAX_CHECKED_CELLS:
        attempt = partial(_anywhere, rng, maze, endpoints, moves)
        changed = first_success(attempt, size * maze.num_agents, maze.num_agents)
    if changed is None:
        what = "starts and goals" if move == "both" else move
        raise ValueError(
            f"found no new {what} that leave {maze!r} solvable; it needs more room or fewer agents"
        )
    return changed


def _road_beside(maze: Maze, kept: Ints) -> Bools | None:
    """The largest piece of floor between the `kept` endpoints, if they all touch it."""
    is_filled = maze.walls.flatten()
    is_filled[kept] = True
    free = np.flatnonzero(~is_filled).astype(np.int32)
    if not len(free):
        return None
    regions = find_regions(is_filled.reshape(maze.shape), free)
    road = (regions == np.bincount(regions[free]).argmax()).reshape(maze.shape)
    padded = np.pad(road, 1)
    touches = padded[:-2, 1:-1] | padded[2:, 1:-1] | padded[1:-1, :-2] | padded[1:-1, 2:]
    return road if touches.flat[kept].all() else None


def _beside_the_road(rng: Rng, maze: Maze, endpoints: Ints, moves: Bools, road: Bools) -> Maze:
    """Solvable by construction, as a generated maze is. Former endpoints are taken last."""
    builder, was_endpoint = MazeBuilder(~road), np.zeros(maze.shape, bool)
    was_endpoint.flat[endpoints] = True
    builder.force(builder.numbers.flat[endpoints[~moves]], ENDPOINT)
    candidates = rng.shuffled(
        builder.numbers[road & ~was_endpoint], builder.numbers[road & was_endpoint]
    )
    rows, cols = builder.places(rng.shuffled(builder.add_endpoints(candidates, int(moves.sum())))).T
    return _moved(maze, endpoints, moves, rows * maze.shape[1] + cols)


def _anywhere(rng: Rng, maze: Maze, endpoints: Ints, moves: Bools) -> Maze:
    """Solvable by check, for a maze too narrow or too divided to have one road."""
    regions = find_regions(maze.walls, maze.start_cells)
    homes, cells = regions[endpoints[moves]], np.empty(moves.sum(), np.int64)
    regions[endpoints[~moves]] = NO_REGION
    for region in np.unique(homes):
        free, count = rng.shuffled(np.flatnonzero(regions == region)), (homes == region).sum()
        if len(free) < count:
            raise NoRoom
        cells[homes == region] = free[:count]
    changed = _moved(maze, endpoints, moves, cells)
    if not _can_arrive_one_by_one(changed):
        raise NoRoom
    return changed


def _moved(maze: Maze, endpoints: Ints, moves: Bools, cells: Ints) -> Maze:
    """Each endpoint that moves must leave its cell; of the shared goals, at least one must."""
    new, agents = endpoints.copy(), maze.num_agents
    new[moves] = cells
    stayed = moves & (new == endpoints)
    if maze.shared_goals and moves[-1]:
        new[agents:].sort()
        stayed[agents:] = np.array_equal(new[agents:], np.sort(endpoints[agents:]))
    if stayed.any():
        raise NoRoom
    places = rows_and_cols(new, maze.shape[1])
    return Maze(maze.walls, places[:agents], places[agents:], maze.shared_goals)


def _can_arrive_one_by_one(maze: Maze) -> bool:
    """Whether agents can arrive one at a time. Whoever finds no way gets a second turn."""
    cells, goals = maze.start_cells, maze.goal_cells
    waiting = list(range(maze.num_agents))
    for agent in waiting * 2:
        if agent in waiting:
            others = np.delete(cells, agent)
            wanted = np.setdiff1d(goals if maze.shared_goals else goals[agent], others)
            steps = distances_to(maze, cells[[agent]], dead_ends=others)[wanted]
            if steps.min(initial=UNREACHABLE) < UNREACHABLE:
                cells[agent] = wanted[steps.argmin()]
                waiting.remove(agent)
    return not waiting
