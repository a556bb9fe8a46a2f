"""Drawing again when a draw fails, and giving up soon when none can succeed."""

from collections.abc import Callable

from hetero_mazes.maze import Maze

_MOST_ATTEMPTS = 1000
_LEAST_PATIENCE = 3
_CELLS_OVER_ALL_ATTEMPTS = 10**6
_CELLS_TO_AN_AGENT = 100  # what an agent costs an attempt


class NoRoom(Exception):
    """The starts and goals did not fit in this attempt."""


def first_success(attempt: Callable[[], Maze | None], cells: int, agents: int) -> Maze | None:
    """Draw until a maze is kept. A large map that lacks room is given up after a few draws."""
    work = cells + _CELLS_TO_AN_AGENT * agents
    patience = max(_LEAST_PATIENCE, _CELLS_OVER_ALL_ATTEMPTS // work)
    for _ in range(_MOST_ATTEMPTS):
        try:
            if maze := attempt():
                return maze
        except NoRoom:
            patience -= 1
            if not patience:
                break
    return None
