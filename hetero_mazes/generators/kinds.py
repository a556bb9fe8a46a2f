"""`generate`: a solvable maze of a named kind, the same for a seed in every release.

Any edit in this folder that changes a draw, or the order of draws, breaks that promise. A
different maze needs a new kind.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from hetero_mazes.generators import floors
from hetero_mazes.generators.attempts import first_success
from hetero_mazes.generators.doorway import doorway
from hetero_mazes.generators.floors import Shape, place_agents
from hetero_mazes.generators.rng import Rng
from hetero_mazes.generators.yielding import yielding
from hetero_mazes.limits import MAX_AGENTS, MAX_SIDE
from hetero_mazes.maze import Maze
from hetero_mazes.validation import refuse_unknown, whole_number

KINDS: dict[str, Callable[[Rng, Shape, int, bool], Maze | None]] = {
    "random": partial(place_agents, floors.random_walls),
    "rooms": partial(place_agents, floors.rooms),
    "labyrinth": partial(place_agents, floors.labyrinth),
    "warehouse": partial(place_agents, floors.warehouse),
    "doorway": doorway,
    "yield": yielding,
}
DEFAULT_SIZE = 10


def generate(
    kind: str,
    size: int | Sequence[int] = DEFAULT_SIZE,
    num_agents: int = 2,
    seed: int = 0,
    shared_goals: bool = False,
) -> Maze:
    """A maze that is solvable under the default rules. docs/generators.md shows the kinds.

    `size` is a side, or `(rows, cols)`. The goals of a `"yield"` maze are always shared.
    """
    refuse_unknown("kind", [kind], KINDS)
    shape = rows, cols = _shape(size)
    agents = whole_number(num_agents, "num_agents", 2 if kind == "yield" else 1, MAX_AGENTS)
    if not isinstance(shared_goals, bool | np.bool_):
        raise ValueError(f"shared_goals must be true or false, not {shared_goals!r}")
    rng = Rng(seed)
    # A road cell touches two others, so it serves at most two endpoints, or three at a dead end.
    if 3 * agents <= rows * cols + 1 and (kind != "doorway" or max(shape) >= 3):
        attempt = partial(KINDS[kind], rng, shape, agents, shared_goals)
        if maze := first_success(attempt, rows * cols, agents):
            return maze
    raise ValueError(
        f"found no {kind} maze of {rows}x{cols} with room for num_agents={agents}; "
        "ask for a larger size or fewer agents"
    )


def _shape(size: Any) -> Shape:
    sides = list(size) if isinstance(size, list | tuple) or np.ndim(size) == 1 else [size, size]
    if len(sides) != 2:
        raise ValueError(f"size must be one number or (rows, cols), not {size!r}")
    rows, cols = (whole_number(side, "size", 1, MAX_SIDE) for side in sides)
    return rows, cols
