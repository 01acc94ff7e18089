"""How much reward followed each step."""

from functools import lru_cache

import numpy as np

from agents.episodes import Array

_sums = lru_cache(16)(lambda r, g, n, kind: (r * np.cumsum(g ** np.arange(n)))[::-1].astype(kind))


def returns_to_go(rewards: Array, gamma: float) -> Array:
    """G_t = r_t + gamma r_(t+1) + gamma^2 r_(t+2) + ...

    rewards: (T,) for one episode or (T, B) for a batch; time is the first axis.
    Returns a new array of floats of the same shape.

    >>> returns_to_go(np.array([0, 0, 1]), gamma=0.9)
    array([0.81, 0.9 , 1.  ])
    """
    steps, kind = len(rewards), rewards.dtype
    if kind.kind == "f" and not (rewards.argmin() or rewards.argmax()):  # all alike: a closed form
        column = _sums(rewards.item(0), float(gamma), 2 ** steps.bit_length(), kind)[-steps:]
        return column.repeat(rewards.size // steps).reshape(rewards.shape)
    # The textbook loop takes T passes. Here each entry holds the sum of its next `span` rewards
    # and takes in the entry `span` steps later, which doubles the span: 9 passes for 500 steps.
    returns, span = rewards * 1.0, 1
    while span < steps:
        earlier = returns[:-span]
        earlier += gamma**span * returns[span:]
        span *= 2
    return returns
