"""These are Python's operators and the functions of `math` and NumPy, on single numbers.

Each takes the function that it stands for, such as `operator.add` or `np.add`, and asks it what
type the result has.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from rlopt.simulators.compiler import scalars
from rlopt.simulators.compiler.scalars import (
    Type,
    a_float,
    an_int,
    double,
    fitted,
    integer,
    is_among,
    is_finite,
    is_nan,
    less,
    nonzero,
    result_type,
    rounded_for,
    select,
    type_of,
)
from rlopt.simulators.compiler.values import BOOLEANS, PYTHONS, WHOLE, Number, Value, kinds_of
from rlopt.simulators.compiler.writer import (
    all_of,
    any_of,
    call_math,
    choose,
    compute,
    negation,
    require,
    require_if,
)

Operation = Callable[..., Any]


def apply(function: Operation, *numbers: Value) -> Value:
    """Return what one of the functions in RULES gives for these numbers."""
    types = [type_of(number) for number in numbers]
    if not any(isinstance(number, Number) for number in numbers):
        return scalars.evaluated(function, *numbers)
    rule, detail = RULES[function]
    if rule is _power:
        return _power(function, *numbers)
    kind = result_type(function, *types)
    if rule is _compare or not kind.kinds & WHOLE:
        numbers = tuple(map(_as_float_if_huge, numbers))
    return rule(detail, kind, *numbers)


def _as_float_if_huge(number: Value) -> Value:
    """Let a constant such as `10**18` take part as the float that equals it."""
    is_huge = type(number) is int and scalars.LARGEST < abs(number) < 2**63
    return float(number) if is_huge and float(number) == number else number


def _operand(number: Value, kind: Type) -> Value:
    """Return a number as it enters an operation whose result has this type."""
    if kind.kinds & WHOLE - {bool, int, np.bool_, np.int64}:
        scalars.require_in_range(number, kind)  # NumPy refuses `np.uint8(3) + -1`.
    if kind.kinds <= WHOLE and kinds_of(number) <= WHOLE:
        return number
    return a_float(rounded_for(kind, double(number)))


def _basic(name: str, kind: Type, a: Value, b: Value) -> Value:
    """Add, subtract or multiply."""
    a = _operand(a, kind)
    b = _operand(b, kind)
    if not kinds_of(a) | kinds_of(b) <= WHOLE:
        return fitted(a_float(compute(f"f{name} double {double(a)}, {double(b)}")), kind)
    if name == "mul" and not (_is_small(a) or _is_small(b)):
        product = compute(f"fmul double {double(a)}, {double(b)}")
        require(less(a_float(call_math("llvm.fabs.f64", product)), 2.0**62))
    return fitted(an_int(compute(f"{name} i64 {integer(a)}, {integer(b)}")), kind)


def _is_small(number: Value) -> bool:
    """Say whether its product with any whole number surely fits in 64 bits."""
    return number.kinds <= BOOLEANS if isinstance(number, Number) else abs(int(number)) < 2**10


def _divide(_: None, kind: Type, a: Value, b: Value) -> Value:
    require_if(is_among(kind, PYTHONS), lambda: nonzero(b))  # NumPy's numbers give infinity.
    quotient = compute(f"fdiv double {double(_operand(a, kind))}, {double(_operand(b, kind))}")
    return fitted(a_float(quotient), kind)


def _divide_with_remainder(part: int, kind: Type, a: Value, b: Value) -> Value:
    """Return `divmod(a, b)[part]`."""
    a = _operand(a, kind)
    b = _operand(b, kind)
    require(nonzero(b))
    if kinds_of(a) | kinds_of(b) <= WHOLE:
        return fitted(_whole_divmod(a, b)[part], kind)
    both = _float_divmod(a, b)
    if part == 0:  # A large quotient would show the roundings that float32 makes on the way.
        require_if(is_among(kind, [np.float32]), lambda: less(apply(abs, both[0]), 2**20))
    return fitted(both[part], kind)


def _whole_divmod(a: Value, b: Value) -> tuple[Value, Value]:
    """The CPU rounds a quotient towards zero, and Python rounds it down."""
    quotient = an_int(compute(f"sdiv i64 {integer(a)}, {integer(b)}"))
    rest = an_int(compute(f"srem i64 {integer(a)}, {integer(b)}"))
    signs = an_int(compute(f"xor i64 {rest.register}, {integer(b)}"))
    too_high = all_of(nonzero(rest), less(signs, 0))
    return (
        select(too_high, scalars.minus(quotient, 1), quotient),
        select(too_high, scalars.plus(rest, an_int(integer(b))), rest),
    )


def _float_divmod(a: Value, b: Value) -> tuple[Value, Value]:
    """This follows CPython's own steps, so that the rounding is the same."""
    x = double(a)
    y = double(b)
    rest = compute(f"frem double {x}, {y}")
    multiple = compute(f"fsub double {x}, {rest}")
    quotient = compute(f"fdiv double {multiple}, {y}")
    has_a_rest = nonzero(a_float(rest))
    signs_differ = compute(f"xor i1 {less(a_float(rest), 0)}, {less(a_float(y), 0)}")
    too_high = all_of(has_a_rest, signs_differ)
    quotient = choose(too_high, "double", compute(f"fsub double {quotient}, 1.0"), quotient)
    rest = choose(too_high, "double", compute(f"fadd double {rest}, {y}"), rest)
    rest = choose(has_a_rest, "double", rest, call_math("llvm.copysign.f64", "0.0", y))

    floor = call_math("llvm.floor.f64", quotient)
    is_nearer_above = less(0.5, a_float(compute(f"fsub double {quotient}, {floor}")))
    floor = choose(is_nearer_above, "double", compute(f"fadd double {floor}, 1.0"), floor)
    zero = call_math("llvm.copysign.f64", "0.0", compute(f"fdiv double {x}, {y}"))
    return a_float(choose(nonzero(a_float(quotient)), "double", floor, zero)), a_float(rest)


