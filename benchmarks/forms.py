"""Each form of view in agent-steps a second, and `reset` and `state` in calls, beside POGEMA."""

from functools import partial

import hetero_mazes as hm
from benchmarks.cases import HUGE, LARGE, PARALLEL_RATES, SMALL, Case, Row, in_turns, median_rounds
from benchmarks.envs import pogema, task_for, vector_rate

MIDDLE = Case(24, 12, 4)
FORMS = {
    "flat": {},
    "grid": {"observation": "grid"},
    "grid, two radii": {"observation": "grid", "view_radius": (2, 4) * 6},
    "coarse": {"coarsen": 2},
    "whole map": {"view_radius": None},
    "whole map, coarse": {"view_radius": None, "coarsen": 3},
    "positions": {"view_radius": None, "observation": "positions"},
}


def single_rate(call: str, task: hm.Task) -> float:
    return PARALLEL_RATES[call](hm.parallel_env(task))


def measure() -> list[Row]:
    tasks = {form: task_for(MIDDLE).replace(**keywords) for form, keywords in FORMS.items()}
    rates = {
        f"parallel_env, {form}": partial(single_rate, "step", task) for form, task in tasks.items()
    }
    rates |= {
        f"vector_env, {form}": partial(vector_rate, task, "float32") for form, task in tasks.items()
    }
    peer, *ours = median_rounds(pogema("step", MIDDLE), *rates.values())
    rows = [
        Row(f"{name}: {MIDDLE}", rate, "POGEMA", peer, 2)
        for name, rate in zip(rates, ours, strict=True)
    ]
    return rows + [
        in_turns(
            f"{call}(): {case}",
            partial(single_rate, call, task_for(case)),
            "POGEMA",
            pogema(call, case),
            2,
        )
        for call in ("reset", "state")
        for case in (SMALL, LARGE, HUGE)
    ]
