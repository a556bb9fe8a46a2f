import subprocess
import sys

import numpy as np
import pytest

from hetero_mazes.rendering import draw_ansi
from tests.stage import started


def test_an_rgb_frame_is_the_caller_s():
    env = started("A.#\n..a", render_mode="rgb_array")
    frame = env.render()
    assert (frame.dtype, frame.ndim, frame.shape[2]) == (np.uint8, 3, 3)
    kept, frame[:] = frame.copy(), 0
    assert np.array_equal(env.render(), kept)
    assert env.render(views=True).shape[1] > kept.shape[1]


def test_ansi_mode_gives_text_and_prints_nothing(capsys):
    env = started("A.a", render_mode="ansi")
    assert env.render() == draw_ansi(env.scene())
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("terminal", [False, True])
def test_human_mode_prints_in_colour_only_to_a_terminal(capsys, monkeypatch, terminal):
    for name in ("FORCE_COLOR", "NO_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    env = started("A.a", render_mode="human")
    for draw in (lambda: None, env.render, lambda: env.step({"agent_0": 3})):  # first, the reset
        draw()
        assert capsys.readouterr().out == draw_ansi(env.scene(), colour=terminal) + "\n\n"


def test_rendering_without_a_mode_warns():
    with pytest.warns(UserWarning, match="render_mode"):
        assert started("A.a").render() is None


def test_importing_the_package_does_not_load_the_renderers():
    code = "import sys, hetero_mazes; sys.exit('hetero_mazes.rendering.image' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
