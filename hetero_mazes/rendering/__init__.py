"""Pictures of a maze in play, for a terminal or a paper. None needs a display."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hetero_mazes.rendering.palette import INK, NEUTRAL, WALL, agent_colour, agent_letter
from hetero_mazes.rendering.scene import Scene, View

if TYPE_CHECKING:
    from hetero_mazes.rendering.animation import save_gif
    from hetero_mazes.rendering.ansi import draw_ansi
    from hetero_mazes.rendering.image import draw_image

__all__ = [
    "INK",
    "NEUTRAL",
    "WALL",
    "Scene",
    "View",
    "agent_colour",
    "agent_letter",
    "draw_ansi",
    "draw_image",
    "save_gif",
]

# Every env imports this package, and most never draw: Pillow and rich load on first use.
_MODULES = {"draw_ansi": "ansi", "draw_image": "image", "save_gif": "animation"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
