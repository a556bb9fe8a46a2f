"""The interference states and the aliasing of a maze, drawn over its picture."""

from collections import defaultdict

from PIL import Image, ImageDraw

from hetero_mazes.formats.text import Cell
from hetero_mazes.ground_truth.aliasing import Aliasing
from hetero_mazes.rendering.image import draw_image
from hetero_mazes.rendering.layout import lay_out
from hetero_mazes.rendering.palette import agent_colour, red_green_blue
from hetero_mazes.rendering.scene import Scene

TINT = 90  # of 255
DIRECTIONS = (0, -1), (0, 1), (-1, 0), (1, 0)  # x and y, by action


class _Overlay:
    """A picture of the scene, to be drawn on in units of cells."""

    def __init__(self, scene: Scene, cell_size: int | None, title: str) -> None:
        layout = lay_out(scene, cell_size, title)
        self.image = draw_image(scene, cell_size, title)
        self.draw = ImageDraw.Draw(self.image, "RGBA")
        self.cell = layout.maze.block
        self._corner = layout.maze.left, layout.maze.top + layout.heading

    def point(self, row: float, col: float) -> tuple[float, float]:
        return self._corner[0] + col * self.cell, self._corner[1] + row * self.cell

    def tint(self, agent: int, corner: tuple[float, float], opposite: tuple[float, float]) -> None:
        (left, top), (right, bottom) = self.point(*corner), self.point(*opposite)
        colour = *red_green_blue(agent_colour(agent)), TINT
        self.draw.rectangle((left, top, max(left, right - 1), max(top, bottom - 1)), colour)


def draw_interference(
    scene: Scene, states: list[tuple[Cell, ...]], cell_size: int | None = None, title: str = ""
) -> Image.Image:
    """Each state has its agent's colour; one that several agents have gets a stripe for each."""
    overlay, agents_at = _Overlay(scene, cell_size, title), defaultdict(list)
    for agent, cells in enumerate(states):
        for cell in cells:
            agents_at[cell].append(agent)
    for (row, col), agents in agents_at.items():
        width = 1 / len(agents)
        for place, agent in enumerate(agents):
            overlay.tint(agent, (row, col + place * width), (row + 1, col + (place + 1) * width))
    return overlay.image


def draw_aliasing(
    scene: Scene,
    found: list[Aliasing],
    block_sizes: tuple[int, ...],
    cell_size: int | None = None,
    title: str = "",
) -> Image.Image:
    """For each agent that needs memory: its route, its aliased blocks and the actions in them."""
    overlay, (rows, cols) = _Overlay(scene, cell_size, title), scene.maze.shape
    for agent, (own, size) in enumerate(zip(found, block_sizes, strict=True)):
        for row, col in own.blocks:
            opposite = min((row + 1) * size, rows), min((col + 1) * size, cols)
            overlay.tint(agent, (row * size, col * size), opposite)
        if own.needs_memory:
            _draw_route(overlay, agent, own)
    return overlay.image


def _draw_route(overlay: _Overlay, agent: int, own: Aliasing) -> None:
    """The line stops short of the start and the goal, which have marks of their own."""
    colour, tip = agent_colour(agent), overlay.cell / 5
    line = [overlay.point(row + 0.5, col + 0.5) for row, col in own.route]
    for end, inner in ((0, 1), (-1, -2)):
        line[end] = (line[end][0] + line[inner][0]) / 2, (line[end][1] + line[inner][1]) / 2
    overlay.draw.line(line, colour, max(1, overlay.cell // 20))
    for alias in own.aliases:
        for (row, col), action in zip(alias.cells, alias.actions, strict=True):
            across, down = DIRECTIONS[action]
            shift = 0.42 if (row, col) == own.route[0] else 0
            x, y = overlay.point(row + 0.5 + shift * down, col + 0.5 + shift * across)
            wings = [(x + side * down * tip, y + side * across * tip) for side in (-0.8, 0.8)]
            overlay.draw.polygon([(x + 1.4 * across * tip, y + 1.4 * down * tip), *wings], colour)
