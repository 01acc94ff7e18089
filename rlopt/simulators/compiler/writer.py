"""This module writes the text of an LLVM function, one instruction at a time."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

# A condition is known already, or it is the name of a register that holds one bit.
Condition = bool | str

# Compiled code has one block of float64 memory. Its first cells are scratch space, which each step
# uses afresh. The tables follow: these are the constant arrays and the long constant sequences.
SCRATCH = 2**20


class Unsupported(Exception):
    """The code does something that has no translation."""


class GivesUp(Exception):
    """Compiled code always gives up here, so nothing that follows needs a translation."""


class Place(NamedTuple):
    file: str
    line: int


@dataclass
class Writer:
    """This holds all that has been written for one simulator so far."""

    lines: list[str] = field(default_factory=list)
    slots: list[str] = field(default_factory=list)  # the instructions that make room on the stack
    declarations: dict[str, str] = field(default_factory=dict)  # of the functions that it calls
    tables: list[float] = field(default_factory=list)
    known: dict[Any, Any] = field(default_factory=dict)  # what is in the tables already
    variables: dict[Any, Any] = field(default_factory=dict)  # as they are on the current path
    place: Place = Place("", 0)  # the user's line that is being translated
    is_in_users_code: bool = True  # and not in a function of `library/`
    places: dict[Place, int] = field(default_factory=dict)  # where it may give up, numbered from 1
    effects: int = 0  # counts the draws, and the changes to lists and arrays
    depth: int = 0  # how many calls are under way
    generator: str = "%rng"  # the register that points to the generator in use
    serials: Iterator[int] = field(default_factory=itertools.count)


_current: ContextVar[Writer] = ContextVar("writer")


def current() -> Writer:
    return _current.get()


@contextmanager
def writing() -> Iterator[Writer]:
    """Send all that is written within this block to a new writer."""
    writer = Writer()
    token = _current.set(writer)
    try:
        yield writer
    finally:
        _current.reset(token)


def serial() -> int:
    """Return a number that is higher than any before it."""
    return next(current().serials)


def note_an_effect() -> None:
    """Count something that would show if a generator were run further than Python runs it."""
    current().effects += 1


def note_a_change() -> None:
    """Count a change to an array as an effect, unless `library/` is filling one of its own."""
    current().effects += current().is_in_users_code


def write(line: str) -> None:
    current().lines.append(line)


def compute(instruction: str) -> str:
    """Write an instruction that has a result, and return the register that holds it."""
    register = f"%r{serial()}"
    write(f"{register} = {instruction}")
    return register


def new_slot(llvm_type: str) -> str:
    """Return the address of a variable on the stack. LLVM moves it to a register."""
    address = f"%s{serial()}"
    current().slots.append(f"{address} = alloca {llvm_type}")
    return address


def call_math(name: str, *arguments: str) -> str:
    """Call a function of doubles: one of LLVM's own, or one from the C library."""
    parameters = ", ".join("double" for _ in arguments)
    declaration = f"declare double @{name}({parameters})"
    if not name.startswith("llvm."):
        declaration += " nounwind readnone nobuiltin"  # LLVM's rewrites would change the rounding.
    current().declarations[name] = declaration
    listed = ", ".join(f"double {argument}" for argument in arguments)
    return compute(f"call double @{name}({listed})")


def new_label() -> str:
    return f"b{serial()}"


def begin(label: str) -> None:
    write(f"{label}:")


def jump(label: str) -> None:
    write(f"br label %{label}")


def branch(condition: str) -> tuple[str, str]:
    """End this block, and return the labels that follow if the condition holds and if not."""
    holds = new_label()
    fails = new_label()
    write(f"br i1 {condition}, label %{holds}, label %{fails}")
    return holds, fails


def giving_up() -> str:
    """Return the label of the block that gives up, and reports the current line."""
    places = current().places
    return f"give_up{places.setdefault(current().place, len(places) + 1)}"


def require(condition: Condition) -> None:
    """Give up unless the condition holds."""
    if condition is False:
        raise GivesUp
    if condition is not True:
        onwards = new_label()
        write(f"br i1 {condition}, label %{onwards}, label %{giving_up()}")
        begin(onwards)


def negation(condition: Condition) -> Condition:
    if isinstance(condition, bool):
        return not condition
    return compute(f"xor i1 {condition}, true")


def all_of(*conditions: Condition) -> Condition:
    return _combined("and", conditions, deciding=False)


def any_of(*conditions: Condition) -> Condition:
    return _combined("or", conditions, deciding=True)


def _combined(operation: str, conditions: tuple[Condition, ...], deciding: bool) -> Condition:
    if deciding in conditions:
        return deciding
    registers = [condition for condition in conditions if isinstance(condition, str)]
    if not registers:
        return not deciding
    result = registers[0]
    for register in registers[1:]:
        result = compute(f"{operation} i1 {result}, {register}")
    return result


def require_if(condition: Condition, needed: Callable[[], Condition]) -> None:
    """Give up if the condition holds, and what is then needed does not."""
    if condition is not False:
        require(any_of(negation(condition), needed()))


def choose(condition: Condition, llvm_type: str, if_true: str, if_false: str) -> str:
    """Return one of two registers, without a branch."""
    if condition is True or if_true == if_false:
        return if_true
    if condition is False:
        return if_false
    return compute(f"select i1 {condition}, {llvm_type} {if_true}, {llvm_type} {if_false}")
