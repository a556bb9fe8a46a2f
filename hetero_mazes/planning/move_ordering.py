"""Move ordering: which agent chooses first in a joint move, and which action it tries first."""

import numpy as np

from hetero_mazes.compiling import jitable
from hetero_mazes.engine.arrays import PASS_THROUGH, ROAM, Layout, Records, Rules, record_type
from hetero_mazes.floor import DOWN, STOP, UP
from hetero_mazes.planning.bfs import UNREACHABLE
from hetero_mazes.planning.bounds import Bounds
from hetero_mazes.planning.matching import steps_to_matched_goal

MAX_OPTIONS = 8  # each move, either made or refused

MOVE = record_type(
    agent=np.int32,
    origin=np.int32,
    cell=np.int32,  # where it is to end the step; its origin until it has chosen
    priority=np.int32,
    num_options=np.int32,
    needed=np.int32,  # a lower bound on the steps left after this move and the earlier ones
    backjump_to=np.int32,  # the last earlier move that ruled out one of its options
    active=np.bool_,
    on_board=np.bool_,
)
OPTION = record_type(action=np.int32, cell=np.int32, rank=np.int64)


@jitable
def order_agents(bounds: Bounds, agents: Records, moves: Records) -> None:
    """Those who cannot move come first, then those with the farthest to go."""
    for i in range(len(agents)):
        agent = agents[i]
        steps = bounds.steps[0 if len(bounds.goals) else i, agent.cell]
        priority = min(steps, UNREACHABLE - 1) if agent.active else UNREACHABLE
        turn = i
        while turn and moves[turn - 1].priority < priority:
            moves[turn] = moves[turn - 1]
            turn -= 1
        move = moves[turn]
        move.agent, move.origin, move.cell = i, agent.cell, agent.cell
        move.priority, move.active, move.on_board = priority, agent.active, agent.on_board


@jitable
def list_options(
    layout: Layout,
    rules: Rules,
    bounds: Bounds,
    moves: Records,
    turn: int,
    goal: int,
    left: int,
    options: Records,
) -> None:
    """Each action, with the cell that it is meant to end on.

    One way of waiting is enough for an agent that can stop. Without that action it bumps into a
    wall or has a move refused, and it matters which: a refused move may hold up another agent.
    """
    move = moves[turn]
    origin, can_stop = move.origin, rules.num_actions > STOP
    if not move.active:
        options[0].action, options[0].cell, move.num_options = STOP if can_stop else UP, origin, 1
        return
    count, can_wait = 0, False
    for action in range(rules.num_actions - 1, -1, -1):
        is_open = action != STOP and layout.exits[0, origin] >> action & 1
        if can_wait and not is_open:
            continue
        can_wait |= not is_open
        target = origin + is_open * layout.offsets[action]
        refusable = is_open and not can_stop and may_be_refused(layout, rules, moves, turn, target)
        for refused in range(1 + refusable):
            cell = origin if refused else target
            if len(bounds.goals):
                steps = steps_to_matched_goal(bounds, goal, cell)
            else:
                steps = bounds.steps[move.agent, cell]
            # Stepping off the goal and back takes an even number of steps.
            wrong_parity = rules.on_goal == ROAM and not can_stop and (left - steps) & 1
            rank = 2 * (steps + 3 * wrong_parity) + refused
            at, count = count, count + 1
            while at and options[at - 1].rank > rank:
                options[at] = options[at - 1]
                at -= 1
            options[at].action, options[at].cell, options[at].rank = action, cell, rank
    move.num_options = count


@jitable
def may_be_refused(layout: Layout, rules: Rules, moves: Records, turn: int, target: int) -> bool:
    """Only an agent on the target or beside it can be in the way."""
    if rules.collisions != PASS_THROUGH:
        for other in range(len(moves)):
            gap = abs(moves[other].origin - target)
            if other != turn and (gap <= 1 or gap == layout.offsets[DOWN]):
                return True
    return False
