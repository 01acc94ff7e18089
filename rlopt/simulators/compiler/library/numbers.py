"""These are Python's own functions of numbers, beyond those in `arithmetic.RULES`."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from rlopt.simulators.compiler import arithmetic, arrays, scalars
from rlopt.simulators.compiler.interpreter import PRIMITIVES, call, primitive, replaces
from rlopt.simulators.compiler.values import KINDS, Array, Value, is_known, is_number
from rlopt.simulators.compiler.writer import require


def as_number(value: Value) -> Value:
    """Return a number, or the only item of an array if NumPy takes that array for a number."""
    if not isinstance(value, Array):
        return value
    scalars.evaluated(float, np.ones([1] * len(value.shape)))
    require(scalars.equal(arrays.size_of(value.shape), 1))
    return arrays.element(value, ())


def _of_numbers(function: Callable[..., Any], *values: Value) -> Value:
    return arithmetic.apply(function, *map(as_number, values))


def _converted(kind: type, value: Value = 0, /) -> Value:
    if isinstance(value, str):
        return scalars.evaluated(kind, value)
    if is_number(value) or kind in (int, float):
        return scalars.cast(as_number(value), scalars.exactly(kind))
    array = arrays.new_array(value, scalars.exactly(kind))
    return array if array.shape else arrays.element(array, ())


for _function in arithmetic.RULES:
    if getattr(math, _function.__name__, None) is _function:
        PRIMITIVES[_function] = functools.partial(_of_numbers, _function)
for _kind in set(KINDS) - {bool}:
    PRIMITIVES[_kind] = functools.partial(_converted, _kind)


@primitive()
def is_exactly(number: Value, *kinds: type) -> Value:
    """Say whether `type(number)` is one of these."""
    return is_number(number) and scalars.boolean(scalars.is_among(scalars.type_of(number), kinds))


@primitive(math.log)
def log(x: Value, base: Value = None, /) -> Value:
    logarithm = _of_numbers(math.log, x)
    return logarithm if base is None else arithmetic.apply(operator.truediv, logarithm, log(base))


@primitive(round)
def rounded(number: Value, ndigits: Value = None) -> Value:
    if is_known((number, ndigits)):
        return scalars.evaluated(round, number, ndigits)
    if ndigits is None:
        return arithmetic.apply(round, number)
    return call(_to_digits, number, scalars.as_index(ndigits))


def _to_digits(number: Any, ndigits: int) -> Any:
    if not is_exactly(number, bool, int, float):
        if is_exactly(number, np.bool_):
            raise TypeError
        return np.round(number, ndigits)
    if not is_exactly(number, float):
        return int(number) if ndigits >= 0 else int(_to_tens(float(number), -ndigits))
    return _to_decimals(number, ndigits) if ndigits >= 0 else _to_tens(number, -ndigits)


def _to_decimals(number: float, count: int) -> float:
    """2.675 * 100 rounds to a tie, but Python sees that the float 2.675 lies below it."""
    scale = 10.0**count
    scaled = number * scale
    if count > 22 or not abs(scaled) < 2.0**51:
        raise OverflowError
    if abs(scaled - np.rint(scaled)) == 0.5:
        if count > 11:
            raise OverflowError
        high = number * (2**27 + 1)  # Dekker's split gives the product's rounding error.
        high -= high - number
        error = (high * scale - scaled) + (number - high) * scale
        scaled += float(np.sign(error)) / 4
    return math.copysign(np.rint(scaled) / scale, number)


def _to_tens(number: float, count: int) -> float:
    scale = 10.0**count
    if count > 15 or not abs(number) < 2.0**51:
        raise OverflowError
    scaled = number / scale
    if abs(scaled - np.rint(scaled)) == 0.5 and math.fmod(number, scale / 2):
        raise OverflowError
    return float(np.rint(scaled) * scale)


@replaces(divmod)
def quotient_and_rest(a: Any, b: Any, /) -> Any:
    return a // b, a % b


@replaces(math.hypot)
def hypotenuse(*sides: Any) -> float:
    squares = 0.0
    largest = 0.0
    for side in sides:
        squares += float(side) * float(side)
        largest = max(largest, abs(float(side)))
    if 0 < largest < 1e-150:  # The squares have lost their digits.
        raise OverflowError
    return math.sqrt(squares)


@replaces(math.dist)
def distance(p: Any, q: Any, /) -> float:
    return math.hypot(*[float(a) - float(b) for a, b in zip(p, q, strict=True)])


@replaces(math.isclose)
def is_close(a: Any, b: Any, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    gap = abs(float(a) - float(b))
    if rel_tol < 0 or abs_tol < 0 or not math.isfinite(gap):
        raise ValueError
    return bool(gap <= abs_tol or gap <= rel_tol * max(abs(float(a)), abs(float(b))))


@replaces(math.gcd)
def greatest_common_divisor(a: Any, b: Any, /) -> int:
    x = abs(as_index(a))
    y = abs(as_index(b))
    while y:
        x, y = y, x % y
    return x


@replaces(math.factorial)
def factorial(n: Any, /) -> int:
    if n < 0:
        raise ValueError
    return math.prod(range(1, as_index(n) + 1))


@replaces(math.comb)
def combinations(n: Any, k: Any, /) -> int:
    if as_index(n) < 0 or k < 0:
        raise ValueError
    ways = 1
    for taken in range(k):
        ways = ways * (int(n) - taken) // (taken + 1)
    return ways


@primitive(operator.index)
def as_index(number: Value) -> Value:
    return scalars.as_index(number)
