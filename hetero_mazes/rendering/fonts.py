"""Text, in the font that comes with Pillow, so that pictures are alike on every machine."""

from functools import lru_cache
from math import ceil
from typing import cast

from PIL import Image, ImageDraw, ImageFont

from hetero_mazes.rendering.cache import cached_images

LINE_HEIGHT = 1.3  # in font sizes
ZOOM = 3  # drawn small, letters snap to whole pixels and their spacing is uneven


@lru_cache(maxsize=64)
def font(size: int) -> ImageFont.FreeTypeFont:
    return cast(ImageFont.FreeTypeFont, ImageFont.load_default(size))


@cached_images(2**21)
def text_mask(text: str, size: int) -> Image.Image:
    """One line of text, as a mask through which to paste its colour."""
    face = font(size * ZOOM)
    mask = Image.new("L", (ceil(face.getlength(text)) + 1, ceil(size * LINE_HEIGHT) * ZOOM))
    ImageDraw.Draw(mask).text((0, size * ZOOM), text, 255, face, anchor="ls")
    return mask.reduce(ZOOM)


def write(canvas: Image.Image, at: tuple[int, int], text: str, size: int, colour: str) -> None:
    """Write `text` with its top left corner `at`."""
    canvas.paste(colour, at, text_mask(text, size))
