"""The `hetero-baselines` command. Each verb imports what it needs, so that `--help` is quick."""

import dataclasses
import importlib
import inspect
import itertools
import shlex
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import tyro

import baselines
import hetero_mazes as hm
from baselines.catalog import algorithm_class, algorithm_names
from baselines.flags import ROUND_NUMBERS, settings_flags
from hetero_mazes.commands import Settings, parse_settings, run_command
from hetero_mazes.extras import require_extra

if TYPE_CHECKING:
    from baselines.experiments.study import Study

PROGRAM = "hetero-baselines"
SOME_RUNS_FAILED = 1  # an exit status
RUNS = Path("runs")
_PAPERS = {"doorway": "baselines.papers.doorway", "yield": "baselines.papers.yielding"}
_RECENT_EPISODES, _FAILURES_SHOWN = 100, 10

Folder = Annotated[Path, tyro.conf.arg(metavar="DIR")]
OptionalFolder = Annotated[Path | None, tyro.conf.arg(metavar="DIR")]
Address = Annotated[str | None, tyro.conf.arg(metavar="ADDRESS")]
Switch = tyro.conf.FlagCreatePairsOff[bool]
AlgorithmName = Annotated[
    str,
    tyro.conf.arg(
        metavar="ALGORITHM", help=f"{', '.join(algorithm_names())}, or my_package:MyAlgorithm."
    ),
]


@dataclasses.dataclass(frozen=True)
class TrainOptions:
    """What to train on, and what to keep."""

    task: str = "Yield-v0"
    """A registered name, or a text or TOML file."""
    keywords: Settings = ()
    seed: int = 0
    """Seeds the learner and the env."""
    out: OptionalFolder = None
    """Where to save the run; by default a fresh folder under runs/."""
    label: str = ""
    """The run's name in reports; by default the algorithm's."""
    init: OptionalFolder = None
    """An earlier run, whose policy to go on from."""
    eval_every: int | None = None
    """Play a greedy episode after every so many."""
    eval_all_phases: Switch = False
    """Play that episode in every phase, to measure forgetting."""
    checkpoint_every: int | None = None
    """Steps between checkpoints, or 0 for none; by default, every half minute."""


Options = tyro.conf.OmitArgPrefixes[TrainOptions]


def train(algorithm: AlgorithmName, /, run: Options) -> None:
    """Train one algorithm on one task. Its own settings are flags too, if its name comes first."""
    _train(algorithm, run, {})


def _train_with_flags_of(name: str) -> Callable[..., None]:
    require_extra("baselines")

    def verb(algorithm: AlgorithmName, /, run: Options, settings: object) -> None:
        """Train one algorithm on one task."""
        _train(algorithm, run, vars(settings))

    algorithm = algorithm_class(name)
    reserved = {"set", *inspect.signature(baselines.train).parameters} - {"settings"}
    if clashes := sorted(reserved & inspect.signature(algorithm).parameters.keys()):
        raise ValueError(f"{name} has a setting called {clashes[0]}, as train does; rename it")
    verb.__annotations__["settings"] = settings_flags(algorithm)
    return verb


def _train(algorithm: str, options: TrainOptions, settings: dict[str, Any]) -> None:
    require_extra("baselines")
    passed_on = dict(vars(options))
    task = hm.get_task(passed_on.pop("task"), **parse_settings(passed_on.pop("keywords")))
    with _folder_for(passed_on.pop("out"), algorithm, task.name, f"seed-{options.seed}") as out:
        with _on_interrupt(f"{PROGRAM} resume {shlex.quote(str(out))}"):
            run = baselines.train(algorithm, task, out=out, progress=True, **passed_on, **settings)
        _print_result(run, out)


@contextmanager
def _folder_for(given: Path | None, *names: str) -> Iterator[Path]:
    from baselines.experiments.sweep_folder import slug

    if given is not None:
        yield given
        return
    stem = "_".join(map(slug, names))
    RUNS.mkdir(exist_ok=True)
    for number in itertools.count(1):
        folder = RUNS / (stem if number == 1 else f"{stem}_{number}")
        with suppress(FileExistsError):
            folder.mkdir()  # so that a run started beside this one picks another
            break
    try:
        yield folder
    finally:
        with suppress(OSError):
            folder.rmdir()  # only if the run was refused, and so left it empty


