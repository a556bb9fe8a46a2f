"""The verbs for one run: `train`, `resume` and `evaluate`."""

import dataclasses
import inspect
import itertools
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import tyro

import baselines
import hetero_mazes as hm
from baselines.cli.flags import settings_flags
from baselines.cli.options import (
    PROGRAM,
    RUNS,
    Folder,
    ImportAlgorithms,
    OptionalFolder,
    Switch,
    on_interrupt,
)
from baselines.config.catalog import algorithm_class, algorithm_names
from baselines.config.settings import DEFAULT_TESTS
from hetero_mazes.commands import Settings, parse_settings
from hetero_mazes.extras import require_extra
from hetero_mazes.terminal import printable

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
    wrappers: tuple[str, ...] = ()
    """Wrappers for the env, such as my_module:Shaped; the first is innermost."""
    tests: int = DEFAULT_TESTS
    """At how many points to test the policy, besides the end of each phase; 0 for never."""
    test_tasks: tuple[str, ...] = ()
    """Held-out tasks to test on too. They get the keywords of --set."""
    eval_every: int | None = None
    """Play a greedy episode after every so many."""
    eval_all_phases: Switch = False
    """Play that episode in every phase."""
    checkpoint_every: int | None = None
    """Steps between checkpoints, or 0 for none; by default, every half minute."""


Options = tyro.conf.OmitArgPrefixes[TrainOptions]


def train(algorithm: AlgorithmName, /, run: Options) -> None:
    """Train one algorithm on one task. Its own settings are flags too, if its name comes first."""
    _train(algorithm, run, {})


def train_with_flags_of(name: str) -> Callable[..., None]:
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
    from baselines.experiments.study import OWN_KEYWORDS

    passed_on = dict(vars(options))
    keywords = parse_settings(passed_on.pop("keywords"))
    task = hm.get_task(passed_on.pop("task"), **keywords)
    shared = {name: value for name, value in keywords.items() if name not in OWN_KEYWORDS}
    passed_on["test_tasks"] = [hm.get_task(name, **shared) for name in options.test_tasks]
    with _folder_for(passed_on.pop("out"), algorithm, task.name, f"seed-{options.seed}") as out:
        with on_interrupt(f"{PROGRAM} resume {shlex.quote(str(out))}"):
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


def _print_result(run: "baselines.Run", folder: Path) -> None:
    from baselines.cli.printing import of_run

    print(
        printable(
            f"{run.label} on {run.env_name}, seed {run.seed}: {len(run.episodes):,} episodes, "
            f"{run.total_steps:,} steps, saved in {folder}"
        ),
        flush=True,  # the planner may take a while
    )
    print(*of_run(run), sep="\n")


def resume(folder: Folder, /, import_algorithms: ImportAlgorithms = False) -> None:
    """Finish an interrupted run from its last checkpoint."""
    with on_interrupt("run the same command again"):
        run = baselines.resume(folder, progress=True, import_algorithms=import_algorithms)
    _print_result(run, folder)


def evaluate(
    folder: Folder,
    /,
    task: str | None = None,
    keywords: Settings = (),
    phase: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
    greedy: Switch = False,
    no_greedy: Switch = False,
    wrappers: tuple[str, ...] | None = None,
    import_algorithms: ImportAlgorithms = False,
) -> None:
    """Play a saved run's policy, on its own task or another.

    Args:
        folder: A run's folder.
        task: A registered name or a file; by default the run's own task.
        phase: 0 is before any change; by default, the phase in which training ended.
        episodes: How many to play; by default at least 32, and each maze equally often.
        seed: Seeds the env and the policy.
        greedy: Take the best action. By default, the better of this and sampling is played.
        no_greedy: Sample as in training.
        wrappers: Others than the run's own, such as my_module:Shaped; with no name, none.
    """
    if greedy and no_greedy:
        raise ValueError("give --greedy or --no-greedy, not both")
    run = baselines.load(folder, import_algorithms=import_algorithms)
    from baselines.cli.printing import of_evaluation

    source = task or run.task
    if source is None:
        raise ValueError(f"this run was trained on {run.env_name}, which is not saved; give --task")
    pinned = {} if phase is None else {"phase": phase}
    chosen = hm.get_task(source, **parse_settings(keywords) | pinned)
    way = greedy if greedy or no_greedy else None
    played = baselines.evaluate(
        run, chosen, episodes=episodes, seed=seed, greedy=way, wrappers=wrappers
    )
    print(*of_evaluation(run, chosen, played), sep="\n")
