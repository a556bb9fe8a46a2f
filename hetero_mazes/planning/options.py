"""Who chooses first in a joint move, and what each agent may try, the most promising first."""

import numpy as np

from hetero_mazes.compiling import jitable
from hetero_mazes.engine.arrays import PASS_THROUGH, ROAM, Layout, Records, Rules, record_type
from hetero_mazes.floor import DOWN, STOP, UP
from hetero_mazes.planning.bounds import Bounds
from hetero_mazes.planning.flood import UNREACHABLE
from hetero_mazes.planning.matching import steps_to_dealt_goal

MOST_OPTIONS = 8  # each move, either made or refused

WALKER = record_type(
    agent=np.int32,
    origin=np.int32,
    cell=np.int32,  # where it is to end the step; its origin until it has chosen
    urgency=np.int32,
    num_options=np.int32,
    needed=np.int32,  # the steps that this and earlier choices leave to go
    blames=np.int32,  # the latest earlier walker that cost it an option
    active=np.bool_,
    on_board=np.bool_,
)
OPTION = record_type(action=np.int32, cell=np.int32, rank=np.int64)


@jitable
def line_up(bounds: Bounds, agents: Records, walkers: Records) -> None:
    """Those who cannot move come first, then those with the farthest to go."""
    for i in range(len(agents)):
        agent = agents[i]
        steps = bounds.steps[0 if len(bounds.goals) else i, agent.cell]
        urgency = min(steps, UNREACHABLE - 1) if agent.active else UNREACHABLE
        turn = i
        while turn and walkers[turn - 1].urgency < urgency:
            walkers[turn] = walkers[turn - 1]
            turn -= 1
        walker = walkers[turn]
        walker.agent, walker.origin, walker.cell = i, agent.cell, agent.cell
        walker.urgency, walker.active, walker.on_board = urgency, agent.active, agent.on_board


@jitable
def list_options(
    layout: Layout,
    rules: Rules,
    bounds: Bounds,
    walkers: Records,
    turn: int,
    goal: int,
    left: int,
    options: Records,
) -> None:
    """Each action, with the cell that it is meant to end on.

    One way of waiting is enough for an agent that can stop. Without that action it bumps into a
    wall or has a move refused, and it matters which: a refused move may hold up another agent.
    """
    walker = walkers[turn]
    origin, can_stop = walker.origin, rules.num_actions > STOP
    if not walker.active:
        options[0].action, options[0].cell, walker.num_options = STOP if can_stop else UP, origin, 1
        return
    count, can_wait = 0, False
    for action in range(rules.num_actions - 1, -1, -1):
        moves = action != STOP and layout.exits[0, origin] >> action & 1
        if can_wait and not moves:
            continue
        can_wait |= not moves
        target = origin + moves * layout.offsets[action]
        refusable = moves and not can_stop and may_be_refused(layout, rules, walkers, turn, target)
        for refused in range(1 + refusable):
            cell = origin if refused else target
            if len(bounds.goals):
                steps = steps_to_dealt_goal(bounds, goal, cell)
            else:
                steps = bounds.steps[walker.agent, cell]
            # Pacing to and fro passes only an even number of steps.
            out_of_step = rules.on_goal == ROAM and not can_stop and (left - steps) & 1
            rank = 2 * (steps + 3 * out_of_step) + refused
            at, count = count, count + 1
            while at and options[at - 1].rank > rank:
                options[at] = options[at - 1]
                at -= 1
            options[at].action, options[at].cell, options[at].rank = action, cell, rank
    walker.num_options = count


@jitable
def may_be_refused(layout: Layout, rules: Rules, walkers: Records, turn: int, target: int) -> bool:
    """Only an agent on the target or beside it can be in the way."""
    if rules.collisions != PASS_THROUGH:
        for other in range(len(walkers)):
            gap = abs(walkers[other].origin - target)
            if other != turn and (gap <= 1 or gap == layout.offsets[DOWN]):
                return True
    return False
