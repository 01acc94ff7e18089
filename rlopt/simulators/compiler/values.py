"""These are the stand-ins for Python's values while a function is being translated.

A value that is known already stands for itself: a number, a string, `None`, a function or one of
the user's objects. So does a tuple, whose items may be stand-ins.
"""

from dataclasses import dataclass, replace
from enum import IntEnum
from types import CodeType
from typing import Any, ClassVar

import numpy as np

from rlopt.simulators.compiler.writer import Unsupported, current, serial

Value = Any  # a known value, or one of the stand-ins below
Kinds = frozenset[type]

INTEGERS = int, np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64
BOOLEANS: Kinds = frozenset({bool, np.bool_})
WHOLE: Kinds = BOOLEANS | frozenset(INTEGERS)
PYTHONS: Kinds = frozenset({bool, int, float})
INT: Kinds = frozenset({int})
KINDS: tuple[type, ...] = (bool, np.bool_, *INTEGERS, float, np.float32, np.float64)

LONG = 64  # A sequence of more numbers than this is kept in memory, and not item by item.


@dataclass(frozen=True)
class Number:
    """This number is known only when the code runs. Its type is one of `kinds`.

    The register is an i64 if all those kinds are whole, and otherwise a double. Whole numbers stay
    below 2**53, so a double holds any of them exactly. The tag is the type's position in KINDS.
    """

    kinds: Kinds
    register: str
    tag: str

    def __bool__(self) -> bool:
        raise Unsupported("this number must be known before the run starts")


@dataclass(frozen=True)
class Reference:
    """This is a list or an iterator. Its content is kept among the variables, so it can change."""

    is_a_list: bool
    born: int  # its serial number, which tells in which call it was made
    name: Any = None


@dataclass(frozen=True)
class Cell:
    """This names a variable of one call."""

    call: int
    name: str


@dataclass(frozen=True, eq=False)
class Record:
    """This is a value with parts, some of which may be stand-ins."""

    moving: ClassVar[tuple[str, ...]] = ()  # the fields that may hold stand-ins

    def fixed(self) -> Any:
        """Return what two records must share for one stand-in to serve for both."""
        return None


@dataclass(frozen=True, eq=False)
class Run(Record):
    """This is a tuple of numbers in memory, where each takes two cells: its value and its tag."""

    address: Value
    length: Value
    kinds: Kinds
    moving = "address", "length"

    def fixed(self) -> Any:
        return self.kinds


@dataclass(frozen=True, eq=False)
class Array(Record):
    """This is a NumPy array in memory, where each item takes one cell, whatever its dtype."""

    address: Value
    shape: tuple[Value, ...]
    strides: tuple[Value, ...]
    sample: Value  # a number that has the array's dtype
    writable: bool
    moving = "address", "shape", "strides", "sample"

    def fixed(self) -> Any:
        return len(self.shape), self.writable


@dataclass(frozen=True, eq=False)
class FixedList(Record):
    """This list comes from outside the function, which therefore may not change it."""

    content: Value
    moving = ("content",)


@dataclass(frozen=True, eq=False)
class Table(Record):
    """This is a dict whose keys are known. It cannot change."""

    keys: tuple[Any, ...]
    values: tuple[Value, ...]
    moving = ("values",)

    def fixed(self) -> Any:
        return repr(self.keys)


@dataclass(frozen=True, eq=False)
class Range(Record):
    start: Value
    length: Value
    step: Value
    moving = "start", "length", "step"


@dataclass(frozen=True, eq=False)
class Zipped(Record):
    sources: tuple[Value, ...]
    moving = ("sources",)

    def fixed(self) -> Any:
        return len(self.sources)


@dataclass(frozen=True, eq=False)
class Reversed(Record):
    source: Value
    length: Value
    moving = "source", "length"


@dataclass(frozen=True, eq=False)
class Cursor(Record):
    """This is a `for` loop's place in a sequence."""

    source: Value
    position: Value
    moving = "source", "position"


@dataclass(frozen=True, eq=False)
class Function(Record):
    code: CodeType
    globals: dict[str, Any]
    defaults: tuple[Value, ...] = ()
    keyword_defaults: Table = Table((), ())
    cells: tuple[Any, ...] = ()
    moving = "defaults", "keyword_defaults"

    def fixed(self) -> Any:
        return id(self.code), id(self.globals), len(self.defaults), [*map(id, self.cells)]


@dataclass(frozen=True, eq=False)
class Method(Record):
    function: Value
    owner: Value
    moving = "function", "owner"


@dataclass(frozen=True, eq=False)
class Generator(Record):
    """This is a call of a generator function. It is made when something asks for the items."""

    function: Function
    arguments: Table
    moving = "function", "arguments"


@dataclass(frozen=True, eq=False)
class Either(Record):
    """This is one of several values that are too unlike for one stand-in, such as None and 3."""

    choice: Value
    options: tuple[Value, ...]
    moving = "choice", "options"


@dataclass(frozen=True, eq=False)
class Saved(Record):
    """This is a variable's value, or its lack of one, while a comprehension borrows its name."""

    value: Value
    moving = ("value",)


class Marker:
    """This stands for nothing but itself."""


UNBOUND = Marker()  # the value of a variable that has none
RNG = Marker()  # the simulator's `rng`


def kind_of(value: Any) -> type | None:
    """Return the type of a known number, if it is one that compiled code has."""
    kind = type(value)
    if kind in KINDS:
        return kind
    if isinstance(value, np.integer):  # NumPy has two names for some of these.
        return getattr(np, value.dtype.name)
    return int if isinstance(value, IntEnum) else None


def is_number(value: Value) -> bool:
    return isinstance(value, Number) or kind_of(value) is not None


def kinds_of(number: Value) -> Kinds:
    if isinstance(number, Number):
        return number.kinds
    kind = kind_of(number)
    if kind is None:
        raise Unsupported("a number is needed here")
    return frozenset({kind})


def exact_form(number: Value) -> Any:
    """Return what two known numbers share only if nothing tells them apart, as -0.0 from 0.0."""
    return type(number), int(number) if kind_of(number) in WHOLE else float(number).hex()


def parts_of(value: Value) -> tuple[Value, ...]:
    if isinstance(value, tuple):
        return value
    if isinstance(value, Record):
        return tuple(getattr(value, name) for name in value.moving)
    if isinstance(value, slice):
        return value.start, value.stop, value.step
    return ()


def rebuilt(value: Value, parts: list[Value]) -> Value:
    """Return a value like this one, but with these parts."""
    if isinstance(value, tuple):
        return tuple.__new__(type(value), parts)
    if isinstance(value, Record):
        return replace(value, **dict(zip(value.moving, parts)))
    return slice(*parts) if isinstance(value, slice) else value


def is_known(value: Value) -> bool:
    """Say whether this is a plain Python value, with no stand-in anywhere in it."""
    if isinstance(value, Number | Record | Reference | Marker):
        return False
    return all(map(is_known, parts_of(value)))


def new_reference(content: Value, is_a_list: bool = True) -> Reference:
    reference = Reference(is_a_list, serial())
    current().variables[reference] = content
    return reference


def is_list(value: Value) -> bool:
    return isinstance(value, FixedList) or (isinstance(value, Reference) and value.is_a_list)


def is_tuple(value: Value) -> bool:
    return isinstance(value, tuple | Run)


def content_of(value: Value) -> Value:
    """Return a list's items as a tuple or a run, and any other value as it is."""
    if isinstance(value, FixedList):
        return value.content
    return current().variables[value] if is_list(value) else value
