"""The verb `solve`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from hetero_mazes.cli import formatting
from hetero_mazes.cli.options import Picture, Source, check_output
from hetero_mazes.cli.single_mazes import started
from hetero_mazes.commands import Force
from hetero_mazes.planning.budget import DEFAULT_BUDGET, Unsolvable
from hetero_mazes.planning.distances import lower_bound
from hetero_mazes.planning.problem import maze_to_plan
from hetero_mazes.planning.search import Plan, solve
from hetero_mazes.rendering.animation import save_gif
from hetero_mazes.rendering.scene import Scene
from hetero_mazes.task import Task
from hetero_mazes.terminal import printable
from hetero_mazes.writing import output_file


def solve_task(
    source: Source,
    picture: Picture,
    out: Path | None = None,
    force: Force = False,
    budget: int = DEFAULT_BUDGET,
) -> None:
    """Find the fewest steps in which all agents can arrive, and the moves that do it.

    Args:
        out: Animate the plan in this .gif file.
        budget: The most that the search may spend, in elementary checks plus bytes.
    """
    check_output(out, force, ".gif")
    task = source.load()
    viewers = picture.viewers(task)
    bound = lower_bound(task)
    print(f"{printable(task.name)}, phase {task.phase or 0}")
    print(
        f"lower bound: {formatting.counted(bound, 'step')}", flush=True
    )  # even if no plan is found
    try:
        plan = solve(task, budget=budget)
    except Unsolvable as verdict:
        raise Unsolvable(formatting.no_plan(verdict, task)) from None
    print(f"optimum: {formatting.counted(plan.makespan, 'step')}")
    if task.max_cycles is not None and plan.makespan > task.max_cycles:
        print(f"no episode can finish within max_cycles={task.max_cycles}")
    print("\n" + formatting.moves_by_agent(plan.actions, list(_replayed(task, plan, []))))
    if out is not None:
        with output_file(out, force) as draft:
            save_gif(_replayed(task, plan, viewers), draft, picture.cell_size)
        print(f"\nwrote {printable(out)}")


def _replayed(task: Task, plan: Plan, viewers: Sequence[str]) -> Iterator[Scene]:
    env = started(task, maze_to_plan(task), viewers, max(plan.makespan, 1))
    yield env.scene(viewers)
    for actions in plan.actions:
        env.step(dict(zip(env.possible_agents, actions, strict=True)))
        yield env.scene(viewers)
