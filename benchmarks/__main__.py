"""`python -m benchmarks [GROUP ...]` times each interface beside its peer, on an idle machine."""

import argparse
import importlib

from tabulate import tabulate

from benchmarks.cases import Row

GROUPS = ("envs", "tabular", "sb3", "deep")


def formatted(row: Row) -> list[str]:
    case, ours, peer, theirs, target = row
    if not peer:
        return [case, f"{ours:,.0f}"]
    verdict = f"{target:g}× " + ("met" if ours >= target * theirs else "MISSED")
    return [case, f"{ours:,.0f}", peer, f"{theirs:,.0f}", f"{ours / theirs:.1f}×", verdict]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}")
    groups = parser.parse_args().groups or GROUPS
    if unknown := set(groups) - set(GROUPS):
        parser.error(f"unknown group {unknown.pop()!r}; choose from {', '.join(GROUPS)}")
    for group in groups:
        module = importlib.import_module(f"benchmarks.{group}")
        print(f"\n{(module.__doc__ or group).splitlines()[0]}\n", flush=True)
        headers = "Case", "Ours", "Peer", "Its rate", "Ratio", "Target"
        print(tabulate(map(formatted, module.measure()), headers, "github", disable_numparse=True))


if __name__ == "__main__":
    main()
