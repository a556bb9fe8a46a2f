"""What the verbs share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import tyro

from hetero_mazes.terminal import printable

PROGRAM = "hetero-baselines"
RUNS = Path("runs")

Folder = Annotated[Path, tyro.conf.arg(metavar="DIR")]
OptionalFolder = Annotated[Path | None, tyro.conf.arg(metavar="DIR")]
Switch = tyro.conf.FlagCreatePairsOff[bool]
ImportAlgorithms = Annotated[
    Switch,
    tyro.conf.arg(help="Import the users' algorithms and wrappers that the saved files name."),
]


@contextmanager
def on_interrupt(way_on: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print(f"stopped; to go on: {printable(way_on)}", file=sys.stderr)
        raise
