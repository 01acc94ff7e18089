"""Work out a landscape's contour map."""

import functools
from typing import Any

import numpy as np
from contourpy import contour_generator

from rlopt.playground.landscapes import LANDSCAPES, grid
from rlopt.playground.panels import Relief

N_LEVELS = 12


@functools.cache
def relief_of(name: str) -> Relief:
    landscape = LANDSCAPES[name]
    heights = landscape.heights()
    lowest = heights.min()
    highest = heights.max()
    if landscape.is_descended:  # Most of the levels go near the minimum, where the race ends.
        levels = highest * np.linspace(0.92, 0.08, N_LEVELS) ** 3
        bounds = [(lowest - 1, level) for level in levels]
    else:
        levels = np.linspace(lowest, highest, N_LEVELS + 2)[1:-1]
        bounds = [(level, highest + 1) for level in levels]

    x, y = grid(landscape.window, len(heights))
    contours: Any = contour_generator(x, y, heights, fill_type="OuterOffset")
    regions = []
    for low, high in bounds:
        rings = []
        for points, offsets in zip(*contours.filled(low, high)):
            rings += np.split(points.round(4), offsets[1:-1])
        regions.append(rings)
    return Relief(landscape.height, levels, regions)
