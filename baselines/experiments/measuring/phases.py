"""A run cut into its phases, each with the series of tests that it is judged on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

import hetero_mazes as hm
from baselines.evaluation.tester import GREEDY, SAMPLED
from baselines.experiments.measuring.scores import EpisodeTable, Scores
from baselines.runs.record import Run
from hetero_mazes.engine import Ints

TESTS, EVALUATIONS, TRAINING = "tests", "greedy", "training"  # what a phase can be judged on
AS_TRAINED = "as trained"  # the way that training episodes were played
WINDOWS = 20  # without tests, each of so many equal spans of steps stands in for one

_NO_ROWS = np.zeros(0, np.int64)


class Series(NamedTuple):
    judged_on: str
    played: str
    tests: Scores  # the means of each, in order
    last: Scores  # the episodes of the last one


@dataclass(frozen=True)
class Phase:
    """One phase of training, as tested on one task."""

    number: int
    test_task: int  # 0 is the training task, and i is `run.test_tasks[i - 1]`
    task: hm.Task | None  # that task
    start: int  # the count of steps at which it began
    series: Series
    revisited: Scores | None  # its test at the end of the run, if later phases followed
    episodes: EpisodeTable  # the run's training episodes, of which `rows` are this phase's
    rows: Ints

    @cached_property
    def training(self) -> Scores:
        """Only on request, since on a pool it needs a plan for every maze that was played."""
        return self.episodes.scores(self.rows)


def phases_of(run: Run, test_task: int = 0) -> list[Phase]:
    """Those in which the run was tested or, on its training task, finished an episode."""
    task = (run.task, *run.test_tasks)[test_task]
    episodes = EpisodeTable(run.episodes, run.task, run)
    evaluations, tests = (EpisodeTable(each, task, run) for each in (run.evaluations, run.tests))
    # Copies in a batch finish out of order, so episodes are picked by their phase and not by time.
    trained, evaluated = episodes.rows_by("phase"), evaluations.rows_by("phase")
    all_tests = tests.rows_by("training_phase")
    tested = dict(_tests_by_phase(tests, all_tests, test_task))
    numbers = sorted(tested.keys() | ({} if test_task else trained.keys()))
    starts = [0, *(_start(run, n, episodes, trained.get(n, _NO_ROWS)) for n in numbers[1:])]
    final_tests = all_tests.get(numbers[-1], _NO_ROWS) if numbers else _NO_ROWS
    final_tests = final_tests[tests["test_task"][final_tests] == 0]

    phases = []
    for number, start, end in zip(numbers, starts, [*starts[1:], run.total_steps], strict=False):
        rows, tried = trained.get(number, _NO_ROWS), evaluated.get(number, _NO_ROWS)
        when = evaluations["total_steps"][tried]
        if number in tested:
            series = _of_tests(tests, tested[number])
            if start < run.options.get("tests_from", 0):  # the earlier part had none
                series = series._replace(tests=series.tests[-1:])
        elif len(in_time := tried[(when > start) & ((when <= end) | (number == numbers[-1]))]):
            series = _of_windows(EVALUATIONS, evaluations, in_time, start, end)
        else:
            series = _of_training(run, episodes, rows, start, end)
        revisited = None
        if number != numbers[-1] and not test_task:
            if len(again := final_tests[tests["phase"][final_tests] == number]):
                revisited = tests.scores(again)
            elif len(again := tried[when > starts[-1]]):
                revisited = _of_windows(
                    EVALUATIONS, evaluations, again, starts[-1], run.total_steps
                ).last
        phases.append(
            Phase(number, test_task, tests.task, start, series, revisited, episodes, rows)
        )
    return phases


def _start(run: Run, number: int, episodes: EpisodeTable, rows: Ints) -> int:
    if run.task:
        return run.task.changes[number - 1][0]
    return int(episodes["total_steps"][rows[0] - 1]) if len(rows) and rows[0] else 0


def _tests_by_phase(
    tests: EpisodeTable, all_tests: Mapping[int, Ints], test_task: int
) -> Iterator[tuple[int, Ints]]:
    """The phases that got their last test, with the rows of that and of the shorter ones."""
    for number, rows in all_tests.items():
        rows = rows[tests["test_task"][rows] == test_task]
        rows = rows if test_task else rows[tests["phase"][rows] == number]
        if len(whole := rows[tests["whole"][rows]]):
            yield number, rows[tests["greedy"][rows] == tests["greedy"][whole[-1]]]


def _of_tests(tests: EpisodeTable, rows: Ints) -> Series:
    played = GREEDY if tests["greedy"][rows[0]] else SAMPLED
    return _series(TESTS, played, tests.scores(rows), tests["total_steps"][rows])


def _of_training(run: Run, episodes: EpisodeTable, rows: Ints, start: int, end: int) -> Series:
    in_time = rows[episodes["total_steps"][rows] <= end]
    series = _of_windows(TRAINING, episodes, in_time if len(in_time) else rows, start, end)
    # In a short run of many envs, only the lucky episodes have ended.
    if run.spaces and 2 * episodes["steps"][rows].sum() < end - start:
        return series._replace(tests=series.tests[:0], last=series.last.unknown())
    return series


def _of_windows(judged_on: str, table: EpisodeTable, rows: Ints, start: int, end: int) -> Series:
    """Spans of steps, and not counts of episodes: a failure is long, and must weigh as much."""
    windows = np.ceil((table["total_steps"][rows] - start) * WINDOWS / max(end - start, 1))
    played = GREEDY if judged_on == EVALUATIONS else AS_TRAINED
    return _series(judged_on, played, table.scores(rows), windows)


def _series(judged_on: str, played: str, episodes: Scores, test_of_each: Ints) -> Series:
    firsts = np.flatnonzero(np.diff(test_of_each, prepend=np.nan))
    return Series(judged_on, played, episodes.means(firsts), episodes[firsts[-1] :])
