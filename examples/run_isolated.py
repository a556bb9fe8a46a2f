"""Run what does not fit the development environment, each job in a virtual environment of its own.

    python examples/run_isolated.py torchrl
    python examples/run_isolated.py rllib
    python examples/run_isolated.py benchmarl
    python examples/run_isolated.py skrl
    python examples/run_isolated.py oldest tests/envs -q

`oldest` is the test suite on the oldest PettingZoo, Gymnasium and pandas in pyproject.toml.
Arguments after the job's name go to its command. An environment is kept for the next run.
"""

import argparse
import subprocess
import sys
import tomllib
import venv
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]

# Ray probes a public address as it starts, so it gets a network that holds only loopback (Linux).
LOOPBACK_ONLY = ("unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")


class Job(NamedTuple):
    install: list[str]
    command: list[str]
    launcher: tuple[str, ...] = ()


def declared(name: str) -> Requirement:
    groups = (
        PROJECT["dependencies"],
        *map(PROJECT["optional-dependencies"].get, ("baselines", "dev")),
    )
    requirements = map(Requirement, chain(*groups))
    return next(requirement for requirement in requirements if requirement.name == name)


def oldest(name: str) -> str:
    (floor,) = (bound.version for bound in declared(name).specifier if bound.operator == ">=")
    return f"{name}=={floor}"


TORCH = str(declared("torch"))
JOBS = {
    "torchrl": Job([".", TORCH, "torchrl"], ["examples/torchrl_ppo.py"]),
    "rllib": Job([".", TORCH, "ray[rllib]"], ["examples/rllib_ppo.py"], LOOPBACK_ONLY),
    "benchmarl": Job([".", TORCH, "benchmarl"], ["examples/benchmarl_mappo.py"]),
    "skrl": Job([".", TORCH, "skrl"], ["examples/skrl_mappo.py"]),
    "oldest": Job(
        [".[dev]", *map(oldest, ("pettingzoo", "gymnasium", "pandas"))], ["-m", "pytest"]
    ),
}


def run(name: str, folder: Path, arguments: list[str]) -> int:
    job, home = JOBS[name], folder.resolve() / f".venv-{name}"
    python = str(home / "bin" / "python")
    if not home.exists():
        venv.create(home, symlinks=True, with_pip=True)
    install = [python, "-m", "pip", "install", "--quiet", "--no-compile"]
    subprocess.run([*install, "--editable", *job.install], cwd=ROOT, check=True)
    return subprocess.call([*job.launcher, python, *job.command, *arguments], cwd=ROOT)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--folder", type=Path, default=ROOT, help="where the environments go")
    parser.add_argument("job", choices=JOBS)
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    sys.exit(run(options.job, options.folder, options.arguments))
