"""The `hetero-baselines` command. Each verb imports what it needs, so that `--help` is quick."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

from baselines.cli.options import PROGRAM
from baselines.cli.run_verbs import evaluate, resume, train, train_with_flags_of
from baselines.cli.study_verbs import report, reproduce, sweep
from hetero_mazes.commands import run_command
from hetero_mazes.terminal import printable

_SAFE_PATH = "PYTHONSAFEPATH"


def main(argv: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if argv is None else argv)
    verbs: dict[str, Callable[..., None]] = {
        verb.__name__: verb for verb in (reproduce, train, evaluate, resume, sweep, report)
    }

    def with_own_flags(algorithm: str, /) -> None:
        run_command(PROGRAM, {"train": train_with_flags_of(algorithm)}, words)

    with warnings.catch_warnings(), _safe_path():
        warnings.showwarning = _warning_printer()
        if len(words) > 1 and words[0] == "train" and not words[1].startswith("-"):
            # The flags depend on the algorithm, so its name is read first.
            run_command(PROGRAM, {"train": with_own_flags}, words[:2])
        else:
            run_command(PROGRAM, verbs, words, "Train, compare and report learners on mazes.")


@contextmanager
def _safe_path() -> Iterator[None]:
    """Workers start with `python -m` or `-c`, which would import from the current folder."""
    before = os.environ.get(_SAFE_PATH, "")
    os.environ[_SAFE_PATH] = "1"
    try:
        yield
    finally:
        os.environ[_SAFE_PATH] = before


def _warning_printer() -> Callable[..., None]:
    """Says each text once: libraries reset the filter that would see to that."""
    say = cache(lambda text: print(f"{PROGRAM}: warning: {text}", file=sys.stderr))
    return lambda message, *_, **__: say(printable(message))
