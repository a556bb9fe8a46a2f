"""All that compiled code needs to play a task, in one argument."""

from typing import NamedTuple

from hetero_mazes.engine.arrays import (
    Layout,
    Rules,
    State,
    build_claims,
    build_layout,
    build_rules,
    build_state,
)
from hetero_mazes.engine.crowd import Crowd, build_crowd
from hetero_mazes.engine.moves import Claims
from hetero_mazes.engine.optics import Optics, build_optics
from hetero_mazes.engine.outline import Outline, build_outline
from hetero_mazes.limits import MAX_COUNT
from hetero_mazes.task import Task


class World(NamedTuple):
    """A batch of copies, with scratch space for one thread."""

    layout: Layout
    rules: Rules
    optics: Optics
    state: State
    final: State  # each copy's, when it last restarted
    crowd: Crowd
    outline: Outline
    claims: Claims


def build_world(layout: Layout, rules: Rules, optics: Optics, state: State, final: State) -> World:
    scratch = build_crowd(optics), build_outline(layout, optics), build_claims(layout)
    return World(layout, rules, optics, state, final, *scratch)


def build_single_world(task: Task, max_cycles: int = MAX_COUNT) -> World:
    layout = build_layout(task)
    state, final = build_state(layout, 1), build_state(layout, 1)
    return build_world(layout, build_rules(task, max_cycles), build_optics(task), state, final)
