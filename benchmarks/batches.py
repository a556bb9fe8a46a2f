"""`vector_env` beside the best that else is possible, in agent-steps a second."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from types import FunctionType

import hetero_mazes as hm
from benchmarks.cases import HUGE, LARGE, SMALL, Case, Row, calls_a_second, in_turns, parallel_rate
from benchmarks.envs import task_for, vector_rate
from benchmarks.peers import peer_rate
from hetero_mazes.engine import drawing, jitable, simd, spatial_index

VAST, WIDE = Case(1024, 1000, 5), Case(32, 8, 15)


def fill_rate(task: hm.Task, copies: int) -> float:
    """As many observations a second as NumPy can write, with nothing to work out."""
    observations, _ = hm.vector_env(task, copies).reset()
    return calls_a_second(lambda: observations.fill(1)) * copies * task.num_agents


def crowded(shared_goals: bool) -> hm.Task:
    maze = hm.generate("random", 200, 2000, shared_goals=shared_goals)
    return hm.get_task(maze, view_radius=5, on_goal="roam")


def compile_without_simd() -> None:
    """Use copies of the plain definitions, which have no overloads. It needs a new process."""
    for user, name in ((spatial_index, "in_range_mask"), (drawing, "copy_bit")):
        plain = FunctionType(getattr(simd, name).__code__, vars(simd), f"plain_{name}")
        setattr(user, name, jitable(plain))


def gain_of_simd(case: Case) -> Row:
    rate = partial(vector_rate, task_for(case), "uint8")
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), compile_without_simd
    ) as plain:
        name = f"uint8: {case}, 64 copies"
        return in_turns(name, rate, "without SIMD", lambda: plain.submit(rate).result(), 4 / 3)


def measure() -> list[Row]:
    small, large, vast, wide = map(task_for, (SMALL, LARGE, VAST, WIDE))
    in_bytes = partial(vector_rate, dtype="uint8")
    return [
        in_turns(
            f"uint8: {SMALL}, 1,024 copies",
            partial(in_bytes, small),
            "Jumanji's Connector",
            partial(peer_rate, "jumanji", SMALL.side, SMALL.agents, 1024),
            1.25,
        ),
        in_turns(
            f"float32: {WIDE}, 256 copies",
            partial(vector_rate, wide, "float32"),
            "NumPy's fill",
            partial(fill_rate, wide, 256),
            0.5,
        ),
        *(
            in_turns(
                f"uint8: {case}, {10 * copies:,} copies",
                partial(in_bytes, task, copies=10 * copies),
                f"{copies:,} copies",
                partial(in_bytes, task, copies=copies),
                0.5,
            )
            for case, task, copies in ((SMALL, small, 1024), (LARGE, large, 64))
        ),
        in_turns(
            f"uint8: {VAST}, 64 copies",
            partial(in_bytes, vast),
            "32×32",
            partial(in_bytes, large),
            1 / 3,
        ),
        in_turns(
            "uint8: 200×200, 2,000 agents, shared goals",
            partial(in_bytes, crowded(shared_goals=True), copies=2),
            "own goals",
            partial(in_bytes, crowded(shared_goals=False), copies=2),
            0.1,
        ),
        *map(gain_of_simd, (LARGE, HUGE)),
        *(
            in_turns(
                f"uint8, 2 threads: {case}, {copies:,} copies",
                partial(in_bytes, task, threads=2, copies=copies),
                "one thread",
                partial(in_bytes, task, copies=copies),
                1.6,
            )
            for case, task, copies in (
                (SMALL, small, 1024),
                (LARGE, large, 64),
                (LARGE, large, 512),
            )
        ),
        in_turns(
            "for scale, parallel_env: Warehouse-v0",
            lambda: parallel_rate(hm.parallel_env("Warehouse-v0", on_goal="roam")),
            "RWARE, tiny, 8 agents",
            partial(peer_rate, "rware", 8),
            2,
        ),
    ]
