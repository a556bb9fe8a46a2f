"""Estimates over seeds, with 95% percentile bootstrap intervals (Agarwal et al., 2021)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from hetero_mazes.engine import Floats, Ints

RESAMPLES = 2000
QUARTER = 0.25
_RANKS_AT_ONCE = 2**18  # or the resamples of many runs would take gigabytes


class Estimate(NamedTuple):
    """Each has one entry for each column of the values, or is a number if they had no columns."""

    value: Floats
    low: Floats
    high: Floats


def estimate(values: ArrayLike, trim: float = QUARTER) -> Estimate:
    """The interquartile mean over the first axis, which is runs; with `trim=0`, the mean.

    The same values give the same interval in any order. One run gives an interval of no width,
    and a column in which some run has no value gives none.
    """
    ordered = np.sort(np.asarray(values, float), axis=0)
    runs, columns = len(ordered), ordered.reshape(len(ordered), -1)
    value, low, high = np.tile(columns[-1], (3, 1))  # NaN and infinity sort last
    varies = np.isfinite(columns[-1]) & (columns[0] != columns[-1])
    if varies.any():
        least = columns[0, varies]
        above_least = columns[:, varies] - least

        def trimmed_mean(ranks: Ints, axis: int = -1) -> Floats:
            return np.transpose(_weights(ranks, trim) @ above_least + least)

        # Resampling ranks serves every column at once, where sorting each resample of a learning
        # curve would take most of a report's time.
        interval = stats.bootstrap(
            (np.arange(runs),),
            trimmed_mean,
            n_resamples=RESAMPLES,
            batch=max(_RANKS_AT_ONCE // runs, 1),
            method="percentile",
            rng=0,
        ).confidence_interval
        value[varies] = stats.trim_mean(columns[:, varies], trim)
        low[varies], high[varies] = interval
    return Estimate(*(part.reshape(ordered.shape[1:])[()] for part in (value, low, high)))


def _weights(ranks: Ints, trim: float) -> Floats:
    """For each resample, the share that each of the sorted runs has in its trimmed mean."""
    resamples, runs = ranks.shape
    cut = int(runs * trim)
    kept = np.sort(ranks.astype(np.int64), axis=1)[:, cut : runs - cut]
    places = kept + runs * np.arange(resamples)[:, None]
    counts = np.bincount(places.ravel(), minlength=ranks.size).reshape(ranks.shape)
    return np.asarray(counts / kept.shape[1])


def share_of_runs(count: int, total: int) -> Estimate:
    """With Wilson's interval, which stays honest at none and at all."""
    interval = stats.binomtest(count, total).proportion_ci(method="wilson")
    return Estimate(*np.array([count / total, *interval]))
