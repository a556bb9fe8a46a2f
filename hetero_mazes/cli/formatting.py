"""Tasks and plans in words, for the command line."""

from collections.abc import Sequence
from itertools import groupby, pairwise

from hetero_mazes.engine import Ints
from hetero_mazes.floor import STOP
from hetero_mazes.formats.reading import WHOLE_MAP_WORD
from hetero_mazes.planning.budget import Unsolvable
from hetero_mazes.planning.distances import LEAST_STEP_LIMIT, STEP_LIMIT_FACTOR
from hetero_mazes.rendering.palette import agent_letter
from hetero_mazes.rendering.scene import Scene
from hetero_mazes.task import Task
from hetero_mazes.terminal import printable

ACTION_NAMES = ("up", "down", "left", "right", "stop")
RULES = {
    "moves": ("can_stop", "slip", "collisions"),
    "goals": ("on_goal", "reward_on", "finish"),
    "rewards": ("goal_reward", "collision_reward", "wall_reward", "step_reward"),
    "views": ("observation", "coarsen", "view_radius"),
}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size_of(task: Task) -> str:
    return "x".join(map(str, task.shape))


def headline(task: Task) -> str:
    agents, phases = counted(task.num_agents, "agent"), counted(len(task.pools), "phase")
    return f"{printable(task.name)}: {size_of(task)}, {agents}, {phases}"


def no_plan(verdict: Unsolvable, task: Task) -> str:
    """Path-finding benchmarks let an agent leave its goal, so `freeze` may be all that is wrong."""
    advice = "; to let agents leave their goals, as in classic MAPF, add --set on_goal=roam"
    return f"{verdict}{advice if task.on_goal == 'freeze' else ''}"


def columns(rows: Sequence[Sequence[str]]) -> str:
    """A table that never wraps, so that each row is one line to `grep`."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def rules_in_brief(task: Task) -> str:
    """The keywords, spelt as `--set` takes them."""
    rows = [
        (topic, " ".join(f"{keyword}={_spelt(getattr(task, keyword))}" for keyword in keywords))
        for topic, keywords in RULES.items()
    ]
    automatic = f"{LEAST_STEP_LIMIT} steps, or {STEP_LIMIT_FACTOR} times the lower bound if more"
    limit = automatic if task.max_cycles is None else f"max_cycles={task.max_cycles}"
    return columns([*rows, ("limit", limit)])


def _spelt(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{','.join(map(_spelt, value))}]"
    return WHOLE_MAP_WORD if value is None else str(value).lower().removesuffix(".0")


def moves_by_agent(actions: Ints, scenes: Sequence[Scene]) -> str:
    """Each agent's actions until it is on its goal for good. `scenes` has the start as well."""
    rows = []
    for agent in range(actions.shape[1]):
        cells = [tuple(scene.positions[agent]) for scene in scenes]
        moved = [before != after for before, after in pairwise(cells)]
        arrival = max((step for step, went in enumerate(moved, start=1) if went), default=0)
        words = [
            ACTION_NAMES[action] + ("" if went or action == STOP else " (blocked)")
            for action, went in zip(actions[:arrival, agent], moved, strict=False)
        ]
        runs = [(word, len(list(run))) for word, run in groupby(words)]
        moves = ", ".join(word if times == 1 else f"{word} x{times}" for word, times in runs)
        rows.append((agent_letter(agent), counted(arrival, "step"), moves or "starts on its goal"))
    return columns(rows)
