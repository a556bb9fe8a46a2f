"""Tabular training through `baselines.train`, in joint steps a second. It has no peer."""

import statistics
import time
from functools import partial

import baselines
import hetero_mazes as hm
from benchmarks.cases import Case, Row, layout, median_rounds
from benchmarks.envs import vector_rate

GOAL = 20e6  # with two agents
SEEDS = range(100, 103)


def rate(algorithm: str, task: hm.Task, steps: int, seed: int) -> float:
    began = time.perf_counter()
    run = baselines.train(algorithm, task, seed=seed, total_steps=steps, tests=0)
    return float(run.episodes["total_steps"].iloc[-1] / (time.perf_counter() - began))


def measure() -> list[Row]:
    crowd = hm.get_task(hm.Maze(*layout(Case(32, 8, 0), SEEDS[0])), name="32×32, 8 agents")
    rows = []
    for task, steps in ((hm.get_task("Doorway-v0"), 10**7), (crowd, 10**6)):
        for algorithm in ("independent-q", "joint-q", "entropy-q", "pmrl-om-q", "residual-q"):
            baselines.train(algorithm, task, episodes=60)  # compiles
            ours = statistics.median(rate(algorithm, task, steps, seed) for seed in SEEDS)
            # residual-q makes many updates for each step.
            goal = (
                ("fixed goal", GOAL, 1)
                if task.num_agents == 2 and algorithm != "residual-q"
                else ()
            )
            rows.append(Row(f"{algorithm}: {task.name}", ours, *goal))
    engine_alone = partial(vector_rate, hm.get_task("Doorway-v0", observation="positions"), "uint8")
    return [*rows, Row("The engine alone: Doorway-v0", median_rounds(engine_alone)[0] / 2)]
