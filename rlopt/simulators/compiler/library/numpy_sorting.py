"""These are NumPy's functions that sort, search and count."""

import operator
from typing import Any

import numpy as np

from rlopt.simulators.compiler import memory, sequences
from rlopt.simulators.compiler.interpreter import primitive, replaces
from rlopt.simulators.compiler.library.numpy_shapes import flat
from rlopt.simulators.compiler.values import Array, is_known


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


@replaces(np.unique)
def distinct(ar: Any) -> Any:
    ordered = np.sort(flat(ar))
    return np.concatenate((ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]))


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
