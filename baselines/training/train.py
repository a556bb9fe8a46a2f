"""`train` and `resume`: from an algorithm and a task to a `Run`."""

import hashlib
import inspect
import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from pettingzoo import ParallelEnv

import hetero_mazes as hm
from baselines.algorithm import Algorithm, Arrays, Start
from baselines.config.catalog import (
    AlgorithmLike,
    make_algorithm,
    name_of,
    settings_of,
    settings_say_all,
)
from baselines.config.settings import DEFAULT_TESTS
from baselines.config.user_code import code_hash
from baselines.envs.copying import copy_of
from baselines.envs.spaces import (
    Source,
    adapted,
    as_played,
    describe_spaces,
    resolve,
    task_beneath,
    task_of,
)
from baselines.envs.wrappers import WrapperLike, as_arguments, describe, found_around, wrap
from baselines.runs import storage
from baselines.runs.arrays import SavedArrays
from baselines.runs.checkpoints import Checkpoint, Checkpoints
from baselines.runs.loading import load, run_of
from baselines.runs.locking import locked
from baselines.runs.record import Run
from baselines.training.monitors import Monitor, TensorBoard, progress_bar
from baselines.training.recorder import RunRecorder
from hetero_mazes.validation import located, whole_number

OPTIONS = "tests", "eval_every", "eval_all_phases", "checkpoint_every"  # whatever the algorithm


def train(
    algorithm: AlgorithmLike,
    task: Source = "Yield-v0",
    *,
    seed: int = 0,
    out: storage.Folder | None = None,
    init: Run | storage.Folder | None = None,
    label: str = "",
    wrappers: Sequence[WrapperLike] = (),
    tests: int = DEFAULT_TESTS,
    test_tasks: Sequence[hm.TaskLike] = (),
    eval_every: int | None = None,
    eval_all_phases: bool = False,
    checkpoint_every: int | None = None,
    progress: bool = False,
    **settings: Any,
) -> Run:
    """Train `algorithm` with `settings` on a task or on any PettingZoo `ParallelEnv`.

    `out` is a folder to save to, and `init` an earlier run whose policy to go on from.
    The policy is tested at the end of each phase and at `tests` points (0: never), on the task and
    on any `test_tasks`. `eval_every=n` also plays a greedy episode after every n-th.
    With `out`, a checkpoint is written every `checkpoint_every` steps (0: never), or by default
    every half minute.
    """
    given = tests, eval_every, eval_all_phases, checkpoint_every
    options = dict(zip(OPTIONS, given, strict=True))
    run, env = plan_run(algorithm, task, settings, options, wrappers, test_tasks)
    run.seed, run.label, run.has_label = (
        whole_number(seed, "seed"),
        str(label or run.label),
        bool(label),
    )
    if checkpoint_every and out is None:
        raise ValueError("checkpoint_every needs a folder to write to; give out= too")
    initial_policy = None if init is None else _policy_to_start_from(init, run, env)
    run.options["has_init"] = init is not None
    if out is None:
        return _run_training(run, env, None, Start(policy=initial_policy), progress)

    folder = Path(out)
    with storage.claiming(run, folder):
        checkpoints = Checkpoints(folder, run.options["checkpoint_every"])
        if initial_policy is not None:
            checkpoints.write_initial_policy(initial_policy)
        return _run_training(run, env, checkpoints, Start(policy=initial_policy), progress)


def resume(
    folder: storage.Folder, *, progress: bool = False, import_algorithms: bool = False
) -> Run:
    """Finish the run in `folder` from its last checkpoint. A finished one is only loaded.

    A user's algorithm or wrappers that its files name are imported only with `import_algorithms`.
    """
    if not storage.read_header(folder).finished:
        with locked(Path(folder)):
            if not (header := storage.read_header(folder)).finished:
                return _resume_locked(header, Path(folder), progress, import_algorithms)
    return load(folder, import_algorithms=import_algorithms)


