"""An index of the free shared goals, so that a view need not draw them all.

Goals outside a view are clamped to its edge. So of the goals above it, drawing the highest in each
column is enough, and for a corner, the highest in all columns on that side. The same holds below.
Drawing any other free goal does no harm, so a column with no goal may store one from elsewhere.
"""

from typing import NamedTuple

import numpy as np

from hetero_mazes.compiling import jitable
from hetero_mazes.engine.arrays import Layout, Record, Records
from hetero_mazes.engine.drawing import Output, Position, draw_goal, row_and_col
from hetero_mazes.engine.sensor_tables import SensorTables
from hetero_mazes.floor import Bools, Cells

_ITSELF, _LEFTWARD, _RIGHTWARD = range(3)  # a column alone, or with all on one side of it
_FEW_GOALS = 64


class GoalIndex(NamedTuple):
    """Scratch space: the cells of the goals that nobody holds."""

    cells: Cells  # in rising order
    row_starts: Cells  # (rows + 1,): indices into `cells`
    highest: Cells  # (3, cols)
    lowest: Cells


def needs_goal_index(layout: Layout, tables: SensorTables) -> bool:
    """Whether the index saves more time than it takes to update."""
    goals = int(layout.mazes["num_goals"][layout.mazes["shared_goals"]].max(initial=0))
    return len(tables.sensors) * (goals - _FEW_GOALS) > tables.rows + tables.cols


def build_goal_index(layout: Layout, tables: SensorTables) -> GoalIndex:
    cells, starts = np.zeros(layout.goals.shape[1], np.int32), np.zeros(tables.rows + 1, np.int32)
    return GoalIndex(cells, starts, *np.zeros((2, 3, tables.cols), np.int32))


@jitable
def update_goal_index(tables: SensorTables, goals: Records, taken: Bools, index: GoalIndex) -> None:
    cells, row_starts, highest, lowest = index
    count = 0
    for at in range(len(goals)):
        cells[count] = goals[goals[at].next_by_cell].cell
        count += not taken[goals[at].next_by_cell]
    at = 0
    for row in range(len(row_starts)):
        while at < count and cells[at] < row * tables.cols:
            at += 1
        row_starts[row] = at

    for col in range(tables.cols):
        highest[_ITSELF, col], lowest[_ITSELF, col] = cells[count - 1], cells[0]
    for at in range(count):
        cell = cells[at]
        col = row_and_col(tables, cell)[1]
        highest[_ITSELF, col] = min(highest[_ITSELF, col], cell)
        lowest[_ITSELF, col] = max(lowest[_ITSELF, col], cell)
    for side in (_LEFTWARD, _RIGHTWARD):
        high, low = cells[count - 1], cells[0]
        for passed in range(tables.cols):
            col = passed if side == _LEFTWARD else tables.cols - 1 - passed
            high, low = min(high, highest[_ITSELF, col]), max(low, lowest[_ITSELF, col])
            highest[side, col], lowest[side, col] = high, low


@jitable
def draw_free_goals(
    tables: SensorTables, sensor: Record, view: Output, index: GoalIndex, corner: Position
) -> None:
    cells, row_starts, highest, lowest = index
    if row_starts[tables.rows] == 0:  # all are held
        return
    top, left = corner[0] * sensor.block_size, corner[1] * sensor.block_size
    bottom, right = top + sensor.rows * sensor.block_size, left + sensor.cols * sensor.block_size
    for cell in cells[row_starts[max(top, 0)] : row_starts[min(bottom, tables.rows)]]:
        draw_goal(tables, sensor, view, cell, corner)
    for col in range(max(left - 1, 0), min(right + 1, tables.cols)):
        side = _LEFTWARD if col < left else _RIGHTWARD if col >= right else _ITSELF
        for cell in (highest[side, col], lowest[side, col]):
            draw_goal(tables, sensor, view, cell, corner)
