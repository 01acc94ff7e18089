"""What tuning may vary in a rule, and the quasi-random points at which it does."""

import math
import zlib
from collections.abc import Collection, Sequence
from typing import Any

from agents.episodes import Array
from rlopt.errors import UserError
from rlopt.settings.arguments import is_maker, parameters, typed

Space = dict[str, list[Any]]  # for each argument, its lowest and highest value and its scale

# Values are spread evenly over the first function of them. The second is its inverse.
SCALES: dict[str, tuple[Any, Any]] = {
    "linear": (float, float),
    "log": (math.log, math.exp),
    "decay": (lambda x: -math.log(1 - x), lambda y: 1 - math.exp(-y)),
    "whole": (float, float),
}


def declared(source: Any, fixed: Collection[str]) -> Space:
    """A rule's `search`, less what is fixed, and what a subclass no longer takes."""
    rule = getattr(source, "func", source)
    search, takes = getattr(rule, "search", {}), parameters(rule)
    is_open = not is_maker(rule) or any(
        parameter.kind is parameter.VAR_KEYWORD for parameter in takes.values()
    )
    is_own = "search" in getattr(rule, "__dict__", ())
    space: Space = {}
    for name, span in (search if isinstance(search, dict) else {}).items():
        if name in fixed or name == "lr" or not (is_own or is_open or name in takes):
            continue
        try:
            low, high, scale = span if len(span) == 3 else (*span, "linear")
            if not SCALES[scale][0](low) < SCALES[scale][0](high) < math.inf:
                raise ValueError
        except (ValueError, TypeError, KeyError):
            raise UserError(
                f"search[{name!r}] must be (low, high, scale) with a scale of {', '.join(SCALES)} "
                f"that suits those ends, not {span!r}"
            ) from None
        if not (is_open or name in takes):
            raise UserError(f"search names {name}, which {rule.__name__} does not take")
        for end in low, high:
            typed(rule, {name: end}, "in search,")
        space[name] = [float(low), float(high), scale]
    return space


def points(count: int, dimensions: int, task: str, seed: int) -> Array:
    """Scrambled Sobol points in the unit cube. Every contender gets the same ones."""
    from scipy.stats import qmc

    sobol = qmc.Sobol(max(dimensions, 8), rng=seed * 2**32 + zlib.crc32(task.encode()))
    return sobol.random_base2((count - 1).bit_length())[:count, :dimensions]


def values_at(space: Space, point: Sequence[float]) -> dict[str, float]:
    values: dict[str, float] = {}
    for (name, (low, high, scale)), share in zip(space.items(), point):
        forward, back = SCALES[scale]
        value = back(forward(low) + share * (forward(high) - forward(low)))
        if scale == "whole":
            values[name] = math.floor(low + share * (high + 1 - low))
        else:
            value = round(1 - rounded(1 - value, 2), 12) if scale == "decay" else rounded(value, 2)
            values[name] = min(max(value, low), high)
    return values


def rounded(value: float, digits: int = 3) -> float:
    """So that it can be read and typed."""
    return float(f"{value:.{digits}g}")
