"""The separate random streams that a run's one seed gives. Saved runs depend on these numbers."""

from functools import lru_cache

import numpy as np

LEARNER_STREAM, EVALUATION_STREAM, ENV_STREAM = range(3)
WEIGHTS, ACTIONS, TRAINER, WORKERS = range(4)  # the parts of a deep learner's stream


@lru_cache(maxsize=1024)  # every test asks for the same few
def derived_seed(seed: int, *purpose: int) -> int:
    """A seed whose stream is unrelated to those of `seed`, its neighbours and other purposes."""
    return int(np.random.SeedSequence(seed, spawn_key=purpose).generate_state(1, np.uint64)[0] >> 2)
