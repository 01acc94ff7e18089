"""Minibatches let a learner take many small steps on one batch."""

import math
from collections.abc import Iterator

import numpy as np

from agents.episodes import Array


def shuffled(columns: Array, epochs: int, size: int, seed: int) -> Iterator[Array]:
    """Give minibatches of at most `size` columns. Every epoch uses each once, in a new order."""
    n_minibatches = math.ceil(len(columns) / size)
    edges = np.linspace(0, len(columns), n_minibatches + 1, dtype=int)
    rng = np.random.default_rng(seed)
    for _ in range(epochs):
        order = rng.permutation(columns)
        for i in range(n_minibatches):
            yield order[edges[i] : edges[i + 1]]
