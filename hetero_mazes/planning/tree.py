"""The joint states that a search has reached, and how it reached each."""

from typing import NamedTuple

import numpy as np

from hetero_mazes.compiling import entry_point, jitable
from hetero_mazes.engine.arrays import NO_GOAL, Ints, Record, Records, record_type
from hetero_mazes.engine.random_stream import mix_bits
from hetero_mazes.floor import Cells
from hetero_mazes.planning.budget import COST_OF_A_BYTE, Budget

NO_NODE = -1

NODE = record_type(
    hash=np.int64,
    parent=np.int32,
    steps=np.int32,  # from the start, and the fewest possible
    next_f=np.int32,  # the least makespan (f-value) of a successor not yet generated
)
LOCATION = record_type(
    cell=np.int32,
    goal=np.int32,
    action=np.int8,  # the one that led here
    option=np.int8,  # in column i, the option that the i-th move from here has reached
)


class Tree(NamedTuple):
    nodes: Records  # (capacity,)
    locations: Records  # (capacity, agents)
    slots: Cells  # (2 * capacity,): a hash table of nodes


def build_tree(capacity: int, agents: int, budget: Budget) -> Tree:
    """`capacity` is a power of two."""
    budget.spend(COST_OF_A_BYTE * capacity * (NODE.itemsize + agents * LOCATION.itemsize + 8))
    slots = np.full(2 * capacity, NO_NODE, np.int32)
    return Tree(np.zeros(capacity, NODE), np.zeros((capacity, agents), LOCATION), slots)


def doubled(full: Tree, budget: Budget) -> Tree:
    count, agents = full.locations.shape
    tree = build_tree(2 * count, agents, budget)
    for old, new in zip(full[:2], tree[:2], strict=True):
        new[:count].view(np.uint8)[:] = old.view(np.uint8)  # records copy field by field
    _fill_slots(full.nodes, tree.slots)
    return tree


def actions_leading_to(tree: Tree, node: int) -> Ints:
    parents, path = tree.nodes["parent"], []
    while parents[node] != NO_NODE:
        path.append(node)
        node = parents[node]
    return tree.locations["action"][path[::-1]].astype(np.int64)


@jitable
def is_new(tree: Tree, node: int, anonymous: bool) -> bool:
    """Enter `node` in the hash table, unless an equal one is there.

    If agents are `anonymous`, states are equal whichever agent stands where.
    """
    total = np.uint64(0)
    for i in range(tree.locations.shape[1]):
        total += mix_bits(
            np.uint64(code_of(tree.locations[node, i]) + (0 if anonymous else i << 32))
        )
    key = tree.nodes[node].hash = np.int64(total >> np.uint64(1))
    slot = key & len(tree.slots) - 1
    while tree.slots[slot] != NO_NODE:
        other = tree.slots[slot]
        if tree.nodes[other].hash == key and are_equal(tree.locations, node, other, anonymous):
            return False
        slot = slot + 1 & len(tree.slots) - 1
    tree.slots[slot] = node
    return True


@jitable
def code_of(location: Record) -> int:
    return int(2 * location.cell + (location.goal != NO_GOAL))


@jitable
def are_equal(locations: Records, node: int, other: int, anonymous: bool) -> bool:
    for i in range(locations.shape[1]):
        code, surplus = code_of(locations[node, i]), 0
        for j in range(0 if anonymous else i, locations.shape[1] if anonymous else i + 1):
            surplus += (code_of(locations[node, j]) == code) - (
                code_of(locations[other, j]) == code
            )
        if surplus:
            return False
    return True


@entry_point
def _fill_slots(nodes: Records, slots: Cells) -> None:
    for node in range(len(nodes)):
        slot = nodes[node].hash & len(slots) - 1
        while slots[slot] != NO_NODE:
            slot = slot + 1 & len(slots) - 1
        slots[slot] = node
