import numba
import pytest

from hetero_mazes.cache_key import cache_key

METHOD = """
import enum
from typing import NamedTuple
import numba
import numpy as np

RATE, TABLE, SHAPE, UNUSED = 0.5, np.zeros(2000), (1, (2, 3)), 7
Pair = NamedTuple("Pair", [("first", int), ("second", int)])
Memory = NamedTuple("Memory", [("alpha", float), ("gamma", float)])
Mode = enum.IntEnum("Mode", {"FAST": 1})
settings = type(enum)("settings")
settings.DECAY = 0.9

def loop_for(update, scale=2):
    def loop(memory):
        return update(memory) * scale
    return loop

def update(memory, bonus=10):
    def inner():
        return RATE
    return inner() + TABLE[0] + SHAPE[0] + Pair(0, 0).first + Mode.FAST + settings.DECAY + other()

@numba.njit
def other():
    return 4 + update(None)

loop, memory = loop_for(update), Memory(0.1, 0.2)
"""


def key_of(source):
    names = {"__name__": "method"}
    exec(source, names)
    return cache_key(names["loop"], (numba.typeof(names["memory"]),))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("inner() +", "inner() -"),
        ("0.5", "0.25"),
        ("np.zeros(2000)", "np.eye(2000)[1000]"),
        ("(2, 3)", "(2, 3.0)"),
        ('"first", int), ("second"', '"second", int), ("first"'),
        ('"alpha", float), ("gamma"', '"gamma", float), ("alpha"'),
        ("Memory(0.1,", "Memory(1,"),
        ('"FAST": 1', '"FAST": 2'),
        ("0.9", "0.8"),
        ("scale=2", "scale=3"),
        ("bonus=10", "bonus=11"),
        ("return 4", "return 5"),
    ],
)
def test_the_key_changes_with_all_that_is_compiled_in(old, new):
    assert key_of(METHOD.replace(old, new)) != key_of(METHOD)


def test_the_key_ignores_what_is_not_compiled_in():
    assert key_of(METHOD.replace(", 7", ", 8").replace("(0.1,", "(0.3,")) == key_of(METHOD)