@contextmanager
def _on_interrupt(way_on: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print(f"stopped; to go on: {way_on}", file=sys.stderr)
        raise


def _print_result(run: "baselines.Run", folder: Path) -> None:
    from baselines.verdict import verdict

    steps = run.episodes["total_steps"].to_numpy().max(initial=0)
    print(
        f"{run.label} on {run.env_name}, seed {run.seed}: {len(run.episodes):,} episodes, "
        f"{steps:,} steps, saved in {folder}",
        flush=True,  # the planner may take a while
    )
    recent = run.episodes[run.episodes["phase"] == run.last_phase].tail(_RECENT_EPISODES)
    print(verdict("last episodes", recent, run.task))


def resume(folder: Folder, /) -> None:
    """Finish an interrupted run from its last checkpoint."""
    with _on_interrupt("run the same command again"):
        run = baselines.resume(folder, progress=True)
    _print_result(run, folder)


def evaluate(
    folder: Folder,
    /,
    task: str | None = None,
    keywords: Settings = (),
    phase: int | None = None,
    episodes: int = 10,
    seed: int = 0,
    greedy: bool = True,
) -> None:
    """Play a saved run's policy, on its own task or another.

    Args:
        folder: A run's folder.
        task: A registered name or a file; by default the run's own task.
        phase: 0 is before any change; by default, the phase in which training ended.
        episodes: How many to play.
        seed: Seeds the env and the policy.
        greedy: Take the best action, or else sample as in training.
    """
    run = baselines.load(folder)
    from baselines.verdict import verdict

    source = task or run.task
    if source is None:
        raise ValueError(f"this run was trained on {run.env_name}, which is not saved; give --task")
    pinned = {} if phase is None else {"phase": phase}
    chosen = hm.get_task(source, **parse_settings(keywords) | pinned)
    played = baselines.evaluate(run, chosen, episodes=episodes, seed=seed, greedy=greedy)
    manner = "greedy" if greedy else "sampled"
    print(verdict(f"{run.label} on {chosen.name}, {manner}", played, chosen))


def sweep(
    file: Annotated[Path, tyro.conf.arg(metavar="FILE")],
    /,
    out: OptionalFolder = None,
    jobs: int | None = None,
    scheduler: Address = None,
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
    all_well = _fill(load_study(file), out, jobs, scheduler)
    print(f"for figures: {PROGRAM} report {shlex.quote(str(out))}")
    if not all_well:
        sys.exit(SOME_RUNS_FAILED)


def _fill(study: "Study", out: Path, jobs: int | None, scheduler: str | None) -> bool:
    """Whether every run succeeded."""
    from baselines.experiments.sweep import fill
    from baselines.experiments.sweep_folder import failure_note

    with _on_interrupt("run the same command again"):
        tried = fill(study, out, jobs, scheduler, progress=True)
    failures = [(job, reason) for job, reason in tried.items() if reason]
    for job, reason in failures[:_FAILURES_SHOWN]:
        which = f"{job.condition.label} on {job.condition.task.name}, seed {job.seed}"
        print(f"failed: {which}: {reason}\n  see {failure_note(job.folder)}", file=sys.stderr)
    total = sum(len(condition.seeds) for condition in study.conditions)
    print(
        f"{total:,} runs in {out}: {len(tried) - len(failures):,} new, "
        f"{total - len(tried):,} already there, {len(failures):,} failed"
    )
    return not failures


def report(
    folder: Folder, /, out: OptionalFolder = None, import_algorithms: Switch = False
) -> None:
    """Write report.html, with its figures and tables.

    Args:
        folder: A sweep's folder, any folder of runs, or one run.
        out: Where to write; by default the same folder.
        import_algorithms: Import the users' algorithms that the runs name, to animate them too.
    """
    require_extra("baselines")
    from baselines.experiments import report as reporting

    print(f"wrote {reporting.report(folder, out, import_algorithms=import_algorithms)}")


def reproduce(
    paper: Literal["doorway", "yield"],
    /,
    out: OptionalFolder = None,
    seeds: int | None = None,
    jobs: int | None = None,
    full: Switch = False,
    scheduler: Address = None,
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
    from baselines.experiments import report as reporting
    from baselines.experiments.results import load_results

    module, out = importlib.import_module(_PAPERS[paper]), out or RUNS / paper
    all_well = _fill(module.study(seeds, full), out, jobs, scheduler)
    if (results := load_results(out)).runs:
        print(f"wrote {reporting.report(results, out, extra=module.conclude(results, out))}")
    if not all_well:
        sys.exit(SOME_RUNS_FAILED)


def main(argv: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if argv is None else argv)
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # for a user's algorithm; last, so that it hides nothing
    verbs: dict[str, Callable[..., None]] = {
        verb.__name__: verb for verb in (reproduce, train, evaluate, resume, sweep, report)
    }

    def with_own_flags(algorithm: str, /) -> None:
        run_command(PROGRAM, {"train": _train_with_flags_of(algorithm)}, words)

    with ROUND_NUMBERS, warnings.catch_warnings():
        warnings.showwarning = _show_warning
        if len(words) > 1 and words[0] == "train" and not words[1].startswith("-"):
            # The flags depend on the algorithm, so its name is read first.
            run_command(PROGRAM, {"train": with_own_flags}, words[:2])
        else:
            run_command(PROGRAM, verbs, words, "Train, compare and report learners on mazes.")


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"{PROGRAM}: warning: {message}", file=sys.stderr)