def _resume_locked(header: storage.Header, folder: Path, progress: bool, may_import: bool) -> Run:
    with located(folder / storage.HEADER):
        run = run_of(header, may_import)
        if run.task is None or as_arguments(run.wrappers) is None:
            where = describe(run.wrappers) or run.env_name
            raise ValueError(f"this run was in {where}, which is not saved; train it again")
        checked, env = plan_run(run.learner, run.task, {}, run.options, run.wrappers_to_import())
        run.env = checked.env
        run.options |= checked.options
        run.is_described &= run.code_hash in (None, checked.code_hash)
    checkpoints = Checkpoints(folder, run.options["checkpoint_every"])
    if resumed := checkpoints.read():
        start = Start(checkpoint=resumed.learner)
        if header.format_version == 1:
            run.options["tests_from"] = resumed.total_steps
    else:
        start = Start(checkpoints.read_initial_policy() if run.options.get("has_init") else None)
    with storage.noting_failure(run, folder):
        return _run_training(run, env, checkpoints, start, progress, resumed)


def plan_run(
    algorithm: AlgorithmLike,
    task: Source,
    settings: dict[str, Any],
    options: Mapping[str, Any],
    wrappers: Sequence[WrapperLike] = (),
    test_tasks: Sequence[hm.TaskLike] = (),
) -> tuple[Run, ParallelEnv]:
    """Check `train`'s arguments, and give the run as it is before training, with its env."""
    learner, source = make_algorithm(algorithm, settings), resolve(task)
    if isinstance(source, hm.Task):
        ours: hm.Task | None = source
        env, records = wrap(hm.parallel_env(adapted(source, learner)), wrappers)
    elif wrappers:
        raise ValueError("wrappers= goes with a task; wrap another env yourself")
    else:
        env, ours = source, task_beneath(source)
        records = found_around(env) if ours else []
        if ours and ours.changes and (played := env.unwrapped.total_steps):
            warnings.warn(
                f"this env has played {played:,} steps already, so its changes come that much "
                "sooner; make a new one for each run",
                stacklevel=3,
            )
    if hasattr(learner, "require_room"):  # here, so that a sweep is refused before it starts
        learner.require_room(env)
    options = checked_options(options)
    if not (task_of(env) and _takes_start(learner)):
        if options["checkpoint_every"]:
            warnings.warn(
                f"{name_of(learner)} will write no checkpoints: they need a bare task, and an "
                "algorithm that takes `start`",
                stacklevel=3,
            )
        options["checkpoint_every"] = 0
    recorded = settings_of(learner, settings)
    named_code = getattr(learner, "named_code", ())
    is_env_known = ours is not None and as_arguments(records) is not None
    run = Run(
        algorithm=name_of(learner),
        settings=recorded,
        seed=0,
        task=ours,
        env=None if task_of(env) else env,
        env_name=ours.name if ours else str(env),
        spaces=describe_spaces(env),
        options=options,
        wrappers=records,
        code_hash=code_hash([name_of(learner), *named_code, *(each["name"] for each in records)]),
        is_described=is_env_known and settings_say_all(algorithm, recorded),
    )
    run.learner = learner
    run.test_tasks = _checked_test_tasks(test_tasks, run, env)
    return run, env


