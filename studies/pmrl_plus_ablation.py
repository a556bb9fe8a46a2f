"""Prints the ablation in docs/pmrl-plus.md: `python studies/pmrl_plus_ablation.py`.

Each variant leaves out one of pmrl-plus's changes, on the kind of task that the change is for.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import pandas as pd
import tyro

import baselines
import hetero_mazes as hm
from baselines.config.settings import settings
from baselines.deep.pmrl_plus import PmrlPlus
from hetero_mazes.validation import refuse_unknown

FIRST_SEED = 1000  # of runs and of mazes; the method was tuned on seeds below 100


@settings
class Ablated(PmrlPlus):
    """pmrl-plus without a part that has no setting of its own."""

    without: str = ""

    def make_trainer(self, *arguments: Any) -> Any:
        trainer: Any = super().make_trainer(*arguments)
        if self.without == "shrinking":
            trainer.after_change = 1.0
        elif self.without:
            trainer.search = trainer.search._replace(**{self.without: _OFF[self.without]})
        return trainer


_OFF = {"late_pay": 0.0, "novelty_power": 0}


class Case(NamedTuple):
    task: Callable[[int], hm.Task]  # by seed
    steps: int
    variants: dict[str, dict[str, Any]]


def _four_agents(seed: int) -> hm.Task:
    maze = hm.generate("yield", size=8, num_agents=4, seed=seed)
    return hm.get_task(maze, can_stop=False, goal_reward=10, max_cycles=50)


CASES = {
    "change": Case(
        lambda _: hm.get_task("YieldSimple-v0", change_at=300_000),
        600_000,
        {
            "all of it": {},
            "soften_on_switch=False": {"soften_on_switch": False},
            "no shrinking after a change": {"without": "shrinking"},
            "notice_changes=False": {"notice_changes": False},
        },
    ),
    "hard-change": Case(
        lambda _: hm.get_task("Yield-v0", coarsen=1, change_at=800_000),
        1_400_000,
        {"all of it": {}, "no shrinking after a change": {"without": "shrinking"}},
    ),
    "yield": Case(
        lambda _: hm.get_task("YieldSimple-v0", phase=0),
        200_000,
        {
            "all of it": {},
            "others_pay=True": {"others_pay": True},
            "contested_bids=False": {"contested_bids": False},
            "input_gain=None": {"input_gain": None},
            "learning_rate=0.0007": {"learning_rate": 0.0007},
        },
    ),
    "crossing": Case(
        lambda _: hm.get_task(hm.Maze.from_text("A..*\n....\nB..*"), max_cycles=30),
        120_000,
        {"all of it": {}, "never gives up a goal": {"patience": 10**9}},
    ),
    "four": Case(
        _four_agents,
        300_000,
        {
            "all of it": {},
            "team_bids=False": {"team_bids": False},
            "no pay for novelty": {"without": "novelty_power"},
            "no pay for a late arrival": {"without": "late_pay"},
        },
    ),
}


def measure(case: str, variant: str, seed: int) -> dict[str, Any]:
    """The last phase's last test."""
    make_task, steps, variants = CASES[case]
    task = make_task(seed)
    dense: dict[str, Any] = {"lstm": None, "total_steps": steps}
    run = baselines.train(Ablated(**dense, **variants[variant]), task, seed=seed, tests=1)
    makespan = baselines.summarize(run, per_run=True)["makespan"].iloc[-1]
    optimum = hm.solve(task, phase=run.last_phase).makespan
    return {"case": case, "variant": variant, "seed": seed, "excess": makespan - optimum}


def main(
    cases: tuple[str, ...] = tuple(CASES),
    seeds: int = 6,
    out: Path = Path("runs/pmrl_plus_ablation.csv"),
    jobs: int = -1,
) -> None:
    """Leave out each of pmrl-plus's changes in turn.

    Args:
        cases: Their names.
        seeds: Runs of each variant.
        out: Gets a row for each run.
        jobs: Runs at once; -1 uses all cores.
    """
    refuse_unknown("case", cases, CASES)
    out.parent.mkdir(parents=True, exist_ok=True)
    work = [
        joblib.delayed(measure)(case, variant, seed)
        for seed in range(FIRST_SEED, FIRST_SEED + seeds)
        for case in cases
        for variant in CASES[case].variants
    ]
    for count, row in enumerate(joblib.Parallel(jobs, return_as="generator")(work)):
        pd.DataFrame([row]).to_csv(out, mode="a" if count else "w", header=not count, index=False)
    excess = pd.read_csv(out).groupby(["case", "variant"], sort=False)["excess"]
    table = excess.agg(optimal=lambda steps: (steps == 0).sum(), runs="size", each=list)
    print(table.reset_index().to_markdown(index=False))


if __name__ == "__main__":
    tyro.cli(main)
