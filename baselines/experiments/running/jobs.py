"""One run of a sweep, as a worker carries it out."""

import time
import traceback
import warnings
from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open

from baselines.experiments.study import Condition
from baselines.runs import storage
from baselines.training.train import plan_run, resume, train

POLL_SECONDS = 0.5  # between reads of the running jobs' progress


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
class Progress:
    """How far an unfinished run had got at its last checkpoint."""

    steps: int
    seconds: float


JobEvent = Outcome | Progress | None  # of a run: it is over, it has got so far, or it is under way


def run_job(job: Job) -> Outcome:
    """Train the run, or finish it if its folder holds a checkpoint."""
    condition, began, failure = job.condition, time.monotonic(), None
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("ignore", "the test task")  # reading the study has said so
        try:
            if condition.code_hash:
                _require_same_code(condition)
            if (job.folder / storage.CHECKPOINT / storage.CHECKPOINT_STATE).exists():
                resume(job.folder, import_algorithms=True)  # the study names the same modules
            else:
                train(
                    condition.algorithm,
                    condition.task,
                    seed=job.seed,
                    out=job.folder,
                    label=condition.label,
                    wrappers=condition.wrappers,
                    test_tasks=condition.test_tasks,
                    **condition.options,
                    **condition.settings,
                )
        except (Exception, SystemExit) as error:
            failure = failure_text(error)
    messages = tuple(dict.fromkeys(str(warning.message) for warning in caught))
    return Outcome(time.monotonic() - began, messages, failure)


def _require_same_code(condition: Condition) -> None:
    run, _ = plan_run(
        condition.algorithm, condition.task, condition.settings, {}, condition.wrappers
    )
    if run.code_hash != condition.code_hash:
        raise ValueError(
            "the study's modules here are not those that it was read with; sweep again"
        )


def failure_text(error: BaseException) -> str:
    summary = " ".join(f"{type(error).__name__}: {error}".split())
    return f"{summary}\n\n{''.join(traceback.format_exception(error))}"


def read_progress(folder: Path) -> Progress | None:
    """Reads only the counts of a checkpoint, however large it is."""
    try:
        with safe_open(folder / storage.CHECKPOINT / storage.CHECKPOINT_STATE, "numpy") as state:
            return Progress(int(state.get_tensor("counts")[1]), state.get_tensor("seconds").item())
    except (OSError, SafetensorError):
        return None
