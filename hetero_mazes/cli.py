"""The `hetero-mazes` command: list, show and solve tasks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import tyro

from hetero_mazes.commands import Settings, parse_settings, run_command
from hetero_mazes.envs.parallel import MazeEnv
from hetero_mazes.formats.movingai import load_movingai
from hetero_mazes.maze import Maze
from hetero_mazes.planning.budget import DEFAULT_BUDGET
from hetero_mazes.planning.distances import lower_bound, maze_to_plan
from hetero_mazes.planning.search import Plan, solve
from hetero_mazes.registry import get_task, task_names
from hetero_mazes.rendering import words
from hetero_mazes.rendering.animation import save_gif
from hetero_mazes.rendering.image import draw_image, stacked
from hetero_mazes.rendering.modes import print_scene
from hetero_mazes.rendering.palette import agent_letter
from hetero_mazes.rendering.scene import Scene
from hetero_mazes.task import Task
from hetero_mazes.validation import refuse_unknown

SHOWN_OF_A_POOL = 3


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


def list_tasks() -> None:
    """List the registered tasks."""
    rows = [("name", "size", "agents", "phases", "description")]
    for name in task_names():
        task = get_task(name)
        counts = str(task.num_agents), str(len(task.pools))
        rows.append((name, words.size_of(task), *counts, words.printable(task.description)))
    print(words.columns(rows))


def show(source: Source, picture: Picture, out: Path | None = None) -> None:
    """Show a task's rules, and its maze in every phase.

    Args:
        out: Draw the mazes to this .png file, not to the terminal.
    """
    _check_output(out, ".png")
    task = source.load()
    viewers = picture.viewers(task)
    print(f"{words.headline(task)}\n{words.printable(task.description)}".strip(), end="\n\n")
    print(words.rules_in_brief(task), end="\n\n")
    scenes = (
        (title, _started(task, maze, viewers).scene(viewers)) for title, maze in _shown_mazes(task)
    )
    if out is None:
        for title, scene in scenes:
            print_scene(scene, title)
    else:
        stacked(draw_image(scene, picture.cell_size, title) for title, scene in scenes).save(out)
        print(f"wrote {out}")


def solve_task(
    source: Source, picture: Picture, out: Path | None = None, budget: int = DEFAULT_BUDGET
) -> None:
    """Find the fewest steps in which all agents can arrive, and the moves that do it.

    Args:
        out: Animate the plan in this .gif file.
        budget: The most that the search may spend, in elementary checks plus bytes.
    """
    _check_output(out, ".gif")
    task = source.load()
    viewers = picture.viewers(task)
    bound = lower_bound(task)
    print(f"{words.printable(task.name)}, phase {task.phase or 0}")
    print(f"lower bound: {words.counted(bound, 'step')}", flush=True)  # even if no plan is found
    plan = solve(task, budget=budget)
    print(f"optimum: {words.counted(plan.makespan, 'step')}")
    if task.max_cycles is not None and plan.makespan > task.max_cycles:
        print(f"no episode can finish within max_cycles={task.max_cycles}")
    print("\n" + words.moves_by_agent(plan.actions, list(_replayed(task, plan, []))))
    if out is not None:
        save_gif(_replayed(task, plan, viewers), out, picture.cell_size)
        print(f"\nwrote {out}")


def _check_output(out: Path | None, suffix: str) -> None:
    """Before any long work."""
    if out is not None and out.suffix.lower() != suffix:
        raise ValueError(f"--out must be a {suffix} file, not {str(out)!r}")
    if out is not None and not out.parent.is_dir():
        raise ValueError(f"--out: there is no folder {str(out.parent)!r}")


def _shown_mazes(task: Task) -> Iterator[tuple[str, Maze]]:
    for phase, pool in enumerate(task.pools):
        if task.phase in (None, phase):
            since = f", from step {task.change_at[phase - 1]:,}" if phase else ""
            for number, maze in enumerate(pool[:SHOWN_OF_A_POOL]):
                which = f", maze {number} of a pool of {len(pool):,}" if len(pool) > 1 else ""
                yield f"phase {phase}{since}{which}", maze


def _started(task: Task, maze: Maze, viewers: Sequence[str], steps: int = 1) -> MazeEnv:
    """An env of one maze that does as it is told. Views that nobody asked for are kept tiny."""
    asked = set(viewers)
    radii = [r if f"agent_{i}" in asked else 0 for i, r in enumerate(task.view_radii)]
    plain = task.replace(observation="grid", dtype="uint8", upsample=False, view_radius=radii)
    env = MazeEnv(replace(plain, mazes=(maze,), changes=(), phase=None, slip=0, max_cycles=steps))
    env.reset(seed=0)
    return env


def _replayed(task: Task, plan: Plan, viewers: Sequence[str]) -> Iterator[Scene]:
    env = _started(task, maze_to_plan(task), viewers, max(plan.makespan, 1))
    yield env.scene(viewers)
    for actions in plan.actions:
        env.step(dict(zip(env.possible_agents, actions, strict=True)))
        yield env.scene(viewers)


def main(argv: Sequence[str] | None = None) -> None:
    about = "Look at multi-agent mazes, and solve them exactly."
    run_command(
        "hetero-mazes", {"list": list_tasks, "show": show, "solve": solve_task}, argv, about
    )
