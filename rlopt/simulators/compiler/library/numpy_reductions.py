"""These are NumPy's functions that sum arrays up, search them and sort them."""

import operator
from typing import Any

import numpy as np

from rlopt.simulators.compiler import memory, sequences
from rlopt.simulators.compiler.interpreter import REPLACEMENTS, primitive, replaces
from rlopt.simulators.compiler.library.numbers import is_exactly
from rlopt.simulators.compiler.library.numpy_arrays import is_whole
from rlopt.simulators.compiler.library.numpy_shapes import flat
from rlopt.simulators.compiler.values import Array, is_known

BLOCK = 128  # NumPy sums a longer vector by halves.


def _along(of_a_vector: Any, a: Any, axis: Any) -> Any:
    """Apply a function to all of an array, or to each row or column of a matrix."""
    array = np.asarray(a)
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
        REPLACEMENTS.update(
            dict.fromkeys(originals, lambda a, axis=None: _along(of_a_vector, a, axis))
        )
        return of_a_vector

    return register


def _zero_for(vector: Any) -> Any:
    """Return a zero of the type in which NumPy adds these up: narrow integers are widened."""
    zero = np.zeros(1, vector.dtype)[0]
    if is_exactly(zero, np.uint8, np.uint16, np.uint32, np.uint64):
        return np.uint64(0)
    return np.int64(0) if is_whole(vector) else zero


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
    shares = np.asarray(weights) * 1.0
    if shares.shape != np.shape(a) or not shares.sum():
        raise ValueError
    products = np.asarray(a) * shares
    return products.sum() / shares.astype(products.dtype).sum()


@_reduces(np.median)
def _median(vector: Any) -> Any:
    return _mean(np.sort(vector)[(len(vector) - 1) // 2 : len(vector) // 2 + 1])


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


@replaces(np.dot)
def dot(a: Any, b: Any) -> Any:
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return np.asarray(a) * np.asarray(b)
    return matrix_product(a, b)


@replaces(np.matmul, operator.matmul)
def matrix_product(a: Any, b: Any, /) -> Any:
    left = np.asarray(a)
    right = np.asarray(b)
    rows = np.atleast_2d(left)
    columns = np.atleast_2d(right.T)
    _, count = rows.shape
    if columns.shape[1:] != (count,) or left.ndim == 0 or right.ndim == 0:
        raise ValueError
    result = np.zeros((len(rows), len(columns)), np.result_type(left, right))
    for i in range(len(rows)):
        for j in range(len(columns)):
            total = result[i, j]
            for k in range(count):
                total += rows[i, k] * columns[j, k]
            result[i, j] = total
    return result[slice(None) if left.ndim == 2 else 0, slice(None) if right.ndim == 2 else 0]


@replaces(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None) -> Any:
    sizes = np.abs(np.asarray(x) * 1.0)
    if ord is not None and axis is None:
        (_,) = sizes.shape  # A matrix has other norms.
    if ord is None or ord == 2:
        return np.sqrt(np.sum(sizes * sizes, axis))
    if ord == 1:
        return np.sum(sizes, axis)
    if ord == np.inf:
        return np.max(sizes, axis)
    raise ValueError


@replaces(np.polyval)
def polynomial(p: Any, x: Any) -> Any:
    result = np.zeros_like(x)[()]
    for coefficient in np.asarray(p):
        result = result * np.asarray(x) + coefficient
    return result


def _order_of(vector: Any) -> Any:
    """This is an insertion sort, which keeps equal items in their order."""
    (count,) = vector.shape
    if np.any(np.isnan(vector)):
        raise ValueError
    order = np.empty(count, int)
    for placed in range(count):
        at = placed
        while at and vector[placed] < vector[order[at - 1]]:
            order[at] = order[at - 1]
            at -= 1
        order[at] = placed
    return order


@replaces(np.sort)
def in_order(a: Any) -> Any:
    vector = np.asarray(a)
    return vector[_order_of(vector)]


@replaces(np.argsort)
def order_of(a: Any, *, kind: Any = None, stable: Any = None) -> Any:
    vector = np.asarray(a)
    order = _order_of(vector)
    if kind != "stable" and not stable:  # NumPy's order of equal items depends on the CPU.
        for k in range(1, len(order)):
            if vector[order[k]] == vector[order[k - 1]]:
                raise ValueError
    return order


@primitive()
def _is_a_sorted_constant(vector: Array) -> bool:
    if not memory.is_constant(vector.address, *vector.shape, *vector.strides):
        return False
    values = [sequences.item(vector, k) for k in range(vector.shape[0])]
    return is_known(tuple(values)) and all(map(operator.le, values, values[1:]))


@replaces(np.searchsorted)
def places_in(a: Any, v: Any, side: str = "left") -> Any:
    ordered = np.asarray(a)
    wanted = flat(v)
    (count,) = ordered.shape
    if side not in ("left", "right"):
        raise ValueError
    if not _is_a_sorted_constant(ordered) and not np.all(ordered[:-1] <= ordered[1:]):
        raise ValueError
    places = np.empty(len(wanted), int)
    for k in range(len(wanted)):
        if np.isnan(wanted[k]):
            raise ValueError
        low = 0
        high = count
        while low < high:
            middle = (low + high) >> 1
            if ordered[middle] < wanted[k] if side == "left" else ordered[middle] <= wanted[k]:
                low = middle + 1
            else:
                high = middle
        places[k] = low
    return places.reshape(np.shape(v))[()]


@replaces(np.digitize)
def bin_of(x: Any, bins: Any, right: bool = False) -> Any:
    return np.searchsorted(bins, x, "left" if right else "right")


@replaces(np.bincount)
def counts_of(x: Any, /, *, minlength: int = 0) -> Any:
    if np.min(x) < 0 or minlength < 0:
        raise ValueError
    counts = np.zeros(max(np.max(x) + 1, minlength), int)
    for value in np.asarray(x):
        counts[value] += 1
    return counts
