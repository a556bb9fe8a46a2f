"""Finding a state's next successor that could still finish within a given makespan.

A joint move is built one agent at a time, and dropped as soon as a bound rules it out. What is
left is only a proposal: the engine plays it, and says what comes of it.
"""

from typing import NamedTuple

import numpy as np

from hetero_mazes.compiling import jitable
from hetero_mazes.engine.arrays import (
    PASS_THROUGH,
    PRIORITY,
    ROAM,
    Ints,
    Layout,
    Record,
    Records,
    Rules,
    State,
    record_type,
)
from hetero_mazes.engine.episode import play_step
from hetero_mazes.engine.moves import Claims
from hetero_mazes.floor import STOP
from hetero_mazes.planning.bounds import Bounds, clash, steps_for_pair
from hetero_mazes.planning.captures import Captures, can_capture_goals
from hetero_mazes.planning.flood import UNREACHABLE
from hetero_mazes.planning.matching import Matching, can_deal_goals
from hetero_mazes.planning.options import line_up, list_options
from hetero_mazes.planning.problem import restore_state
from hetero_mazes.planning.tree import Tree, is_new

PAUSED, NEW_STATE, EXHAUSTED, SOLVED = range(4)
NEVER = UNREACHABLE

# The budget's prices, beside 1 for checking one agent's move against another's. All per agent.
_COST_OF_PLAYING, _COST_OF_LINING_UP = 6, 12

PROGRESS = record_type(
    work=np.int64,
    pause_at=np.int64,  # the work after which to pause, once there is progress to keep
    give_up_at=np.int64,  # the work at which the budget is spent
    makespan=np.int64,  # no plan is shorter
    next_makespan=np.int64,
    count=np.int64,  # of nodes
    node=np.int64,  # the one whose successors are being found
    woken=np.int64,  # the older node from which the present dive set out
)


class Search(NamedTuple):
    layout: Layout
    rules: Rules
    state: State
    bounds: Bounds
    captures: Captures
    matching: Matching
    tree: Tree
    claims: Claims
    actions: Ints
    walkers: Records  # (agents,), in the order in which they choose
    options: Records  # (agents, most options), in the same order


@jitable
def next_successor(search: Search, progress: Record) -> int:
    """Go on through the joint moves from `progress.node`. A new state is left in the next row."""
    walkers, node = search.walkers, search.tree.nodes[progress.node]
    places, last = search.tree.places[progress.node], len(walkers) - 1
    shared = len(search.bounds.goals) > 0
    left = progress.makespan - node.steps - 1  # after this step
    prepare(search, places, left)
    progress.work += len(walkers) * (_COST_OF_LINING_UP + len(walkers))

    turn = 0
    walkers[0].blames = -1
    while progress.work < progress.give_up_at:
        walker = walkers[turn]
        if places[turn].option == walker.num_options:
            # Choices after the last one that stood in this walker's way would not help it.
            culprit = walker.blames
            while turn > culprit:
                places[turn].option, walkers[turn].cell = 0, walkers[turn].origin
                turn -= 1
            if turn < 0:
                return EXHAUSTED
            places[turn].option += 1
            if progress.work >= progress.pause_at:
                return PAUSED
            continue

        option = search.options[turn, places[turn].option]
        walker.cell, search.actions[walker.agent] = option.cell, option.action
        needed = steps_needed(search, turn, left)
        progress.work += 2 + turn
        if shared and needed <= left:
            needed = steps_to_share_goals(search, progress, turn, left)
        if needed > left:
            node.wakes_at = min(node.wakes_at, node.steps + 1 + needed)
            places[turn].option += 1
            continue
        walker.needed = max(needed, walkers[turn - 1].needed if turn else 0)
        walker.blames = turn - 1
        if turn < last:
            turn += 1
            walkers[turn].blames = turn - 1 if places[turn].option else -1
            continue

        places[turn].option += 1
        if shared or walker.needed == left:  # or else it was played for a shorter makespan
            progress.work += _COST_OF_PLAYING * len(walkers)
            outcome = play(search, progress)
            if outcome != EXHAUSTED:
                return outcome
    return PAUSED


