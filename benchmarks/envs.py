"""The env interfaces beside POGEMA's PettingZoo interface, in agent-steps a second."""

from collections import deque
from functools import partial

import numpy as np

import hetero_mazes as hm
from benchmarks.cases import (
    HUGE,
    LARGE,
    MAX_CYCLES,
    SMALL,
    Case,
    Rate,
    Row,
    batch_steps_a_second,
    calls_a_second,
    layout,
    median_rounds,
    parallel_rate,
)
from benchmarks.peers import peer_rate

SEED = 101  # of the mazes


def task_for(case: Case) -> hm.Task:
    maze = hm.Maze(*layout(case, SEED))
    return hm.get_task(maze, view_radius=case.radius, on_goal="roam", max_cycles=MAX_CYCLES)


def aec_rate(task: hm.Task) -> float:
    env = hm.env(task)
    env.reset(seed=0)
    actions = deque(np.random.default_rng(0).integers(5, size=4099).tolist())

    def turn() -> None:
        _, _, terminated, truncated, _ = env.last()
        actions.rotate()
        env.step(None if terminated or truncated else actions[0])
        if not env.agents:
            env.reset()

    return calls_a_second(turn)


def joint_rate(task: hm.Task) -> float:
    env = hm.joint_env(task)
    env.reset(seed=0)
    actions = deque(np.random.default_rng(0).integers(5, size=(1024, task.num_agents)))

    def step() -> None:
        actions.rotate()
        if any(env.step(actions[0])[2:4]):
            env.reset()

    return calls_a_second(step) * task.num_agents


def vector_rate(task: hm.Task, dtype: str, threads: int = 1, copies: int = 0) -> float:
    copies = copies or max(64, 2048 // task.num_agents)
    env = hm.vector_env(task, copies, threads, dtype=dtype)
    env.reset(seed=0)
    return batch_steps_a_second(env, 5, (copies, task.num_agents)) * copies * task.num_agents


# How to time each interface, and its targets where they are above the usual twice the peer.
INTERFACES = {
    "parallel_env": (lambda task: parallel_rate(hm.parallel_env(task)), {SMALL: 6, LARGE: 6}),
    "env (AEC)": (aec_rate, {}),
    "joint_env": (joint_rate, {}),
    "vector_env, float32": (partial(vector_rate, dtype="float32"), {}),
    "vector_env, uint8": (partial(vector_rate, dtype="uint8"), {LARGE: 100}),
}


def pogema(call: str, case: Case) -> Rate:
    return partial(peer_rate, "pogema", call, *case, SEED)


def measure() -> list[Row]:
    rows = []
    for case in (SMALL, LARGE, HUGE):
        rates = (partial(rate, task_for(case)) for rate, _ in INTERFACES.values())
        peer, *ours = median_rounds(pogema("step", case), *rates)
        for (name, (_, targets)), rate in zip(INTERFACES.items(), ours, strict=True):
            rows.append(Row(f"{name}: {case}", rate, "POGEMA", peer, targets.get(case, 2)))
    return rows
