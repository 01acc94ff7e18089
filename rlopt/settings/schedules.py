"""A schedule shrinks the step size over a run, for any optimizer."""

import math
from collections.abc import Callable

# Each function gives the factor on the step size in update k, counted from 0, once the share
# `used` of the budget is gone. None of them reaches zero.
SCHEDULES: dict[str, Callable[[int, float], float]] = {
    "constant": lambda k, used: 1.0,
    "linear": lambda k, used: 1 - used,
    "cosine": lambda k, used: math.cos(math.pi / 2 * used) ** 2,  # (1 + cos(pi used)) / 2
    "inverse-sqrt": lambda k, used: 1 / math.sqrt(k + 1),
}

# These are laid out for one budget, so a run under them cannot be extended.
NEED_THE_BUDGET = ("linear", "cosine")
