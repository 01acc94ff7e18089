"""The kernel's own copy of the features and the networks. `policy_proof.py` holds it to `agents/`.

An array of values has one row of lanes for each feature or unit.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from agents.episodes import Array
from agents.tiles import SLOT_BITS, TILING_BITS, TILINGS, VALUE
from rlopt.simulators.functions import relu, tanh
from rlopt.simulators.lanes import convert, floor, gather, inline, load, scratch, store

TILES = TILINGS << SLOT_BITS
ACTIVATIONS = {"tanh": tanh, "relu": relu}


@inline
def dense_layer(weights: Array, at: int, x: Array, n_in: int, z: Array, n_out: int) -> None:
    """z = W x, where W starts at weights[at]. Four rows at a time keep the multipliers busy."""
    for k0 in range(0, n_out, 4):
        k1, k2, k3 = min(k0 + 1, n_out - 1), min(k0 + 2, n_out - 1), min(k0 + 3, n_out - 1)
        z0 = z1 = z2 = z3 = convert(0, np.float32)
        for d in range(n_in):
            value = load(x, d, 0)
            z0 += value * weights[np.uintp(at + k0 * n_in + d)]
            z1 += value * weights[np.uintp(at + k1 * n_in + d)]
            z2 += value * weights[np.uintp(at + k2 * n_in + d)]
            z3 += value * weights[np.uintp(at + k3 * n_in + d)]
        store(z, k0, 0, z0)
        store(z, k1, 0, z1)
        store(z, k2, 0, z2)
        store(z, k3, 0, z3)


@functools.cache
def network(
    D: int, tiled: bool, deep: bool, paired: bool, activation: str, biases: bool
) -> tuple[Callable[..., None], ...]:
    """Two functions of a `policy`, which is (theta, weights, units, hashes, sizes, hidden):

    units   (2, D): each component's centre, and its scale or, for tiles, its resolution
    hashes  (TILINGS + 1, D): the grids' shifts, and the multipliers
    sizes   how many outputs each layer has
    hidden  (2, the largest size + 1, 16), for the layers to pass their values back and forth in

    If theta's outputs are `paired` logits, the kernel's are the gaps within those pairs.
    The second function is told the `count` of lanes that are in use, and may skip the others.
    """
    F = TILES if tiled else D + 1
    activate = ACTIVATIONS[activation]
    constants = int(biases)  # that follow each hidden layer's units

    @inline
    def prepare(policy: Any) -> None:
        """Round theta into `weights`, with the features' scale folded into the first layer."""
        theta, weights, units, _, sizes, _ = policy
        n_in = sizes[-2] + constants if deep else F
        last = len(weights) - sizes[-1] * n_in  # where the last layer starts
        for i in range(len(weights)):
            weight, factor = theta[i], 1.0
            if paired and i >= last:
                first = i + (i - last) // n_in * n_in
                weight = theta[first + n_in] - theta[first]
            if i < sizes[0] * F:
                factor = VALUE if tiled else 1 / units[1, i % F] if i % F < D else 1.0
            weights[i] = weight * factor

    @inline
    def affine_layer(policy: Any, seen: Array, b: int, z: Array, n_out: int, count: int) -> None:
        weights, units = policy[1], policy[2]
        for k in range(n_out):
            total = convert(weights[np.uintp(k * F + D)], np.float32)
            for d in range(D):
                offset = convert(load(seen, d, b) - units[0, d], np.float32)
                total += offset * weights[np.uintp(k * F + d)]
            store(z, k, 0, total)

    @inline
    def tiled_layer(policy: Any, seen: Array, b: int, z: Array, n_out: int, count: int) -> None:
        weights, units, hashes = policy[1], policy[2], policy[3]
        active = scratch(TILINGS, np.int32)
        for grid in range(TILINGS):
            hashed = convert(0, np.int32)
            for d in range(D):
                eighths = convert(floor((load(seen, d, b) - units[0, d]) * units[1, d]), np.int32)
                hashed += ((eighths + hashes[grid, d]) >> TILING_BITS) * hashes[TILINGS, d]
            store(active, grid, 0, (hashed >> (32 - SLOT_BITS)) + (grid << SLOT_BITS))
        for k in range(n_out):
            total = convert(0, np.float32)
            for grid in range(TILINGS):
                total += gather(weights, load(active, grid, 0) + k * F)
            store(z, k, 0, total)

    first_layer = tiled_layer if tiled else affine_layer

    @inline
    def layers(policy: Any, seen: Array, b: int, outputs: Array, n_out: int, count: int) -> None:
        weights, sizes, x, z = policy[1], policy[4], policy[5][0], policy[5][1]
        first_layer(policy, seen, b, x, sizes[0], count)
        at = sizes[0] * F
        for layer in range(1, len(sizes)):
            n_units = sizes[layer - 1]
            for k in range(n_units):
                store(x, k, 0, activate(load(x, k, 0)))
            store(x, n_units, 0, 1.0)
            n_in = n_units + constants
            dense_layer(weights, at, x, n_in, z, sizes[layer])
            at, x, z = at + n_in * sizes[layer], z, x
        for k in range(n_out):
            store(outputs, k, 0, load(x, k, 0))

    return prepare, layers if deep else first_layer


@inline
def nothing(policy: Any) -> None:
    pass


@inline
def look_up(policy: Any, seen: Array, b: int, outputs: Array, n_out: int, count: int) -> None:
    """In place of a network, where `seen` is a state and `policy` the probabilities in each."""
    state = convert(load(seen, 0, b), np.int32)
    for k in range(n_out):
        store(outputs, k, 0, gather(policy, state + k * policy.shape[1]))
