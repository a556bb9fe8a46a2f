"""What `env.render()` gives in each render mode."""

import gymnasium
import numpy as np
from numpy.typing import NDArray
from rich.console import Console

from hetero_mazes.rendering.ansi import draw_ansi
from hetero_mazes.rendering.image import draw_image
from hetero_mazes.rendering.scene import Scene
from hetero_mazes.task import RENDER_MODES
from hetero_mazes.validation import unknown


def render(scene: Scene, render_mode: str | None) -> str | NDArray[np.uint8] | None:
    match render_mode:
        case "ansi":
            return draw_ansi(scene)
        case "rgb_array":
            return np.array(draw_image(scene))
        case "human":
            print_scene(scene)
        case None:
            gymnasium.logger.warn(
                "render() was called without a render mode. "
                "Choose one when you make the env, such as render_mode='rgb_array'."
            )
        case _:
            raise unknown("render_mode", render_mode, RENDER_MODES)
    return None


def print_scene(scene: Scene, title: str = "") -> None:
    """Print the scene to fit the terminal, in colour only if it takes colour."""
    console = Console()
    colour = console.color_system is not None and not console.no_color
    print(draw_ansi(scene, colour, console.width, title), end="\n\n", flush=True)
