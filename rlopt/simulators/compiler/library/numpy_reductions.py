"""These are NumPy's functions that sum an array up in one number, or in running totals."""

import operator
from typing import Any

import numpy as np

from rlopt.simulators.compiler.interpreter import REPLACEMENTS, replaces
from rlopt.simulators.compiler.library.numbers import is_exactly
from rlopt.simulators.compiler.library.numpy_arrays import has_dtype, is_whole
from rlopt.simulators.compiler.library.numpy_shapes import flat

BLOCK = 128  # NumPy sums a longer vector by halves.


def _along(of_a_vector: Any, a: Any, axis: Any, keepdims: bool = False) -> Any:
    """Apply a function to all of an array, or to each row or column of a matrix."""
    array = np.asarray(a)
    if is_exactly(axis, bool, np.bool_, float, np.float64):
        raise TypeError
    if keepdims:
        result = _along(of_a_vector, array, axis)
        return np.full((1,) * array.ndim, result) if axis is None else np.expand_dims(result, axis)
    if axis is None or (array.ndim == 1 and axis in (0, -1)):
        return of_a_vector(flat(array))
    _, _ = array.shape
    rows = (array.T, array)[axis]
    first = of_a_vector(rows[0])
    result = np.full(len(rows), first)
    for k in range(1, len(rows)):
        result[k] = of_a_vector(rows[k])
    return result


