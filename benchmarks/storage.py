"""Reading and writing files, with the memory that each job adds at its peak."""

import operator
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import baselines
import hetero_mazes as hm
from benchmarks.calls import Cost, cost

Jobs = Iterator[tuple[str, Callable[[], object]]]


def text_mazes(folder: Path) -> Jobs:
    for side in (32, 2048):
        path = folder / f"{side}.txt"
        path.write_text(hm.generate("random", side, 26).to_text())
        yield f"Load a text maze: {side}×{side}", partial(hm.load_maze, path)


def movingai_pairs(folder: Path) -> Jobs:
    for side, agents in ((256, 100), (2048, 4096)):
        maze, paths = hm.generate("random", side, agents), (folder / "m.map", folder / "m.scen")
        terrain = b"\n".join(map(bytes, np.where(maze.walls, b"@", b"."))).decode()
        paths[0].write_text(f"type octile\nheight {side}\nwidth {side}\nmap\n{terrain}\n")
        rows = (
            f"0\tm.map\t{side}\t{side}\t{x}\t{y}\t{goal_x}\t{goal_y}\t0\n"
            for (y, x), (goal_y, goal_x) in zip(maze.starts, maze.goals, strict=True)
        )
        paths[1].write_text("version 1\n" + "".join(rows))
        case = f"{side}×{side}, {agents:,} agents"
        yield f"Load a MovingAI pair: {case}", partial(hm.load_movingai, *paths, agents)


def scenarios(folder: Path) -> Jobs:
    vast = hm.generate("random", 2048, 4096)
    routes = zip(vast.starts[:100], vast.goals, strict=False)
    pool = [hm.generate("random", 16, 4, seed) for seed in range(1000)]
    cases = {
        "Yield-v0": "Yield-v0",
        "2048×2048, 4,096 agents": vast,
        "100 mazes of 16×16": pool[:100],
        "1,000 mazes of 16×16": pool,
        "100 mazes on one floor of 2048×2048": [hm.Maze(vast.walls, [a], [b]) for a, b in routes],
    }
    for case, source in cases.items():
        task, path = hm.get_task(source), folder / "scenario.toml"
        path.write_text(task.to_toml())
        yield f"Load a scenario: {case}", partial(hm.get_task, path)
        yield f"to_toml: {case}", task.to_toml


def runs(folder: Path) -> Jobs:
    crowd = hm.generate("random", 16, 4)
    for number, (task, budget) in enumerate(
        [
            ("Doorway-v0", {"episodes": 50_000}),
            ("Doorway-v0", {"episodes": 500_000}),
            (crowd, {"total_steps": 100_000}),
            (crowd, {"total_steps": 1_000_000}),
        ]
    ):
        run, out = baselines.train("joint-q", task, **budget), folder / f"run-{number}"
        mebibytes = sum(array.nbytes for array in run.policy_arrays.values()) / 2**20
        case = f"{len(run.episodes):,} episodes, {mebibytes:.1f} MiB of tables"
        yield f"Save a run: {case}", partial(run.save, out)
        yield f"Load it, with its policy: {case}", lambda out=out: baselines.load(out).policy


def measure() -> list[Cost]:
    with tempfile.TemporaryDirectory() as name:
        return [
            cost(title, operator.call, [job])
            for jobs in (text_mazes, movingai_pairs, scenarios, runs)
            for title, job in jobs(Path(name))
        ]
