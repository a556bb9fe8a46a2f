"""A scene as text. It reads the same without its colours, and is then plain ASCII."""

from functools import lru_cache
from itertools import zip_longest

import numpy as np
from rich.color import ColorSystem
from rich.style import Style

from hetero_mazes.rendering.boards import (
    ROAD_AND_WALL,
    STRANGER,
    WIDEST_STEP,
    Board,
    Kind,
    Mark,
    key_entries,
    maze_heading,
    shown_viewers,
    true_board,
    view_board,
    view_heading,
)
from hetero_mazes.rendering.palette import NEUTRAL, WALL, agent_letter, ink_on
from hetero_mazes.rendering.scene import Scene

TERRAIN = b".#%"  # by OPEN, SOLID and MIXED
STYLES = {"#": f"{NEUTRAL} on {WALL}", "%": NEUTRAL}
KEY_SYMBOLS = {STRANGER: "@ ", ROAD_AND_WALL: "% "}
RESET = "\x1b[0m"
GAP = "   "
MOST_VIEW_BLOCKS = 2**22

Panel = tuple[int, list[str]]  # a width, and lines that fill it


def draw_ansi(scene: Scene, colour: bool = True, width: int = 120, title: str = "") -> str:
    """The scene as lines of text. Views that would pass `width` columns wrap to a new row."""
    cell_width = len(agent_letter(scene.maze.num_agents - 1)) + 1
    viewers = shown_viewers(scene, MOST_VIEW_BLOCKS)
    heading = maze_heading(scene, title)
    panels = [_panel(heading, true_board(scene), 1, cell_width, colour)]
    for agent in viewers:
        board = view_board(scene, agent)
        fitting = 2 * max(scene.maze.shape) // max(board.terrain.shape)
        zoom = min(board.block_size, max(2, fitting))  # four cells have room for all its marks
        panels.append(_panel(view_heading(scene, agent), board, zoom, cell_width, colour))
    key = GAP.join(KEY_SYMBOLS.get(text, "") + text for text in key_entries(scene, viewers))
    return "\n\n".join([*map(_side_by_side, _wrapped(panels, width)), *filter(None, [key])])


def _panel(heading: list[str], board: Board, zoom: int, cell_width: int, colour: bool) -> Panel:
    """A block takes `zoom` lines of `zoom` cells."""
    codes = board.terrain.repeat(zoom, axis=0).repeat(zoom, axis=1)
    characters = np.full((len(codes), codes.shape[1] * cell_width), ord(" "), np.uint8)
    characters[:, ::cell_width] = np.frombuffer(TERRAIN, np.uint8)[codes]
    symbols: list[dict[int, tuple[str, str]]] = [{} for _ in codes]
    for (row, col), marks in board.marks.items():
        groups = [[mark] for mark in marks] if zoom > 1 else [marks]
        for number, group in enumerate(groups):
            down, across = ((zoom - 1) // 2 + step for step in divmod(number, 2))
            symbols[row * zoom + down][col * zoom + across] = _symbol(group)

    width = max(characters.shape[1], len(WIDEST_STEP), *map(len, heading))
    lines = [text.ljust(width) for text in heading]
    for terrain, in_row in zip(characters, symbols, strict=True):
        lines.append(_line(terrain.tobytes().decode().ljust(width), in_row, cell_width, colour))
    return width, lines


def _symbol(marks: list[Mark]) -> tuple[str, str]:
    """The text and style of one cell: a label, then a sign for what else is so."""
    goal = marks[0] if marks[0].kind is Kind.GOAL else None
    agents = marks[1:] if goal else marks
    if not agents:
        return marks[0].label or "*", f"bold {marks[0].colour}"
    agent = agents[0]
    if agent.kind is Kind.VANISHED:
        return f"{agent.label.lower()}*", f"bold {agent.colour}"
    if len(agents) > 1:
        sign = "+"
    elif agent.kind is Kind.COLLIDED:
        sign = "!"
    else:
        sign = "*" if goal and goal.label in ("", agent.label.lower()) else ""
    return (agent.label or "@") + sign, f"bold {ink_on(agent.colour)} on {agent.colour}"


def _line(terrain: str, symbols: dict[int, tuple[str, str]], cell_width: int, colour: bool) -> str:
    parts, done = [], 0
    for col, (text, style) in sorted(symbols.items()):
        text = text.ljust(cell_width)
        parts.append(_paint_terrain(terrain[done : col * cell_width], cell_width, colour))
        parts.append(_escape(style) + text + RESET if colour else text)
        done = (col + 1) * cell_width
    return "".join(parts) + _paint_terrain(terrain[done:], cell_width, colour)


def _paint_terrain(text: str, cell_width: int, colour: bool) -> str:
    for character, style in STYLES.items() if colour else ():
        cell, escape = character.ljust(cell_width), _escape(style)
        text = text.replace(cell, escape + cell + RESET).replace(RESET + escape, "")
    return text


@lru_cache(maxsize=64)
def _escape(style: str) -> str:
    """The code that starts `style`, in the 256 colours that nearly every terminal has."""
    # Not the parsed style itself, which rich shares, and which remembers its first colour system.
    parsed = Style.parse(style)
    fresh = Style(color=parsed.color, bgcolor=parsed.bgcolor, bold=parsed.bold)
    return fresh.render(" ", color_system=ColorSystem.EIGHT_BIT).partition(" ")[0]


def _wrapped(panels: list[Panel], width: int) -> list[list[Panel]]:
    rows, used = [[panels[0]]], panels[0][0]
    for panel in panels[1:]:
        used += len(GAP) + panel[0]
        if used > width:
            rows.append([])
            used = panel[0]
        rows[-1].append(panel)
    return rows


def _side_by_side(panels: list[Panel]) -> str:
    widths, columns = zip(*panels, strict=True)
    return "\n".join(
        GAP.join(part or " " * width for part, width in zip(parts, widths, strict=True))
        for parts in zip_longest(*columns)
    )
