"""These are NumPy's functions that rearrange arrays and join them."""

from dataclasses import replace
from typing import Any

import numpy as np

from rlopt.simulators.compiler import arrays
from rlopt.simulators.compiler.interpreter import primitive, replaces
from rlopt.simulators.compiler.library.numbers import as_index
from rlopt.simulators.compiler.library.numpy_arrays import as_shape
from rlopt.simulators.compiler.values import Array, Value


@primitive(np.shape)
def shape_of(a: Value) -> Value:
    return arrays.as_array(a).shape


@primitive(np.size)
def size_of(a: Value) -> Value:
    return arrays.size_of(shape_of(a))


@primitive(np.ndim)
def dimensions_of(a: Value) -> int:
    return len(shape_of(a))


@primitive(np.transpose)
def transposed(a: Value) -> Array:
    array = arrays.as_array(a)
    return replace(array, shape=array.shape[::-1], strides=array.strides[::-1])


@primitive(np.reshape)
def reshaped(a: Value, /, *shape: Value) -> Array:
    return arrays.reshaped(arrays.as_array(a), as_shape(shape[0] if len(shape) == 1 else shape))


@primitive(np.ravel)
def ravelled(a: Value) -> Array:
    array = arrays.as_array(a)
    return arrays.flat(array if arrays.is_contiguous(array) else arrays.new_array(array))


@primitive()
def flat(a: Value) -> Array:
    """Return an array's items as a vector, which is only to be read."""
    return arrays.flat(arrays.as_array(a))


@replaces(np.squeeze)
def squeezed(a: Any) -> Any:
    return np.reshape(a, [count for count in np.shape(a) if count != 1])


@replaces(np.expand_dims)
def with_an_axis(a: Any, axis: int) -> Any:
    before = range(np.ndim(a) + 1)[axis]
    return np.asarray(a)[(slice(None),) * before + (None,)]


@replaces(np.atleast_1d)
def at_least_a_vector(a: Any, /) -> Any:
    array = np.asarray(a)
    return array if array.ndim else array[None]


@replaces(np.atleast_2d)
def at_least_a_matrix(a: Any, /) -> Any:
    array = np.atleast_1d(a)
    return array if array.ndim > 1 else array[None]


@replaces(np.concatenate)
def concatenated(arrays: Any, /, axis: Any = 0, *, dtype: Any = None) -> Any:
    parts = [flat(part) if axis is None else np.asarray(part) for part in arrays]
    if axis is not None and axis != 0:
        if axis not in (-1, parts[0].ndim - 1):
            raise ValueError
        return np.concatenate([part.T for part in parts], dtype=dtype).T.copy()
    rest = parts[0].shape[1:]
    count = 0
    for part in parts:
        if part.shape[1:] != rest:
            raise ValueError
        count += len(part)
    result = np.empty((count, *rest), np.result_type(*parts))
    count = 0
    for part in parts:
        for k in range(len(part)):
            result[count + k] = part[k]
        count += len(part)
    if dtype is None:
        return result
    converted = np.zeros(result.shape, dtype)
    converted += result  # This refuses the conversions that NumPy refuses.
    return converted


@replaces(np.hstack)
def side_by_side(tup: Any, *, dtype: Any = None) -> Any:
    parts = [np.atleast_1d(part) for part in tup]
    return np.concatenate(parts, 0 if parts[0].ndim == 1 else 1, dtype=dtype)


@replaces(np.vstack)
def one_under_another(tup: Any) -> Any:
    return np.concatenate([np.atleast_2d(part) for part in tup])


@replaces(np.stack)
def stacked(arrays: Any, axis: int = 0) -> Any:
    result = np.array([np.asarray(part) for part in arrays])
    if axis == 0:
        return result
    if result.ndim != 2 or axis not in (1, -1):
        raise ValueError
    return result.T.copy()


@replaces(np.column_stack)
def as_columns(tup: Any) -> Any:
    return np.concatenate([part if np.ndim(part) > 1 else flat(part)[:, None] for part in tup], 1)


@replaces(np.append)
def appended(arr: Any, values: Any, axis: Any = None) -> Any:
    return np.concatenate((arr, values), axis)