def _reduces(*originals: Any) -> Any:
    """Declare a function of one vector as the translation of these, with their `axis`."""

    def register(of_a_vector: Any) -> Any:
        def reduced(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
            return _along(of_a_vector, a, axis, keepdims)

        REPLACEMENTS.update(dict.fromkeys(originals, reduced))
        return of_a_vector

    return register


def _zero_for(vector: Any) -> Any:
    """Return a zero of the type in which NumPy adds these up: narrow integers are widened."""
    if has_dtype(vector, np.uint8, np.uint16, np.uint32, np.uint64):
        return np.uint64(0)
    if has_dtype(vector, np.float32):
        return np.float32(0)
    return np.int64(0) if is_whole(vector) else np.float64(0)


@_reduces(np.sum)
def _sum(vector: Any) -> Any:
    """This keeps eight running totals, as NumPy does, so that the rounding is the same."""
    total = _zero_for(vector)
    if len(vector) > BLOCK and is_exactly(total, np.float32):
        raise OverflowError
    in_eights = 0 if is_whole(vector) else len(vector) // 8 * 8
    if in_eights:
        r = vector[:8].copy()
        for k in range(8, in_eights):
            r[k % 8] += vector[k]
        total += ((r[0] + r[1]) + (r[2] + r[3])) + ((r[4] + r[5]) + (r[6] + r[7]))
    for value in vector[in_eights:]:
        total += value
    return total


@_reduces(np.prod)
def _product(vector: Any) -> Any:
    product = _zero_for(vector) + 1
    for value in vector:
        product *= value
    return product


@_reduces(np.mean)
def _mean(vector: Any) -> Any:
    return _sum(vector * 1.0) / len(vector)


@_reduces(np.nansum)
def _sum_of_numbers(vector: Any) -> Any:
    return _sum(np.where(np.isnan(vector), _zero_for(vector), vector))


@_reduces(np.nanmean)
def _mean_of_numbers(vector: Any) -> Any:
    return _sum_of_numbers(vector * 1.0) / int(np.sum(~np.isnan(vector)))


def _variance(vector: Any, ddof: int) -> Any:
    gaps = vector - _mean(vector)
    return _sum(gaps * gaps) / max(len(vector) - int(ddof), 0)


@replaces(np.var)
def variance(a: Any, axis: Any = None, *, ddof: int = 0) -> Any:
    return _along(lambda vector: _variance(vector, ddof), a, axis)


@replaces(np.std)
def deviation(a: Any, axis: Any = None, *, ddof: int = 0) -> Any:
    return np.sqrt(np.var(a, axis, ddof=ddof))


@replaces(np.average)
def average(a: Any, *, weights: Any = None) -> Any:
    if weights is None:
        return np.mean(a)
    values = np.asarray(a) * 1.0
    shares = np.asarray(weights)
    if shares.shape != values.shape:
        raise ValueError
    total = shares.astype(np.result_type(values, shares)).sum()
    if not total:
        raise ZeroDivisionError
    return (values * shares).sum() / total


@_reduces(np.median)
def _median(vector: Any) -> Any:
    return _mean(np.sort(vector)[(len(vector) - 1) // 2 : len(vector) // 2 + 1])


@replaces(np.quantile)
def quantile(a: Any, q: float) -> Any:
    vector = np.sort(flat(a))
    if not 0 <= q <= 1 or not has_dtype(vector, np.int64, np.float64):
        raise ValueError
    if not is_exactly(q, float, np.float64) or not np.all(np.isfinite(vector)):
        raise ValueError
    place = (len(vector) - 1) * q
    below = vector[int(place)]
    above = vector[min(int(place) + 1, len(vector) - 1)]
    share = np.float64(place - int(place))
    gap = above - below
    return below + gap * share if share < 0.5 else above - gap * (1 - share)


@replaces(np.percentile)
def percentile(a: Any, q: float) -> Any:
    return np.quantile(a, q / 100)


@replaces(np.trace)
def trace(a: Any) -> Any:
    _, _ = np.shape(a)
    return np.sum(np.diag(a))


@_reduces(np.min, np.amin)
def _least(vector: Any) -> Any:
    least = vector[0]
    for value in vector[1:]:
        least = np.minimum(least, value)
    return least


@_reduces(np.max, np.amax)
def _greatest(vector: Any) -> Any:
    greatest = vector[0]
    for value in vector[1:]:
        greatest = np.maximum(greatest, value)
    return greatest


@_reduces(np.ptp)
def _spread(vector: Any) -> Any:
    return _greatest(vector) - _least(vector)


def _place_of_best(vector: Any, is_better: Any) -> Any:
    """The first NaN counts as the best."""
    place = 0
    best = vector[0]
    for k in range(1, len(vector)):
        if is_better(vector[k], best) or (np.isnan(vector[k]) and not np.isnan(best)):
            place = k
            best = vector[k]
    return np.int64(place)


@_reduces(np.argmin)
def _place_of_least(vector: Any) -> Any:
    return _place_of_best(vector, operator.lt)


@_reduces(np.argmax)
def _place_of_greatest(vector: Any) -> Any:
    return _place_of_best(vector, operator.gt)


@_reduces(np.any)
def _is_any_true(vector: Any) -> Any:
    return np.bool_(any(vector))


@_reduces(np.all)
def _are_all_true(vector: Any) -> Any:
    return np.bool_(all(vector))


# This is an int in some versions of NumPy, and an int64 in others.
COUNT = type(np.count_nonzero([0]))


@replaces(np.count_nonzero)
def count_nonzero(a: Any) -> Any:
    return COUNT(_sum(flat(a) != 0))


def _running(vector: Any, combine: Any) -> Any:
    result = vector.copy()
    for k in range(1, len(result)):
        result[k] = combine(result[k - 1], result[k])
    return result


@replaces(np.cumsum)
def running_sum(a: Any) -> Any:
    return _running(_widened(flat(a)), np.add)


@replaces(np.cumprod)
def running_product(a: Any) -> Any:
    return _running(_widened(flat(a)), np.multiply)


def _widened(vector: Any) -> Any:
    return vector.astype(np.asarray(_zero_for(vector)).dtype)


def accumulate(ufunc: Any, array: Any) -> Any:
    """This is `np.maximum.accumulate`, or that of another ufunc that keeps its type."""
    (_,) = np.shape(array)
    return _running(flat(array), ufunc)
