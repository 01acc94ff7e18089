"""This module finds the attributes and methods of every kind of value."""

import inspect
from typing import Any

import numpy as np

from rlopt.simulators.compiler import outside, scalars
from rlopt.simulators.compiler.interpreter import call, primitive
from rlopt.simulators.compiler.library import collections, draws, numpy_reductions
from rlopt.simulators.compiler.library.numpy_arrays import dtype_of
from rlopt.simulators.compiler.library.numpy_shapes import flat
from rlopt.simulators.compiler.values import (
    KINDS,
    RNG,
    Array,
    Method,
    Table,
    Value,
    is_known,
    is_list,
    is_number,
    is_tuple,
    rebuilt,
)
from rlopt.simulators.compiler.writer import Unsupported, note_an_effect, require

primitive()(note_an_effect)


def _converted(array: Any, dtype: Any) -> Any:
    result = np.array(array, dtype)
    return result if isinstance(array, np.ndarray) else result[()]


def _copied(array: Any) -> Any:
    return _converted(array, None)


def _flattened(array: Any) -> Any:
    return flat(array).copy()


def _fill(array: Any, value: Any) -> None:
    note_an_effect()
    array[...] = value + 0


def _sort(array: Any) -> None:
    note_an_effect()
    array[...] = np.sort(array)


def _item(array: Any, *index: int) -> Any:
    (number,) = (flat(array)[index],) if index else flat(array)
    return _as_python(number)


@primitive()
def _as_python(number: Value) -> Value:
    kind = scalars.result_type(_plain_number, scalars.type_of(number))
    return scalars.fitted(number, kind)


def _plain_number(number: Any) -> Any:
    return number.item()


def _as_list(array: Any) -> Any:
    if np.ndim(array) == 0:
        return _item(array)
    if np.ndim(array) == 1:
        return [_as_python(number) for number in tuple(array)]
    return [_as_list(row) for row in tuple(array)]


def _clipped(array: Any, min: Any = None, max: Any = None) -> Any:
    return np.clip(array, min, max)


def _is_integer(number: Any) -> bool:
    return bool(np.isfinite(number) and number == np.floor(float(number)))


AS_FUNCTIONS = "sum prod mean std var min max argmin argmax any all cumsum cumprod dot round"
AS_FUNCTIONS += " reshape ravel squeeze transpose nonzero argsort repeat take searchsorted"
ARRAY_METHODS: dict[str, Any] = {name: getattr(np, name) for name in AS_FUNCTIONS.split()} | {
    "astype": _converted,
    "copy": _copied,
    "flatten": _flattened,
    "fill": _fill,
    "sort": _sort,
    "item": _item,
    "tolist": _as_list,
    "clip": _clipped,
}
ARRAY_PROPERTIES: dict[str, Any] = {
    "shape": np.shape,
    "size": np.size,
    "ndim": np.ndim,
    "dtype": dtype_of,
    "T": np.transpose,
}


@primitive(getattr)
def attribute(owner: Value, name: str, /) -> Value:
    if owner is RNG:
        return _found(draws.METHODS, name)
    if is_number(owner) and name not in ("value", "name"):
        return _of_a_number(owner, name)
    if isinstance(owner, Array):
        return _of_an_array(owner, name)
    if is_list(owner):
        return Method(_found(collections.LIST_METHODS, name), owner)
    if isinstance(owner, Table):
        return Method(_found(collections.DICT_METHODS, name), owner)
    if is_tuple(owner):
        return _of_a_tuple(owner, name)
    if name == "accumulate" and (owner is np.maximum or owner is np.minimum):
        return Method(numpy_reductions.accumulate, owner)
    if not is_known(owner):
        raise Unsupported(f"compiled code has no `{name}` here")
    getter = outside.getter_of(owner, name)
    if getter is None:
        return outside.attribute_of(owner, name)
    return call(getter, owner.__self__ if isinstance(owner, super) else owner)  # type: ignore[attr-defined]


def _found(methods: dict[str, Any], name: str) -> Any:
    if name not in methods:
        raise Unsupported(f"compiled code has no `{name}` here")
    return methods[name]


def _of_an_array(array: Value, name: str) -> Value:
    if name in ARRAY_PROPERTIES:
        return call(ARRAY_PROPERTIES[name], array)
    return Method(_found(ARRAY_METHODS, name), array)


def _of_a_number(number: Value, name: str) -> Value:
    kind = scalars.type_of(number)
    require(scalars.is_among(kind, [k for k in KINDS if hasattr(k, name)]))
    return Method(_is_integer, number) if name == "is_integer" else _of_an_array(number, name)


def _of_a_tuple(values: Value, name: str) -> Value:
    fields = getattr(values, "_fields", ())
    own = inspect.getattr_static(type(values), name, None) if fields else None
    if name in fields:
        return values[fields.index(name)]
    if fields and name == "_replace":
        return Method(_with_fields, values)
    if isinstance(own, property):
        return call(own.fget, values)
    if outside.is_users_function(own):
        return Method(own, values)
    return Method(_found(collections.TUPLE_METHODS, name), values)


@primitive()
def _with_fields(values: Value, /, **changes: Value) -> Value:
    require(changes.keys() <= set(values._fields))
    return rebuilt(values, [changes.get(name, old) for name, old in zip(values._fields, values)])
