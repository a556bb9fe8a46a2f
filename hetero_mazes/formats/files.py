"""Opening a maze or scenario file by its ending."""

from os import PathLike
from pathlib import Path

from hetero_mazes.formats.reading import read_file
from hetero_mazes.maze import Maze
from hetero_mazes.task import Task
from hetero_mazes.validation import located


def load_task(path: str | PathLike[str]) -> Task:
    """The task in a `.toml` scenario, or a text maze under the default rules."""
    file = Path(path)
    with located(path):
        if file.suffix.lower() in (".map", ".scen"):
            raise ValueError(
                "MovingAI files come in pairs; make a scenario of them with "
                "get_task(load_movingai(map, scen, agents)).to_toml()"
            )
        if file.suffix.lower() == ".toml":
            return Task.from_toml(read_file(file), name=file.stem)
        return Task((Maze.from_text(read_file(file)),), name=file.stem)


def load_maze(path: str | PathLike[str]) -> Maze:
    """The maze in a text file, or the one that a `.toml` scenario starts with."""
    mazes = load_task(path).mazes
    if len(mazes) > 1:
        raise ValueError(f"{path} holds a pool of {len(mazes)} mazes; use get_task(path).mazes")
    return mazes[0]
