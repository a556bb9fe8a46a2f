import math

import numpy as np
import pytest

import baselines
import hetero_mazes as hm
from baselines.tabular.detection import score_detection
from baselines.tabular.table import table_of_keys


def run_that_marked(*states, **keywords):
    run = baselines.train("entropy-q", hm.get_task("Doorway-v0", **keywords), episodes=1)
    marked = table_of_keys([np.array(own, np.int64) for own in states])
    run.policy.memory = run.policy.memory._replace(interference=marked)
    return run


def test_marks_count_only_for_the_agent_whose_state_they_are():
    # The true states are (1, 3) for A and (3, 3) for B, which are cells 10 and 24.
    score = score_detection(run_that_marked([9, 10, 24], [10]))
    assert (score, score.precision, score.recall) == ((4, 2, 1), 0.25, 0.5)


def test_runs_are_pooled_and_a_delay_widens_the_truth():
    runs = [run_that_marked([10], [24]), run_that_marked([17], [])]
    assert score_detection(runs) == (3, 4, 2)
    assert score_detection(runs, delay=2).precision == 1


def test_a_coarse_agent_is_scored_by_blocks():
    assert score_detection(run_that_marked([10], [5], coarsen=(1, 2))) == (2, 2, 2)


def test_marking_nothing_has_no_precision():
    score = score_detection(run_that_marked([], []))
    assert math.isnan(score.precision)
    assert score.recall == 0


def test_another_algorithm_is_refused():
    with pytest.raises(ValueError, match="needs entropy-q on a task, not joint-q"):
        score_detection(baselines.train("joint-q", "Doorway-v0", episodes=1))
