"""These are the basic operations on single numbers: their types, conversions and comparisons."""

import functools
import itertools
import operator
import struct
import warnings
from collections import Counter
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from rlopt.simulators.compiler.values import (
    BOOLEANS,
    INT,
    INTEGERS,
    KINDS,
    WHOLE,
    Kinds,
    Number,
    Value,
    kind_of,
    kinds_of,
)
from rlopt.simulators.compiler.writer import (
    Condition,
    GivesUp,
    Unsupported,
    all_of,
    any_of,
    call_math,
    choose,
    compute,
    negation,
    require,
    require_if,
)

LARGEST = 2**53 - 1  # A double holds every whole number up to this one.

# Each has LLVM's test for integers, and its test for doubles.
COMPARISONS = {
    operator.lt: ("slt", "olt"),
    operator.le: ("sle", "ole"),
    operator.gt: ("sgt", "ogt"),
    operator.ge: ("sge", "oge"),
    operator.eq: ("eq", "oeq"),
    operator.ne: ("ne", "une"),
}


class Type(NamedTuple):
    """This is a number's type: one of `kinds`, and the tag says which."""

    kinds: Kinds
    tag: str


def exactly(kind: type) -> Type:
    return Type(frozenset({kind}), str(KINDS.index(kind)))


def type_of(number: Value) -> Type:
    if isinstance(number, Number):
        return Type(number.kinds, number.tag)
    return exactly(*kinds_of(number))


def is_among(kind: Type, kinds: Collection[type]) -> Condition:
    """Return the condition that a type is one of these."""
    possible = [candidate for candidate in KINDS if candidate in kind.kinds and candidate in kinds]
    if len(possible) == len(kind.kinds):
        return True
    return any_of(*(compute(f"icmp eq i64 {kind.tag}, {KINDS.index(k)}") for k in possible))


def result_type(function: Callable[..., Any], *types: Type) -> Type:
    """Return the type that a function gives for arguments of these types.

    The code gives up for types with which the function raises an error.
    """
    choices = [[kind for kind in KINDS if kind in argument.kinds] for argument in types]
    results = {kinds: _tried(function, kinds) for kinds in itertools.product(*choices)}
    counts = Counter(result for result in results.values() if result is not None)
    if not counts:
        raise GivesUp
    usual = counts.most_common(1)[0][0]
    tag = exactly(usual).tag
    for kinds, result in results.items():
        if result is not usual:
            applies = all_of(*(is_among(given, [kind]) for given, kind in zip(types, kinds)))
            if result is None:
                require(negation(applies))
            else:
                tag = choose(applies, "i64", exactly(result).tag, tag)
    return Type(frozenset(counts), tag)


@functools.lru_cache(4096)
def _tried(function: Callable[..., Any], kinds: tuple[type, ...]) -> type | None:
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        try:
            return kind_of(function(*(kind(1) for kind in kinds)))
        except ValueError:  # 1 is outside the function's domain.
            return kind_of(function(*(kind(0) for kind in kinds)))
        except TypeError:
            return None


