import numpy as np
import pytest
from scipy import stats

from baselines.experiments.measuring.curves import curve_of_episodes, curve_of_tests
from baselines.experiments.measuring.intervals import RESAMPLES, estimate, share_of_runs


@pytest.mark.parametrize("trim", [0, 0.25])
@pytest.mark.parametrize("runs", [2, 5, 200])
def test_each_column_gets_what_scipy_gives_it_alone(runs, trim):
    values = np.random.default_rng(runs).exponential(size=(runs, 3))
    for column, *ours in zip(values.T, *estimate(values, trim), strict=True):
        interval = stats.bootstrap(
            (np.sort(column),),
            lambda sample, axis: stats.trim_mean(sample, trim, axis=axis),
            n_resamples=RESAMPLES,
            method="percentile",
            rng=0,
        ).confidence_interval
        assert ours == pytest.approx([stats.trim_mean(column, trim), *interval])


def test_the_order_of_the_runs_does_not_matter():
    assert estimate([5, 1, 900, 2, 3]) == estimate([900, 5, 3, 2, 1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("values", [[0.1], [0.1] * 7, [np.inf, np.inf]])
def test_one_run_or_equal_ones_give_an_interval_of_no_width(values):
    assert estimate(values) == (values[0],) * 3


def test_a_run_without_a_value_is_not_trimmed_away():
    assert np.isnan(estimate([1, 2, 3, 4, np.nan])).all()


def test_a_share_of_none_still_has_an_interval():
    assert share_of_runs(0, 10) == pytest.approx((0, 0, 0.2775), abs=1e-4)


def test_a_point_of_a_curve_is_the_mean_since_the_last_or_over_a_window():
    trace = np.arange(1, 401), np.arange(1, 401)
    binned, moving = (curve_of_episodes("", [trace], window) for window in (None, 100))
    assert (binned.x[:2].tolist(), binned.y.value[:2].tolist()) == ([2, 4], [1.5, 3.5])
    assert (moving.y.value[0], moving.y.value[-1]) == (1.5, 350.5)


def test_a_curve_spans_only_what_every_run_does():
    traces = [(np.cumsum(steps), np.array(steps)) for steps in ([2] * 5, [4] * 50)]
    curve = curve_of_episodes("", traces)
    assert (curve.x[0], curve.x[-1]) == (4, 10)
    assert set(curve.y.value) == {3}


def test_a_curve_of_tests_pairs_those_that_runs_reach_at_nearly_the_same_time():
    traces = np.array([[[100, 200, 300], [9, 5, 1]], [[103, 207, 301], [7, 3, 1]]])
    assert curve_of_tests("", list(traces)).y.value.tolist() == [8, 4, 1]
