"""Taking a task apart into the single mazes that the verbs show, solve and analyse."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from hetero_mazes.envs.parallel import MazeEnv
from hetero_mazes.maze import Maze, Pool
from hetero_mazes.task import Task

SHOWN_OF_A_POOL = 3


def titled_phases(task: Task) -> Iterator[tuple[str, Pool]]:
    """Every phase, or the pinned one."""
    for phase, pool in enumerate(task.pools):
        if task.phase in (None, phase):
            since = f", from step {task.change_at[phase - 1]:,}" if phase else ""
            yield f"phase {phase}{since}", pool


def on_one_maze(task: Task, maze: Maze) -> Task:
    return replace(task, mazes=(maze,), changes=(), phase=None)


def started(task: Task, maze: Maze, viewers: Sequence[str], steps: int = 1) -> MazeEnv:
    """An env of one maze that does as it is told. Views that nobody asked for are kept tiny."""
    asked = set(viewers)
    radii = [r if f"agent_{i}" in asked else 0 for i, r in enumerate(task.view_radii)]
    plain = task.replace(observation="grid", dtype="uint8", upsample=False, view_radius=radii)
    env = MazeEnv(on_one_maze(plain, maze).replace(slip=0, max_cycles=steps))
    env.reset(seed=0)
    return env
