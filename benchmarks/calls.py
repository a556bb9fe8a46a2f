"""The CPU time and memory of single calls, such as `solve`, that have no peer."""

import ctypes
import gc
import multiprocessing
import resource
import statistics
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import hetero_mazes as hm


class Cost(NamedTuple):
    case: str
    seconds: list[float]  # of each call
    refused: int
    mebibytes: float  # by which the calls raised the process's peak

    def cells(self) -> dict[str, str]:
        return {
            "Case": self.case,
            "Calls": f"{len(self.seconds):,}",
            "Median ms": in_milliseconds(statistics.median(self.seconds)),
            "Worst ms": in_milliseconds(max(self.seconds)),
            "MiB": f"{self.mebibytes:,.0f}",
            **({"TooLarge": str(self.refused)} if self.refused else {}),
        }


def in_milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.{2 if seconds < 0.001 else 1 if seconds < 0.01 else 0}f}"


def sized(side: int, agents: int) -> str:
    return f"{side}×{side}, {agents:,} agents"


def cost(case: str, call: Callable[[Any], object], inputs: Iterable[Any]) -> Cost:
    """Call once for each input, in a fork, which has a peak of its own. Compile before this."""
    gc.freeze()  # or the fork's first collection would copy every page
    ctypes.CDLL(None).malloc_trim(0)  # or it would reuse freed memory unseen
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(_cost_here(case, call, inputs)))
    child.start()
    sender.close()  # so that a child that fails ends the wait
    found = receiver.recv()
    child.join()
    return found


def _cost_here(case: str, call: Callable[[Any], object], inputs: Iterable[Any]) -> Cost:
    seconds, refused, before = [], 0, _peak_mebibytes()
    for each in inputs:
        began = time.process_time()
        try:
            call(each)
        except (hm.TooLarge, hm.Unsolvable) as error:
            refused += isinstance(error, hm.TooLarge)
        seconds.append(time.process_time() - began)
    return Cost(case, seconds, refused, _peak_mebibytes() - before)


def _peak_mebibytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # Linux counts KiB
