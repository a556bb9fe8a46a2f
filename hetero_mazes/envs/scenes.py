"""One copy's state as a `Scene` for a renderer."""

import numpy as np

from hetero_mazes import engine
from hetero_mazes.envs.stage import Stage
from hetero_mazes.maze import Maze
from hetero_mazes.rendering.scene import Scene, View
from hetero_mazes.task import Task


def take_scene(task: Task, maze: Maze, state: engine.State, copy: int, viewers: list[int]) -> Scene:
    agents = state.agents[copy].copy()
    return Scene(
        maze=maze,
        steps=int(state.episodes["steps"][copy]),
        positions=np.stack(np.divmod(agents["cell"].astype(np.int64), task.shape[1]), axis=-1),
        held_goals=agents["goal"],
        on_board=agents["on_board"],
        collided=agents["collided"],
        views=_views(task, maze, state, copy, viewers) if viewers else {},
    )


def _views(
    task: Task, maze: Maze, state: engine.State, copy: int, viewers: list[int]
) -> dict[int, View]:
    shown = set(viewers)
    radii = [radius if i in shown else 0 for i, radius in enumerate(task.view_radii)]
    stage = Stage(maze, task.block_sizes, radii)
    stage.agents[:], stage.taken[:] = state.agents[copy], state.taken[copy, : len(maze.goals)]
    views = zip(viewers, stage.views(viewers), strict=True)
    return {i: View(view, task.block_sizes[i], radii[i]) for i, view in views}
