"""`train` and `resume`: from an algorithm and a task to a `Run`."""

import inspect
import warnings
from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from pettingzoo import ParallelEnv

import hetero_mazes as hm
from baselines.algorithm import Algorithm, Arrays, Start
from baselines.arena import (
    Source,
    adapted,
    describe_spaces,
    require_same_spaces,
    resolve,
    task_beneath,
)
from baselines.catalog import AlgorithmLike, make_algorithm, name_of, settings_of
from baselines.monitors import Monitor, TensorBoard, progress_bar
from baselines.recording import RunRecorder
from baselines.runs import storage
from baselines.runs.arrays import SavedArrays
from baselines.runs.checkpoints import Checkpoint, Checkpoints
from baselines.runs.files import locked
from baselines.runs.record import Run
from hetero_mazes.validation import located, whole_number

OPTIONS = "eval_every", "eval_all_phases", "checkpoint_every"  # of `train`, whatever the algorithm


def train(
    algorithm: AlgorithmLike,
    task: Source = "Yield-v0",
    *,
    seed: int = 0,
    out: storage.Folder | None = None,
    init: Run | storage.Folder | None = None,
    label: str = "",
    eval_every: int | None = None,
    eval_all_phases: bool = False,
    checkpoint_every: int | None = None,
    progress: bool = False,
    **settings: Any,
) -> Run:
    """Train `algorithm` with `settings` on a task or on any PettingZoo `ParallelEnv`.

    `out` is a folder to save to, and `init` an earlier run whose policy to go on from.
    `eval_every=n` plays a greedy episode after every n-th, in the present phase or in all.
    With `out`, a checkpoint is written every `checkpoint_every` steps (0: never), or by default
    every half minute.
    """
    run, env = plan_run(
        algorithm,
        task,
        settings,
        seed=seed,
        label=label,
        eval_every=eval_every,
        eval_all_phases=eval_all_phases,
        checkpoint_every=checkpoint_every,
    )
    if checkpoint_every and out is None:
        raise ValueError("checkpoint_every needs a folder to write to; give out= too")
    initial_policy = None if init is None else _policy_to_start_from(init, run, env)
    run.options["has_init"] = init is not None
    if out is None:
        return _carry_out(run, env, None, Start(policy=initial_policy), progress)

    folder = Path(out)
    with storage.claiming(run, folder):
        checkpoints = Checkpoints(folder, run.options["checkpoint_every"])
        if initial_policy is not None:
            checkpoints.write_initial_policy(initial_policy)
        return _carry_out(run, env, checkpoints, Start(policy=initial_policy), progress)


def resume(folder: storage.Folder, *, progress: bool = False) -> Run:
    """Finish the run in `folder` from its last checkpoint. A finished one is only loaded."""
    if not storage.read_header(folder).finished:
        with locked(Path(folder)):
            if not (header := storage.read_header(folder)).finished:
                return _go_on(header, Path(folder), progress)
    return storage.load(folder)


def _go_on(header: storage.Header, folder: Path, progress: bool) -> Run:
    with located(folder / storage.HEADER):
        run = header.to_run()
        if run.task is None:
            raise ValueError(f"this run was on {run.env_name}, which is not saved; train it again")
        options: dict[str, Any] = {name: run.options.get(name) for name in OPTIONS}
        checked, env = plan_run(run.learner, run.task, {}, seed=run.seed, **options)
        run.options |= checked.options
    checkpoints = Checkpoints(folder, run.options["checkpoint_every"])
    if resumed := checkpoints.read():
        start = Start(checkpoint=resumed.learner)
        return _carry_out(run, env, checkpoints, start, progress, resumed)
    policy = checkpoints.read_initial_policy() if run.options.get("has_init") else None
    return _carry_out(run, env, checkpoints, Start(policy=policy), progress)


def plan_run(
    algorithm: AlgorithmLike,
    task: Source,
    settings: dict[str, Any],
    *,
    seed: int = 0,
    label: str = "",
    eval_every: int | None = None,
    eval_all_phases: bool = False,
    checkpoint_every: int | None = None,
) -> tuple[Run, ParallelEnv]:
    """Check `train`'s arguments, and give the run as it is before training, with its env."""
    learner, source = make_algorithm(algorithm, settings), resolve(task)
    ours = source if isinstance(source, hm.Task) else None
    env = hm.parallel_env(adapted(ours, learner)) if ours else source
    if hasattr(learner, "require_room"):  # here, so that a sweep is refused before it starts
        learner.require_room(env)
    given = eval_every, eval_all_phases, checkpoint_every
    options = checked_options(dict(zip(OPTIONS, given, strict=True)))
    if not (ours and _takes_start(learner)):
        if options["checkpoint_every"]:
            warnings.warn(
                f"{name_of(learner)} will write no checkpoints: they need a bare task, and an "
                "algorithm that takes `start`",
                stacklevel=3,
            )
        options["checkpoint_every"] = 0
    run = Run(
        algorithm=name_of(learner),
        label=str(label),
        settings=settings_of(learner, settings),
        seed=whole_number(seed, "seed"),
        task=ours,
        env=None if ours else env,
        env_name=ours.name if ours else str(env),
        spaces=describe_spaces(env),
        options=options,
    )
    if not ours and (beneath := task_beneath(env)):
        run.options["task_under_wrappers"] = beneath.to_toml()
    run.learner = learner
    return run, env


def checked_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `OPTIONS`, as a run keeps them."""
    options = {name: given.get(name) for name in OPTIONS}
    options["eval_all_phases"] = bool(options["eval_all_phases"])
    if options["eval_all_phases"] and options["eval_every"] is None:
        raise ValueError("eval_all_phases needs eval_every, to say how often")
    for name, least in (("eval_every", 1), ("checkpoint_every", 0)):
        if options[name] is not None:
            options[name] = whole_number(options[name], name, least)
    return options


def _takes_start(learner: Algorithm) -> bool:
    return "start" in inspect.signature(learner.train).parameters


def _policy_to_start_from(init: Run | storage.Folder, run: Run, env: ParallelEnv) -> Arrays:
    earlier = init if isinstance(init, Run) else storage.load(init)
    if earlier.algorithm != run.algorithm:
        raise ValueError(f"init is a run of {earlier.algorithm}, so {run.algorithm} cannot go on")
    if earlier.policy_arrays is None or not _takes_start(run.learner):
        raise ValueError(f"for init=, {run.algorithm} must save its policy and take `start`")
    require_same_spaces(earlier.spaces, env)
    return SavedArrays({name: values.copy() for name, values in earlier.policy_arrays.items()})


def _carry_out(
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
    recorder.finish()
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
