"""Running whatever a study's folder still lacks."""

import re
import warnings
from contextlib import closing
from os import PathLike
from pathlib import Path

from baselines.experiments.results import Results, load_results
from baselines.experiments.running.jobs import Job, Outcome
from baselines.experiments.running.local import run_here
from baselines.experiments.running.progress import SweepBar
from baselines.experiments.study import Study, load_study
from baselines.experiments.sweep_folder import failure_note, is_finished, run_folder, write_index
from baselines.runs import storage
from baselines.runs.checkpoints import Checkpoints
from baselines.runs.loading import load
from baselines.runs.locking import locked
from hetero_mazes.extras import require_extra
from hetero_mazes.validation import whole_number
from hetero_mazes.writing import write_text

MAX_JOBS = 1024


def sweep(
    study: Study | str | PathLike[str],
    out: str | PathLike[str],
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    force: bool = False,
) -> Results:
    """Carry out the runs of `study` that `out` lacks, and return all of them.

    `jobs` runs go at once, by default on all cores, or on the Dask cluster at `scheduler`.
    A run that fails does not stop the rest: it is in the results' `missing`. Replacing a
    sweep.json that is not as we wrote it needs `force`.
    """
    study = study if isinstance(study, Study) else load_study(study)
    fill(study, out, jobs, scheduler, progress, force)
    return load_results(out)


def fill(
    study: Study,
    out: str | PathLike[str],
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    force: bool = False,
) -> dict[Job, str | None]:
    """`sweep` without loading the results. Returns each run that it tried, and why any failed."""
    at_once = None if jobs is None else whole_number(jobs, "jobs", least=1, most=MAX_JOBS)
    if scheduler is not None:
        require_extra("cluster")
    tried: dict[Job, str | None] = {}
    if (Path(out) / storage.HEADER).exists():
        raise FileExistsError(f"{out} holds a single run; give the sweep another folder")
    with locked(Path(out)):
        to_do = []
        for job in _jobs_of(study, Path(out), force):
            failure_note(job.folder).unlink(missing_ok=True)
            try:
                if not _is_done(job.folder):
                    to_do.append(job)
            except (FileExistsError, storage.NewerFormat) as error:
                tried[job] = _note_failure(job, str(error))
        if not to_do:
            return tried
        if scheduler is None:
            updates = run_here(to_do, at_once)
        else:
            from baselines.experiments.running.cluster import run_on_cluster

            updates = run_on_cluster(to_do, at_once, scheduler)
        warned: set[tuple[str, str]] = set()
        with closing(updates), SweepBar(to_do, progress) as bar:
            for job, event in updates:
                bar.note(job, event)
                if isinstance(event, Outcome):
                    tried[job] = event.failure and _note_failure(job, event.failure)
                    _warn_once(job, event, warned)
    return tried


def _jobs_of(study: Study, out: Path, force: bool) -> list[Job]:
    """Seed by seed, so that a sweep stopped early is a smaller study, and not a lopsided one."""
    index = write_index(study, out, force)
    jobs: dict[Path, Job] = {}
    in_turns = sorted(
        (turn, number, seed)
        for number, condition in enumerate(study.conditions)
        for turn, seed in enumerate(condition.seeds)
    )
    for _, number, seed in in_turns:
        folder = run_folder(out, index.conditions[number], seed)
        jobs.setdefault(folder, Job(study.conditions[number], seed, folder))  # labels may share it
    return list(jobs.values())


def _is_done(folder: Path) -> bool:
    """A damaged run is moved aside, so that it is done again and nothing is deleted."""
    try:
        if not is_finished(folder):
            Checkpoints(folder, every=0).read()
            return False
        run = load(folder)
    except storage.NewerFormat:
        raise
    except (ValueError, FileNotFoundError) as damage:
        aside = folder.rename(storage.free_name(folder.with_name(f"{folder.name}.damaged")))
        warnings.warn(f"{damage}; that run is now in {aside}, and is done again", stacklevel=4)
        return False
    if "tests" not in run.options:
        warnings.warn(
            "some of these runs were saved without tests, so they are scored on their evaluations "
            "or training episodes; for tests, sweep into another folder",
            stacklevel=4,
        )
    return True


def _note_failure(job: Job, text: str) -> str:
    job.folder.parent.mkdir(parents=True, exist_ok=True)
    write_text(failure_note(job.folder), text.encode(errors="replace").decode())
    return text.partition("\n")[0]


def _warn_once(job: Job, outcome: Outcome, warned: set[tuple[str, str]]) -> None:
    """Once for each task, however the figures in the message differ from run to run."""
    task = job.condition.task.name
    for message in outcome.warnings:
        if (kind := (task, re.sub(r"[\d,.]+", "", message))) not in warned:
            warned.add(kind)
            warnings.warn(f"{job.condition.label} on {task}: {message}", stacklevel=4)
