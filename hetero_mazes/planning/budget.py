"""The planner's limit on time and memory, and the two errors for having no plan."""

from dataclasses import dataclass

DEFAULT_BUDGET = 1_000_000_000
COST_OF_A_BYTE = 2
COST_OF_BFS = 10  # for each cell, including the bytes that store its distance


class Unsolvable(ValueError):
    """No actions bring all agents to goals under the task's rules."""


class TooLarge(ValueError):
    """A search or an analysis would pass its budget."""


@dataclass
class Budget:
    """One limit for both time and memory: an elementary check costs 1, and a byte 2."""

    limit: int
    purpose: str
    advice: str = "use fewer agents or raise budget"
    spent: int = 0

    @property
    def left(self) -> int:
        return self.limit - self.spent

    def spend(self, amount: int) -> None:
        """Call this before allocating, so that a refusal costs nothing."""
        self.spent += amount
        if self.left < 0:
            raise TooLarge(
                f"{self.purpose} needs more than the budget of {self.limit:,}; {self.advice}"
            )
