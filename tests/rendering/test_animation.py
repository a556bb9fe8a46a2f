from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from PIL import Image, ImageSequence

import hetero_mazes as hm
from hetero_mazes.rendering import animation, draw_image, save_gif
from tests.full_disk import full_disk
from tests.stage import started, step


def read(file):
    with Image.open(file) as gif:
        return [(f.convert("RGB"), f.info["duration"]) for f in ImageSequence.Iterator(gif)]


def error(frame, scene):
    return abs(np.array(frame, int) - np.array(draw_image(scene), int)).max(axis=-1)


def test_a_gif_shows_each_scene_and_holds_the_last(tmp_path):
    env = started(hm.get_task("Doorway-v0"), coarsen=(1, 2))
    scenes = [env.scene(True)]
    for actions in np.random.default_rng(0).integers(4, size=(5, 2)):
        step(env, *actions)
        scenes.append(env.scene(True))
    save_gif(scenes, tmp_path / "walk.gif")
    frames, durations = zip(*read(tmp_path / "walk.gif"), strict=True)
    for frame, scene in zip(frames, scenes, strict=True):
        assert (error(frame, scene) == 0).mean() > 0.98
        assert error(frame, scene).max() < 64
    assert durations == (250,) * 5 + (1500,)


@pytest.mark.parametrize(
    ("count", "shown"),
    [(1, [0]), (4, [0, 1, 2, 3]), (5, [0, 2, 4]), (8, [0, 4, 7]), (999, [0, 512, 998])],
)
def test_a_long_episode_is_thinned_evenly_and_keeps_its_ends(monkeypatch, count, shown):
    monkeypatch.setattr(animation, "MOST_FRAMES", 4)
    start, file = started("A.a").scene(), BytesIO()
    save_gif((replace(start, steps=steps) for steps in range(count)), file)
    for (frame, _), steps in zip(read(file), shown, strict=True):
        assert error(frame, replace(start, steps=steps)).max() < 64


def test_a_repeated_scene_is_a_pause():
    scene, file = started("A.a").scene(), BytesIO()
    save_gif([scene] * 3, file)
    frames, durations = zip(*read(file), strict=True)
    assert sum(durations) == 2000
    assert error(frames[-1], scene).max() < 64


def test_a_full_disk_leaves_the_old_gif(tmp_path):
    scene, file = started("A.a").scene(), tmp_path / "old.gif"
    file.write_bytes(b"old")
    with full_disk(after=100), pytest.raises(OSError, match=r"old\.gif"):
        save_gif([scene], file)
    assert file.read_bytes() == b"old"


def test_bad_scenes_are_refused_and_leave_the_file_whole(tmp_path):
    env, file = started("A.a"), tmp_path / "old.gif"
    file.write_bytes(b"old")
    with pytest.raises(ValueError, match="at least one scene"):
        save_gif([], file)
    with pytest.raises(ValueError, match="same views"):
        save_gif([env.scene(), env.scene(True)], file)
    with pytest.raises(TypeError, match="not ndarray"):
        save_gif([np.zeros((4, 4, 3))], file)
    assert file.read_bytes() == b"old"
