"""A gradient that was worked out by hand can be checked by moving each parameter a little."""

from collections.abc import Callable

import numpy as np

Array = np.ndarray


def finite_difference(f: Callable[[Array], float], theta: Array, h: float) -> Array:
    """Return the gradient of f at theta, from f's values at a distance h to either side.

    f: takes an array of theta's shape, and returns one number.
    theta: floats, as a vector or as a matrix. The result has the same shape.
    """
    slopes = np.zeros(theta.shape)
    for index in np.ndindex(theta.shape):
        nudge = np.zeros(theta.shape)
        nudge[index] = h
        slopes[index] = (f(theta + nudge) - f(theta - nudge)) / (2 * h)
    return slopes
