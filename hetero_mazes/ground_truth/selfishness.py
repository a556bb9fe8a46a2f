"""What a team loses if everyone heads for the nearest free goal."""

from dataclasses import dataclass
from typing import Any

from hetero_mazes.planning.budget import DEFAULT_BUDGET
from hetero_mazes.planning.search import solve
from hetero_mazes.planning.selfish import selfish_makespan
from hetero_mazes.registry import DEFAULT_TASK, TaskLike, get_task


@dataclass(frozen=True)
class Price:
    """`selfish` ignores collisions, so the true price is at least `steps`, and never negative."""

    selfish: int
    optimum: int

    @property
    def steps(self) -> int:
        return max(self.selfish - self.optimum, 0)

    @property
    def ratio(self) -> float:
        return 1 + self.steps / self.optimum


def price_of_selfishness(
    task: TaskLike = DEFAULT_TASK, *, budget: int = DEFAULT_BUDGET, **keywords: Any
) -> Price:
    """`selfish_makespan` against the optimum. Own goals leave no choice, and so have no price."""
    task = get_task(task, **keywords)
    optimum = solve(task, budget=budget).makespan
    return Price(selfish_makespan(task), optimum)
