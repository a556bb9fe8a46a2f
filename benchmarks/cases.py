"""The mazes and actions that every library is timed on. It needs only NumPy, as peers import it."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

WALL_SHARE = 0.3
MAX_CYCLES = 256
SECONDS = 0.3  # for one round of one case
ROUNDS = 5

Rate = Callable[[], float]


class Row(NamedTuple):
    """A rate of ours, beside a peer's if there is one."""

    case: str
    rate: float
    peer: str = ""
    peers_rate: float = 0
    target: float = 0  # for the ratio of the two

    def cells(self) -> dict[str, str]:
        cells = {"Case": self.case, "Ours": f"{self.rate:,.0f}"}
        if self.peer:
            ratio = self.rate / self.peers_rate
            cells |= {
                "Beside": self.peer,
                "Its rate": f"{self.peers_rate:,.0f}",
                "Ratio": f"{ratio:.2f}×" if ratio < 10 else f"{ratio:.0f}×",
                "Target": f"{self.target:.2f}".rstrip("0").rstrip(".")
                + "× "
                + verdict(ratio >= self.target),
            }
        return cells


def median_rounds(*rates: Rate) -> list[float]:
    """All take turns. The median round of each leaves out a first one that compiles."""
    return np.median([[rate() for rate in rates] for _ in range(ROUNDS)], axis=0).tolist()


def in_turns(case: str, ours: Rate, peer: str, theirs: Rate, target: float) -> Row:
    rate, peers_rate = median_rounds(ours, theirs)
    return Row(case, rate, peer, peers_rate, target)


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


class Case(NamedTuple):
    side: int
    agents: int
    radius: int

    def __str__(self) -> str:
        return f"{self.side}×{self.side}, {self.agents} agents, radius {self.radius}"


SMALL, LARGE, HUGE = Case(8, 2, 2), Case(32, 64, 5), Case(256, 640, 5)


def layout(case: Case, seed: int) -> tuple[np.ndarray, list[list[int]], list[list[int]]]:
    """Random walls, and starts and goals in the region around the centre."""
    rng = np.random.default_rng(seed)
    while True:
        walls = rng.random((case.side, case.side)) < WALL_SHARE
        centre = (case.side // 2,) * 2
        walls[centre] = False
        region, frontier = {centre}, deque([centre])
        while frontier:
            row, col = frontier.popleft()
            for cell in ((row - 1, col), (row + 1, col), (row, col - 1), (row, col + 1)):
                if min(cell) >= 0 and max(cell) < case.side and not walls[cell]:
                    frontier.extend({cell} - region)
                    region.add(cell)
        if len(region) > walls.size / 2:
            cells = rng.permutation(sorted(region)).tolist()
            return walls, cells[: case.agents], cells[case.agents : 2 * case.agents]


def calls_a_second(call: Callable[[], Any]) -> float:
    """For `SECONDS`, after one call that may compile."""
    call()
    calls, batch, began = 0, 1, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < SECONDS:
        for _ in range(batch):
            call()
        calls, batch = calls + batch, 1 + calls // 8
    return calls / elapsed


def batch_steps_a_second(env: Any, actions: int, shape: tuple[int, ...]) -> float:
    """For an env that restarts its own copies."""
    drawn = deque(np.random.default_rng(0).integers(actions, size=(67, *shape)))

    def step() -> None:
        drawn.rotate()
        env.step(drawn[0])

    return calls_a_second(step)


def parallel_rate(env: Any) -> float:
    """Agent-steps a second through PettingZoo's parallel interface, resets included."""
    names = env.possible_agents
    drawn = np.random.default_rng(0).integers(5, size=(4096 // len(names) + 64, len(names)))
    actions = deque(dict(zip(names, row, strict=True)) for row in drawn.tolist())
    env.reset(seed=0)

    def step() -> None:
        actions.rotate()
        env.step(actions[0])
        if not env.agents:
            env.reset()

    return calls_a_second(step) * len(names)


def reset_rate(env: Any) -> float:
    return calls_a_second(env.reset)


def state_rate(env: Any) -> float:
    env.reset()
    return calls_a_second(env.state)


PARALLEL_RATES = {"step": parallel_rate, "reset": reset_rate, "state": state_rate}
