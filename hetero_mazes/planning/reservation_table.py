"""The reservation table: which agent is in which cell at which time.

Routes touch little of space and time, so slots are allocated a page of cells at a time. Until
then, cells share page 0, which stays empty.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hetero_mazes.compiling import jitable
from hetero_mazes.engine.arrays import NOBODY, Ints
from hetero_mazes.floor import Cells
from hetero_mazes.planning.budget import COST_OF_A_BYTE, Budget

_PAGE = 64
_COST_OF_LISTING_A_PAGE, _COST_OF_A_PAGE = 4 * COST_OF_A_BYTE, 6 * _PAGE * COST_OF_A_BYTE


class ReservationTable(NamedTuple):
    pages: Cells  # (times, cells / page)
    owners: NDArray[np.int16]  # (slots,)
    visits: Cells  # (slots,): the mark of the last search that came here
    last_page: Ints  # (1,): the last one allocated


def build_reservation_table(times: int, cells: int, budget: Budget) -> ReservationTable | None:
    """As large as a quarter of what is left of `budget` allows, or None if that is too small."""
    shape = times, -(-cells // _PAGE)
    listing = _COST_OF_LISTING_A_PAGE * shape[0] * shape[1]
    count = min(1 + shape[0] * shape[1], (budget.left // 4 - listing) // _COST_OF_A_PAGE)
    if count <= times:
        return None
    budget.spend(listing + _COST_OF_A_PAGE * count)
    owners, visits = np.full(count * _PAGE, NOBODY, np.int16), np.zeros(count * _PAGE, np.int32)
    return ReservationTable(np.zeros(shape, np.int32), owners, visits, np.zeros(1, np.int64))


@jitable
def slot_of(table: ReservationTable, time: Any, cell: Any) -> Any:
    """The index into `owners` and `visits`. From Python, it takes arrays too."""
    return table.pages[time, cell // _PAGE] * np.int64(_PAGE) + cell % _PAGE


@jitable
def visit(table: ReservationTable, time: int, cell: int, mark: int) -> bool:
    """Mark the cell as visited, allocating its page if need be. False if no page is left."""
    if table.pages[time, cell // _PAGE] == 0:
        if (table.last_page[0] + 1) * _PAGE == len(table.visits):
            return False
        table.last_page[0] += 1
        table.pages[time, cell // _PAGE] = table.last_page[0]
    table.visits[slot_of(table, time, cell)] = mark
    return True
