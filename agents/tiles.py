"""Tile coding (Sutton and Barto, section 9.5.4): sparse features for a linear policy."""

import numpy as np

from agents.episodes import Array, Episodes
from agents.features import SETTLED, ScaledFeatures, few_active

TILING_BITS = 3
TILINGS = 2**TILING_BITS  # grids laid over the observations, each shifted by eighths of a tile
SLOT_BITS = 9  # a grid has no edges: its tiles are hashed into 2**9 slots
WIDTH = 4.0  # of a tile, in units of the component's scale in the first batch
VALUE = TILINGS**-0.5  # of an active feature, so that phi has length 1


class TileFeatures(ScaledFeatures):
    """One active feature a grid: the tile that the observation lies in."""

    def __init__(self, continuous: Array) -> None:
        super().__init__(continuous)
        self.episodes = SETTLED
        # Shifts in steps of 1, 3, 5, ... keep the grids from lining up along the diagonal.
        self.shifts = np.outer(range(TILINGS), range(1, 2 * len(continuous), 2)).astype(np.uint32)
        self.multipliers = np.random.SeedSequence(0).generate_state(len(continuous))

    def resolution(self) -> Array:
        """(D,) eighths of a tile in one unit of each component. A one-hot's 1 is a whole tile."""
        return TILINGS / np.where(self.continuous, WIDTH * self.scale, 1)

    def __call__(self, observations: Array) -> Array:
        """(D, N) observations in, a sparse (F, N) matrix out."""
        resolution = self.resolution().astype(observations.dtype)[:, None]
        eighths = np.floor(self._offsets(observations) * resolution).astype(np.int32)
        active = np.empty((observations.shape[1], TILINGS), np.int32)
        for grid, shift in enumerate(self.shifts):
            tile = (eighths.view(np.uint32) + shift[:, None]) >> TILING_BITS
            hashed = (tile * self.multipliers[:, None]).sum(axis=0, dtype=np.uint32)
            active[:, grid] = (hashed >> (32 - SLOT_BITS)) + (grid << SLOT_BITS)
        return few_active(active, TILINGS << SLOT_BITS, observations.dtype.type(VALUE))

    def fit(self, episodes: Episodes) -> None:
        # A new scale would move every tile from under its weights, so each is set only once.
        if np.isinf(fixed := self.scale).any():
            super().fit(episodes)
            self.scale = np.where(np.isinf(fixed), self.scale, fixed)
