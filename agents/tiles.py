"""Tile coding (Sutton and Barto, section 9.5.4) lets a linear policy act in nonlinear ways.

Eight grids are laid over the space of observations, each shifted a little from the others. In each
grid, the tile that an observation lies in switches one feature on.
"""

import numpy as np

from agents import shortcuts
from agents.compiled_forms import Tiles
from agents.episodes import Array, Episodes
from agents.features import SETTLED, ScaledFeatures, few_active

TILING_BITS = 3
TILINGS = 2**TILING_BITS  # the number of grids; they are shifted by eighths of a tile
SLOT_BITS = 9
SLOTS = 2**SLOT_BITS  # A grid has endlessly many tiles, which share this many features.
WIDTH = 4.0  # of a tile, in units of each measurement's scale in the first batch
VALUE = TILINGS**-0.5  # of a feature that is on, so that phi has length 1


class TileFeatures(ScaledFeatures):
    """These features are 0, except for one in each grid. The scale sets the width of the tiles."""

    def __init__(self, continuous: Array) -> None:
        super().__init__(continuous)
        size = len(continuous)
        self.episodes = SETTLED  # The parent's `fit` moves the centre only below this count.

        # Grid k is shifted by k, 3k, 5k, ... eighths along the first, second, third, ... axis.
        # Equal shifts along every axis would line the grids up along the diagonal.
        odd_numbers = 2 * np.arange(size) + 1
        self.shifts = np.outer(np.arange(TILINGS), odd_numbers).astype(np.uint32)

        # These are random 32-bit numbers, the same in every run, for `_slots` to hash with.
        self.multipliers = np.random.SeedSequence(0).generate_state(size)

    def resolution(self) -> Array:
        """Return the (D,) eighths of a tile in one unit. A one-hot's 1 is a whole tile."""
        tile_widths = np.where(self.continuous, WIDTH * self.scale, 1)
        return TILINGS / tile_widths

    def __call__(self, observations: Array) -> Array:
        offsets = shortcuts.centred(observations, self.centre)
        resolution = self.resolution().astype(observations.dtype)
        eighths = np.floor(offsets * resolution[:, None]).astype(np.int32)
        eighths = eighths.astype(np.uint32)  # `_slots` needs this type. Negative numbers wrap.

        active_rows = np.empty((observations.shape[1], TILINGS), np.int32)
        for grid in range(TILINGS):
            tiles = (eighths + self.shifts[grid][:, None]) // TILINGS
            active_rows[:, grid] = grid * SLOTS + self._slots(tiles)
        return few_active(active_rows, TILINGS * SLOTS, VALUE, observations.dtype)

    def fit(self, episodes: Episodes) -> None:
        """Set the scale of any measurement that has not varied until now.

        The other scales stay, because a new one would move every tile from under its weights.
        """
        old_scale = self.scale
        is_unknown = np.isinf(old_scale)
        if is_unknown.any():
            super().fit(episodes)
            self.scale = np.where(is_unknown, self.scale, old_scale)

    def compiled_form(self) -> Tiles:  # type: ignore[override]
        return Tiles(self.centre, self.resolution(), self.shifts, self.multipliers)

    def _slots(self, tiles: Array) -> Array:
        """Hash the (D, N) coordinates of tiles to (N,) numbers below SLOTS.

        Multiplying by random numbers, in 32 bits that wrap around, scrambles the coordinates. The
        highest bits of the sum are scrambled best, so those are the slot.
        """
        scrambled = (tiles * self.multipliers[:, None]).sum(axis=0, dtype=np.uint32)
        return scrambled >> (32 - SLOT_BITS)
