"""How a `pmrl-plus` agent notices that its task has changed, from its episodes' first views.

While the task stays the same, first views are independent draws from one distribution, however
noisy the sensor and however large the pool. So for each input, a G-test compares its mean over the
latest starts with its mean over all before them.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from baselines.algorithm import Arrays

_WINDOWS = np.array([16, 128, 1024])  # in starts: short for a plain change, long for a slight one
_FALSE_ALARM = 1e-10  # about the chance that one window raises one


def new_detector_state(inputs: int) -> Arrays:
    """A row for each window, and a last one for all starts since the last change."""
    rows = len(_WINDOWS) + 1
    return {"counts": np.zeros(rows), "sums": np.zeros((rows, inputs))}


def detects_change(state: Arrays, first_views: NDArray[np.float32]) -> bool:
    """Count some starts, and say whether the task has changed. If so, counting begins anew."""
    counts, sums = state["counts"], state["sums"]
    counts += len(first_views)
    sums += first_views.clip(0, 1).sum(axis=0)
    for window in np.flatnonzero(counts[:-1] >= _WINDOWS):
        earlier = sums[-1] - sums[window], counts[-1] - counts[window]
        apart = _log_likelihood(*earlier) + _log_likelihood(sums[window], counts[window])
        log_ratios = apart - _log_likelihood(sums[-1], counts[-1])
        if log_ratios.max() > math.log(len(log_ratios) / _FALSE_ALARM):
            counts[:] = sums[:] = 0
            return True
        counts[window] = sums[window] = 0
    return False


def _log_likelihood(ones: NDArray[np.float64], count: float) -> NDArray[np.float64]:
    """Of `count` bits of which so many are `ones`, under the chance that fits them best."""
    chance = (ones / max(count, 1)).clip(0, 1)
    return np.asarray(-count * (entr(chance) + entr(1 - chance)))
