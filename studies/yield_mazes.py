"""Prints the tables of docs/pmrl-plus.md on generated mazes: `python studies/yield_mazes.py`.

Each run is measured and dropped, not saved by a sweep: its episodes would fill gigabytes.
"""

from pathlib import Path
from typing import Any, NamedTuple

import joblib
import pandas as pd
import tyro

import baselines
import hetero_mazes as hm
from baselines.experiments.measuring.intervals import estimate
from hetero_mazes.validation import refuse_unknown

FIRST_MAZE = 1000  # the bids were tuned on seeds below 100
TEAMS = (2, 3, 4)
PHASES = ("First maze", "Changed", "Changed back")
RULES: dict[str, Any] = {"can_stop": False, "goal_reward": 10, "max_cycles": 50}


class Learner(NamedTuple):
    algorithm: str
    settings: dict[str, Any] = {}  # noqa: RUF012
    reward_on: str = "arrival"
    second_agents_block: int = 1
    phases: int = len(PHASES)


LEARNERS = {
    "pmrl-plus": Learner("pmrl-plus"),
    "pmrl-om": Learner("pmrl-om", phases=1),
    "a3c": Learner("a3c", phases=1),
    "ippo, team reward": Learner("ippo", reward_on="team"),
    "mappo, team reward": Learner("mappo", reward_on="team"),
    "pmrl-plus, team_bids=False": Learner("pmrl-plus", {"team_bids": False}, phases=1),
    "pmrl-plus, coarse B": Learner(
        "pmrl-plus", {"hidden_units": 64}, second_agents_block=2, phases=1
    ),
}


def mazes_for(agents: int, seed: int) -> list[hm.Maze]:
    """One for each phase. Selfishness costs at least 2 steps in all of them."""
    first = hm.generate("yield", size=8, num_agents=agents, seed=seed)
    versions = (hm.change_maze(first, seed=attempt) for attempt in range(10_000))
    costly = (m for m in versions if hm.price_of_selfishness(m, can_stop=False).steps >= 2)
    return [first, next(costly), first]


def measure(label: str, agents: int, seed: int, steps: int) -> list[dict[str, Any]]:
    """A row for each phase, with the makespan of its last test."""
    learner = LEARNERS[label]
    first, *later = mazes_for(agents, seed)[: learner.phases]
    task = hm.get_task(
        first,
        changes=[(steps * phase, maze) for phase, maze in enumerate(later, 1)],
        coarsen=(1, learner.second_agents_block, 1, 1)[:agents],
        reward_on=learner.reward_on,
        **RULES,
    )
    settings: dict[str, Any] = learner.settings | {"total_steps": steps * learner.phases}
    run = baselines.train(learner.algorithm, task, seed=seed, tests=1, **settings)
    last = baselines.summarize(run).set_index("phase")
    return [
        {
            "learner": label,
            "agents": agents,
            "seed": seed,
            "phase": PHASES[phase],
            "optimum": hm.solve(task, phase=phase).makespan,
            "selfish": hm.selfish_makespan(task, phase=phase),
            "makespan": last["makespan"][phase],
            "success": last["success_rate"][phase],
        }
        for phase in range(learner.phases)
    ]


def cell(runs: pd.DataFrame) -> str:
    """A run that fails, or is slower than selfish agents, closes none of the gap."""
    closed = ((runs.selfish - runs.makespan) / (runs.selfish - runs.optimum)).clip(lower=0)
    mean, low, high = estimate(closed, trim=0)
    optimal, worse = (runs.makespan == runs.optimum).sum(), (runs.makespan > runs.selfish).sum()
    return f"{mean:.0%} [{low:.0%}, {high:.0%}]; {optimal} / {worse} / {len(runs)}"


def main(
    mazes: int = 10,
    steps: int = 600_000,
    learners: tuple[str, ...] = tuple(LEARNERS),
    out: Path = Path("runs/yield_mazes.csv"),
    jobs: int = -1,
) -> None:
    """Compare pmrl-plus with its rivals on mazes that change, and change back.

    Args:
        mazes: For each size of team.
        steps: In each phase.
        learners: Their labels.
        out: Gets a row for each run and phase.
        jobs: Runs at once; -1 uses all cores.
    """
    refuse_unknown("learner", learners, LEARNERS)
    out.parent.mkdir(parents=True, exist_ok=True)
    work = [
        joblib.delayed(measure)(label, agents, seed, steps)
        for label in learners
        for seed in range(FIRST_MAZE, FIRST_MAZE + mazes)
        for agents in TEAMS
    ]
    finished = joblib.Parallel(jobs, return_as="generator", verbose=1)(work)
    for count, rows in enumerate(finished):  # saved as they come, in case the study is stopped
        pd.DataFrame(rows).to_csv(out, mode="a" if count else "w", header=not count, index=False)
    print_tables(pd.read_csv(out))


def print_tables(runs: pd.DataFrame) -> None:
    print("The gap closed; then optimal / slower than selfish / all runs\n")
    cells = runs.groupby(["learner", "phase", "agents"], sort=False).apply(cell)
    print(cells.unstack(sort=False).reset_index().to_markdown(index=False))


if __name__ == "__main__":
    tyro.cli(main)
