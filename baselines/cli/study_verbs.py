"""The verbs for many runs: `sweep`, `report` and `reproduce`."""

import importlib
import shlex
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import tyro

import baselines
from baselines.cli.options import (
    PROGRAM,
    RUNS,
    Folder,
    ImportAlgorithms,
    OptionalFolder,
    Switch,
    on_interrupt,
)
from hetero_mazes.commands import Force
from hetero_mazes.extras import require_extra
from hetero_mazes.terminal import printable

if TYPE_CHECKING:
    from baselines.experiments.study import Study

SOME_RUNS_FAILED = 1  # an exit status
_PAPERS = {"doorway": "baselines.papers.doorway", "yield": "baselines.papers.yielding"}
_FAILURES_SHOWN = 10

Address = Annotated[str | None, tyro.conf.arg(metavar="ADDRESS")]


def sweep(
    file: Annotated[Path, tyro.conf.arg(metavar="FILE")],
    /,
    out: OptionalFolder = None,
    jobs: int | None = None,
    scheduler: Address = None,
    force: Force = False,
) -> None:
    """Carry out a study file's runs. Running it again does only what is missing.

    Args:
        file: A study, in TOML.
        out: Where to keep the runs; by default runs/ and the file's name.
        jobs: How many runs go at once; by default, enough to fill the cores or the cluster.
        scheduler: Run on this Dask scheduler, such as tcp://10.0.0.1:8786.
    """
    require_extra("baselines")
    from baselines.experiments.study import load_study

    out = out or RUNS / file.stem
    all_well = _fill(load_study(file), out, jobs, scheduler, force)
    print(f"for figures: {PROGRAM} report {printable(shlex.quote(str(out)))}")
    if not all_well:
        sys.exit(SOME_RUNS_FAILED)


def _fill(study: "Study", out: Path, jobs: int | None, scheduler: str | None, force: bool) -> bool:
    """Whether every run succeeded."""
    from baselines.experiments.sweep import fill
    from baselines.experiments.sweep_folder import failure_note

    with on_interrupt("run the same command again"):
        tried = fill(study, out, jobs, scheduler, progress=True, force=force)
    failures = [(job, reason) for job, reason in tried.items() if reason]
    for job, reason in failures[:_FAILURES_SHOWN]:
        which = f"{job.condition.label} on {job.condition.task.name}, seed {job.seed}"
        lines = f"failed: {which}: {reason}", f"  see {failure_note(job.folder)}"
        print(*map(printable, lines), sep="\n", file=sys.stderr)
    total = len({(each.fingerprint, seed) for each in study.conditions for seed in each.seeds})
    print(
        f"{total:,} runs in {printable(out)}: {len(tried) - len(failures):,} new, "
        f"{total - len(tried):,} already there, {len(failures):,} failed"
    )
    return not failures


def report(
    folder: Folder,
    /,
    out: OptionalFolder = None,
    import_algorithms: ImportAlgorithms = False,
    force: Force = False,
) -> None:
    """Write report.html, with its figures and tables.

    Args:
        folder: A sweep's folder, any folder of runs, or one run.
        out: Where to write; by default the same folder.
    """
    page = baselines.report(folder, out, import_algorithms=import_algorithms, force=force)
    print(f"wrote {printable(page)}")


def reproduce(
    paper: Literal["doorway", "yield"],
    /,
    out: OptionalFolder = None,
    seeds: int | None = None,
    jobs: int | None = None,
    full: Switch = False,
    scheduler: Address = None,
    force: Force = False,
) -> None:
    """Run a paper's experiments, and print our results beside its claims.

    Args:
        paper: doorway is Arai and Xu (2016); yield is Uwano (2022).
        out: Where to keep the runs and the report; by default runs/PAPER.
        seeds: How many for each method; by default the study's own count.
        jobs: How many runs go at once; by default, enough to fill the cores or the cluster.
        full: Train for as long as the paper does.
        scheduler: Run on this Dask scheduler.
    """
    require_extra("baselines")
    from baselines.experiments.results import load_results

    module, out = importlib.import_module(_PAPERS[paper]), out or RUNS / paper
    all_well = _fill(module.study(seeds, full), out, jobs, scheduler, force)
    if (results := load_results(out)).runs:
        page = baselines.report(results, out, partial(module.conclude, results), force=force)
        print(f"wrote {printable(page)}")
    if not all_well:
        sys.exit(SOME_RUNS_FAILED)
