"""These are NumPy's functions that make arrays, and those that work item by item."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rlopt.simulators.compiler import arithmetic, arrays, scalars, sequences
from rlopt.simulators.compiler.interpreter import call, primitive, replaces
from rlopt.simulators.compiler.library.numbers import as_index, is_exactly
from rlopt.simulators.compiler.scalars import Type, exactly, type_of
from rlopt.simulators.compiler.values import (
    WHOLE,
    Array,
    Record,
    Value,
    is_known,
    is_number,
    kind_of,
    kinds_of,
)
from rlopt.simulators.compiler.writer import Unsupported, note_an_effect


@dataclass(frozen=True, eq=False)
class DType(Record):
    """This is a dtype that is known only when the code runs."""

    sample: Value
    moving = ("sample",)


@primitive()
def dtype_of(array: Value) -> Value:
    sample = arrays.as_array(array).sample
    return np.dtype(type(sample)) if is_known(sample) else DType(sample)


@primitive(np.result_type)
def common_dtype(first: Value, *others: Value) -> Value:
    kind = type_of(first.sample)
    for other in others:
        kind = arrays.common_type(kind, type_of(other.sample))
    return DType(arrays.sample_of(kind))


def as_type(dtype: Value) -> Type | None:
    if dtype is None:
        return None
    if isinstance(dtype, DType):
        return type_of(dtype.sample)
    kind = kind_of(np.zeros(1, dtype)[0]) if is_known(dtype) else None
    if kind is None or np.dtype(dtype).kind not in "fiub":
        raise Unsupported("compiled code has no arrays of this dtype")
    return exactly(kind)


def as_shape(shape: Value) -> arrays.Shape:
    counts = [shape] if is_number(shape) else sequences.items(shape)
    for count in counts:
        scalars.result_type(_as_length, type_of(count))
    return tuple(map(scalars.as_index, counts))


def _as_length(count: Any) -> int:
    """This raises TypeError for whatever NumPy does not take as a length."""
    return len(np.empty(count))


@primitive(np.array)
def array(object: Value, dtype: Value = None, *, copy: Value = True) -> Array:
    if copy is not True:
        raise Unsupported("use `np.asarray` to avoid a copy")
    return arrays.new_array(object, as_type(dtype))


@replaces(np.copy)
def copy(a: Any) -> Any:
    return np.array(a)


@primitive(np.asarray, np.asanyarray)
def as_array(a: Value, dtype: Value = None) -> Array:
    kind = as_type(dtype)
    result = arrays.as_array(a, kind)
    if isinstance(a, Array) and kind and result is not a and kinds_of(a.sample) & kind.kinds:
        return replace(result, writable=False)  # NumPy's is a copy on some steps only.
    return result


@primitive(np.empty)
def empty(shape: Value, dtype: Value = None) -> Array:
    return arrays.empty(as_shape(shape), as_type(dtype) or exactly(np.float64))


@replaces(np.full)
def full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    result = np.empty(shape, dtype_of(fill_value) if dtype is None else dtype)
    result[...] = fill_value
    return result


@replaces(np.zeros)
def zeros(shape: Any, dtype: Any = float) -> Any:
    return np.full(shape, 0.0, dtype)


@replaces(np.ones)
def ones(shape: Any, dtype: Any = float) -> Any:
    return np.full(shape, 1.0, dtype)


@replaces(np.full_like)
def full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
    return np.full(np.shape(a), fill_value, dtype_of(a) if dtype is None else dtype)


@replaces(np.zeros_like, np.empty_like)
def zeros_like(a: Any, dtype: Any = None) -> Any:
    return np.full_like(a, 0, dtype)


@replaces(np.ones_like)
def ones_like(a: Any, dtype: Any = None) -> Any:
    return np.full_like(a, 1, dtype)


@replaces(np.fromiter)
def from_iterable(iter: Any, dtype: Any) -> Any:
    return np.array(tuple(iter), dtype)


@replaces(np.arange)
def arange(*bounds: Any, dtype: Any = None) -> Any:
    whole = True
    for bound in bounds:
        whole &= is_exactly(bound, int, np.int64)
    if whole:
        return np.array(range(*bounds), int if dtype is None else dtype)
    start, stop, step = (0, bounds[0], 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    for bound in bounds:
        if dtype is not None or not is_exactly(bound, int, float, np.int64, np.float64):
            raise TypeError
    count = max(0, math.ceil((stop - start) / step))
    result = start + np.array(range(count), float) * ((start + step) - start)
    result[1:2] = start + step
    return result


@replaces(np.linspace)
def linspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True) -> Any:
    gaps = num - 1 if endpoint else num
    if gaps < 1 or not is_exactly(start + stop, int, float, np.int64, np.float64):
        raise ValueError
    result = np.array(range(num), float) * ((float(stop) - float(start)) / gaps) + start
    if endpoint:
        result[-1] = stop
    return result


@replaces(np.identity)
def identity(n: int, dtype: Any = float) -> Any:
    return np.eye(n, dtype=dtype)


@replaces(np.eye)
def eye(N: int, *, dtype: Any = float) -> Any:
    result = np.zeros((N, N), dtype)
    for k in range(N):
        result[k, k] = 1
    return result


@primitive(np.where)
def where(condition: Value, /, *options: Value) -> Value:
    if not options:
        return (call(np.flatnonzero, _vector(condition)),)
    return arrays.as_array(arrays.elementwise(_where, condition, *options))


def _vector(values: Value) -> Array:
    vector = arrays.as_array(values)
    if len(vector.shape) != 1:
        raise Unsupported("compiled code can do this only with a vector")
    return vector


@primitive(np.nonzero)
def nonzero(a: Value) -> Value:
    return where(a)


def _where(condition: Value, a: Value, b: Value) -> Value:
    kind = scalars.result_type(_either, type_of(a), type_of(b))
    return scalars.select(
        scalars.nonzero(condition), scalars.fitted(a, kind), scalars.fitted(b, kind)
    )


def _either(a: Any, b: Any) -> Any:
    return np.where(True, a, b)[()]


@replaces(np.clip)
def clip(
    a: Any,
    a_min: Any = None,
    a_max: Any = None,
    out: Any = None,
    *,
    min: Any = None,
    max: Any = None,
) -> Any:
    if out is not None:
        result = np.clip(a, a_min, a_max, min=min, max=max)
        note_an_effect()
        out[...] = 0
        out += result  # This refuses the conversions that NumPy refuses.
        return out
    low = min if a_min is None else a_min
    high = max if a_max is None else a_max
    if low is None:
        return np.minimum(np.asarray(a), high)
    if high is None:
        return np.maximum(np.asarray(a), low)
    return _clip_between(np.asarray(a), low, high)


@primitive()
def _clip_between(a: Array, low: Value, high: Value) -> Value:
    return arrays.elementwise(_clipped, a, low, high)


def _clipped(*numbers: Value) -> Value:
    kind = scalars.result_type(np.clip, *map(type_of, numbers))
    value, low, high = (scalars.fitted(number, kind) for number in numbers)
    return arithmetic.apply(np.minimum, arithmetic.apply(np.maximum, value, low), high)


@primitive()
def has_dtype(values: Value, *kinds: type) -> Value:
    return is_exactly(arrays.as_array(values).sample, *kinds)


@primitive()
def is_whole(values: Value) -> Value:
    return has_dtype(values, *WHOLE)


@replaces(np.round, np.around)
def rounded(a: Any, decimals: int = 0) -> Any:
    values = np.asarray(a)
    if not -22 <= as_index(decimals) <= 22 or has_dtype(values, np.bool_):
        raise ValueError
    if is_whole(values) and decimals >= 0:
        return values + 0
    scale = 10.0 ** abs(int(decimals))
    result = np.rint(values * scale) / scale if decimals >= 0 else np.rint(values / scale) * scale
    return np.array(result, values.dtype)[()]


@primitive(np.hypot)
def hypotenuse(a: Value, b: Value, /) -> Value:
    def one(x: Value, y: Value) -> Value:
        kind = scalars.result_type(np.hypot, type_of(x), type_of(y))
        return scalars.fitted(call(math.hypot, x, y), kind)

    return arrays.elementwise(one, a, b)


@replaces(np.select)
def first_that_holds(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    result = default
    for condition, option in zip(condlist[::-1], choicelist[::-1], strict=True):
        if not has_dtype(condition, np.bool_) or not has_dtype(option, np.int64, np.float64):
            raise TypeError
        result = np.where(condition, option, result)
    return result


@replaces(np.heaviside)
def step_function(x1: Any, x2: Any, /) -> Any:
    x = np.multiply(x1, 1.0)
    if np.any(np.isnan(x)) or not has_dtype(x1, np.int64, np.float64):
        raise ValueError
    return np.where(x == 0, x2, (x > 0) * 1.0)[()]


@replaces(np.fmin)
def least_number(x1: Any, x2: Any, /) -> Any:
    return np.where(np.isnan(x2) | np.less_equal(x1, x2), x1, x2)[()]


@replaces(np.fmax)
def greatest_number(x1: Any, x2: Any, /) -> Any:
    return np.where(np.isnan(x2) | np.greater_equal(x1, x2), x1, x2)[()]


@replaces(np.logical_xor)
def just_one(x1: Any, x2: Any, /) -> Any:
    return np.logical_not(x1) != np.logical_not(x2)


@replaces(np.logaddexp)
def log_of_sum(x1: Any, x2: Any, /) -> Any:
    gap = np.abs(np.subtract(np.multiply(x1, 1.0), x2))
    is_wide = has_dtype(x1, np.int64, np.float64) and has_dtype(x2, np.int64, np.float64)
    if np.any(np.isnan(gap)) or not is_wide:
        raise ValueError
    return np.maximum(x1, x2) + np.log1p(np.exp(-gap))


@replaces(np.isin)
def is_among(element: Any, test_elements: Any) -> Any:
    found = np.zeros(np.shape(element), bool)
    for member in np.ravel(test_elements):
        found |= np.asarray(element) == member
    return found


@replaces(np.isclose)
def is_close(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    gap = np.abs(np.subtract(a, np.multiply(b, 1.0)))
    if not np.all(np.isfinite(gap)):
        raise ValueError
    return gap <= atol + rtol * np.abs(b)


@replaces(np.allclose)
def are_all_close(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> bool:
    return bool(np.all(np.isclose(a, b, rtol, atol)))


@replaces(np.array_equal)
def are_equal(a1: Any, a2: Any) -> bool:
    return np.shape(a1) == np.shape(a2) and bool(np.all(np.asarray(a1) == np.asarray(a2)))


@replaces(np.nan_to_num)
def without_nan(x: Any, *, nan: float = 0.0) -> Any:
    values = np.asarray(x)
    if np.any(np.isinf(values)):
        raise ValueError
    return np.where(np.isnan(values), np.array(nan, values.dtype), values)[()]


@replaces(np.interp)
def interpolated(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    places = np.asarray(xp, float)
    heights = np.asarray(fp, float)
    (count,) = places.shape
    if heights.shape != (count,) or count == 0:
        raise ValueError
    result = np.array(x, float)
    flat = result.reshape(-1)
    for k in range(len(flat)):
        at = np.searchsorted(places, flat[k], "right") - 1
        if at < 0:
            flat[k] = heights[0] if left is None else left
        elif at == count - 1:
            flat[k] = heights[at] if right is None or flat[k] == places[at] else right
        else:
            slope = (heights[at + 1] - heights[at]) / (places[at + 1] - places[at])
            flat[k] = slope * (flat[k] - places[at]) + heights[at]
        if not math.isfinite(flat[k]):
            raise ValueError
    return result[()]