def _power(function: Operation, base: Value, exponent: Value) -> Value:
    """The type depends on the exponent's sign: `2**3` is an int, and `2**-3` is a float."""
    types = type_of(base), type_of(exponent)
    require(negation(is_among(types[0], [np.bool_])))  # whose type differs in an array
    kind = result_type(function, *types)
    is_inverted = all_of(is_among(kind, WHOLE), less(exponent, 0))
    if is_inverted is not False:
        require_if(is_inverted, lambda: is_among(kind, PYTHONS))  # NumPy's integers refuse.
        tag = choose(is_inverted, "i64", scalars.exactly(float).tag, kind.tag)
        kind = Type(kind.kinds | {float}, tag)
    x = double(_operand(base, kind))
    if not isinstance(exponent, Number) and exponent == 2:
        result = compute(f"fmul double {x}, {x}")
    else:
        result = call_math("pow", x, double(_operand(exponent, kind)))
        result = choose(is_among(kind, WHOLE), "double", call_math("llvm.rint.f64", result), result)
    require(is_finite(result))  # Python would raise an error, or give a complex number.
    return fitted(a_float(result), kind)


def _bitwise(name: str, kind: Type, a: Value, b: Value) -> Value:
    x = an_int(integer(a))
    y = an_int(integer(b))
    for operand in x, y:
        scalars.require_in_range(operand, kind)
    if name in ("shl", "ashr"):
        require(all_of(scalars.at_most(0, y), less(y, 53)))
    result = compute(f"{name} i64 {x.register}, {y.register}")
    if name == "shl":  # No bit may have been lost.
        require(scalars.equal(an_int(compute(f"ashr i64 {result}, {y.register}")), x))
    return fitted(an_int(result), kind)


def _compare(comparison: Operation, kind: Type, a: Value, b: Value) -> Value:
    if np.float32 in kinds_of(a) | kinds_of(b):  # Beside it, a Python number is rounded too.
        common = result_type(operator.mul, type_of(a), type_of(b))
        a = a_float(rounded_for(common, double(a)))
        b = a_float(rounded_for(common, double(b)))
    return scalars.boolean(scalars.holds(comparison, a, b), kind)


def _extreme(comparison: Operation, kind: Type, a: Value, b: Value) -> Value:
    """These are `np.minimum` and `np.maximum`, which pass a NaN on."""
    a = _operand(a, kind)
    b = _operand(b, kind)
    return fitted(select(any_of(scalars.holds(comparison, a, b), is_nan(a)), a, b), kind)


def _logical(combine: Operation, kind: Type, *numbers: Value) -> Value:
    return scalars.boolean(combine(*map(nonzero, numbers)), kind)


def _negative(_: None, kind: Type, number: Number) -> Value:
    if number.kinds <= WHOLE:
        return fitted(an_int(compute(f"sub i64 0, {number.register}")), kind)
    return fitted(a_float(compute(f"fneg double {number.register}")), kind)


def _positive(_: None, kind: Type, number: Number) -> Value:
    return fitted(number, kind)


def _absolute(_: None, kind: Type, number: Number) -> Value:
    if number.kinds <= WHOLE:
        opposite = an_int(compute(f"sub i64 0, {number.register}"))
        return fitted(select(less(number, 0), opposite, number), kind)
    return fitted(a_float(call_math("llvm.fabs.f64", number.register)), kind)


def _invert(_: None, kind: Type, number: Number) -> Value:
    """This is "not" for NumPy's booleans, and flips every bit of any other whole number."""
    mask = choose(is_among(kind, BOOLEANS), "i64", "1", "-1")
    return fitted(an_int(compute(f"xor i64 {integer(number)}, {mask}")), kind)


