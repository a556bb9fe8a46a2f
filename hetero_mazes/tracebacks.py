"""Telling bad input, which deserves one line, from a bug, which deserves its traceback."""

import dis
import sys
import traceback
from itertools import pairwise

from hetero_mazes.extras import LIBRARIES

_OURS = ("hetero_mazes", "baselines")


def is_input_error(error: BaseException) -> bool:
    """Whether we refused something, or the system refused us, with no user's code to blame."""
    if is_from_users_code(error):
        return False
    if isinstance(error, ValueError):
        return _is_our_refusal(error)  # NumPy raises these too, for bugs of ours
    return isinstance(error, OSError | ImportError | MemoryError)


def is_from_users_code(error: BaseException) -> bool:
    """Whether it began there, even if we have reworded it since."""
    return any(map(_began_in_users_code, error_chain(error)))


def error_chain(error: BaseException | None) -> list[BaseException]:
    """`error`, and those that it was raised for, even with `from None`."""
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain


def _is_our_refusal(error: BaseException) -> bool:
    """Whether it began at a `raise` in our code, and not in something that the code called."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last is None or _packages(error)[-1] not in _OURS:
        return False
    return dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


def _began_in_users_code(error: BaseException) -> bool:
    """Whatever our code calls, apart from the libraries that we depend on, is a user's."""
    packages = [name for name in _packages(error) if name not in sys.stdlib_module_names]
    called = {callee for caller, callee in pairwise(packages) if caller in _OURS}
    return bool(called - {*_OURS, *LIBRARIES}) and not _is_our_refusal(error)


def _packages(error: BaseException) -> list[str]:
    """Those of the calls that `error` came up through, from the outermost."""
    frames = traceback.walk_tb(error.__traceback__)
    return [frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in frames]