@jitable
def prepare(search: Search, places: Records, left: int) -> None:
    restore_state(search.rules, search.state, places)
    line_up(search.bounds, search.state.agents[0], search.walkers)
    if len(search.bounds.goals):
        roam = search.rules.on_goal == ROAM
        can_deal_goals(search.bounds, search.matching, search.walkers, 0, left, roam)
    for turn in range(len(search.walkers)):
        goal, options = search.matching.goal[turn], search.options[turn]
        list_options(
            search.layout, search.rules, search.bounds, search.walkers, turn, goal, left, options
        )


@jitable
def steps_needed(search: Search, turn: int, left: int) -> int:
    """A lower bound on the steps after this one, now that walker `turn` has chosen too.

    It stops at the first reason to exceed `left`, and notes which earlier walker gave it.
    """
    bounds, walkers = search.bounds, search.walkers
    walker, shared = walkers[turn], len(bounds.goals) > 0
    needed = int(bounds.steps[0 if shared else walker.agent, walker.cell])
    if needed > left:
        return needed
    for earlier in range(turn if search.rules.collisions != PASS_THROUGH else 0):
        other = walkers[earlier]
        solid = walker.on_board and other.on_board
        if solid and clash(walker.origin, walker.cell, other.origin, other.cell):
            needed = NEVER
        elif len(bounds.pairs):
            both = steps_for_pair(bounds, walker.agent, walker.cell, other.agent, other.cell)
            needed = max(needed, both)
        if needed > left:
            walker.blames = max(walker.blames, earlier)
            return needed
    return needed


@jitable
def steps_to_share_goals(search: Search, progress: Record, turn: int, left: int) -> int:
    """`left` if everyone can have a goal by then, or else `left + 1` or `NEVER`."""
    walkers, moved, roam = search.walkers, turn + 1, search.rules.on_goal == ROAM
    due_next_round = search.tree.nodes[progress.node].wakes_at == progress.makespan + 1
    for steps in (left, NEVER - 2):
        dealt = can_deal_goals(search.bounds, search.matching, walkers, moved, steps, roam)
        progress.work += search.matching.work[0]
        if dealt and steps == left:
            tested = len(search.captures.legs) > 0
            if not tested or can_capture_goals(search.captures, walkers, moved, left, progress):
                return left
        walkers[turn].blames = turn - 1
        if dealt or due_next_round:
            return left + 1
    return NEVER


@jitable
def play(search: Search, progress: Record) -> int:
    """Let the engine play the chosen actions, and write the result in the tree's next row."""
    rules, tree, agents = search.rules, search.tree, search.state.agents[0]
    restore_state(search.rules, search.state, tree.places[progress.node])
    play_step(search.layout, rules, search.state, 0, search.claims, search.actions)
    for turn in range(len(agents)):
        walker = search.walkers[turn]
        agent, place = agents[walker.agent], tree.places[progress.count, walker.agent]
        if agent.cell != walker.cell:  # that outcome comes up under other options
            return EXHAUSTED
        place.cell, place.goal, place.action = agent.cell, agent.goal, search.actions[walker.agent]
    child = tree.nodes[progress.count]
    child.parent, child.steps = progress.node, tree.nodes[progress.node].steps + 1
    if search.state.episodes[0].terminated:
        return SOLVED
    return NEW_STATE if is_new(tree, progress.count, are_anonymous(search)) else EXHAUSTED


@jitable
def are_anonymous(search: Search) -> bool:
    """Whether agents could trade numbers. Priority matters only to those who cannot stop."""
    ranked = search.rules.collisions == PRIORITY and search.rules.num_actions == STOP
    return len(search.bounds.goals) > 0 and not ranked
