"""What the verbs share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import tyro

PROGRAM = "hetero-baselines"
RUNS = Path("runs")

Folder = Annotated[Path, tyro.conf.arg(metavar="DIR")]
OptionalFolder = Annotated[Path | None, tyro.conf.arg(metavar="DIR")]
Switch = tyro.conf.FlagCreatePairsOff[bool]


@contextmanager
def on_interrupt(way_on: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print(f"stopped; to go on: {way_on}", file=sys.stderr)
        raise
