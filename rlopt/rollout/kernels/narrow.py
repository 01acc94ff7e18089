"""This is the kernel's network for a batch of very few episodes.

`forward.py` gives each episode a lane, so with one episode it wastes 15 of the 16. Here the lanes
hold a layer's units, and the episodes take turns. The sums are made in the same order.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from agents.episodes import Array
from rlopt.rollout.kernels import forward
from rlopt.simulators.lanes import WIDTH, convert, inline, load, store

GROUP = 4 * WIDTH  # units that are summed side by side. Each layer is padded to a multiple of it.


def is_quicker(batch: int, hidden: list[int]) -> bool:
    return batch <= 4 and batch * WIDTH <= max(hidden, default=0)


def room_for(layer_shapes: list[tuple[int, int]]) -> tuple[tuple[int, int], tuple[int, int]]:
    """Return the shapes of the arrays `columns` and `values`, which `network` describes."""
    padded = [(-(-n_out // GROUP) * GROUP, n_in) for n_out, n_in in layer_shapes]
    return (1, sum(n_out * n_in for n_out, n_in in padded)), (2, max(map(max, padded)))


@inline
def dense_layer(columns: Array, at: int, values: Array, row: int, n_in: int, n_out: int) -> int:
    """Multiply one row of `values` by a layer's weights, and put the result into the other row.

    Return where the next layer's weights start.
    """
    for first in range(0, n_out, GROUP):
        z0 = z1 = z2 = z3 = convert(0, np.float32)
        for d in range(n_in):
            value = values[np.uintp(row), np.uintp(d)]
            z0 += load(columns, 0, at) * value
            z1 += load(columns, 0, at + WIDTH) * value
            z2 += load(columns, 0, at + 2 * WIDTH) * value
            z3 += load(columns, 0, at + 3 * WIDTH) * value
            at += GROUP
        store(values, 1 - row, first, z0)
        store(values, 1 - row, first + WIDTH, z1)
        store(values, 1 - row, first + 2 * WIDTH, z2)
        store(values, 1 - row, first + 3 * WIDTH, z3)
    return at


@functools.cache
def network(D: int, paired: bool, activation: str, biases: bool) -> tuple[Callable[..., None], ...]:
    """These are `forward.network`'s two functions, for a policy that has two more arrays:

    columns  (1, any): each group of units' weights, with those for one input side by side
    values   (2, any), for the layers to pass one episode's values back and forth in
    """
    round_theta, _ = forward.network(D, False, True, paired, activation, biases)
    activate = forward.ACTIVATIONS[activation]
    constants = int(biases)  # that follow each hidden layer's units

    @inline
    def prepare(policy: Any) -> None:
        round_theta(policy[:6])
        weights, sizes, columns = policy[1], policy[4], policy[6]
        source = 0
        target = 0
        n_in = D + 1
        for layer in range(len(sizes)):
            n_out = sizes[layer]
            shift = 1 if layer == 0 else 0  # The first layer's sums start from the bias.
            for k in range(n_out):
                start = target + k // GROUP * GROUP * n_in + k % GROUP
                for d in range(n_in):
                    place = d + shift if d + shift < n_in else 0
                    columns[0, start + place * GROUP] = weights[source + k * n_in + d]
            source += n_out * n_in
            target += -(-n_out // GROUP) * GROUP * n_in
            n_in = n_out + constants

    @inline
    def layers(policy: Any, seen: Array, b: int, outputs: Array, n_out: int, count: int) -> None:
        units, sizes, columns, values = policy[2], policy[4], policy[6], policy[7]
        for k in range(n_out):
            store(outputs, k, 0, 0.0)
        for lane in range(count):
            values[0, 0] = 1
            for d in range(D):
                values[0, d + 1] = seen[d, b + lane] - units[0, d]
            at = dense_layer(columns, 0, values, 0, D + 1, sizes[0])
            for layer in range(1, len(sizes)):
                row = layer % 2
                n_units = sizes[layer - 1]
                for first in range(0, n_units, WIDTH):
                    store(values, row, first, activate(load(values, row, first)))
                if biases:
                    values[row, n_units] = 1
                at = dense_layer(columns, at, values, row, n_units + constants, sizes[layer])
            for k in range(n_out):
                outputs[k, lane] = values[len(sizes) % 2, k]

    return prepare, layers