def _sign(_: None, kind: Type, number: Number) -> Value:
    require(negation(is_nan(number)))
    return fitted(select(less(0, number), 1, select(less(number, 0), -1, 0)), kind)


def _square(_: None, kind: Type, number: Number) -> Value:
    return _basic("mul", kind, number, number)


def _test(test: Callable[[Value], Any], kind: Type, number: Number) -> Value:
    return scalars.boolean(test(number), kind)


def _is_infinite(number: Value) -> Any:
    return scalars.equal(a_float(call_math("llvm.fabs.f64", double(number))), math.inf)


def _rounding(name: str, kind: Type, number: Number) -> Value:
    if number.kinds <= WHOLE:
        return fitted(number, kind)
    return fitted(a_float(call_math(f"llvm.{name}.f64", number.register)), kind)


def _scaled(factor: float, kind: Type, number: Number) -> Value:
    return _basic("mul", kind, number, factor)


def _from_c(name: str, kind: Type, *numbers: Value) -> Value:
    """Where the result is not finite, `math` may raise an error, and NumPy does not."""
    result = call_math(name, *(double(_operand(number, kind)) for number in numbers))
    require_if(is_among(kind, PYTHONS), lambda: is_finite(result))
    return fitted(a_float(result), kind)


# Each row has a rule, what that rule needs to know, and the functions that follow it.
_ROWS: list[tuple[Operation, Any, list[Operation]]] = [
    (_basic, "add", [operator.add, np.add]),
    (_basic, "sub", [operator.sub, np.subtract]),
    (_basic, "mul", [operator.mul, np.multiply]),
    (_divide, None, [operator.truediv, np.divide]),
    (_divide_with_remainder, 0, [operator.floordiv, np.floor_divide]),
    (_divide_with_remainder, 1, [operator.mod, np.mod]),
    (_power, None, [operator.pow, pow, np.power]),
    (_bitwise, "and", [operator.and_, np.bitwise_and]),
    (_bitwise, "or", [operator.or_, np.bitwise_or]),
    (_bitwise, "xor", [operator.xor, np.bitwise_xor]),
    (_bitwise, "shl", [operator.lshift, np.left_shift]),
    (_bitwise, "ashr", [operator.rshift, np.right_shift]),
    (_compare, operator.lt, [operator.lt, np.less]),
    (_compare, operator.le, [operator.le, np.less_equal]),
    (_compare, operator.gt, [operator.gt, np.greater]),
    (_compare, operator.ge, [operator.ge, np.greater_equal]),
    (_compare, operator.eq, [operator.eq, np.equal]),
    (_compare, operator.ne, [operator.ne, np.not_equal]),
    (_extreme, operator.lt, [np.minimum]),
    (_extreme, operator.gt, [np.maximum]),
    (_logical, all_of, [np.logical_and]),
    (_logical, any_of, [np.logical_or]),
    (_logical, negation, [np.logical_not]),
    (_negative, None, [operator.neg, np.negative]),
    (_positive, None, [operator.pos, np.positive]),
    (_absolute, None, [abs, np.abs, np.fabs, math.fabs]),
    (_invert, None, [operator.invert, np.invert]),
    (_sign, None, [np.sign]),
    (_square, None, [np.square]),
    (_test, is_nan, [math.isnan, np.isnan]),
    (_test, _is_infinite, [math.isinf, np.isinf]),
    (_test, lambda number: is_finite(double(number)), [math.isfinite, np.isfinite]),
    (_rounding, "floor", [math.floor, np.floor]),
    (_rounding, "ceil", [math.ceil, np.ceil]),
    (_rounding, "trunc", [math.trunc, np.trunc]),
    (_rounding, "rint", [round, np.rint]),
    (_scaled, math.pi / 180, [math.radians, np.radians, np.deg2rad]),
    (_scaled, 180 / math.pi, [math.degrees, np.degrees, np.rad2deg]),
    (_from_c, "llvm.sqrt.f64", [math.sqrt, np.sqrt]),
    (_from_c, "llvm.copysign.f64", [math.copysign, np.copysign]),
    (_from_c, "pow", [math.pow]),
    (_from_c, "tgamma", [math.gamma]),
    (_from_c, "lgamma", [math.lgamma]),
    (_from_c, "erf", [math.erf]),
    (_from_c, "erfc", [math.erfc]),
]
_IN_BOTH = "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh"
_IN_BOTH += " exp exp2 expm1 log log2 log10 log1p cbrt fmod"
_ROWS += [(_from_c, name, [getattr(math, name), getattr(np, name)]) for name in _IN_BOTH.split()]

RULES = {function: (rule, detail) for rule, detail, functions in _ROWS for function in functions}
