"""The `Recorder` that `train` hands to an algorithm."""

import re
import time
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from pettingzoo import ParallelEnv

from baselines.algorithm import Arrays, ByAgent, Counts, Episodes, Policy
from baselines.config.catalog import BUILT_IN
from baselines.envs.episode_statistics import UNKNOWN, EpisodeStatistics, no_episodes
from baselines.envs.playing import MazeCounter
from baselines.envs.spaces import task_beneath, task_of
from baselines.runs.arrays import fill
from baselines.runs.checkpoints import Checkpoint, Checkpoints
from baselines.runs.record import Run
from baselines.runs.storage import LOG_NAME
from baselines.runs.tables import (
    EPISODES,
    EVALUATIONS,
    TESTS,
    GrowingTable,
    episode_columns,
    no_tests,
    places_of,
)
from baselines.training.monitors import Monitor
from baselines.training.scheduled_tests import ScheduledTests
from hetero_mazes.limits import MAX_COUNT


class RunRecorder:
    """Fills a run's tables, and has its tests played and its checkpoints written when due."""

    def __init__(
        self,
        run: Run,
        env: ParallelEnv,
        checkpoints: Checkpoints | None,
        resumed: Checkpoint | None,
        monitors: Sequence[Monitor],
    ) -> None:
        self._run, self._checkpoints, self._monitors = run, checkpoints, monitors
        self._agents, self._task = list(env.possible_agents), task_beneath(env)
        self._trusted = run.algorithm in BUILT_IN  # these report the engine's own phase and maze
        self._maze_counter = MazeCounter(env) if self._task and not task_of(env) else None
        self._statistics: EpisodeStatistics | None = None
        self._began, self._steps = time.monotonic(), 0
        empty = episode_columns(no_episodes(len(self._agents)), self._agents)
        columns = {EPISODES: empty, EVALUATIONS: empty, TESTS: no_tests()}
        self._tables = {name: GrowingTable(each) for name, each in columns.items()}
        if resumed:
            self._load_checkpoint(resumed)
        self._tests = ScheduledTests(run, env, self._tables[TESTS], self._tables[EVALUATIONS])
        self._schedule = self._tests.schedule
        # Copies in a batch finish out of order, so the present phase is the latest seen.
        self._phase = int(self._tables[EPISODES].column("phase").max(initial=0))

    def _load_checkpoint(self, checkpoint: Checkpoint) -> None:
        for name, table in self._tables.items():
            if name not in checkpoint.tables or checkpoint.tables[name].types != table.types:
                raise ValueError(f"the checkpoint is damaged: its {name[1:]} lack a usual column")
        self._tables, self._began = checkpoint.tables, self._began - checkpoint.seconds
        self._steps = checkpoint.total_steps
        if saved := checkpoint.statistics:
            self._statistics = EpisodeStatistics(self._task, saved["steps"].size, len(self._agents))
            fill(self._statistics.state_dict(), saved)

    @property
    def _counts(self) -> Counts:
        return Counts(self._tables[EPISODES].length, self._steps)

    def add(self, episodes: Episodes, total_steps: int | None = None) -> None:
        if not self._task:
            episodes = {"success": UNKNOWN, **episodes}
        elif not self._trusted:
            episodes = self._maze_counter.corrected(episodes) if self._maze_counter else episodes
            episodes = {**episodes, **places_of(episodes, self._task)}
        before = self._counts
        columns = episode_columns(episodes, self._agents, first=before.episodes)
        if len(columns["steps"]):
            self._record(columns)
        steps = max(total_steps or 0, int(columns["total_steps"].max(initial=0)))
        if total_steps is None and self._phase > self._schedule.phase_at(before.steps):
            self._steps = max(self._steps, steps)  # too late to test: it has learnt a later phase
        else:
            self._advance(before, steps)

    def _record(self, columns: Arrays) -> None:
        before = self._tables[EPISODES].length
        self._tables[EPISODES].extend(columns)
        for monitor in self._monitors:
            monitor.show_episodes(columns)
        phases = np.maximum(np.maximum.accumulate(columns["phase"]), self._phase)
        self._phase = int(phases[-1])
        self._tests.longest_episode = max(self._tests.longest_episode, columns["steps"].max())
        first_due = self._schedule.next_evaluation(before) - 1 - before
        for row in range(first_due, len(phases), self._schedule.eval_every or 1):
            self._tests.evaluate(before + row, columns["total_steps"][row], int(phases[row]))

    def _advance(self, before: Counts, total_steps: int) -> None:
        self._steps = max(self._steps, int(total_steps))
        if self._steps > before.steps:
            self._phase = max(self._phase, self._schedule.phase_at(before.steps))
            self._tests.test_if_due(before, self._counts)

    def add_step(
        self, rewards: ArrayLike, terminated: ArrayLike, truncated: ArrayLike, info: ByAgent
    ) -> None:
        ended = np.logical_or(terminated, truncated)
        if self._statistics is None:
            self._statistics = EpisodeStatistics(self._task, ended.size, len(self._agents))
        episodes = self._statistics.add_if_any(self._steps, rewards, ended, info)
        if episodes is None:
            self._advance(self._counts, self._steps + ended.size)
            return
        if self._task or "is_success" in info:
            success = np.reshape(terminated if self._task else info["is_success"], (ended.size, -1))
            episodes["success"] = np.asarray(success[ended].all(axis=1))
        left_out = {"phase", "maze"} - info.keys()
        self.add({name: values for name, values in episodes.items() if name not in left_out})

    def watch(self, policy: Policy) -> None:
        self._tests.policy = policy

    def log(self, table: str, total_steps: int, values: Mapping[str, float]) -> None:
        row: Arrays = {"total_steps": np.array([total_steps], np.int64)}
        row |= {name: np.array([value], np.float64) for name, value in values.items()}
        if table in self._tables:
            self._tables[table].extend(row)
        elif re.fullmatch(LOG_NAME, table):
            self._tables[table] = GrowingTable(row)
        else:
            raise ValueError(f"a log's name has only letters, digits, - and _, unlike {table!r}")
        for monitor in self._monitors:
            monitor.show_log(table, total_steps, values)

    def checkpoint(self, total_steps: int, state: Callable[[], Arrays]) -> None:
        if self._checkpoints and self._checkpoints.is_due(total_steps):
            statistics = self._statistics.state_dict() if self._statistics else {}
            seconds = time.monotonic() - self._began
            self._checkpoints.write(
                Checkpoint(total_steps, seconds, state(), statistics, self._tables)
            )

    @property
    def next_pause(self) -> tuple[int, int]:
        test = self._schedule.next_test(self._counts)
        return (
            min(test.episodes, self._schedule.next_evaluation(self._counts.episodes)),
            min(test.steps, self._checkpoints.due_at_step if self._checkpoints else MAX_COUNT),
        )

    @property
    def plays_between(self) -> Callable[[int, int], bool]:
        return self._schedule.plays_between

    def finish(self, policy: Policy) -> None:
        """Test the trained policy, and hand the tables to the run."""
        run = self._run
        self._tests.test_at_the_end(policy, self._counts, self._phase)
        frames = {name: self._tables[name].to_frame() for name in sorted(self._tables)}
        run.episodes, run.evaluations, run.tests = map(frames.pop, (EPISODES, EVALUATIONS, TESTS))
        run.logs, run.total_steps = frames, self._steps
        run.seconds = time.monotonic() - self._began
