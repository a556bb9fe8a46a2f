"""Showing many shared goals without drawing each one in each view.

Goals above a window all land on its top edge, so the highest of each column stands for the rest,
and the highest of all columns to one side for a corner. The same holds below. Drawing any other
free goal as well does no harm, so an empty column may name one from elsewhere.
"""

from typing import NamedTuple

import numpy as np

from hetero_mazes.compiling import jitable
from hetero_mazes.engine.arrays import Layout, Record, Records
from hetero_mazes.engine.drawing import Output, Place, draw_goal, row_and_col
from hetero_mazes.engine.optics import Optics
from hetero_mazes.floor import Bools, Cells

_ITSELF, _LEFTWARD, _RIGHTWARD = range(3)  # a column alone, or with all on one side of it
_FEW_GOALS = 64


class Outline(NamedTuple):
    """Scratch: the cells of the goals that nobody holds."""

    cells: Cells  # in rising order
    row_starts: Cells  # (rows + 1,): places in `cells`
    highest: Cells  # (3, cols)
    lowest: Cells


def is_worth_outlining(layout: Layout, optics: Optics) -> bool:
    """Whether it spares more drawing than tracing it costs."""
    goals = int(layout.mazes["num_goals"][layout.mazes["shared_goals"]].max(initial=0))
    return len(optics.sensors) * (goals - _FEW_GOALS) > optics.rows + optics.cols


def build_outline(layout: Layout, optics: Optics) -> Outline:
    cells, starts = np.zeros(layout.goals.shape[1], np.int32), np.zeros(optics.rows + 1, np.int32)
    return Outline(cells, starts, *np.zeros((2, 3, optics.cols), np.int32))


@jitable
def trace_outline(optics: Optics, goals: Records, taken: Bools, outline: Outline) -> None:
    cells, row_starts, highest, lowest = outline
    count = 0
    for place in range(len(goals)):
        cells[count] = goals[goals[place].next_by_cell].cell
        count += not taken[goals[place].next_by_cell]
    place = 0
    for row in range(len(row_starts)):
        while place < count and cells[place] < row * optics.cols:
            place += 1
        row_starts[row] = place

    for col in range(optics.cols):
        highest[_ITSELF, col], lowest[_ITSELF, col] = cells[count - 1], cells[0]
    for place in range(count):
        cell = cells[place]
        col = row_and_col(optics, cell)[1]
        highest[_ITSELF, col] = min(highest[_ITSELF, col], cell)
        lowest[_ITSELF, col] = max(lowest[_ITSELF, col], cell)
    for side in (_LEFTWARD, _RIGHTWARD):
        high, low = cells[count - 1], cells[0]
        for passed in range(optics.cols):
            col = passed if side == _LEFTWARD else optics.cols - 1 - passed
            high, low = min(high, highest[_ITSELF, col]), max(low, lowest[_ITSELF, col])
            highest[side, col], lowest[side, col] = high, low


@jitable
def draw_free_goals(
    optics: Optics, sensor: Record, view: Output, outline: Outline, corner: Place
) -> None:
    cells, row_starts, highest, lowest = outline
    if row_starts[optics.rows] == 0:  # all are held
        return
    top, left = corner[0] * sensor.block_size, corner[1] * sensor.block_size
    bottom, right = top + sensor.rows * sensor.block_size, left + sensor.cols * sensor.block_size
    for cell in cells[row_starts[max(top, 0)] : row_starts[min(bottom, optics.rows)]]:
        draw_goal(optics, sensor, view, cell, corner)
    for col in range(max(left - 1, 0), min(right + 1, optics.cols)):
        side = _LEFTWARD if col < left else _RIGHTWARD if col >= right else _ITSELF
        for cell in (highest[side, col], lowest[side, col]):
            draw_goal(optics, sensor, view, cell, corner)
