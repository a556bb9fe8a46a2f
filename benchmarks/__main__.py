"""`python -m benchmarks [GROUP ...]` times each interface beside its peer, on an idle machine."""

import argparse
import importlib

from tabulate import tabulate

GROUPS = (
    *("envs", "forms", "batches", "sb3", "tabular", "deep"),
    *("planner", "generators", "rendering", "storage", "jobs"),
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}")
    groups = parser.parse_args().groups or GROUPS
    if unknown := set(groups) - set(GROUPS):
        parser.error(f"unknown group {unknown.pop()!r}; choose from {', '.join(GROUPS)}")
    for group in groups:
        module = importlib.import_module(f"benchmarks.{group}")
        print(f"\n{(module.__doc__ or group).splitlines()[0]}\n", flush=True)
        rows = [row.cells() for row in module.measure()]
        print(tabulate(rows, "keys", "github", disable_numparse=True), flush=True)


if __name__ == "__main__":
    main()
