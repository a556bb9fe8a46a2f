"""What `env.unwrapped` has in every interface."""

import numpy as np
import pytest

import hetero_mazes as hm

POOL = [hm.Maze.from_text(text) for text in ("A.a", ".Aa")]

pytestmark = pytest.mark.parametrize(
    "make", [hm.parallel_env, hm.env, hm.joint_env, hm.vector_env, hm.sb3_env]
)


def test_setting_np_random_seeds_an_env(make):
    def starts(env, seed):
        env.unwrapped.np_random = generator = np.random.default_rng(seed)
        seen = []
        for _ in range(40):
            env.reset()
            seen.append(env.unwrapped.positions.tolist())
        assert env.unwrapped.np_random is generator
        return seen

    env = make(POOL)
    assert starts(env, 0) == starts(env, 0) == starts(make(POOL), 0) != starts(env, 1)
    with pytest.raises(TypeError, match="Generator, not 0"):
        env.unwrapped.np_random = 0


def test_a_write_to_positions_raises(make):
    env = make(POOL)
    env.reset()
    with pytest.raises(ValueError, match="read-only"):
        env.unwrapped.positions[0] = 0
    with pytest.raises(AttributeError):
        env.unwrapped.positions = [[0, 0]]
