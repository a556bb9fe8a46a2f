"""Rendering, in CPU time. The worst frame is usually the first, which fills the caches."""

from collections.abc import Iterator
from functools import partial
from io import BytesIO
from itertools import product

import numpy as np

import hetero_mazes as hm
from benchmarks.calls import Cost, cost, sized
from hetero_mazes.rendering import save_gif

SEED = 500
CASES = (32, 8, 50, 50), (320, 640, 5, 10), (2048, 4096, 3, 5)  # side, agents, frames, scenes


def walking(task: hm.Task, steps: int) -> Iterator[hm.MazeEnv]:
    """One env, after each of its random steps."""
    env, rng = hm.parallel_env(task, max_cycles=steps), np.random.default_rng(SEED)
    env.reset(seed=SEED)
    while env.agents:
        env.step({agent: rng.integers(task.num_actions) for agent in env.agents})
        yield env


def costs(name: str, task: hm.Task, frames: int, steps: int) -> Iterator[Cost]:
    scenes = [env.scene(views=True) for env in walking(task, steps)]  # which compiles
    for mode, views in product(("ansi", "rgb_array"), (False, True)):
        envs = walking(task.replace(render_mode=mode), frames)
        render = partial(hm.MazeEnv.render, views=views)
        yield cost(f"{mode}{' with views' * views}: {name}", render, envs)
    gif = partial(save_gif, scenes)
    yield cost(f"A GIF of {len(scenes)} scenes with views: {name}", gif, [BytesIO()])


def measure() -> list[Cost]:
    import hetero_mazes.rendering.modes  # noqa: F401 (or each first frame would pay for it)

    rows = list(costs("Yield-v0", hm.get_task("Yield-v0"), frames=200, steps=15))
    for side, agents, frames, steps in CASES:
        task = hm.get_task(hm.generate("rooms", side, agents, SEED), view_radius=5)
        rows += costs(sized(side, agents), task, frames, steps)
    return rows
