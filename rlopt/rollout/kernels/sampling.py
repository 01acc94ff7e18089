"""The kernel's own copy of the distributions. `policy_proof.py` holds it to `agents/`.

A step must wait for the one before it, so all that it can do without is done apart from it.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agents.episodes import Array
from rlopt.simulators.functions import clip, exp, logistic, normal, uniform
from rlopt.simulators.lanes import Value, convert, inline, load, magnitude, store, where


@inline
def complete(log: Array, row: int, at: int) -> None:
    pass


class Sampler(NamedTuple):
    """`sample` takes a network's `outputs`, and noise in `drawn`. It fills in the distribution's
    `parameters`, the action that is `drawn`, and the `actions` that the environment is to get."""

    noise: Callable[[Value], Value]  # for one number of an action, from a counter
    sample: Callable[..., None]
    finish: Callable[..., None] = complete  # the logged parameters, once the batch is over


@functools.cache
def pairs(K: int) -> Sampler:
    """K choices between two, each from the gap between their logits. Logistic noise lies below the
    gap with probability sigmoid(gap), so the probabilities can wait."""

    @inline
    def sample(box: Array, outputs: Array, parameters: Array, drawn: Array, actions: Array) -> None:
        for k in range(K):
            gap = load(outputs, k, 0)
            second = gap > load(drawn, k, 0)
            store(parameters, 2 * k, 0, gap)
            store(drawn, k, 0, where(second, convert(1, np.float32), 0))
            store(actions, k, 0, where(second, 1.0, 0.0))

    @inline
    def finish(log: Array, row: int, at: int) -> None:
        for first in range(row, row + 2 * K, 2):
            gap = convert(load(log, first, at), np.float32)
            decay = exp(0 - magnitude(gap))
            likelier = 1 / (1 + decay)
            store(log, first, at, where(gap > 0, decay * likelier, likelier))
            store(log, first + 1, at, where(gap > 0, likelier, decay * likelier))

    return Sampler(logistic, sample, finish)


@inline
def exponentiate(logits: Array, row: int, n: int) -> None:
    top = load(logits, row, 0)
    for a in range(row + 1, row + n):
        top = where(load(logits, a, 0) > top, load(logits, a, 0), top)
    for a in range(row, row + n):
        store(logits, a, 0, exp(load(logits, a, 0) - top))


@inline
def pick(odds: Array, probabilities: Array, row: int, n: int, draw: Value) -> Value:
    """Whatever the rounding, never an action whose odds are 0."""
    total = below = convert(0, np.float32)
    for a in range(n):
        total += load(odds, row + a, 0)
    action = convert(0, np.float64)
    for a in range(n):
        share = load(odds, row + a, 0)
        store(probabilities, row + a, 0, share * (1 / total))
        action = where((below <= draw * total) & (share > 0), a, action)
        below += share
    return action


@functools.cache
def choices(sizes: tuple[int, ...], logits: bool) -> Sampler:
    """One choice for each size, from logits or else from probabilities."""
    K = len(sizes)

    @inline
    def sample(box: Array, outputs: Array, parameters: Array, drawn: Array, actions: Array) -> None:
        row = 0
        for k in range(K):
            if logits:
                exponentiate(outputs, row, sizes[k])
            action = pick(outputs, parameters, row, sizes[k], load(drawn, k, 0))
            store(drawn, k, 0, action)
            store(actions, k, 0, action)
            row += sizes[k]

    return Sampler(uniform, sample)


@functools.cache
def gaussian(K: int) -> Sampler:
    """`box` has the rows of `box_mapping`, and then the log stds and the stds."""

    @inline
    def sample(box: Array, outputs: Array, parameters: Array, drawn: Array, actions: Array) -> None:
        for k in range(K):
            mean = load(outputs, k, 0)
            action = mean + load(drawn, k, 0) * box[5, k]
            store(parameters, k, 0, mean)
            store(parameters, K + k, 0, box[4, k])
            store(drawn, k, 0, action)
            mapped = box[0, k] + box[1, k] * convert(action, np.float64)
            store(actions, k, 0, clip(mapped, box[2, k], box[3, k]))

    return Sampler(normal, sample)
