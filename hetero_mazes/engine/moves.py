"""Where agents end up when they all move at once.

Each agent claims the cell that it wants, and one that stays claims its own. A cell remembers only
its first claimant: later ones are always refused, so no rule needs to find them again.
"""

import numpy as np
from numpy.typing import NDArray

from hetero_mazes.compiling import jitable, unsigned
from hetero_mazes.engine.arrays import (
    BLOCK,
    NOBODY,
    PASS_THROUGH,
    Ints,
    Layout,
    Record,
    Records,
    Rules,
)
from hetero_mazes.engine.random_stream import randint, uniform
from hetero_mazes.floor import STOP

Claims = NDArray[np.int16]


@jitable
def move_agents(
    layout: Layout, rules: Rules, episode: Record, agents: Records, claims: Claims, actions: Ints
) -> None:
    set_targets(layout, rules, episode, agents, actions)
    if rules.collisions != PASS_THROUGH:
        contested = refuse_contested_moves(rules, agents, claims)
        if refuse_swaps(agents, claims) | contested:
            refuse_queues(agents, claims)
    for i in range(len(agents)):
        agent = agents[i]
        claims[agent.target] = NOBODY
        agent.cell = agent.cell if agent.collided else agent.target
        agent.collided &= agent.active


@jitable
def set_targets(
    layout: Layout, rules: Rules, episode: Record, agents: Records, actions: Ints
) -> None:
    """Set each agent's target as if it were alone, after slip and walls."""
    floor = layout.mazes[episode.maze].floor
    for i in range(len(agents)):
        agent = agents[i]
        action = STOP + agent.active * (actions[i] - STOP)  # a branch here would be unpredictable
        if rules.slip > 0 and agent.active and uniform(episode) < rules.slip:
            action = randint(episode, rules.num_actions)
        is_open = layout.exits[floor, agent.cell] >> action & 1
        agent.target = agent.cell + is_open * layout.offsets[unsigned(action)]
        agent.hit_wall = not is_open
        agent.collided = False


@jitable
def refuse_contested_moves(rules: Rules, agents: Records, claims: Claims) -> bool:
    """Let at most one agent have each cell. Priority cannot push out an agent that stays."""
    found = False
    for i in range(len(agents)):
        agent = agents[i]
        if not agent.on_board:
            continue
        if claims[agent.target] == NOBODY:
            claims[agent.target] = i
            continue
        first = agents[claims[agent.target]]
        found = agent.collided = True
        if rules.collisions == BLOCK or first.target == first.cell or agent.target == agent.cell:
            first.collided = True
    return found


@jitable
def refuse_swaps(agents: Records, claims: Claims) -> bool:
    """Hold back each agent that would pass through the one that moves into its cell."""
    found = False
    for i in range(len(agents)):
        agent = agents[i]
        incoming = claims[agent.cell]  # NOBODY indexes the last agent, which avoids a branch
        is_approached = (incoming != NOBODY) & (incoming != i) & agent.on_board
        swaps = is_approached & (agents[incoming].cell == agent.target)
        agent.collided |= swaps
        found |= swaps
    return found


@jitable
def refuse_queues(agents: Records, claims: Claims) -> None:
    """A refused agent keeps its cell, which holds up everyone in line behind it."""
    for i in range(len(agents)):
        if agents[i].collided:
            behind = claims[agents[i].cell]
            while behind != NOBODY and not agents[behind].collided:
                agents[behind].collided = True
                behind = claims[agents[behind].cell]
