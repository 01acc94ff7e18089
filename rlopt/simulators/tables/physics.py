"""Play from a table, in lanes. The kernel sees only a state's number.

Nothing checks bounds here. Every lane stays in a state where an episode can go on, and the table's
check has found outcomes there for each action that can be drawn.
"""

import functools
from typing import Any

import numpy as np

from agents.episodes import Array
from rlopt.simulators.functions import MIX_2, fine_uniform
from rlopt.simulators.lanes import Value, convert, gather, inline, load, store, store_rows, where
from rlopt.simulators.physics import Physics
from rlopt.simulators.tables.table import Table


@functools.lru_cache(1)
def table_physics(table: Table) -> Physics:
    outcomes, firsts = table.outcomes, np.flatnonzero(table.start)
    possible = outcomes.probabilities > 0
    rows, probabilities = outcomes.rows[possible], outcomes.probabilities[possible]
    offsets = np.searchsorted(rows, np.arange(len(outcomes.offsets)))
    below = np.cumsum(probabilities) - probabilities
    below -= below[offsets[rows]]
    successors = 2 * outcomes.successors[possible] + outcomes.terminated[possible]
    moves = (
        outcomes.n_actions,
        _stride(np.diff(offsets).max()),
        offsets.astype(np.int32),
        below,
        successors.astype(np.int32),
        outcomes.rewards[possible],
    )
    resets = _stride(len(firsts)), np.cumsum(table.start[firsts]) - table.start[firsts], firsts
    constants = moves, resets
    return Physics("table", start, step, constants, 0, seen_rows=2, reward_dtype=np.float64)


def _stride(count: int) -> int:
    """The first in a binary search among so many."""
    return 2 ** (int(count) - 1).bit_length() // 2


@inline
def search(below: Array, first: Value, last: Value, stride: int, draw: Value) -> Value:
    """The last place in this range whose cumulative probability `below` the draw has reached."""
    while stride:
        further = where(first + stride > last, last, first + stride)
        first, stride = where(gather(below, further) <= draw, further, first), stride >> 1
    return first


@inline
def start(constants: Any, states: Array, seen: Array, b: int, alive: Value, counter: Value) -> None:
    stride, below, firsts = constants[1]
    zero = convert(0, np.int32)
    state = gather(
        firsts, search(below, zero, zero + (len(firsts) - 1), stride, fine_uniform(counter))
    )
    store(seen, 0, b, state)
    store(seen, 1, b, state)


@inline
def step(
    constants: Any, states: Array, seen: Array, b: int, alive: Value, counter: Value, actions: Array
) -> tuple[Value, Value]:
    n_actions, stride, offsets, below, successors, rewards = constants[0]
    state = convert(load(seen, 0, b), np.int32)
    row = state * n_actions + convert(load(actions, 0, 0), np.int32)
    outcome = gather(offsets, row)
    if stride:
        last = gather(offsets, row + 1) - 1
        outcome = search(below, outcome, last, stride, fine_uniform(counter + MIX_2))
    successor = gather(successors, outcome)
    after, over = successor >> 1, (successor & 1) > 0
    store_rows(seen, b, (where(over, state, after), after), alive)
    return gather(rewards, outcome), over
