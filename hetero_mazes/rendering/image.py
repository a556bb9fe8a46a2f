"""A scene as a picture: the true maze, with the agents' own views beside it."""

from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw

from hetero_mazes.rendering.boards import (
    MIXED,
    ROAD_AND_WALL,
    STRANGER,
    Board,
    Kind,
    Mark,
    maze_heading,
    true_board,
    view_board,
    view_heading,
)
from hetero_mazes.rendering.fonts import write
from hetero_mazes.rendering.layout import Layout, Slot, lay_out, refuse_oversized
from hetero_mazes.rendering.palette import FAINT_INK, INK, PAPER, WALL, agent_colour
from hetero_mazes.rendering.scene import Scene
from hetero_mazes.rendering.sprites import sprite
from hetero_mazes.rendering.terrain import line_width, terrain_image

CAPTION_SCALE = 0.84
MOST_OUTLINED_WINDOWS = 8


def draw_image(scene: Scene, cell_size: int | None = None, title: str = "") -> Image.Image:
    """A new RGB image of the scene. `cell_size`, in pixels, defaults to one that suits the map."""
    layout = lay_out(scene, cell_size, title)
    canvas = Image.new("RGB", layout.size, PAPER)
    maze = true_board(scene)
    _draw_terrain(canvas, layout, layout.maze, maze)
    if len(layout.views) <= MOST_OUTLINED_WINDOWS:
        for agent in layout.views:
            _outline_window(canvas, layout, scene, agent)
    _draw_marks(canvas, layout, layout.maze, maze)
    _draw_heading(canvas, layout, layout.maze, maze_heading(scene, title))

    for agent, slot in layout.views.items():
        board = view_board(scene, agent)
        _draw_terrain(canvas, layout, slot, board)
        _draw_marks(canvas, layout, slot, board)
        _draw_heading(canvas, layout, slot, view_heading(scene, agent))
    _draw_key(canvas, layout)
    return canvas


def stacked(images: Iterable[Image.Image]) -> Image.Image:
    """The images, one under another."""
    placed, width, height = [], 0, 0
    for image in images:
        placed.append((image, (0, height)))
        width, height = max(width, image.width), height + image.height
        refuse_oversized(width, height)
    canvas = Image.new("RGB", (width, height), PAPER)
    for image, corner in placed:
        canvas.paste(image, corner)
    return canvas


def _draw_heading(canvas: Image.Image, layout: Layout, slot: Slot, lines: list[str]) -> None:
    size = layout.font_size
    write(canvas, (slot.left, slot.top), lines[0], size, INK)
    for caption in lines[1:]:
        below = slot.left, slot.top + size * 4 // 3
        write(canvas, below, caption, round(size * CAPTION_SCALE), FAINT_INK)


def _draw_terrain(canvas: Image.Image, layout: Layout, slot: Slot, board: Board) -> None:
    terrain = terrain_image(board.terrain, slot.block, layout.font_size * 2 // 3)
    _paste_framed(canvas, terrain, slot.left, slot.top + layout.heading, layout.font_size // 9)


def _paste_framed(canvas: Image.Image, image: Image.Image, left: int, top: int, line: int) -> None:
    box = left - line, top - line, left + image.width + line - 1, top + image.height + line - 1
    ImageDraw.Draw(canvas).rectangle(box, outline=WALL, width=line)
    canvas.paste(image, (left, top))


def _draw_marks(canvas: Image.Image, layout: Layout, slot: Slot, board: Board) -> None:
    top, block = slot.top + layout.heading, slot.block
    for (row, col), marks in board.marks.items():
        image = sprite(marks, block, board.block_size > 1)
        inset = (block - image.width + line_width(block)) // 2
        canvas.paste(image, (slot.left + col * block + inset, top + row * block + inset), image)


def _outline_window(canvas: Image.Image, layout: Layout, scene: Scene, agent: int) -> None:
    """Show on the true maze which part of it a local view covers."""
    view, cell = scene.views[agent], layout.maze.block
    if view.radius is None:
        return
    edges, position = [], scene.positions[agent].tolist()
    origin = layout.maze.top + layout.heading, layout.maze.left
    for at, count, start in zip(position, scene.maze.shape, origin, strict=True):
        first = (at // view.block_size - view.radius) * view.block_size
        last = first + (2 * view.radius + 1) * view.block_size
        edges.append((start + max(first, 0) * cell, start + min(last, count) * cell - 1))
    (top, bottom), (left, right) = edges
    line, draw = max(2, layout.font_size // 6), ImageDraw.Draw(canvas)
    draw.rectangle((left - 2, top - 2, right + 2, bottom + 2), None, PAPER, line + 2)  # off walls
    draw.rectangle((left - 1, top - 1, right + 1, bottom + 1), None, agent_colour(agent), line)


def _draw_key(canvas: Image.Image, layout: Layout) -> None:
    size = layout.font_size
    for text, (left, top) in layout.key.items():
        if text == STRANGER:
            disc = sprite([Mark(Kind.AGENT)], size * 5 // 4)
            canvas.paste(disc, (left - size // 8, top - size // 8), disc)
        elif text == ROAD_AND_WALL:
            swatch = terrain_image(np.full((1, 1), MIXED, np.uint8), size, size // 2)
            _paste_framed(canvas, swatch, left, top, 1)
        write(canvas, (left + size * 3 // 2, top), text, round(size * CAPTION_SCALE), FAINT_INK)
