"""Where each board goes in an image, and at what scale. Nothing here changes between frames."""

from dataclasses import dataclass
from math import ceil, sqrt
from typing import NamedTuple

from hetero_mazes.rendering.boards import key_entries, shown_viewers, view_caption, view_title
from hetero_mazes.rendering.lettering import LINE_HEIGHT, text_mask
from hetero_mazes.rendering.scene import Scene
from hetero_mazes.validation import whole_number

USUAL_CELL = 48  # pixels, like every length here
LARGEST_CELL = 512
USUAL_SIDE = 1024  # cells shrink to keep the true maze within this
MOST_VIEW_PIXELS = 2**23  # for all views together, at the default cell size
MOST_PIXELS = 2**26
ROW_OF_VIEWS = 3  # more than this go in a grid
WIDEST_CAPTION = "step 000,000"


class Slot(NamedTuple):
    left: int
    top: int  # of the title, above the board
    block: int


@dataclass(frozen=True)
class Layout:
    size: tuple[int, int]
    font_size: int
    heading: int  # the height of a title and its caption
    maze: Slot
    views: dict[int, Slot]  # by agent
    key: dict[str, tuple[int, int]]  # the top left corner of each entry, by its text


def lay_out(scene: Scene, cell_size: int | None, title: str) -> Layout:
    rows, cols = scene.maze.shape
    cell = max(1, min(USUAL_CELL, USUAL_SIDE // max(rows, cols)))
    zoom = 1.0
    if cell_size is not None:
        zoom = whole_number(cell_size, "cell_size", least=1, most=LARGEST_CELL) / cell
        cell = round(cell * zoom)
    font_size = max(11, min(round(18 * zoom), max(18, cell * max(rows, cols) // 16)))
    margin, gap = font_size * 2 // 3, font_size * 3 // 2
    lines = 2 if scene.views or title else 1
    heading = round(font_size * LINE_HEIGHT * lines + font_size / 4)

    def slot_width(board_width: int, *texts: str) -> int:
        return max(board_width, *(text_mask(text, font_size).width for text in texts))

    right = margin + slot_width(cols * cell, WIDEST_CAPTION, title)
    bottom = margin + heading + rows * cell
    blocks = _view_scales(scene, cell, zoom)
    views, left, top, shelf_bottom = {}, right + gap, margin, 0
    first_left, per_row = left, max(ROW_OF_VIEWS, ceil(sqrt(len(blocks))))
    for number, (agent, block) in enumerate(blocks.items()):
        if number and not number % per_row:
            left, top = first_left, shelf_bottom + font_size
        view = scene.views[agent]
        height, width = (count * block for count in view.channels.shape[1:])
        views[agent] = Slot(left, top, block)
        left += slot_width(width, view_title(agent), view_caption(view)) + gap
        shelf_bottom = max(shelf_bottom, top + heading + height)
        right, bottom = max(right, left - gap), max(bottom, shelf_bottom)

    key, left = {}, margin
    for text in key_entries(scene, list(views)):
        key[text] = left, bottom + margin
        left += gap + text_mask(text, font_size).width + margin
    if key:
        right = max(right, left - margin)
        bottom += margin + ceil(font_size * LINE_HEIGHT)
    size = right + margin, bottom + margin
    if size[0] * size[1] > MOST_PIXELS:
        raise ValueError(
            f"a picture of {size[0]:,}x{size[1]:,} pixels is over the limit of "
            f"{MOST_PIXELS:,}; use a smaller cell_size, or fewer views"
        )
    return Layout(size, font_size, heading, Slot(margin, margin, cell), views, key)


def _view_scales(scene: Scene, cell: int, zoom: float) -> dict[int, int]:
    """The pixels in a block of each view: the true maze's scale, unless that is too large."""
    viewers = shown_viewers(scene, MOST_VIEW_PIXELS)
    if not viewers:
        return {}
    longest = min(
        max(1.5 * cell * max(scene.maze.shape), zoom * USUAL_SIDE / 2),
        zoom * sqrt(MOST_VIEW_PIXELS / len(viewers)),
    )
    scales = {}
    for agent in viewers:
        view = scene.views[agent]
        fitting = min(int(longest / max(view.channels.shape[1:])), LARGEST_CELL)
        scales[agent] = max(1, min(cell * view.block_size, fitting))
    return scales
