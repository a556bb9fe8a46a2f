"""The `hetero-mazes` command."""

from collections.abc import Callable, Sequence

from hetero_mazes.cli.analyzing import analyze
from hetero_mazes.cli.generating import generate_mazes
from hetero_mazes.cli.showing import list_tasks, show
from hetero_mazes.cli.solving import solve_task
from hetero_mazes.commands import run_command

VERBS: dict[str, Callable[..., None]] = {
    "list": list_tasks,
    "show": show,
    "solve": solve_task,
    "analyze": analyze,
    "generate": generate_mazes,
}


def main(argv: Sequence[str] | None = None) -> None:
    about = "Make multi-agent mazes, look at them, and solve them exactly."
    run_command("hetero-mazes", VERBS, argv, about)
