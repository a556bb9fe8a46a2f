"""What `analyze` finds in one maze, and how it is put in words."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from hetero_mazes.cli import formatting
from hetero_mazes.formats.text import Cell
from hetero_mazes.ground_truth.aliasing import Alias, Aliasing, aliasing
from hetero_mazes.ground_truth.interference import interference_states
from hetero_mazes.ground_truth.routes import GoalChoice
from hetero_mazes.ground_truth.selfishness import Price, price_of_selfishness
from hetero_mazes.planning.budget import TooLarge, Unsolvable
from hetero_mazes.planning.distances import lower_bound
from hetero_mazes.rendering.palette import agent_letter
from hetero_mazes.task import Task

Refusal = TooLarge | Unsolvable


@dataclass(frozen=True)
class Findings:
    """For one maze. An analysis that was refused leaves its reason, and the others go on."""

    task: Task
    price: Price | Refusal
    interference: list[tuple[Cell, ...]] | Refusal
    aliasing: list[Aliasing] | Refusal


def examine(task: Task, delay: int, teammates: bool, budget: int) -> Findings:
    def attempt(analysis: Callable[..., Any], **options: Any) -> Any:
        try:
            return analysis(task, budget=budget, **options)
        except (TooLarge, Unsolvable) as refusal:
            return refusal.with_traceback(None)  # which would keep the search's tables alive

    price = attempt(price_of_selfishness)
    goals: GoalChoice = "optimal" if isinstance(price, Price) else "nearest"
    states = attempt(interference_states, delay=delay, goals=goals)
    return Findings(task, price, states, attempt(aliasing, teammates=teammates, goals=goals))


def in_full(found: Findings) -> Iterator[str]:
    yield f"lower bound: {formatting.counted(lower_bound(found.task), 'step')}"
    yield from _price_in_words(found.price, found.task)
    if isinstance(found.interference, list):
        yield "interference states:"
        yield _by_agent([[" ".join(map(_spelt, own)) or "none"] for own in found.interference])
    else:
        yield f"interference states: unknown; {found.interference}"
    if isinstance(found.aliasing, list):
        yield "aliasing:"
        yield _by_agent([_aliasing_in_words(own) for own in found.aliasing])
    else:
        yield f"aliasing: unknown; {found.aliasing}"


def _price_in_words(price: Price | Refusal, task: Task) -> Iterator[str]:
    is_shared = task.mazes[0].shared_goals
    if not isinstance(price, Price):
        if isinstance(price, Unsolvable):
            yield f"optimum: none; {formatting.no_plan(price, task)}"
        else:
            yield f"optimum: unknown; {price}"
        if is_shared:
            yield "without a plan, each agent heads for its nearest goal below"
        return
    yield f"optimum: {formatting.counted(price.optimum, 'step')}"
    if is_shared:
        yield f"selfish: {formatting.counted(price.selfish, 'step')}"
        steps = formatting.counted(price.steps, "step")
        yield f"price of selfishness: {steps} (x{price.ratio:.2f})"
    else:
        yield "price of selfishness: none, since each agent has its own goal"


def _aliasing_in_words(own: Aliasing) -> list[str]:
    route = f"shortest route to {_spelt(own.route[-1])}"
    if not own.needs_memory:
        return [f"needs no memory: a {route} has no alias"]
    return [f"needs memory: every {route} has an alias", *map(_alias_in_words, own.aliases)]


def _alias_in_words(alias: Alias) -> str:
    pairs = zip(alias.actions, alias.cells, strict=True)
    moves = ", ".join(
        f"{formatting.ACTION_NAMES[action]} at {_spelt(cell)}" for action, cell in pairs
    )
    blocks = " ".join(map(_spelt, alias.blocks))
    return f"  {'block' if len(alias.blocks) == 1 else 'blocks'} {blocks}: {moves}"


def _by_agent(lines: list[list[str]]) -> str:
    return formatting.columns(
        [
            ("", "" if number else agent_letter(agent), line)
            for agent, own in enumerate(lines)
            for number, line in enumerate(own)
        ]
    )


def _spelt(cell: Cell) -> str:
    return f"({cell[0]},{cell[1]})"


def in_a_table(pool: list[Findings]) -> str:
    rows = [["maze", "lower bound", "optimum", "price", "interference states", "need memory"]]
    for number, found in enumerate(pool):
        row = [str(number), str(lower_bound(found.task)), "?", "?", "?", "?"]
        if isinstance(found.price, Price):
            row[2:4] = str(found.price.optimum), str(found.price.steps)
        elif isinstance(found.price, Unsolvable):
            row[2:4] = "none", "-"
        if isinstance(found.interference, list):
            row[4] = str(sum(map(len, found.interference)))
        if isinstance(found.aliasing, list):
            needy = [agent for agent, own in enumerate(found.aliasing) if own.needs_memory]
            row[5] = " ".join(map(agent_letter, needy)) or "-"
        rows.append(row)
    note = "\n? would pass --budget" if any("?" in row for row in rows) else ""
    return formatting.columns(rows) + note
