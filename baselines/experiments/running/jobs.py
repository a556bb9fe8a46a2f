"""One run of a sweep, as a worker carries it out."""

import time
import traceback
import warnings
from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open

from baselines.experiments.study import Condition
from baselines.runs import storage
from baselines.training import resume, train

SECONDS_BETWEEN_LOOKS = 0.5  # at the headway of the runs that are under way


@dataclass(frozen=True, eq=False)
class Job:
    """A run that is still to do."""

    condition: Condition
    seed: int
    folder: Path


@dataclass(frozen=True)
class Outcome:
    seconds: float = 0.0
    warnings: tuple[str, ...] = ()
    failure: str | None = None  # one line, then any traceback


@dataclass(frozen=True)
class Headway:
    """How far an unfinished run had got at its last checkpoint."""

    steps: int
    seconds: float


News = Outcome | Headway | None  # of a run: it is over, it has got so far, or it is under way


def carry_out(job: Job) -> Outcome:
    """Train the run, or finish it if its folder holds a start."""
    condition, began, failure = job.condition, time.monotonic(), None
    with warnings.catch_warnings(record=True) as caught:
        try:
            if (job.folder / storage.HEADER).exists():
                resume(job.folder)
            else:
                train(
                    condition.algorithm,
                    condition.task,
                    seed=job.seed,
                    out=job.folder,
                    label=condition.label,
                    **condition.options,
                    **condition.settings,
                )
        except (Exception, SystemExit) as error:
            failure = failure_text(error)
    messages = tuple(dict.fromkeys(str(warning.message) for warning in caught))
    return Outcome(time.monotonic() - began, messages, failure)


def failure_text(error: BaseException) -> str:
    summary = " ".join(f"{type(error).__name__}: {error}".split())
    return f"{summary}\n\n{''.join(traceback.format_exception(error))}"


def headway(folder: Path) -> Headway | None:
    """Reads only the counts of a checkpoint, however large it is."""
    try:
        with safe_open(folder / storage.CHECKPOINT / storage.CHECKPOINT_STATE, "numpy") as state:
            return Headway(int(state.get_tensor("counts")[1]), state.get_tensor("seconds").item())
    except (OSError, SafetensorError):
        return None
