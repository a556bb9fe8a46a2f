"""What a picture of a scene shows, whatever its medium: the true maze, and a board per view."""

from collections import defaultdict
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hetero_mazes.engine.sensor_tables import GOAL, OTHER, SELF
from hetero_mazes.formats.text import Cell
from hetero_mazes.rendering.palette import NEUTRAL, agent_colour, agent_letter
from hetero_mazes.rendering.scene import Scene

OPEN, SOLID, MIXED = range(3)  # a block is road, wall, or both at once
MOST_VIEWS = 64
WIDEST_STEP = "step 000,000"  # room is kept for this, so that frames keep their size
STRANGER, ROAD_AND_WALL = "another agent", "road and wall in one block"


class Kind(Enum):
    GOAL = auto()
    AGENT = auto()
    COLLIDED = auto()
    VANISHED = auto()


class Mark(NamedTuple):
    kind: Kind
    colour: str = NEUTRAL
    label: str = ""  # none for a shared goal, or for an agent as others see it


@dataclass(frozen=True)
class Board:
    terrain: NDArray[np.uint8]  # OPEN, SOLID or MIXED, a block to an entry
    marks: dict[Cell, list[Mark]]  # by block; a goal comes before the agents
    block_size: int = 1


def true_board(scene: Scene) -> Board:
    maze, marks = scene.maze, defaultdict(list)
    holders = {goal: agent for agent, goal in enumerate(scene.held_goals.tolist())}
    for goal, cell in enumerate(maze.goals):
        if not maze.shared_goals:
            marks[cell].append(_own_goal(goal))
        else:
            colour = agent_colour(holders[goal]) if goal in holders else NEUTRAL
            marks[cell].append(Mark(Kind.GOAL, colour))
    agents = zip(scene.positions.tolist(), scene.on_board, scene.collided, strict=True)
    for agent, ((row, col), on_board, collided) in enumerate(agents):
        kind = Kind.VANISHED if not on_board else Kind.COLLIDED if collided else Kind.AGENT
        marks[row, col].append(Mark(kind, agent_colour(agent), agent_letter(agent)))
    for here in marks.values():
        if len(here) > 2:
            _leave_out_the_vanished(here)
    return Board(maze.walls.view(np.uint8), dict(marks))


def _own_goal(agent: int) -> Mark:
    return Mark(Kind.GOAL, agent_colour(agent), agent_letter(agent).lower())


def _leave_out_the_vanished(here: list[Mark]) -> None:
    """An agent that crosses the cell of a vanished one shares it with nobody."""
    if any(mark.kind in (Kind.AGENT, Kind.COLLIDED) for mark in here):
        here[:] = [mark for mark in here if mark.kind is not Kind.VANISHED]


def view_board(scene: Scene, agent: int) -> Board:
    """Drawn from the agent's channels alone, so that it shows no more than the agent knows."""
    view, marks = scene.views[agent], defaultdict(list)
    by_channel = {
        GOAL: Mark(Kind.GOAL) if scene.maze.shared_goals else _own_goal(agent),
        SELF: Mark(Kind.AGENT, agent_colour(agent), agent_letter(agent)),
        OTHER: Mark(Kind.AGENT),
    }
    road, wall = view.channels[:2]
    terrain = wall + (wall & road)
    for channel, mark in by_channel.items():
        for row, col in np.argwhere(view.channels[channel]).tolist():
            marks[row, col].append(mark)
            if view.block_size > 1 and wall[row, col]:
                terrain[row, col] = MIXED  # the mark hides the road that it stands on
    return Board(terrain, dict(marks), view.block_size)


def maze_heading(scene: Scene, title: str) -> list[str]:
    """A title, and beside views a caption too. A `title` of the caller's replaces the step."""
    if scene.views:
        return ["True maze", title or f"step {scene.steps:,}"]
    return [title or f"step {scene.steps:,}"]


def view_heading(scene: Scene, agent: int) -> list[str]:
    size, radius = scene.views[agent].block_size, scene.views[agent].radius
    grain = "every cell" if size == 1 else f"{size}x{size} blocks"
    reach = "" if radius is None else f", radius {radius}"
    return [f"What {agent_letter(agent)} sees", grain + reach]


def shown_viewers(scene: Scene, most_blocks: int) -> list[int]:
    """The first of the scene's viewers, as many as a picture has room for, and at least one."""
    viewers = list(scene.views)[:MOST_VIEWS]
    largest = max((scene.views[agent].channels[0].size for agent in viewers), default=1)
    return viewers[: max(1, most_blocks // largest)]


def key_entries(scene: Scene, viewers: list[int]) -> list[str]:
    """What a reader of these views must be told. It is the same in every frame."""
    count = len(scene.views)
    needed = {
        STRANGER: bool(viewers) and scene.maze.num_agents > 1,
        ROAD_AND_WALL: any(scene.views[agent].block_size > 1 for agent in viewers),
        f"showing the first {len(viewers)} of {count:,} views": len(viewers) < count,
    }
    return [text for text in needed if needed[text]]
