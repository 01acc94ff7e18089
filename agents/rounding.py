"""These small functions keep floating-point rounding from doing harm."""

import numpy as np

from agents.episodes import Array

TINY = 1e-37  # This is about the smallest number that a float32 holds at full precision.

# A few operations leave an error of up to this share of a number.
FLOAT32_NOISE = 2e-7
FLOAT64_NOISE = 1e-13
LAST_DIGIT = 2.0**-62  # Any float64 above 0.001 is a whole multiple of this.


def safe_log(probabilities: Array) -> Array:
    """Return logarithms that stay finite, so that 0 * log(0) comes out as 0 and not as NaN."""
    return np.log(np.maximum(probabilities, TINY))


def exact_mean(rows: Array) -> Array:
    """Return each row's mean, which has no rounding error if the row's entries are all equal."""
    first = rows[:, 0]
    differences = rows - first[:, None]  # These are exactly 0 for such a row.
    shares = np.full(rows.shape[1], 1 / rows.shape[1], rows.dtype)
    return first + differences @ shares


def rounding_noise(rows: Array) -> Array:
    """Return, for each row, the spread that rounding alone could give to a constant."""
    levels = abs(rows).max(axis=1).astype(float)
    fits_float32 = (rows.astype(np.float32) == rows).all(axis=1)
    is_whole = (np.rint(rows) == rows).all(axis=1)  # Whole numbers are exact.
    noise = levels * np.where(fits_float32 & ~is_whole, FLOAT32_NOISE, FLOAT64_NOISE)

    # A zero that comes from a subtraction, such as 0.1 + 0.2 - 0.3, is tiny and has only a few
    # binary digits. A true measurement in tiny units has all of its digits.
    for row in np.flatnonzero((levels > 0) & (levels < FLOAT64_NOISE)):
        if not (rows[row] % LAST_DIGIT).any():
            noise[row] = FLOAT64_NOISE
    return noise
