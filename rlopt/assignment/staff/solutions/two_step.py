"""This problem has only four episodes, so the estimate's mean and variance are sums of four."""

import numpy as np

Array = np.ndarray


def two_step_moments(p: float, returns: Array, baseline: float) -> Array:
    """Return the mean and the variance of the estimate g from one episode, as an array of two.

    p: the probability of action 1, at each of the two steps.
    returns: (2, 2). `returns[i, j]` is the return for action i and then action j.
    baseline: the number that is subtracted from that return.
    """
    chances = np.outer([1 - p, p], [1 - p, p])
    summed_scores = np.add.outer([-p, 1 - p], [-p, 1 - p])
    estimates = (returns - baseline) * summed_scores
    mean = (chances * estimates).sum()
    return np.array([mean, (chances * (estimates - mean) ** 2).sum()])
