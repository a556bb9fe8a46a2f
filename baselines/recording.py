"""The `Recorder` that `train` hands to an algorithm."""

import copy
import re
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from pettingzoo import ParallelEnv

from baselines.algorithm import Arrays, ByAgent, Episodes, Policy
from baselines.arena import task_beneath
from baselines.catalog import BUILT_IN
from baselines.evaluation import pinned_to, play
from baselines.monitors import Monitor
from baselines.runs.arrays import fill
from baselines.runs.checkpoints import Checkpoint, Checkpoints
from baselines.runs.record import Run
from baselines.runs.storage import LOG_NAME
from baselines.runs.tables import GrowingTable, episode_columns, no_episodes, places_of
from baselines.runs.tally import Tally
from baselines.seeds import EVALUATION_STREAM, derived_seed
from hetero_mazes.limits import MAX_COUNT

_EPISODES, _EVALUATIONS = ".episodes", ".evaluations"  # no log can have these names


class RunRecorder:
    """Fills a run's tables, and plays its evaluations and writes its checkpoints when due."""

    def __init__(
        self,
        run: Run,
        env: ParallelEnv,
        checkpoints: Checkpoints | None,
        resumed: Checkpoint | None,
        monitors: Sequence[Monitor],
    ) -> None:
        self._run, self._checkpoints, self._monitors = run, checkpoints, monitors
        self._agents = list(env.possible_agents)
        self._eval_every = run.options["eval_every"]
        self._policy: Policy | None = None
        self._tally: Tally | None = None
        self._began = time.monotonic()
        self._tables = {
            n: GrowingTable(no_episodes(self._agents)) for n in (_EPISODES, _EVALUATIONS)
        }
        if resumed:
            self._go_on_from(resumed)
        self._phase = int(self._tables[_EPISODES].rows_from(0)["phase"].max(initial=0))

        self._task = task = task_beneath(env)
        self._trusted = run.algorithm in BUILT_IN  # these report the engine's own phase and maze
        every_phase = run.options["eval_all_phases"] and task and task.phase is None
        self._all_phases = range(len(task.pools)) if task and every_phase else None
        if self._eval_every:
            untouched = copy.deepcopy(env)
            self._spare_env = cache(lambda phase: pinned_to(untouched, phase))

    def _go_on_from(self, checkpoint: Checkpoint) -> None:
        for name, table in self._tables.items():
            if name not in checkpoint.tables or checkpoint.tables[name].types != table.types:
                raise ValueError(f"the checkpoint is damaged: its {name[1:]} lack a usual column")
        self._tables, self._began = checkpoint.tables, self._began - checkpoint.seconds
        if checkpoint.tally:
            self._tally = Tally(checkpoint.tally["started_at"].size, len(self._agents))
            fill(self._tally.totals, checkpoint.tally)

    def add(self, episodes: Episodes) -> None:
        table = self._tables[_EPISODES]
        before = table.length
        if self._task and not self._trusted:
            episodes = {**episodes, **places_of(episodes, self._task)}
        columns = episode_columns(episodes, self._agents, first=before)
        if not len(columns["steps"]):
            return
        table.extend(columns)
        for monitor in self._monitors:
            monitor.show_episodes(columns)
        # Copies in a batch finish out of order, so the present phase is the latest seen.
        phases = np.maximum(np.maximum.accumulate(columns["phase"]), self._phase)
        self._phase = int(phases[-1])
        if every := self._eval_every:
            for row in range(every - 1 - before % every, len(phases), every):
                self._evaluate(before + row, columns["total_steps"][row], int(phases[row]))

    def _evaluate(self, episode: int, total_steps: int, present_phase: int) -> None:
        if self._policy is None:
            raise ValueError(
                f"for eval_every, {self._run.algorithm} must call recorder.watch(policy)"
            )
        seed = derived_seed(self._run.seed, EVALUATION_STREAM, episode)
        for phase in self._all_phases or [present_phase]:
            played = play(self._spare_env(phase), self._policy, 1, seed, greedy=True)
            row = {**played, "total_steps": total_steps}
            self._tables[_EVALUATIONS].extend(episode_columns(row, self._agents, first=episode))

    def add_step(
        self, rewards: ArrayLike, terminated: ArrayLike, truncated: ArrayLike, info: ByAgent
    ) -> None:
        if self._tally is None:
            self._tally = Tally(np.size(terminated), len(self._agents))
        if ended := self._tally.step(rewards, terminated, truncated, info):
            self.add(ended)

    def watch(self, policy: Policy) -> None:
        self._policy = policy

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
            tally = self._tally.totals if self._tally else {}
            seconds = time.monotonic() - self._began
            self._checkpoints.write(total_steps, Checkpoint(state(), tally, seconds, self._tables))

    @property
    def next_pause(self) -> tuple[int, int]:
        every, played = self._eval_every, self._tables[_EPISODES].length
        return (
            (played // every + 1) * every if every else MAX_COUNT,
            self._checkpoints.due_at_step if self._checkpoints else MAX_COUNT,
        )

    def finish(self) -> None:
        """Hand the tables to the run."""
        frames = {name: self._tables[name].to_frame() for name in sorted(self._tables)}
        self._run.episodes, self._run.evaluations = frames.pop(_EPISODES), frames.pop(_EVALUATIONS)
        self._run.logs = frames
        self._run.seconds = time.monotonic() - self._began
