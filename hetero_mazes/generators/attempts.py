"""Rejection sampling, which gives up early when no attempt is likely to succeed."""

from collections.abc import Callable

from hetero_mazes.maze import Maze

_MAX_ATTEMPTS = 1000
_MIN_PATIENCE = 3
_CELLS_OVER_ALL_ATTEMPTS = 10**6
_CELLS_TO_AN_AGENT = 100  # an agent adds as much work to an attempt as this many cells


class NoRoom(Exception):
    """The starts and goals did not fit in this attempt."""


def first_success(attempt: Callable[[], Maze | None], cells: int, agents: int) -> Maze | None:
    """Draw until a maze is kept. A large map that lacks room is given up after a few draws."""
    work = cells + _CELLS_TO_AN_AGENT * agents
    patience = max(_MIN_PATIENCE, _CELLS_OVER_ALL_ATTEMPTS // work)
    for _ in range(_MAX_ATTEMPTS):
        try:
            if maze := attempt():
                return maze
        except NoRoom:
            patience -= 1
            if not patience:
                break
    return None
