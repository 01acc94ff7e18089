"""A comparison may look at its runs several times, and add more of them after each look.

Each look is a chance to be fooled. So the 5% risk of a wrong verdict is shared out among the looks
beforehand, and it holds wherever the comparison stops.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from agents.episodes import Array

# These are the first looks' shares of the risk. Each later one gets half of what is left.
SHARES = (0.4, 0.25, 0.15, 0.08, 0.05, 0.03, 0.02)


@dataclass(frozen=True)
class Looks:
    """This says how many tunings and seeds a contender has at each look. The first is number 0."""

    first_seeds: int
    first_tunings: int
    are_repeated: bool  # If not, the sizes are fixed, and the one look takes all of the risk.

    @property
    def seeds_per_tuning(self) -> int:
        """Return the seeds of each tuning that is added after the first look."""
        return math.ceil(self.first_seeds / self.first_tunings)

    def tunings(self, look: int) -> int:
        """Return the tunings at a look: 1, 1.5, 2, 3, 4, 6, ... times as many as at the first."""
        doublings, is_odd = divmod(look, 2)
        growth = 2**doublings * (1.5 if is_odd else 1)
        return max(math.ceil(self.first_tunings * growth), self.first_tunings + look)

    def seeds(self, look: int) -> int:
        added_tunings = self.tunings(look) - self.first_tunings
        return self.first_seeds + added_tunings * self.seeds_per_tuning

    def look_with(self, seeds: int) -> int:
        """Return the look at which a contender has this many seeds."""
        return next(look for look in itertools.count() if self.seeds(look) >= seeds)

    def tuning_of_each(self, seeds: int) -> Array:
        """Return the number of the tuning whose winner runs on each of the first so many seeds."""
        seed = np.arange(seeds)
        at_first = seed % self.first_tunings
        later = self.first_tunings + (seed - self.first_seeds) // self.seeds_per_tuning
        return np.where(seed < self.first_seeds, at_first, later)

    def share_of_risk(self, look: int) -> float:
        if not self.are_repeated:
            return 1
        if look < len(SHARES):
            return SHARES[look]
        return (1 - sum(SHARES)) / 2 ** (look - len(SHARES) + 1)
