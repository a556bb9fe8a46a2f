"""The floor and walls of a board, as an image."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hetero_mazes.rendering.boards import MIXED, OPEN, SOLID
from hetero_mazes.rendering.cache import cached_images
from hetero_mazes.rendering.palette import FLOOR, GRID, HATCH, WALL, red_green_blue

SMALLEST_RULED = 6  # pixels a block; any less, and grid lines and hatching would be noise


def terrain_image(terrain: NDArray[np.uint8], block: int, stripe: int) -> Image.Image:
    """A square of `block` pixels for each entry. Hatching repeats about every `stripe` pixels."""
    return _draw_terrain(terrain.tobytes(), terrain.shape[1], block, stripe)


@cached_images(2**23)
def _draw_terrain(terrain: bytes, cols: int, block: int, stripe: int) -> Image.Image:
    codes = np.frombuffer(terrain, np.uint8).reshape(-1, cols)
    tiled = _tiles(block, stripe)[codes].swapaxes(1, 2)
    return Image.fromarray(tiled.reshape(len(codes) * block, cols * block, 3))


def _tiles(side: int, stripe: int) -> NDArray[np.uint8]:
    floor, hatch = np.array(red_green_blue(FLOOR)), np.array(red_green_blue(HATCH))
    tiles = np.empty((3, side, side, 3), np.uint8)
    tiles[OPEN], tiles[SOLID], tiles[MIXED] = floor, red_green_blue(WALL), hatch
    if side >= SMALLEST_RULED:
        period = side / max(1, round(side / stripe))  # whole stripes, so that tiles join
        diagonal = np.add.outer(np.arange(side), np.arange(side))
        from_stripe = abs(diagonal % period - period / 2)
        cover = np.clip(0.5 + period / 6 - from_stripe, 0, 1)[..., None]
        tiles[MIXED] = floor + (hatch - floor) * cover
        line = line_width(side)
        tiles[OPEN, :line] = tiles[OPEN, :, :line] = red_green_blue(GRID)
        for edge in (slice(line), slice(-line, None)):
            tiles[MIXED, edge] = tiles[MIXED, :, edge] = hatch
    return tiles


def line_width(cell: int) -> int:
    return max(1, cell // 64)
