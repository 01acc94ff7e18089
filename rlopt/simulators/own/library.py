"""What plain Python on numbers commonly does, and Numba by itself does not."""

import operator
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic, overload, register_jitable

INLINE = {"forceinline": True, "_nrt": True}
NUMBERS = types.Integer, types.Float, types.Boolean


def is_absent(argument: Any) -> bool:
    return argument is None or isinstance(argument, types.NoneType | types.Omitted)


@intrinsic
def _all_floats(typing: Any, numbers: Any) -> Any:
    kind = types.UniTuple(types.float64, len(numbers))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.cast(builder, values[0], signature.args[0], kind)

    return kind(numbers), emit


def floats(values: Any) -> Any:
    """Only in compiled code: a number, tuple, list or array as a flat sequence of one type."""


@overload(floats, jit_options=INLINE, strict=False)
def _floats(values: Any) -> Any:
    if isinstance(values, NUMBERS):
        return lambda values: (float(values),)
    if isinstance(values, types.BaseTuple):
        return (
            (lambda values: _all_floats(values))
            if all(isinstance(v, NUMBERS) for v in values)
            else None
        )
    if isinstance(values, types.Array) and values.ndim != 1:
        return lambda values: values.ravel()
    return lambda values: values


def clip(a: Any, a_min: Any, a_max: Any) -> Any:
    """`np.clip`, for single numbers too."""


@overload(clip, jit_options=INLINE, strict=False)
def _clip(a: Any, a_min: Any, a_max: Any) -> Any:
    if is_absent(a_min):
        return lambda a, a_min, a_max: np.minimum(a, a_max)
    if is_absent(a_max):
        return lambda a, a_min, a_max: np.maximum(a, a_min)
    return lambda a, a_min, a_max: np.minimum(np.maximum(a, a_min), a_max)


def sequence(values: Any) -> Any:
    """`tuple`. Its length would have to be known in advance, so an array or a list is copied."""


@overload(sequence, jit_options=INLINE, strict=False)
def _sequence(values: Any) -> Any:
    if isinstance(values, types.BaseTuple):
        return lambda values: values
    return lambda values: [value for value in values]  # noqa: C416


@overload(operator.getitem, jit_options=INLINE, strict=False)
def _from_mixed_numbers(values: Any, index: Any) -> Any:
    """(1, 2.5, 4)[action]"""
    is_mixed = type(values) is types.Tuple and all(isinstance(one, NUMBERS) for one in values)
    if is_mixed and type(index) is types.Integer:
        return lambda values, index: floats(values)[index]
    return None


@overload(float, jit_options=INLINE, strict=False)
def _from_a_truth(value: Any) -> Any:
    """float(x > 0)"""
    return (lambda value: 1.0 if value else 0.0) if isinstance(value, types.Boolean) else None


@register_jitable(**INLINE)
def some(values: Any) -> bool:
    """`any`"""
    return sum([bool(value) for value in values]) > 0


@register_jitable(**INLINE)
def every(values: Any) -> bool:
    """`all`"""
    return sum([not value for value in values]) == 0


SUBSTITUTES = {id(np.clip): clip, id(tuple): sequence, id(any): some, id(all): every}