@replaces(np.insert)
def inserted(arr: Any, obj: int, values: Any) -> Any:
    vector = flat(arr)
    if not -len(vector) <= as_index(obj) <= len(vector):
        raise IndexError
    new = np.atleast_1d(np.array(values, vector.dtype))
    return _of_length(len(vector) + len(new), (vector[:obj], new, vector[obj:]))


@replaces(np.delete)
def deleted(arr: Any, obj: int) -> Any:
    vector = flat(arr)
    at = range(len(vector))[obj]
    return _of_length(len(vector) - 1, (vector[:at], vector[at + 1 :]))


def _of_length(count: int, parts: Any) -> Any:
    """Join vectors whose total length is known, though their own lengths may not be."""
    return np.concatenate(parts).reshape(count)


@replaces(np.split)
def pieces(ary: Any, indices_or_sections: Any) -> Any:
    if np.ndim(indices_or_sections) == 0:
        size, rest = divmod(len(ary), as_index(indices_or_sections))
        if rest or indices_or_sections < 0:
            raise ValueError
        return [ary[k * size : (k + 1) * size] for k in range(indices_or_sections)]
    cuts = (0, *indices_or_sections, len(ary))
    return [ary[start:stop] for start, stop in zip(cuts, cuts[1:])]


@replaces(np.roll)
def rolled(a: Any, shift: int, axis: Any = None) -> Any:
    array = np.asarray(a)
    if axis is None:
        return _rolled_rows(flat(array), shift).reshape(array.shape)
    if axis == 0:
        return _rolled_rows(array, shift)
    if axis not in (-1, array.ndim - 1):
        raise ValueError
    return _rolled_rows(array.T, shift).T.copy()


def _rolled_rows(array: Any, shift: int) -> Any:
    result = np.empty(array.shape, array.dtype)
    at = as_index(shift) % len(array)
    for k in range(len(array)):
        result[at] = array[k]
        at = at + 1 if at + 1 < len(array) else 0
    return result


@replaces(np.flip)
def flipped(m: Any) -> Any:
    return np.asarray(m)[(slice(None, None, -1),) * np.ndim(m)]


@replaces(np.tile)
def tiled(A: Any, reps: int) -> Any:
    (count,) = np.atleast_1d(A).shape
    return np.full((reps, count), A).reshape(reps * count)


@replaces(np.repeat)
def repeated(a: Any, repeats: int) -> Any:
    vector = flat(a)
    return np.full((len(vector), repeats), vector[:, None]).reshape(len(vector) * repeats)


@replaces(np.take)
def taken(a: Any, indices: Any, *, mode: str = "raise") -> Any:
    vector = flat(a)
    places = np.asarray(indices) + 0
    if mode == "wrap":
        return vector[places % len(vector)]
    if mode == "clip":
        return vector[np.clip(places, 0, len(vector) - 1)]
    if mode != "raise":
        raise ValueError
    return vector[places]


@replaces(np.pad)
def padded(array: Any, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Any:
    vector = np.asarray(array)
    (count,) = vector.shape
    before, after = (pad_width, pad_width) if np.ndim(pad_width) == 0 else pad_width
    if mode not in ("constant", "edge") or before < 0 or after < 0:
        raise ValueError
    result = np.empty(before + count + after, vector.dtype)
    result[:before] = vector[0] if mode == "edge" else constant_values + 0
    result[before : before + count] = vector
    result[before + count :] = vector[-1] if mode == "edge" else constant_values + 0
    return result


@replaces(np.diff)
def differences(a: Any) -> Any:
    array = np.asarray(a)
    return array[..., 1:] - array[..., :-1]


@replaces(np.flatnonzero)
def nonzero_places(a: Any) -> Any:
    vector = flat(a)
    places = np.empty(len(vector), int)
    count = 0
    for k in range(len(vector)):
        places[count] = k
        count += bool(vector[k])
    return places[:count]


@replaces(np.outer)
def outer_product(a: Any, b: Any) -> Any:
    return flat(a)[:, None] * flat(b)


@replaces(np.diag)
def diagonal(v: Any) -> Any:
    array = np.asarray(v)
    if array.ndim == 2:
        places = np.arange(min(array.shape))
        return array[places, places]
    result = np.zeros((len(array), len(array)), array.dtype)
    for k in range(len(array)):
        result[k, k] = array[k]
    return result
