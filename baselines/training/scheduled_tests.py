"""What `train` plays besides training, and when. Counts decide it, and never the clock."""

import copy
import warnings
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache

import numpy as np
from pettingzoo import ParallelEnv

import hetero_mazes as hm
from baselines.algorithm import Arrays, Counts, Policy
from baselines.config.catalog import BUILT_IN
from baselines.config.seeds import EVALUATION_STREAM, derived_seed
from baselines.envs.copying import NotCopyable, keeping_random_streams, require_true_copies
from baselines.envs.spaces import as_played, task_beneath, task_of
from baselines.evaluation.tester import (
    GREEDY,
    MOST_TRAINING_MAZES,
    Tester,
    foreign_step_limit,
    ways_of,
)
from baselines.runs.record import Run
from baselines.runs.tables import GrowingTable, columns_of_test, episode_columns
from hetero_mazes.limits import MAX_COUNT


class Schedule:
    """The points of a run at which something is played."""

    def __init__(self, run: Run, env: ParallelEnv) -> None:
        self.tests, self.eval_every = run.options["tests"], run.options["eval_every"]
        budgets = (getattr(run.learner, name, None) for name in ("total_steps", "episodes"))
        steps, episodes = (int(n) if isinstance(n, int | float) and n >= 1 else 0 for n in budgets)
        self._budget, self._clock = steps or episodes, int(bool(steps))  # an index into `Counts`
        task = task_beneath(env)
        self._pinned = (task.phase or 0) if task else 0
        changes = task.change_at if task and task.phase is None else ()
        self._change_at = [step - env.unwrapped.total_steps for step in changes]

    def phase_at(self, steps: int) -> int:
        return self._pinned + bisect_right(self._change_at, steps)

    def next_test(self, now: Counts) -> Counts:
        """The counts at which a point or the end of a phase next falls due, by either."""
        due = [MAX_COUNT, MAX_COUNT]
        if self.tests and self._budget:
            point = now[self._clock] * self.tests // self._budget + 1
            if point < self.tests:  # the last is the end of the run
                due[self._clock] = -(-point * self._budget // self.tests)
        if self.tests and (passed := bisect_right(self._change_at, now.steps)) < len(
            self._change_at
        ):
            due[1] = min(due[1], self._change_at[passed])
        return Counts(*due)

    def is_test_due(self, before: Counts, after: Counts) -> bool:
        return not after.is_before(self.next_test(before))

    def plays_between(self, first_step: int, last_step: int) -> bool:
        return bool(self.eval_every) or self.is_test_due(
            Counts(0, first_step), Counts(0, last_step)
        )

    def next_evaluation(self, episodes: int) -> int:
        every: int = self.eval_every
        return (episodes // every + 1) * every if every else MAX_COUNT


class ScheduledTests:
    """Plays a run's tests and evaluations, and adds their rows to its tables."""

    def __init__(
        self, run: Run, env: ParallelEnv, tests: GrowingTable, evaluations: GrowingTable
    ) -> None:
        self.schedule = Schedule(run, env)
        self.policy: Policy | None = None  # the one in training, once the algorithm has named it
        self._run, self._tests, self._evaluations = run, tests, evaluations
        self._agents, self._env = list(env.possible_agents), None if task_of(env) else env
        self._tasks = [task_beneath(env), *(as_played(t, run.learner, env) for t in run.test_tasks)]
        self._step_limits = [hm.step_limit(task) if task else 0 for task in self._tasks]
        self._cached_tester = cache(self._new_tester)
        self.longest_episode, self._copies_env = 0, True
        self._is_ours = run.algorithm in BUILT_IN and not self._env

    def _tester(self, number: int, training_phase: int) -> Tester:
        tester = self._cached_tester(number, training_phase)
        tester.copies_env = self._copies_env
        if self._tasks[0] is None:
            tester.step_limit = foreign_step_limit(self.longest_episode)
        return tester

    def _new_tester(self, number: int, training_phase: int) -> Tester:
        task = self._tasks[number]
        return Tester(task, training_phase, self._step_limits[number], self._env)

    def evaluate(self, episode: int, total_steps: int, phase: int) -> None:
        """One greedy episode for `eval_every`, in the present phase or in all."""
        if self.policy is None:
            raise ValueError(
                f"for eval_every, {self._run.algorithm} must call recorder.watch(policy)"
            )
        task, seed = self._tasks[0], derived_seed(self._run.seed, EVALUATION_STREAM, episode)
        in_all = self._run.options["eval_all_phases"] and task and task.phase is None
        for each in range(len(task.changes) + 1) if task and in_all else [phase]:
            played = self._tester(0, each).play_list(self.policy, GREEDY, None, seed)
            played["total_steps"][:] = total_steps
            self._evaluations.extend(episode_columns(played, self._agents, first=episode))

    def test_if_due(self, before: Counts, after: Counts) -> None:
        """At most one test, since the weights are the same until the algorithm goes on."""
        if self.policy is None or not self.schedule.is_test_due(before, after):
            return
        phase = self.schedule.phase_at(before.steps)
        play = (
            self._whole_tests if self.schedule.phase_at(after.steps) > phase else self._short_tests
        )
        with self._apart_from_training(), suppress(NotCopyable):
            play(
                self.policy if self._run.algorithm in BUILT_IN else _frozen(self.policy),
                after,
                phase,
            )

    def test_at_the_end(self, policy: Policy, now: Counts, phase: int) -> None:
        """With the earlier phases once more, to measure forgetting."""
        if not self.schedule.tests:
            return
        steps, phases = map(self._tests.column, ("total_steps", "training_phase"))
        # A test that fell due at the very end may be of these same weights.
        self._tests.cut(int(np.sum((steps < now.steps) | (phases != phase))))
        with self._apart_from_training():
            self._check_copies(policy)
            earlier = np.unique(self._tests.column("training_phase")).tolist()
            self._whole_tests(policy, now, phase)
            for each in earlier:
                if each != phase:
                    way, played = self._tester(0, each).test(policy, MOST_TRAINING_MAZES)
                    self._add(played, now, 0, phase, way, is_whole=True)

    def _check_copies(self, policy: Policy) -> None:
        """If they are false, so were the tests so far, and the last is played in the env itself."""
        try:
            if self._env:
                require_true_copies(self._env, policy)
        except NotCopyable as reason:
            if self._tests.length or self._run.test_tasks:
                message = f"{reason}, so it is tested only at the end, and only on its own task"
                warnings.warn(message, stacklevel=1)
            self._tests.cut(0)
            self._tasks, self._copies_env = self._tasks[:1], False

    def _whole_tests(self, policy: Policy, now: Counts, phase: int) -> None:
        for number in range(len(self._tasks)):
            most_mazes = None if number else MOST_TRAINING_MAZES
            way, played = self._tester(number, phase).test(policy, most_mazes)
            self._add(played, now, number, phase, way, is_whole=True)

    def _short_tests(self, policy: Policy, now: Counts, phase: int) -> None:
        """Both ways, since only the phase's last test says which counts."""
        for number in range(len(self._tasks)):
            for way in ways_of(policy):
                played = self._tester(number, phase).short_test(policy, way)
                self._add(played, now, number, phase, way, is_whole=False)

    def _add(
        self, played: Arrays, now: Counts, number: int, phase: int, way: str, is_whole: bool
    ) -> None:
        when = {"episode": now.episodes - 1, "total_steps": now.steps, "training_phase": phase}
        what = {"test_task": number, "greedy": way == GREEDY, "whole": is_whole}
        self._tests.extend(columns_of_test(played, when | what))

    @contextmanager
    def _apart_from_training(self) -> Iterator[None]:
        """A test draws nothing from training's random streams, and its failure loses no run."""
        with nullcontext() if self._is_ours else keeping_random_streams():
            try:
                yield
            except Exception as error:
                self.schedule.tests = 0
                warnings.warn(
                    f"a test of {self._run.algorithm} failed, so it gets no more: "
                    f"{type(error).__name__}: {error}. evaluate shows where",
                    stacklevel=1,
                )


def _frozen(policy: Policy) -> Policy:
    """A user's policy may share its memory or its random stream with training."""
    try:
        return copy.deepcopy(policy)
    except Exception:
        return policy