def evaluated(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Call a function now, on known values. If it raises an error, Python will raise it again."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        try:
            return function(*arguments, **keywords)
        except Exception:
            raise GivesUp from None


def double(number: Value) -> str:
    """Return a number as an LLVM double."""
    if not isinstance(number, Number):
        require_room_for(number)
        return "0x" + struct.pack(">d", float(number)).hex()
    if number.kinds <= WHOLE:
        return compute(f"sitofp i64 {number.register} to double")
    return number.register


def integer(number: Value) -> str:
    """Return a number that is known to be whole as an LLVM integer."""
    if not isinstance(number, Number):
        require_room_for(number)
        return str(int(number))
    if number.kinds <= WHOLE:
        return number.register
    return compute(f"fptosi double {number.register} to i64")


def require_room_for(number: Value) -> None:
    if kinds_of(number) <= WHOLE and abs(int(number)) > LARGEST:
        raise Unsupported("compiled whole numbers stay below 2**53")


def llvm_type(kinds: Kinds) -> str:
    return "i64" if kinds <= WHOLE else "double"


def register_for(kinds: Kinds, number: Value) -> str:
    """Return a number in the form that a stand-in with these kinds holds it in."""
    return integer(number) if kinds <= WHOLE else double(number)


def typed(register: str, kind: Type) -> Number:
    return Number(kind.kinds, register, kind.tag)


def an_int(register: str) -> Number:
    return typed(register, exactly(int))


def a_float(register: str) -> Number:
    return typed(register, exactly(float))


def boolean(condition: Condition, kind: Type | None = None) -> Value:
    """Return a condition as a Python bool, or as a boolean of this type."""
    kind = kind or exactly(bool)
    if isinstance(condition, str):
        return typed(compute(f"zext i1 {condition} to i64"), kind)
    if len(kind.kinds) == 1:
        return next(iter(kind.kinds))(condition)
    return typed(str(int(condition)), kind)


def from_double(register: str, kind: Type) -> Number:
    """Return a double, which a number of this type can hold, as such a number."""
    if kind.kinds <= WHOLE:
        register = compute(f"fptosi double {register} to i64")
    return typed(register, kind)


def holds(comparison: Callable[..., Any], a: Value, b: Value) -> Condition:
    """Compare two numbers by their exact values."""
    if not isinstance(a, Number) and not isinstance(b, Number):
        return bool(comparison(a, b))
    for_integers, for_doubles = COMPARISONS[comparison]
    if kinds_of(a) | kinds_of(b) <= WHOLE:
        return compute(f"icmp {for_integers} i64 {integer(a)}, {integer(b)}")
    return compute(f"fcmp {for_doubles} double {double(a)}, {double(b)}")


def less(a: Value, b: Value) -> Condition:
    return holds(operator.lt, a, b)


def at_most(a: Value, b: Value) -> Condition:
    return holds(operator.le, a, b)


def equal(a: Value, b: Value) -> Condition:
    return holds(operator.eq, a, b)


def nonzero(number: Value) -> Condition:
    return holds(operator.ne, number, 0)


def is_nan(number: Value) -> Condition:
    return False if kinds_of(number) <= WHOLE else holds(operator.ne, number, number)


def is_finite(register: str) -> Condition:
    return less(a_float(call_math("llvm.fabs.f64", register)), float("inf"))


def select(condition: Condition, a: Value, b: Value) -> Value:
    """Return `a if condition else b`, for two numbers."""
    if isinstance(condition, bool):
        return a if condition else b
    kinds = kinds_of(a) | kinds_of(b)
    register = choose(condition, llvm_type(kinds), register_for(kinds, a), register_for(kinds, b))
    return Number(kinds, register, choose(condition, "i64", type_of(a).tag, type_of(b).tag))


def require_in_range(number: Value, kind: Type) -> None:
    """Give up if the type is one of integers, and the number lies beyond those that it has."""
    ranges: dict[tuple[int, int], list[type]] = {}
    for candidate in INTEGERS:
        if candidate in kind.kinds:
            limits = np.iinfo(candidate)
            bounds = max(limits.min, -LARGEST), min(limits.max, LARGEST)
            ranges.setdefault(bounds, []).append(candidate)
    for (low, high), kinds in ranges.items():
        require_if(is_among(kind, kinds), functools.partial(lies_within, number, low, high))


def lies_within(number: Value, low: int, high: int) -> Condition:
    return all_of(at_most(low, number), at_most(number, high))


def rounded_for(kind: Type, register: str) -> str:
    """Round a double to 32 bits, if the type is float32."""
    if np.float32 not in kind.kinds:
        return register
    single = compute(f"fptrunc double {register} to float")
    rounded = compute(f"fpext float {single} to double")
    return choose(is_among(kind, [np.float32]), "double", rounded, register)


def fitted(number: Value, kind: Type) -> Number:
    """Give a number this type. If the type is one of integers, the number must be whole."""
    if kind.kinds & BOOLEANS:
        number = select(is_among(kind, BOOLEANS), boolean(nonzero(number)), number)
    require_in_range(number, kind)
    if kind.kinds <= WHOLE:
        return typed(integer(number), kind)
    register = rounded_for(kind, double(number))
    if kind.kinds & WHOLE:  # A whole number has no minus zero, which adding zero removes.
        unsigned_zero = compute(f"fadd double {register}, 0.0")
        register = choose(is_among(kind, WHOLE), "double", unsigned_zero, register)
    return typed(register, kind)


def cast(number: Value, kind: Type) -> Value:
    """Convert a number as `int(x)`, `float(x)` or `np.float32(x)` would."""
    if type_of(number) == kind:
        return number
    if not isinstance(number, Number) and len(kind.kinds) == 1:
        return evaluated(*kind.kinds, number)
    if not kinds_of(number) <= WHOLE and kind.kinds & set(INTEGERS):
        truncated = a_float(call_math("llvm.trunc.f64", double(number)))
        number = select(is_among(kind, INTEGERS), truncated, number)
    return fitted(number, kind)


def as_index(number: Value) -> Value:
    """Return a number as a Python int, and give up if Python would not take it as an index."""
    require(is_among(type_of(number), {bool, *INTEGERS}))
    return an_int(integer(number)) if isinstance(number, Number) else int(number)


def _unchecked(name: str, function: Callable[[int, int], int], a: Value, b: Value) -> Value:
    assert kinds_of(a) == kinds_of(b) == INT
    if not isinstance(a, Number) and not isinstance(b, Number):
        return function(a, b)
    neutral = 1 if name == "mul" else 0
    if b == neutral:
        return a
    if a == neutral and name != "sub":
        return b
    return an_int(compute(f"{name} i64 {integer(a)}, {integer(b)}"))


# These are for lengths, indices and addresses, which cannot overflow.
plus = functools.partial(_unchecked, "add", operator.add)
minus = functools.partial(_unchecked, "sub", operator.sub)
times = functools.partial(_unchecked, "mul", operator.mul)


def smaller(a: Value, b: Value) -> Value:
    return select(less(b, a), b, a)


def larger(a: Value, b: Value) -> Value:
    return select(less(a, b), b, a)
