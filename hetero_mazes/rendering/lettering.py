"""Text, in the font that comes with Pillow, so that pictures are alike on every machine."""

from functools import lru_cache
from math import ceil
from typing import cast

from PIL import Image, ImageDraw, ImageFont

from hetero_mazes.rendering.cache import cached_images

LINE_HEIGHT = 1.3  # in font sizes


@lru_cache(maxsize=64)
def font(size: int) -> ImageFont.FreeTypeFont:
    return cast(ImageFont.FreeTypeFont, ImageFont.load_default(size))


@cached_images(2**21)
def text_mask(text: str, size: int) -> Image.Image:
    """One line of text, as a mask through which to paste its colour."""
    mask = Image.new("L", (ceil(font(size).getlength(text)) + 1, ceil(size * LINE_HEIGHT)))
    ImageDraw.Draw(mask).text((0, size), text, 255, font(size), anchor="ls")
    return mask


def write(canvas: Image.Image, at: tuple[int, int], text: str, size: int, colour: str) -> int:
    """Write `text` with its top left corner `at`, and give its width."""
    mask = text_mask(text, size)
    canvas.paste(colour, at, mask)
    return mask.width
