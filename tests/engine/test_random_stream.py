import numpy as np

from hetero_mazes.engine import new_streams
from hetero_mazes.engine.random_stream import mix_bits


def test_it_is_splitmix64():
    """The generator's published first outputs for the seed 0."""
    states = np.array([1, 2], np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    assert mix_bits(states).tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


def test_each_copy_gets_the_stream_of_the_next_seed():
    assert new_streams(5, 3).tolist() == [new_streams(seed, 1)[0] for seed in (5, 6, 7)]
    assert new_streams(None, 1) != new_streams(None, 1)
