"""Finding a state's next successor that could still finish within a given makespan.

A joint move is built one agent at a time (operator decomposition), and pruned as soon as a bound
rules it out. The engine then plays each remaining move, and so decides the next state.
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
from hetero_mazes.planning.bfs import UNREACHABLE
from hetero_mazes.planning.bounds import Bounds, is_conflict, steps_for_pair
from hetero_mazes.planning.captures import Captures, can_capture_goals
from hetero_mazes.planning.matching import Matching, can_match_goals
from hetero_mazes.planning.move_ordering import list_options, order_agents
from hetero_mazes.planning.problem import restore_state
from hetero_mazes.planning.tree import Tree, is_new

PAUSED, NEW_STATE, EXHAUSTED, SOLVED = range(4)
NEVER = UNREACHABLE

# Costs in the budget, per agent. Checking one agent's move against another's costs 1.
_COST_OF_PLAYING, _COST_OF_ORDERING = 6, 12

PROGRESS = record_type(
    work=np.int64,
    pause_at=np.int64,  # the work after which to pause, once there is progress to keep
    give_up_at=np.int64,  # the work at which the budget is spent
    makespan=np.int64,  # no plan is shorter
    next_makespan=np.int64,
    count=np.int64,  # of nodes
    node=np.int64,  # the one whose successors are being found
    resumed=np.int64,  # the older node from which the present depth-first search began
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
    moves: Records  # (agents,), in the order in which they choose
    options: Records  # (agents, most options), in the same order


@jitable
def next_successor(search: Search, progress: Record) -> int:
    """Try further joint moves from `progress.node`. A new state is left in the next row."""
    moves, node = search.moves, search.tree.nodes[progress.node]
    locations, last = search.tree.locations[progress.node], len(moves) - 1
    shared = len(search.bounds.goals) > 0
    left = progress.makespan - node.steps - 1  # after this step
    prepare(search, locations, left)
    progress.work += len(moves) * (_COST_OF_ORDERING + len(moves))

    turn = 0
    moves[0].backjump_to = -1
    while progress.work < progress.give_up_at:
        move = moves[turn]
        if locations[turn].option == move.num_options:
            # Backjump: changing moves after the last conflicting one cannot help this agent.
            culprit = move.backjump_to
            while turn > culprit:
                locations[turn].option, moves[turn].cell = 0, moves[turn].origin
                turn -= 1
            if turn < 0:
                return EXHAUSTED
            locations[turn].option += 1
            if progress.work >= progress.pause_at:
                return PAUSED
            continue

        option = search.options[turn, locations[turn].option]
        move.cell, search.actions[move.agent] = option.cell, option.action
        needed = steps_needed(search, turn, left)
        progress.work += 2 + turn
        if shared and needed <= left:
            needed = steps_to_share_goals(search, progress, turn, left)
        if needed > left:
            node.next_f = min(node.next_f, node.steps + 1 + needed)
            locations[turn].option += 1
            continue
        move.needed = max(needed, moves[turn - 1].needed if turn else 0)
        move.backjump_to = turn - 1
        if turn < last:
            turn += 1
            moves[turn].backjump_to = turn - 1 if locations[turn].option else -1
            continue

        locations[turn].option += 1
        if shared or move.needed == left:  # or else it was played for a shorter makespan
            progress.work += _COST_OF_PLAYING * len(moves)
            outcome = play(search, progress)
            if outcome != EXHAUSTED:
                return outcome
    return PAUSED


@jitable
def prepare(search: Search, locations: Records, left: int) -> None:
    restore_state(search.rules, search.state, locations)
    order_agents(search.bounds, search.state.agents[0], search.moves)
    if len(search.bounds.goals):
        roam = search.rules.on_goal == ROAM
        can_match_goals(search.bounds, search.matching, search.moves, 0, left, roam)
    for turn in range(len(search.moves)):
        goal, options = search.matching.goal[turn], search.options[turn]
        list_options(
            search.layout, search.rules, search.bounds, search.moves, turn, goal, left, options
        )


@jitable
def steps_needed(search: Search, turn: int, left: int) -> int:
    """A lower bound on the steps after this one, now that move `turn` is chosen too.

    It stops at the first reason to exceed `left`, and notes which earlier move gave it.
    """
    bounds, moves = search.bounds, search.moves
    move, shared = moves[turn], len(bounds.goals) > 0
    needed = int(bounds.steps[0 if shared else move.agent, move.cell])
    if needed > left:
        return needed
    for earlier in range(turn if search.rules.collisions != PASS_THROUGH else 0):
        other = moves[earlier]
        both_on_board = move.on_board and other.on_board
        if both_on_board and is_conflict(move.origin, move.cell, other.origin, other.cell):
            needed = NEVER
        elif len(bounds.pairs):
            both = steps_for_pair(bounds, move.agent, move.cell, other.agent, other.cell)
            needed = max(needed, both)
        if needed > left:
            move.backjump_to = max(move.backjump_to, earlier)
            return needed
    return needed


@jitable
def steps_to_share_goals(search: Search, progress: Record, turn: int, left: int) -> int:
    """`left` if everyone can have a goal by then, or else `left + 1` or `NEVER`."""
    moves, moved, roam = search.moves, turn + 1, search.rules.on_goal == ROAM
    is_open_next_round = search.tree.nodes[progress.node].next_f == progress.makespan + 1
    for steps in (left, NEVER - 2):
        matched = can_match_goals(search.bounds, search.matching, moves, moved, steps, roam)
        progress.work += search.matching.work[0]
        if matched and steps == left:
            tested = len(search.captures.distances) > 0
            if not tested or can_capture_goals(search.captures, moves, moved, left, progress):
                return left
        moves[turn].backjump_to = turn - 1
        if matched or is_open_next_round:
            return left + 1
    return NEVER


@jitable
def play(search: Search, progress: Record) -> int:
    """Let the engine play the chosen actions, and write the result in the tree's next row."""
    rules, tree, agents = search.rules, search.tree, search.state.agents[0]
    restore_state(search.rules, search.state, tree.locations[progress.node])
    play_step(search.layout, rules, search.state, 0, search.claims, search.actions)
    for turn in range(len(agents)):
        move = search.moves[turn]
        agent, location = agents[move.agent], tree.locations[progress.count, move.agent]
        if agent.cell != move.cell:  # that outcome comes up under other options
            return EXHAUSTED
        location.cell, location.goal = agent.cell, agent.goal
        location.action = search.actions[move.agent]
    child = tree.nodes[progress.count]
    child.parent, child.steps = progress.node, tree.nodes[progress.node].steps + 1
    if search.state.episodes[0].terminated:
        return SOLVED
    return NEW_STATE if is_new(tree, progress.count, are_anonymous(search)) else EXHAUSTED


@jitable
def are_anonymous(search: Search) -> bool:
    """Whether agents are interchangeable. Priority matters only to those who cannot stop."""
    ranked = search.rules.collisions == PRIORITY and search.rules.num_actions == STOP
    return len(search.bounds.goals) > 0 and not ranked
