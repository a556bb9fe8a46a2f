import numpy as np
import pytest

import hetero_mazes as hm


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("cell", 2**32 + 1, "'cell' must hold uint32 values"),
        ("cell", np.nan, "'cell' must hold uint32 values"),
        ("active", 2, "'active' must hold bool values"),
        ("steps", -1, "'steps' is out of range"),
    ],
)
def test_a_value_that_would_be_bent_to_fit_is_refused(name, value, message):
    env = hm.vector_env("Doorway-v0", 2)
    env.reset(seed=0)
    whole = env.snapshot()
    with pytest.raises(ValueError, match=message):
        env.restore(whole | {name: np.full(whole[name].shape, value)})
    np.testing.assert_equal(env.snapshot(), whole)
