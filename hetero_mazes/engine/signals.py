"""How threads that share a step tell each other of their progress, without the GIL.

Waking a thread, or one that waits for the GIL, takes as long as a whole step of a small batch.
So each thread has a counter of steps, which the others watch for a moment before they sleep.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from hetero_mazes.compiling import jitable
from hetero_mazes.engine.arrays import Ints

LEADER = 0  # it counts the steps that it has begun, and each helper those that it has finished
_LOOKS = 1_000_000  # about a fifth of a millisecond
_SPACING = 16  # gives each counter a cache line of its own


def new_counters(threads: int) -> Ints:
    return np.zeros((threads, _SPACING), np.int64)


def with_signals(work: Callable[..., Any]) -> Callable[..., None]:
    """`work`, as one thread's share of the step with this `number`."""

    def share(counters: Ints, thread: int, number: int, arguments: tuple[Any, ...]) -> None:
        if thread == LEADER:
            _publish(counters[LEADER], number)  # only now is the GIL free for the helpers
        work(*arguments)
        if thread == LEADER:
            have_finished(counters, number, _LOOKS)
        else:
            _publish(counters[thread], number)
            _reaches(counters[LEADER], number + 1, _LOOKS)

    return share


@jitable
def have_finished(counters: Ints, number: int, looks: int) -> bool:
    for helper in range(1, len(counters)):  # noqa: SIM110 (Numba has no generators)
        if not _reaches(counters[helper], number, looks):
            return False
    return True


@jitable
def _reaches(counter: Ints, number: int, looks: int) -> bool:
    while looks and _read(counter) < number:
        looks -= 1
    return looks > 0


@intrinsic  # type: ignore[untyped-decorator]
def _publish(_: Any, counter: Any, number: Any) -> Any:
    """Set it. A thread that then reads it also sees all that this one wrote before."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        place = context.make_array(counter)(context, builder, values[0]).data
        builder.store_atomic(values[1], place, "release", 8)

    return types.void(counter, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def _read(_: Any, counter: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = context.make_array(counter)(context, builder, values[0]).data
        return builder.load_atomic(place, "acquire", 8)

    return types.int64(counter), generate
