"""Where each board goes in an image, and at what scale. Nothing here changes between frames."""

from dataclasses import dataclass
from math import ceil, isqrt, sqrt
from typing import NamedTuple

from hetero_mazes.rendering.boards import WIDEST_STEP, key_entries, shown_viewers, view_heading
from hetero_mazes.rendering.fonts import LINE_HEIGHT, text_mask
from hetero_mazes.rendering.scene import Scene
from hetero_mazes.validation import whole_number

# Every length is in pixels.
USUAL_CELL, LEGIBLE_CELL, LARGEST_CELL = 48, 20, 512
USUAL_SIDE, LONGEST_SIDE = 1024, 2048
USUAL_FONT, SMALLEST_FONT = 18, 11
MOST_VIEW_PIXELS = 2**23  # for all views together, at the default cell size
MOST_PIXELS = 2**26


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


def lay_out(scene: Scene, cell_size: int | None, title: str = "") -> Layout:
    rows, cols = scene.maze.shape
    side = max(rows, cols)
    cell = usual = default_cell_size(side)
    if cell_size is not None:
        cell = whole_number(cell_size, "cell_size", least=1, most=LARGEST_CELL)
    refuse_oversized(cols * cell, rows * cell)
    font = max(SMALLEST_FONT, USUAL_FONT * cell // USUAL_CELL, side * cell // 56)
    margin, gap = font * 2 // 3, font * 3 // 2
    heading = round(font * LINE_HEIGHT * (2 if scene.views else 1) + font / 4)

    def slot_width(board_width: int, *texts: str) -> int:
        return max(board_width, *(text_mask(text, font).width for text in texts))

    right = margin + slot_width(cols * cell, WIDEST_STEP, title)
    bottom = margin + heading + rows * cell

    blocks, sizes = _view_scales(scene, cell, cell / usual), {}
    for agent, block in blocks.items():
        view = scene.views[agent]
        height, width = (count * block for count in view.channels.shape[1:])
        width = slot_width(width, *view_heading(scene, agent))
        sizes[agent] = gap + width, heading + height + font
    corners = _on_shelves(sizes, (right, margin), bottom + font - margin)
    views = {agent: Slot(x + gap, y, blocks[agent]) for agent, (x, y) in corners.items()}
    for agent, (x, y) in corners.items():
        right, bottom = max(right, x + sizes[agent][0]), max(bottom, y + sizes[agent][1] - font)

    key, left = {}, margin
    for text in key_entries(scene, list(views)):
        key[text] = left, bottom + margin
        left += gap + text_mask(text, font).width + margin
    if key:
        right, bottom = max(right, left - margin), bottom + margin + ceil(font * LINE_HEIGHT)
    width, height = (ceil((end + margin) / 2) * 2 for end in (right, bottom))  # even, for video
    refuse_oversized(width, height)
    return Layout((width, height), font, heading, Slot(margin, margin, cell), views, key)


def default_cell_size(side: int) -> int:
    """Cells shrink as maps grow, but pause at a size that still has room for letters."""
    legible = min(LEGIBLE_CELL, LONGEST_SIDE // side)
    return max(1, legible, min(USUAL_CELL, USUAL_SIDE // side))


def refuse_oversized(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise ValueError(
            f"a picture of {width:,}x{height:,} pixels is over the limit of {MOST_PIXELS:,}; "
            "use a smaller cell size, or show less"
        )


def _view_scales(scene: Scene, cell: int, zoom: float) -> dict[int, int]:
    """The pixels in a block of each view: the true maze's scale, if that is legible and fits."""
    viewers, scales = shown_viewers(scene, MOST_VIEW_PIXELS), {}
    for agent in viewers:
        view = scene.views[agent]
        longest = min(
            max(1.5 * cell * max(scene.maze.shape), zoom * USUAL_SIDE * 0.75),
            zoom * sqrt(MOST_VIEW_PIXELS / len(viewers)),
        )
        block = cell * view.block_size
        if view.radius is not None:
            block = max(block, int(LEGIBLE_CELL * min(zoom, 1)))
        fitting = int(longest / max(view.channels.shape[1:]))
        scales[agent] = max(1, min(block, fitting, 2 * LARGEST_CELL))
    return scales


def _on_shelves(
    sizes: dict[int, tuple[int, int]], corner: tuple[int, int], room: int
) -> dict[int, tuple[int, int]]:
    """The corners of boxes in rows: as many rows as fit the height `room`, or a square's worth."""
    if not sizes:
        return {}
    tallest = max(height for _, height in sizes.values())
    per_row = ceil(len(sizes) / max(room // tallest, isqrt(len(sizes))))
    corners, left = {}, corner[0]
    for number, (agent, (width, _)) in enumerate(sizes.items()):
        row, place = divmod(number, per_row)
        left = left if place else corner[0]
        corners[agent] = left, corner[1] + row * tallest
        left += width
    return corners
