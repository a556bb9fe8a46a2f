"""Whole jobs, each in a new process, with the peak memory of the largest process."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.cases import verdict

STUDY = 'algorithms = ["joint-q", "entropy-q"]\ntasks = ["Doorway-v0"]\nseeds = 500\n'
MANY_TASKS = """
names = [f"maze-{seed}.txt" for seed in range(250)]
for seed, name in enumerate(names):
    open(name, "w").write(hm.generate("random", 7, 2, seed).to_text())
open("many.toml", "w").write(f'algorithms = ["joint-q", "entropy-q"]\\ntasks = {names}\\nseeds = 2')
"""
MAZES_HELP = "from hetero_mazes.cli import main; main(['--help'])"
FIRST_STEP = "env = hm.parallel_env(); env.reset(); env.step(dict.fromkeys(env.agents, 0))"
VAST_BATCH = """
maze = hm.generate("random", 1024, 1000)
env = hm.vector_env(maze, 64, view_radius=5, dtype="uint8")
actions = env.reset()[1]["active"]
for _ in range(100): env.step(actions)
"""
# A small process of its own, since a child's peak memory starts at its parent's. Linux counts KiB.
STOPWATCH = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Timing(NamedTuple):
    job: str
    seconds: float
    mebibytes: float
    most_seconds: float = 0
    most_mebibytes: float = 0

    def cells(self) -> dict[str, str]:
        limits = (
            (self.seconds, self.most_seconds, "s"),
            (self.mebibytes, self.most_mebibytes, "MiB"),
        )
        targets = [f"{most:,g} {unit} {verdict(it <= most)}" for it, most, unit in limits if most]
        figures = {"Seconds": f"{self.seconds:.2f}", "MiB": f"{self.mebibytes:,.0f}"}
        return {"Job": self.job, **figures, "Target": ", ".join(targets)}


def timed(arguments: list[str], folder: Path, **variables: str) -> tuple[float, float]:
    launch = [sys.executable, "-c", STOPWATCH, sys.executable, *arguments]
    result = subprocess.run(
        launch, cwd=folder, env=os.environ | variables, stdout=subprocess.PIPE, check=True
    )
    seconds, kibibytes = map(float, result.stdout.split())
    return seconds, kibibytes / 1024


def code(text: str) -> list[str]:
    return ["-c", f"import hetero_mazes as hm\n{text}"]


def command(words: str) -> list[str]:
    return ["-m", "baselines", *words.split()]


def measure() -> list[Timing]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "study.toml").write_text(STUDY)

        def warm(arguments: list[str]) -> tuple[float, float]:
            """The second time, so that all has been compiled."""
            return [timed(arguments, folder) for _ in range(2)][-1]

        timed(command("reproduce doorway --seeds 2 --out warm-up"), folder)
        timed(code(MANY_TASKS), folder)
        lstm = "train pmrl-plus --task Yield-v0 --total-steps 200000 --workers 2 --out deep"
        cold = timed(code(FIRST_STEP), folder, NUMBA_CACHE_DIR=str(folder / "empty"))
        return [
            Timing("hetero-mazes --help", *warm(code(MAZES_HELP)), 0.5),
            Timing("hetero-baselines --help", *warm(command("--help")), 0.5),
            Timing("Import to first step", *warm(code(FIRST_STEP)), 1.5),
            Timing("The same, compiling", *cold, 15),
            Timing(
                "100 steps: 1024×1024, 1,000 agents, 64 copies", *warm(code(VAST_BATCH)), 0, 1024
            ),
            Timing("reproduce doorway", *timed(command("reproduce doorway"), folder), 10),
            Timing("A sweep of 1,000 runs", *timed(command("sweep study.toml"), folder), 30),
            Timing("Its report", *timed(command("report runs/study"), folder), 60),
            Timing("1,000 runs on 250 tasks", *timed(command("sweep many.toml"), folder)),
            Timing("Their report", *timed(command("report runs/many"), folder)),
            Timing(
                "200,000 steps of pmrl-plus, two workers", *timed(command(lstm), folder), 0, 1024
            ),
        ]
