"""What the built-in algorithms' settings have in common."""

from dataclasses import field
from typing import TypeVar, cast, dataclass_transform

from pydantic import ConfigDict
from pydantic.dataclasses import dataclass

from hetero_mazes.limits import MAX_COUNT
from hetero_mazes.validation import Positive

T = TypeVar("T")

DEFAULT_EPISODES, DEFAULT_TESTS = 400, 20


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
def settings(cls: type[T]) -> type[T]:
    """Make a class an immutable, validated dataclass, for Python, the command line and run.json."""
    return cast(
        type[T],
        dataclass(
            cls, frozen=True, kw_only=True, config=ConfigDict(extra="forbid", validate_default=True)
        ),
    )


@settings
class EpisodicBudget:
    """How long to train, for an algorithm that plays one episode at a time."""

    episodes: Positive | None = None
    """Episodes to play: 400, unless total_steps is given."""
    total_steps: Positive | None = None
    """Joint steps to play instead. The episode that reaches them is played out."""

    def __post_init__(self) -> None:
        if self.episodes and self.total_steps:
            raise ValueError("give episodes or total_steps, not both")
        if not self.total_steps:
            object.__setattr__(self, "episodes", self.episodes or DEFAULT_EPISODES)

    def limits(self, share: float = 1.0) -> tuple[int, int]:
        """The counts of episodes and of steps at which `share` of the budget is spent."""
        episodes, steps = (
            MAX_COUNT if limit is None else round(limit * share)
            for limit in (self.episodes, self.total_steps)
        )
        return episodes, steps
