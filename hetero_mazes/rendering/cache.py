"""Keeping drawn images for the next frame, within a budget of pixels."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import ParamSpec

from PIL.Image import Image

P = ParamSpec("P")
ENTRY_PIXELS = 256  # what an entry costs besides its image


def cached_images(most_pixels: int) -> Callable[[Callable[P, Image]], Callable[P, Image]]:
    """Like `lru_cache`, which cannot bound memory when images differ a millionfold in size.

    A full cache starts afresh. Callers share the images, and must not draw on them.
    """

    def decorate(draw: Callable[P, Image]) -> Callable[P, Image]:
        images: dict[Hashable, Image] = {}
        held = 0

        @wraps(draw)
        def cached(*args: P.args, **keywords: P.kwargs) -> Image:
            nonlocal held
            key = args, tuple(keywords.items())
            if (image := images.get(key)) is None:
                image = draw(*args, **keywords)
                cost = image.width * image.height + ENTRY_PIXELS
                if cost <= most_pixels:
                    if held + cost > most_pixels:
                        images.clear()
                        held = 0
                    images[key] = image
                    held += cost
            return image

        return cached

    return decorate
