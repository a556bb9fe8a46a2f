"""Prints the tables of docs/residual-q.md: `python studies/residual_q.py --help`.

Each run is measured and dropped, not saved by a sweep: joint-q's tables would fill gigabytes.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import joblib
import numpy as np
import pandas as pd
import tyro

import baselines
import hetero_mazes as hm
from baselines.experiments.measuring.intervals import estimate
from baselines.experiments.reporting.formatting import with_interval
from baselines.experiments.reporting.tables import to_markdown

Part = Literal["rooms", "small", "four", "slip", "ends", "door", "floors"]

FIRST_MAZE = 10_000  # the defaults were tuned on seeds below 1,000
EXPLORING, GREEDY = 300, 100  # episodes, as in Arai and Xu
STREAK = 10  # passing tests running
DOORWAY = hm.get_task("Doorway-v0")
RULES = ("reward_on", "goal_reward", "collision_reward", "wall_reward", "max_cycles")


class Learner(NamedTuple):
    algorithm: str
    settings: dict[str, Any] = {}  # noqa: RUF012
    keywords: dict[str, Any] = {}  # noqa: RUF012


RIVALS = {
    "joint-q": Learner("joint-q"),
    "joint-q, replay": Learner("joint-q", {"replays": 5}),
    "joint-q, optimism and replay": Learner("joint-q", {"replays": 5, "optimistic": True}),
    "entropy-q": Learner("entropy-q"),
    "entropy-q, expanded": Learner("entropy-q", {"bootstrap": "expanded"}),
    "residual-q": Learner("residual-q"),
}
WITHOUT = {
    "without Δ": Learner("residual-q", {"expand": "never"}),
    "without optimism": Learner("residual-q", {"initial_q": 0.1}),
    "without replay": Learner("residual-q", {"replays": 0}),
    "without hysteresis": Learner("residual-q", {"alpha_down": 0.6}),
    "without yielding": Learner("residual-q", {"alpha_down": 0.09, "yielding": 0}),
    "without the discounted penalty": Learner("residual-q", {"discount_penalty": False}),
    "without rows when blocked": Learner("residual-q", {"expand": "collided"}),
}
# Optimism would have joint-q try every one of millions of states.
RIVALS_OF_FOUR = {label: each for label, each in RIVALS.items() if "optimism" not in label}
SLIP_ALONE = {"residual-q, no collisions": Learner("residual-q", {}, {"collisions": "none"})}


class Trial(NamedTuple):
    task: hm.Task
    seed: int
    later: hm.Maze | None = None  # what the maze changes to


def two_rooms(
    count: int,
    size: int = 10,
    agents: int = 2,
    slip: float = 0.0,
    change: Callable[[hm.Maze, int], hm.Maze] | None = None,
) -> Iterator[Trial]:
    """One run on each maze, under the rules and rewards of Doorway-v0."""
    for seed in range(FIRST_MAZE, FIRST_MAZE + count):
        maze = hm.generate("doorway", size=size, num_agents=agents, seed=seed)
        task = hm.get_task(maze, slip=slip, **{name: getattr(DOORWAY, name) for name in RULES})
        yield Trial(task, seed, change(maze, seed) if change else None)


def with_new_ends(maze: hm.Maze, seed: int) -> hm.Maze:
    return hm.change_maze(maze, "both", seed)


def with_door_moved(maze: hm.Maze, seed: int) -> hm.Maze:
    """Half the wall away, or further on if a goal would block it there."""
    along = int(maze.walls.sum(axis=1).max() > 1)
    for shift in range(maze.shape[along] // 2, maze.shape[along]):
        moved = hm.Maze(np.roll(maze.walls, shift, along), maze.starts, maze.goals)
        with suppress(hm.Unsolvable):
            hm.solve(moved)
            return moved
    raise ValueError(f"maze {seed} has no other place for its door")


def measure(learner: Learner, trial: Trial) -> "pd.Series[Any]":
    """The measures of one run's last phase."""
    task, before = trial.task.replace(**learner.keywords), 0
    given: dict[str, Any] = {"seed": trial.seed, **learner.settings}
    if trial.later:
        # Changes go by steps, so a first run finds the step at which this one has had its episodes.
        before = EXPLORING
        unchanged: dict[str, Any] = given | {"episodes": before, "explore_for": 1, "tests": 0}
        first = baselines.train(learner.algorithm, task, **unchanged)
        task = task.replace(changes=[(first.episodes["total_steps"].iloc[-1], trial.later)])
    episodes = before + EXPLORING + GREEDY
    given |= {"episodes": episodes, "explore_for": 1 - GREEDY / episodes}
    run = baselines.train(learner.algorithm, task, tests=episodes, **given)  # one after each
    return baselines.summarize(run, per_run=True, streak=STREAK).iloc[-1]


def table_row(runs: pd.DataFrame) -> dict[str, str]:
    """A run that is never steady is charged all its episodes."""
    return {
        "Steady from": with_interval(estimate(runs["episodes_to_steady"], trim=0), ".0f"),
        "Never steady": f"{runs['never_steady'].sum()}",
        "Ends optimal": f"{runs['ends_optimal'].mean():.1%}",
        "Success": f"{runs['success_rate'].mean():.1%}",
        "Ratio": f"{runs['makespan_ratio'].median():.2f}",
        "Rows": f"{runs['table_rows'].mean():,.0f}",
    }


def compare(title: str, trials: list[Trial], learners: dict[str, Learner], jobs: int) -> None:
    rows = []
    for label, learner in learners.items():
        work = (joblib.delayed(measure)(learner, trial) for trial in trials)
        runs = pd.DataFrame(joblib.Parallel(jobs)(work))
        rows.append({"Learner": label, **table_row(runs)})
    exact = (runs["reference"] == "optimum").sum()
    print(f"\n{title}: {len(trials)} runs, {exact} of them against an exact optimum\n")
    print(to_markdown(pd.DataFrame(rows)), flush=True)


def main(
    parts: tuple[Part, ...] = get_args(Part),
    floors: tuple[Path, ...] = (),
    runs: int = 200,
    jobs: int = -1,
) -> None:
    """Compare residual-q with joint-q and entropy-q.

    Args:
        parts: The tables to make.
        floors: Task files, each of which gets a table.
        runs: Mazes for the first two tables. Floors get half as many seeds, the rest a quarter.
        jobs: Runs at once; -1 uses all cores.
    """
    few = max(runs // 4, 1)
    tables = {
        "rooms": ("10×10", two_rooms(runs), RIVALS | WITHOUT),
        "small": ("7×7", two_rooms(runs, size=7), RIVALS),
        "four": ("Four agents, 7×7", two_rooms(few, size=7, agents=4), RIVALS_OF_FOUR),
        "slip": ("slip=0.1", two_rooms(few, slip=0.1), SLIP_ALONE | RIVALS),
        "ends": ("New starts and goals", two_rooms(few, change=with_new_ends), RIVALS),
        "door": ("The door moves", two_rooms(few, change=with_door_moved), RIVALS),
    }
    floor_tasks = [hm.get_task(path) for path in floors if "floors" in parts]
    for part, (title, trials, learners) in tables.items():
        if part in parts:
            compare(title, list(trials), learners, jobs)
    for task in floor_tasks:
        seeds = range(FIRST_MAZE, FIRST_MAZE + 2 * few)
        compare(task.name, [Trial(task, seed) for seed in seeds], RIVALS, jobs)


if __name__ == "__main__":
    tyro.cli(main)
