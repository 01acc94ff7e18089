"""This is the one draw that compiled code makes in its own way, because that is much quicker."""

import math
from typing import Any

import numpy as np

FEW = 10  # A Poisson draw with a mean below this is made by inversion.


def poisson_quantile(share: float, mean: float) -> int:
    """NumPy's method loops a random number of times, and the CPU guesses wrong on every draw."""
    chance = below = math.exp(-mean)
    count = 0
    first = 1
    while count == first - 1 and first < 64:
        for k in (0, 1, 2, 3, 4, 5, 6, 7):
            count += below <= share
            chance *= mean / (first + k)
            below += chance
        first += 8
    return count


class MatchingGenerator(np.random.Generator):
    """This gives plain Python the draws that compiled code would make from the same bits."""

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        if size is None and isinstance(lam, int | float | np.number):
            return self._one_poisson(lam)
        np.random.default_rng(0).poisson(lam, size)  # This raises whatever NumPy would.
        means = np.broadcast_to(lam, np.shape(lam) if size is None else size)
        drawn = np.array([self._one_poisson(mean) for mean in means.flat], np.int64)
        return drawn.reshape(means.shape) if means.ndim or size is not None else int(drawn[0])

    def _one_poisson(self, mean: Any) -> int:
        if 0 <= mean < FEW:
            return poisson_quantile(self.random(), float(mean))
        return int(super().poisson(mean))
