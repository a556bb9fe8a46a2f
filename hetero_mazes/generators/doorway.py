"""Two rooms and one door that everyone must pass, with pairs timed to meet there."""

import numpy as np

from hetero_mazes.engine.arrays import Ints
from hetero_mazes.floor import Bools
from hetero_mazes.generators.attempts import NoRoom
from hetero_mazes.generators.building import MazeBuilder
from hetero_mazes.generators.floors import Shape
from hetero_mazes.generators.rng import Rng
from hetero_mazes.maze import Maze

# Two agents that come from opposite sides, and reach the door within this many steps of each
# other, collide on any shortest paths: the door and the cells on either side are a single lane.
MEETING_WINDOW = 2


def doorway(rng: Rng, shape: Shape, agents: int, shared: bool) -> Maze:
    """Odd agents cross against even ones. Shared goals are all in one room, so all go one way."""
    beyond, along = _from_the_door(rng, shape)
    builder = MazeBuilder((beyond == 0) & (along != 0))
    steps = np.abs(beyond) + np.abs(along)
    near, far = beyond < 0, beyond > 0
    partners_room = near if shared else far

    in_time = steps <= steps[partners_room].max()
    candidates = rng.shuffled(builder.numbers[near & in_time], builder.numbers[near & ~in_time])
    starts, goals = np.empty((2, agents), np.int64)
    starts[::2] = builder.add_endpoints(candidates, len(starts[::2]))
    leaders = steps[*builder.places(starts[: agents - 1 : 2]).T]
    window = 0 if shared else MEETING_WINDOW
    starts[1::2] = _partners(rng, builder, partners_room, steps, leaders, window)
    for first, room in enumerate((far, far if shared else near)):
        goals[first::2] = builder.add_endpoints(
            rng.shuffled(builder.numbers[room]), len(goals[first::2])
        )
    return builder.maze(starts, goals, shared)


def _from_the_door(rng: Rng, shape: Shape) -> tuple[Ints, Ints]:
    """How far each cell lies beyond the wall, and along it. The wall is in the middle third."""
    thick = [axis for axis in (0, 1) if shape[axis] >= min(5, max(shape))]
    axis = thick[rng.between(0, len(thick) - 1)]
    side, grid = shape[axis], np.indices(shape)
    margin = min(max(2, side // 3), (side - 1) // 2)
    beyond = grid[axis] - rng.between(margin, side - 1 - margin)
    along = grid[1 - axis] - rng.between(0, shape[1 - axis] - 1)
    return beyond * (2 * rng.between(0, 1) - 1), along


def _partners(
    rng: Rng, builder: MazeBuilder, room: Bools, steps: Ints, leaders: Ints, window: int
) -> list[int]:
    """Starts in `room` about as far from the door as the `leaders`, for as long as those last."""
    anywhere = rng.shuffled(builder.numbers[room])
    order = np.argsort(steps[room], kind="stable")
    cells, distances = builder.numbers[room][order], steps[room][order]
    starts = []
    for wanted in leaders:
        first, last = np.searchsorted(distances, [wanted - window, wanted + window + 1])
        try:
            starts.append(builder.add_endpoints(rng.shuffled(cells[first:last]), 1)[0])
        except NoRoom:
            if not starts:  # the first pair always meets
                raise
            starts.append(builder.add_endpoints(anywhere, 1)[0])
    return starts
