"""An episode as a GIF.

All frames share one palette in which the common colours are exact, so nothing flickers. Only
the pixels that change from frame to frame are looked up in it and stored.
"""

from collections.abc import Iterable, Iterator
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hetero_mazes.rendering.image import draw_image
from hetero_mazes.rendering.layout import lay_out
from hetero_mazes.rendering.scene import Scene
from hetero_mazes.writing import replacing

FRAME_MILLISECONDS = 250
LAST_FRAME_MILLISECONDS = 1500
MOST_FRAMES = 200
MOST_PIXELS = 2**27  # in all frames together
UNCHANGED = 255  # the transparent entry, last in the palette
KEEP_PREVIOUS_FRAME = 1  # a disposal method


class Change(NamedTuple):
    """How a frame differs from the one before: which pixels, and their new colours in runs."""

    pixels: NDArray[np.uint8]  # a bit each
    colours: NDArray[np.uint32]  # red, green, blue and a spare byte
    lengths: NDArray[np.intp]


def save_gif(
    scenes: Iterable[Scene], file: str | PathLike[str] | IO[bytes], cell_size: int | None = None
) -> None:
    """Write a looping animation to a path or a binary file.

    A long episode is thinned evenly to at most 200 frames, and keeps its first and last.
    """
    kept = _thinned(scenes, cell_size)
    size = lay_out(kept[0], cell_size).size
    first, *rest = _indexed(size, list(_changes(kept, cell_size, size)))
    gif = BytesIO()
    durations = [FRAME_MILLISECONDS] * len(rest) + [LAST_FRAME_MILLISECONDS]
    first.save(
        gif,
        "GIF",
        save_all=True,
        append_images=rest,
        duration=durations,
        loop=0,
        optimize=False,
        transparency=UNCHANGED,
        disposal=KEEP_PREVIOUS_FRAME,
    )
    if isinstance(file, str | PathLike):
        with replacing(Path(file)) as draft:
            draft.write_bytes(gif.getbuffer())
    else:
        file.write(gif.getvalue())


def _thinned(scenes: Iterable[Scene], cell_size: int | None) -> list[Scene]:
    """Every scene, or every second, fourth and so on, without holding them all."""
    kept: list[Scene] = []
    stride, most = 1, MOST_FRAMES
    for number, scene in enumerate(scenes):
        if not isinstance(scene, Scene):
            raise TypeError(f"a GIF is made of env.scene() results, not {type(scene).__name__}")
        if number == 0:
            width, height = lay_out(scene, cell_size).size
            most = max(2, min(most, MOST_PIXELS // (width * height)))
        if number % stride == 0:
            kept.append(scene)
        if len(kept) >= most + (kept[-1] is scene):  # the last scene needs a place too
            kept, stride = kept[::2], stride * 2
    if not kept:
        raise ValueError("a GIF needs at least one scene")
    return kept if kept[-1] is scene else [*kept, scene]


def _changes(scenes: list[Scene], cell_size: int | None, size: tuple[int, int]) -> Iterator[Change]:
    before = None
    for scene in scenes:
        image = draw_image(scene, cell_size)
        if image.size != size:
            raise ValueError("the scenes of a GIF must have the same maze shape and the same views")
        pixels = np.frombuffer(image.tobytes("raw", "RGBX"), np.uint32)
        changed = np.full(len(pixels), True) if before is None else pixels != before
        colours, before = pixels[changed], pixels
        starts = np.flatnonzero(np.r_[True, colours[1:] != colours[:-1]][: len(colours)])
        yield Change(np.packbits(changed), colours[starts], np.diff(starts, append=len(colours)))


def _indexed(size: tuple[int, int], changes: list[Change]) -> Iterator[Image.Image]:
    """The frames, as images with one palette."""
    seen, which = np.unique(np.concatenate([c.colours for c in changes]), return_inverse=True)
    counts = np.bincount(which, np.concatenate([change.lengths for change in changes]))
    rgb = seen.view(np.uint8).reshape(-1, 4)[:, :3]
    palette = rgb[np.argsort(-counts, kind="stable")[:UNCHANGED]]
    nearest = _nearest(rgb, palette)
    for change in changes:
        pixels = np.full(size[0] * size[1], UNCHANGED, np.uint8)
        changed = np.unpackbits(change.pixels, count=len(pixels)).view(bool)
        pixels[changed] = nearest[np.searchsorted(seen, change.colours)].repeat(change.lengths)
        frame = Image.frombytes("P", size, pixels.tobytes())
        frame.putpalette(palette.tobytes().ljust(3 * 256, b"\0"))
        yield frame


def _nearest(colours: NDArray[np.uint8], palette: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The index in `palette` for each colour, by squared distance less the part that all share."""
    entries = palette.astype(np.float32)
    lengths = (entries**2).sum(axis=1)
    chunks = np.array_split(colours, len(colours) // 1024 + 1)
    nearest = [(lengths - chunk @ (2 * entries.T)).argmin(axis=1) for chunk in chunks]
    return np.concatenate(nearest).astype(np.uint8)
