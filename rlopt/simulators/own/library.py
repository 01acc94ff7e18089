"""What plain Python on numbers commonly does, and Numba by itself does not."""

import math
import operator
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload, overload_method, register_jitable

INLINE = {"forceinline": True, "_nrt": True}
NUMBERS = types.Integer, types.Float, types.Boolean
OF_SEQUENCES = "sum mean std var prod max min argmax argmin any all dot"


def is_absent(argument: Any) -> bool:
    return argument is None or isinstance(argument, types.NoneType | types.Omitted)


@intrinsic
def _all_floats(typing: Any, numbers: Any) -> Any:
    kind = types.UniTuple(types.float64, len(numbers))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        each = zip(cgutils.unpack_tuple(builder, values[0]), signature.args[0])
        casts = [context.cast(builder, *typed, types.float64) for typed in each]
        return context.make_tuple(builder, kind, casts)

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
        return lambda a, a_min, a_max: np.minimum(as_array(a), as_array(a_max))
    if is_absent(a_max):
        return lambda a, a_min, a_max: np.maximum(as_array(a), as_array(a_min))
    return lambda a, a_min, a_max: np.minimum(
        np.maximum(as_array(a), as_array(a_min)), as_array(a_max)
    )


def sequence(values: Any) -> Any:
    """`tuple`. Its length would have to be known in advance, so an array or a list is copied."""


@overload(sequence, jit_options=INLINE, strict=False)
def _sequence(values: Any) -> Any:
    if isinstance(values, types.BaseTuple):
        return lambda values: values
    return lambda values: [value for value in values]  # noqa: C416


@overload(operator.add, jit_options=INLINE, strict=False)
def _joined(a: Any, b: Any) -> Any:
    """(1.0,) + tuple(some_list), where `sequence` has given a list."""

    def join(a: Any, b: Any) -> Any:
        return [float(x) for x in floats(a)] + [float(x) for x in floats(b)]

    mixed = isinstance(a, types.List) != isinstance(b, types.List)
    return join if mixed and is_sequence(a) and is_sequence(b) else None


@overload(operator.getitem, jit_options=INLINE, strict=False)
def _from_mixed_numbers(values: Any, index: Any) -> Any:
    """Let a variable index a tuple of mixed numbers, as in `(1, 2.5, 4)[action]`."""
    is_mixed = type(values) is types.Tuple and all(isinstance(kind, NUMBERS) for kind in values)
    if is_mixed and type(index) is types.Integer:
        return lambda values, index: floats(values)[index]
    return None


@overload(float, jit_options=INLINE, strict=False)
def _from_a_truth(value: Any) -> Any:
    """float(x > 0)"""
    return (lambda value: 1.0 if value else 0.0) if isinstance(value, types.Boolean) else None


@overload_method(types.Array, "tolist", jit_options=INLINE, strict=False)
def _tolist(array: Any) -> Any:
    return (lambda array: list(array)) if array.ndim == 1 else None


def as_array(values: Any) -> Any:
    """Only in compiled code: a tuple or a list as an array, and anything else as it is."""


@overload(as_array, jit_options=INLINE, strict=False)
def _as_array(values: Any) -> Any:
    if type(values) is types.Tuple:
        return lambda values: np.array(floats(values))
    return (lambda values: np.array(values)) if is_sequence(values) else lambda values: values


def is_sequence(values: Any) -> bool:
    return isinstance(values, types.BaseTuple | types.List)


def _take_sequences(function: Any) -> None:
    def unary(a: Any) -> Any:
        return (lambda a: function(as_array(a))) if is_sequence(a) else None

    def binary(a: Any, b: Any) -> Any:
        applies = is_sequence(a) or is_sequence(b)
        return (lambda a, b: function(as_array(a), as_array(b))) if applies else None

    overload(function, jit_options=INLINE, strict=False)(binary if function is np.dot else unary)


for _name in OF_SEQUENCES.split():
    _take_sequences(getattr(np, _name))
_take_sequences(np.linalg.norm)


@register_jitable(**INLINE)
def some(values: Any) -> bool:
    """`any`"""
    found = False
    for value in values:
        found |= bool(value)
    return found


@register_jitable(**INLINE)
def every(values: Any) -> bool:
    """`all`"""
    holds = True
    for value in values:
        holds &= bool(value)
    return holds


@register_jitable(**INLINE)
def distance(p: Any, q: Any) -> float:
    """`math.dist`"""
    if len(p) != len(q):
        raise ValueError("both points must have the same number of dimensions")
    total = 0.0
    for a, b in zip(floats(p), floats(q)):
        total += (a - b) ** 2
    return math.sqrt(total)


def rounded(number: Any, ndigits: Any = None) -> Any:
    """`round`. Numba's takes 2.675 for a tie, and Python's sees that the float lies below it."""


@overload(rounded, jit_options=INLINE, strict=False)
def _rounded(number: Any, ndigits: Any = None) -> Any:
    def to_digits(number: Any, ndigits: Any = None) -> Any:
        scale = 10.0**ndigits
        scaled = number * scale
        if not (0 < ndigits < 12 and abs(scaled - np.rint(scaled)) == 0.5):
            return round(number, ndigits)
        high = number * (2**27 + 1)  # Dekker's split, which gives the product's rounding error
        high -= high - number
        error = (high * scale - scaled) + (number - high) * scale
        return np.rint(scaled + np.sign(error) / 4) / scale

    if is_absent(ndigits):
        return lambda number, ndigits=None: round(number)
    if isinstance(number, types.Float):
        return to_digits
    return lambda number, ndigits=None: round(number, ndigits)


SUBSTITUTES = {
    id(original): substitute
    for original, substitute in [
        (np.clip, clip), (tuple, sequence), (any, some), (all, every), (round, rounded),
        (math.dist, distance),
    ]
}  # fmt: skip
