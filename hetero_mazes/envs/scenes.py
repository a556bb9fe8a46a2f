"""One copy's state as a `Scene` for a renderer."""

from hetero_mazes import engine
from hetero_mazes.envs.view_probe import ViewProbe
from hetero_mazes.floor import rows_and_cols
from hetero_mazes.maze import Maze
from hetero_mazes.rendering.scene import Scene, View
from hetero_mazes.task import Task


def take_scene(task: Task, maze: Maze, state: engine.State, copy: int, viewers: list[int]) -> Scene:
    agents = state.agents[copy].copy()
    return Scene(
        maze=maze,
        steps=int(state.episodes["steps"][copy]),
        positions=rows_and_cols(agents["cell"], task.shape[1]),
        held_goals=agents["goal"],
        on_board=agents["on_board"],
        collided=agents["collided"],
        views=_views(task, maze, state, copy, viewers) if viewers else {},
    )


def _views(
    task: Task, maze: Maze, state: engine.State, copy: int, viewers: list[int]
) -> dict[int, View]:
    sizes, radii = task.block_sizes, task.view_radii
    shown = {i: radii[i] for i in viewers}
    probe = ViewProbe(maze, sizes, shown)
    probe.agents[:], probe.taken[:] = state.agents[copy], state.taken[copy, : len(maze.goals)]
    views = zip(shown, probe.views(), strict=True)
    return {i: View(view, sizes[i], radii[i]) for i, view in views}
