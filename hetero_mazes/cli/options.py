"""The options that several verbs take."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from hetero_mazes.commands import Settings, parse_settings
from hetero_mazes.formats.movingai import load_movingai
from hetero_mazes.registry import get_task
from hetero_mazes.rendering.palette import agent_letter
from hetero_mazes.task import Task
from hetero_mazes.validation import refuse_unknown
from hetero_mazes.writing import require_replaceable


@dataclass(frozen=True)
class TaskOptions:
    """Which task."""

    task: Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="TASK")]
    """A registered name, a text or TOML file, or a MovingAI .map with --scen and --agents."""
    scen: Path | None = None
    """The MovingAI scenario that goes with the map."""
    agents: int | None = None
    """How many of the scenario's rows to take."""
    phase: int | None = None
    """Only this phase; 0 is before any change."""
    settings: Settings = ()

    def load(self) -> Task:
        keywords = parse_settings(self.settings)
        if self.phase is not None:
            keywords["phase"] = self.phase
        path = Path(self.task)
        if self.scen is not None and self.agents is not None:
            maze = load_movingai(path, self.scen, self.agents)
            return get_task(maze, **{"name": path.stem} | keywords)
        if (self.scen, self.agents) != (None, None) or path.suffix.lower() in (".map", ".scen"):
            raise ValueError("give a MovingAI task as FILE.map --scen FILE.scen --agents N")
        return get_task(self.task, **keywords)


@dataclass(frozen=True)
class PictureOptions:
    """What to draw."""

    views: bool = False
    """Put every agent's own view beside the true maze."""
    views_of: Annotated[tuple[str, ...], tyro.conf.arg(metavar="LETTER ...")] = ()
    """Only the views of these agents."""
    cell_size: int | None = None
    """Pixels to a cell in the file; by default, what suits the map."""

    def viewers(self, task: Task) -> list[str]:
        names = {agent_letter(i): f"agent_{i}" for i in range(task.num_agents)}
        letters = [letter.upper() for letter in self.views_of]
        refuse_unknown("agent", letters, names)
        return [names[letter] for letter in letters or (names if self.views else ())]


Source = tyro.conf.OmitArgPrefixes[TaskOptions]
Picture = tyro.conf.OmitArgPrefixes[tyro.conf.FlagCreatePairsOff[PictureOptions]]


def check_output(out: Path | None, force: bool, *suffixes: str) -> None:
    """Before any long work."""
    if out is None:
        return
    if out.suffix.lower() not in suffixes:
        raise ValueError(f"--out must be a {' or '.join(suffixes)} file, not {str(out)!r}")
    if not out.parent.is_dir():
        raise ValueError(f"--out: there is no folder {str(out.parent)!r}")
    require_replaceable([out], force)
