"""Tasks by name, and `get_task`, which turns whatever a user gives into a `Task`."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import gymnasium
import pettingzoo

from hetero_mazes.formats.files import load_task
from hetero_mazes.maze import Maze
from hetero_mazes.task import Task
from hetero_mazes.validation import unknown, validated

TaskLike = str | PathLike[str] | Task | Maze | Sequence[Maze]

DEFAULT_TASK = "Yield-v0"
JOINT_ENTRY_POINT = "hetero_mazes.envs.joint:JointEnv"
_FILE_ENDINGS = (".toml", ".txt", ".map", ".scen")

# A packaged task stays a path until it is first used, which keeps the import short.
_tasks: dict[str, Task | Path] = {}


def get_task(task: TaskLike = DEFAULT_TASK, **keywords: Any) -> Task:
    """The task for a name, a path, a `Task`, a `Maze` or a pool, with `keywords` overriding it."""
    return _resolve(task).replace(**keywords)


def task_names() -> list[str]:
    """The names of all registered tasks."""
    return sorted(_tasks)


def register(name: str, task: TaskLike) -> None:
    """Give `task` a name, which is `hetero_mazes/<name>` to PettingZoo and to Gymnasium."""
    named = get_task(task, name=name)
    if re.search(r"_v\d+$|-v0\d+$", name):  # PettingZoo would take it for the "-vN" form
        raise ValueError(f"{name!r} cannot name a task; write its version like 'MyMaze-v0'")
    if name not in _tasks:
        _add(name, named)
    elif get_task(name) != named:
        raise ValueError(f"{name!r} already names another task; pick a new name or version")


def _add(name: str, task: Task | Path) -> None:
    full_name, arguments = f"hetero_mazes/{name}", {"task": name}
    # Gymnasium goes first, since it refuses every name that PettingZoo does. Its passive checker
    # would warn of the list that `per_agent_rewards` asks for.
    try:
        gymnasium.register(full_name, JOINT_ENTRY_POINT, disable_env_checker=True, kwargs=arguments)
    except gymnasium.error.RegistrationError:
        raise ValueError(
            f"{name!r} clashes with a registered task: one has a version, like '-v0', and one none"
        ) from None
    except gymnasium.error.Error:
        raise ValueError(f"{name!r} cannot name a task; use a form like 'MyMaze-v0'") from None
    if hasattr(pettingzoo, "register"):  # it has a registry since 1.27
        for kind, constructor in (("parallel", "parallel_env"), ("aec", "env")):
            pettingzoo.register(kind, full_name, f"hetero_mazes:{constructor}", kwargs=arguments)
    _tasks[name] = task


def _resolve(task: TaskLike) -> Task:
    if isinstance(task, Task):
        return task
    if isinstance(task, PathLike):
        return load_task(task)
    if isinstance(task, str):
        return _named(task)
    if isinstance(task, Maze | list | tuple):
        return validated(Task, {"mazes": task})
    raise TypeError(f"a task is a name, a path, a Task, a Maze or a list of Mazes, not {task!r}")


def _named(name: str) -> Task:
    if name in _tasks:
        entry = _tasks[name]
        _tasks[name] = task = load_task(entry) if isinstance(entry, Path) else entry
        return task
    if "\n" in name:
        raise ValueError("that looks like a map, not a task's name; pass Maze.from_text(text)")
    if name.lower().endswith(_FILE_ENDINGS) or Path(name).is_file():
        return load_task(name)
    raise unknown("task", name, task_names())


for _file in sorted((Path(__file__).parent / "tasks").glob("*.toml")):
    _add(_file.stem, _file)