def checked_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `OPTIONS`, as a run keeps them."""
    options = {name: given.get(name) for name in OPTIONS}
    options["tests"] = whole_number(given.get("tests", DEFAULT_TESTS), "tests")
    options["eval_all_phases"] = bool(options["eval_all_phases"])
    if options["eval_all_phases"] and options["eval_every"] is None:
        raise ValueError("eval_all_phases needs eval_every, to say how often")
    for name, least in (("eval_every", 1), ("checkpoint_every", 0)):
        if options[name] is not None:
            options[name] = whole_number(options[name], name, least)
    return options


def _checked_test_tasks(
    given: Sequence[hm.TaskLike], run: Run, env: ParallelEnv
) -> tuple[hm.Task, ...]:
    if not isinstance(given, list | tuple):
        raise ValueError(f'test_tasks must be a list, such as ["PoolTest-v0"], not {given!r}')
    if not given:
        return ()
    if run.task is None or not run.options["tests"]:
        raise ValueError("test_tasks need a maze to train on, and tests above 0")
    tasks, trained = tuple(map(hm.get_task, given)), _mazes_of(run.task)
    for task in tasks:
        with located(f"the test task {task.name}"):
            played = as_played(task, run.learner, env)
            if not getattr(run.learner, "fits_any_env", False):
                run.require_fit(copy_of(env, played) if run.env else hm.parallel_env(played))
        if shared := len(trained & (mazes := _mazes_of(task))):
            warnings.warn(
                f"the test task {task.name} shares {shared:,} of its {len(mazes):,} mazes with "
                f"{run.env_name}, so it does not test on unseen mazes",
                stacklevel=4,
            )
    return tasks


def _mazes_of(task: hm.Task) -> set[hm.Maze]:
    pools = task.pools if task.phase is None else [task.pools[task.phase]]
    return {maze for pool in pools for maze in pool}


def _takes_start(learner: Algorithm) -> bool:
    return "start" in inspect.signature(learner.train).parameters


def _policy_to_start_from(init: Run | storage.Folder, run: Run, env: ParallelEnv) -> Arrays:
    earlier = init if isinstance(init, Run) else load(init)
    if earlier.algorithm != run.algorithm:
        raise ValueError(f"init is a run of {earlier.algorithm}, so {run.algorithm} cannot go on")
    if earlier.policy_arrays is None or not _takes_start(run.learner):
        raise ValueError(f"for init=, {run.algorithm} must save its policy and take `start`")
    earlier.require_fit(env)
    earlier.take_policy_edits()
    run.options["init"] = _origin(earlier)
    return SavedArrays({name: values.copy() for name, values in earlier.policy_arrays.items()})


def _origin(earlier: Run) -> str:
    """A hash of how it was trained, apart from its seed."""
    header = storage.header_of(earlier)
    how = header.model_dump_json(include={"algorithm", "settings", "task", "wrappers", "code_hash"})
    return hashlib.sha256(f"{how}{earlier.options.get('init')}".encode()).hexdigest()[:8]


def _run_training(
    run: Run,
    env: ParallelEnv,
    checkpoints: Checkpoints | None,
    start: Start,
    progress: bool,
    resumed: Checkpoint | None = None,
) -> Run:
    learner: Any = run.learner
    with ExitStack() as stack:
        monitors: list[Monitor] = []
        if progress:
            title = f"{run.algorithm} on {run.env_name}"
            monitors.append(stack.enter_context(progress_bar(title, learner)))
        if checkpoints and getattr(learner, "logs_to_tensorboard", False):
            board = TensorBoard(checkpoints.run_folder / storage.TENSORBOARD, checkpoints.last_step)
            monitors.append(stack.enter_context(closing(board)))
        recorder = RunRecorder(run, env, checkpoints, resumed, monitors)
        policy = learner.train(env, run.seed, recorder, *([start] * _takes_start(learner)))
    if not (hasattr(policy, "act") or hasattr(policy, "play")):
        raise TypeError(f"{run.algorithm}'s train must return a policy, not {policy!r}")
    recorder.finish(policy)
    run.keep(learner, policy)
    if checkpoints:
        storage.complete(run, checkpoints.run_folder)
    _warn_of_missed_change(run, task_beneath(env))
    return run


def _warn_of_missed_change(run: Run, task: hm.Task | None) -> None:
    if task and task.phase is None and run.last_phase < len(task.changes):
        warnings.warn(
            f"the run ended before the change at step {task.change_at[run.last_phase]:,} took "
            "effect; train longer, or set the task's change_at",
            stacklevel=4,
        )
