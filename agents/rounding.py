"""Two small functions that keep floating-point rounding from doing harm."""

import numpy as np

from agents.episodes import Array

TINY = 1e-37  # This is about the smallest number that a float32 holds at full precision.


def safe_log(probabilities: Array) -> Array:
    """Return logarithms that stay finite, so that 0 * log(0) comes out as 0 and not as NaN."""
    return np.log(np.maximum(probabilities, TINY))


def exact_mean(rows: Array) -> Array:
    """Return each row's mean, which has no rounding error if the row's entries are all equal."""
    first = rows[:, 0]
    differences = rows - first[:, None]  # These are exactly 0 for such a row.
    shares = np.full(rows.shape[1], 1 / rows.shape[1], rows.dtype)
    return first + differences @ shares
