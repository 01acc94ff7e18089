"""These are the methods of `rng` that pick from options, shuffle them, or draw a whole vector."""

from typing import Any

import numpy as np

from rlopt.simulators.compiler import sequences
from rlopt.simulators.compiler.interpreter import primitive
from rlopt.simulators.compiler.library.draws import (
    chance,
    each,
    method,
    not_negative,
    of_counts,
    positive,
    random,
    real,
    standard_gamma,
    standard_normal,
    successes,
    up_to,
)
from rlopt.simulators.compiler.library.numbers import as_index, is_exactly
from rlopt.simulators.compiler.outside import brought_in
from rlopt.simulators.compiler.values import Number, Value, content_of, is_number
from rlopt.simulators.compiler.writer import Unsupported


@method
def choice(a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
    if _are_names(a) and size is None:
        return a[_places(len(a), size, replace, p)]
    options = np.asarray(a)
    count = len(options) if options.ndim else as_index(options[()])
    places = _places(count, size, replace, p)
    return options[places] if options.ndim else places


@primitive()
def _are_names(options: Value) -> bool:
    names = content_of(options)
    return isinstance(names, tuple) and all(isinstance(name, str) for name in names)


def _places(count: int, size: Any, replace: bool, p: Any) -> Any:
    positive(count)
    if not replace and size is None:
        return int(_places(count, 1, False, p)[0])
    if not replace and p is None:
        return _without_replacement(count, size)
    if not replace:
        return _weighted_without_replacement(count, size, p)
    if p is None:
        return each(lambda: up_to(count - 1), size)
    below = _cumulative(count, p)
    return each(lambda: int(np.sum(below <= real("standard_uniform"))), size)


def _cumulative(count: int, p: Any) -> Any:
    chances = np.asarray(p, float)
    below = np.cumsum(chances)
    is_single = isinstance(p, np.ndarray) and is_exactly(p[0], np.float32)
    if chances.shape != (count,) or not chances.min() >= 0:
        raise ValueError
    if not abs(below[-1] - 1) < (3e-4 if is_single else 1.4e-8):
        raise ValueError
    return below / below[-1]


def _weighted_without_replacement(count: int, size: int, p: Any) -> Any:
    """NumPy draws as many as it still needs, keeps the new ones, and draws again."""
    _cumulative(count, p)
    chances = np.array(p, float)
    if np.count_nonzero(chances) < size:
        raise ValueError
    places = np.empty(size, int)
    found = 0
    while found < size:
        below = np.cumsum(chances)
        for place in np.searchsorted(below / below[-1], random(size - found), "right"):
            if chances[place]:
                chances[place] = 0
                places[found] = place
                found += 1
    return places


def _without_replacement(count: int, size: int) -> Any:
    """This is Floyd's method, which NumPy uses for up to 10,000 options."""
    if size > count or count > 10_000:
        raise ValueError
    places = np.empty(size, int)
    for k in range(size):
        highest = count - int(size) + k
        drawn = up_to(highest)
        places[k] = highest if drawn in places[:k] else drawn
    for k in range(size - 1, 0, -1):
        other = up_to(k)
        places[k], places[other] = places[other], places[k]
    return places


@method
def shuffle(x: Any) -> None:
    order = permutation(len(x))
    x[:] = x[order] if isinstance(x, np.ndarray) else [x[k] for k in tuple(order)]


@method
def permutation(x: Any) -> Any:
    if np.ndim(x):
        return np.asarray(x)[permutation(len(x))]
    order = np.arange(as_index(x))
    for k in range(len(order) - 1, 0, -1):
        other = of_counts("interval", k)
        order[k], order[other] = order[other], order[k]
    return order


@method
def multinomial(n: int, pvals: Any) -> Any:
    chances = np.asarray(pvals, float)
    left = not_negative(as_index(n))
    if not chances[:-1].sum() <= 1 + 1e-13:
        raise ValueError
    counts = np.zeros(len(chances), int)
    rest = 1.0
    for k in range(len(chances)):
        share = chance(chances[k])
        if k == len(chances) - 1:
            counts[k] = left
        elif left:
            counts[k] = successes(left, not_negative(share / rest))
            left -= int(counts[k])
        rest -= float(share)
    return counts


@method
def dirichlet(alpha: Any) -> Any:
    weights = np.asarray(alpha, float)
    (_,) = weights.shape
    if not weights.max() >= 0.1:  # NumPy has another method for those.
        raise ValueError
    drawn = standard_gamma(weights)
    return drawn * (1.0 / np.cumsum(drawn)[-1])


@method
def multivariate_normal(mean: Any, cov: Any) -> Any:
    factor = _factor_of(cov)
    if np.shape(mean) != (len(factor),):
        raise ValueError
    return mean + factor @ standard_normal(len(factor))


@primitive()
def _factor_of(covariance: Value) -> Value:
    """Return the matrix by which NumPy multiplies independent normal draws."""
    matrix = np.array(_as_known(covariance), float)
    u, s, vh = np.linalg.svd(matrix)
    if not np.allclose(vh.T * s @ vh, matrix, 1e-8, 1e-8):
        raise Unsupported("this covariance is not positive semidefinite")
    return brought_in(u * np.sqrt(s))


def _as_known(value: Value) -> Any:
    if isinstance(value, Number):
        raise Unsupported("a covariance must be a list, or an array from outside the method")
    return value if is_number(value) else [_as_known(part) for part in sequences.items(value)]
