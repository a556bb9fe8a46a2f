"""The marks in one cell or block, drawn large and then shrunk, which smooths their edges."""

from math import cos, pi, sin

from PIL import Image, ImageDraw

from hetero_mazes.rendering.boards import Kind, Mark
from hetero_mazes.rendering.cache import cached_images
from hetero_mazes.rendering.fonts import font
from hetero_mazes.rendering.palette import COLLISION, NEUTRAL, PAPER, ink_on, mixed, on_paper

SMALLEST_MARK = 10  # pixels: on a large map, marks outgrow their cells and stay visible
SMALLEST_FONT = 6
FONT_SIZES = (0.0, 0.5, 0.39, 0.29)  # as a share of the mark, by the length of its label

# The centres and the size of marks that share a square, in units of its side.
HUDDLES = {
    1: ([(0.5, 0.5)], 1.0),
    2: ([(0.31, 0.31), (0.69, 0.69)], 0.62),
    3: ([(0.5, 0.28), (0.27, 0.71), (0.73, 0.71)], 0.54),
    4: ([(0.27, 0.27), (0.73, 0.27), (0.27, 0.73), (0.73, 0.73)], 0.53),
}
BLOCK_SHARE = 0.62  # of a coarse block that a lone mark fills

Point = tuple[float, float]


def sprite(marks: list[Mark], side: int, coarse: bool = False) -> Image.Image:
    """An RGBA square, to be centred on a cell or a `coarse` block that is `side` pixels wide."""
    most = max(HUDDLES) + (marks[0].kind is Kind.GOAL)
    if len(marks) > most:
        marks = [*marks[: most - 1], Mark(Kind.AGENT, NEUTRAL, f"+{len(marks) - most + 1}")]
    side = max(side, SMALLEST_MARK)
    # Without their illegible labels, thousands of agents need only a few sprites.
    legible = [m if _font_size(m.label, side) else Mark(m.kind, m.colour) for m in marks]
    starred = marks[0].kind is Kind.GOAL and not marks[0].label
    return _draw_sprite(tuple(legible), side, coarse, starred)


def _font_size(label: str, side: float) -> float:
    size = side * FONT_SIZES[len(label)] if len(label) < len(FONT_SIZES) else 0
    return size if size >= SMALLEST_FONT else 0


@cached_images(2**22)
def _draw_sprite(marks: tuple[Mark, ...], side: int, coarse: bool, starred: bool) -> Image.Image:
    pen = _Pen(side, starred)
    room = 1.0
    if marks[0].kind is Kind.GOAL and len(marks) > 1 and not coarse:
        # Agents stand on a goal in a cell. In a block they may only be near it.
        pen.goal_frame(marks[0].colour, (0.5, 0.5), 1.06)
        marks, room = marks[1:], 0.84
    centres, size = HUDDLES[len(marks)]
    size = min(size, BLOCK_SHARE) if coarse else size * room
    for mark, (x, y) in zip(marks, centres, strict=True):
        draw = pen.goal if mark.kind is Kind.GOAL else pen.agent
        draw(mark, (0.5 + (x - 0.5) * room, 0.5 + (y - 0.5) * room), size)
    return pen.finish()


class _Pen:
    """Draws on a square, with every length in units of its side."""

    def __init__(self, side: int, starred: bool) -> None:
        self._side, self._starred = side, starred
        self._zoom = 4 if side <= 256 else 2
        self._scale = side * self._zoom
        self._image = Image.new("RGBA", (self._scale, self._scale))
        self._draw = ImageDraw.Draw(self._image)

    def finish(self) -> Image.Image:
        return self._image.reduce(self._zoom)

    def goal_frame(self, colour: str, centre: Point, size: float) -> None:
        self._draw.rounded_rectangle(
            self._box(centre, 0.41 * size),
            radius=round(0.13 * size * self._scale),
            fill=mixed(colour, PAPER, 0.84),
            outline=colour,
            width=self._line(0.055 * size),
        )

    def goal(self, mark: Mark, centre: Point, size: float) -> None:
        self.goal_frame(mark.colour, centre, size)
        if self._starred:
            lower = centre[0], centre[1] + 0.02 * size
            self._star(lower, 5, 0.27 * size, 0.115 * size, mark.colour)
        self._label(mark.label, centre, size, on_paper(mark.colour))

    def agent(self, mark: Mark, centre: Point, size: float) -> None:
        if mark.kind is Kind.VANISHED:
            box, width = self._box(centre, 0.39 * size), self._line(0.045 * size)
            self._draw.ellipse(box, PAPER)
            for angle in range(0, 360, 36):
                self._draw.arc(box, angle, angle + 21, mark.colour, width)
            self._label(mark.label, centre, size, on_paper(mark.colour))
            return
        if mark.kind is Kind.COLLIDED:
            self._star(centre, 12, 0.52 * size, 0.38 * size, COLLISION)
            size *= 0.82
        self._draw.ellipse(self._box(centre, 0.43 * size), PAPER)
        self._draw.ellipse(self._box(centre, 0.39 * size), mark.colour)
        self._label(mark.label, centre, size, ink_on(mark.colour))

    def _star(self, centre: Point, points: int, outer: float, inner: float, colour: str) -> None:
        corners = []
        for corner in range(2 * points):
            radius, angle = inner if corner % 2 else outer, pi * corner / points
            x, y = centre[0] + radius * sin(angle), centre[1] - radius * cos(angle)
            corners.append((x * self._scale, y * self._scale))
        self._draw.polygon(corners, colour)

    def _label(self, label: str, centre: Point, size: float, colour: str) -> None:
        if not (pixels := round(_font_size(label, size * self._side) * self._zoom)):
            return
        face = font(pixels)
        left, top, right, bottom = face.getbbox(label)  # the ink is centred, not the line
        x = centre[0] * self._scale - (left + right) / 2
        y = centre[1] * self._scale - (top + bottom) / 2
        self._draw.text((x, y), label, colour, face, stroke_width=round(pixels / 45))

    def _box(self, centre: Point, radius: float) -> tuple[int, int, int, int]:
        left, top = (round((at - radius) * self._scale) for at in centre)
        right, bottom = (round((at + radius) * self._scale) - 1 for at in centre)
        return left, top, right, bottom

    def _line(self, width: float) -> int:
        return max(self._zoom, round(width * self._scale))
