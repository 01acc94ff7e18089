"""These are Python's own functions of sequences, and the methods of lists, tuples and dicts."""

import functools
import math
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from rlopt.simulators.compiler import scalars, sequences
from rlopt.simulators.compiler.interpreter import call, primitive, replaces, run
from rlopt.simulators.compiler.library.numbers import is_exactly
from rlopt.simulators.compiler.values import (
    LONG,
    Generator,
    Range,
    Reference,
    Reversed,
    Table,
    Value,
    Zipped,
    content_of,
    is_tuple,
    new_reference,
)
from rlopt.simulators.compiler.writer import Unsupported, current, note_an_effect, require

NO_DEFAULT = "no default"

# From Python 3.12 on, `sum` keeps the rounding errors that come from adding these to a float.
COMPENSATED: tuple[type, ...] = ()
if sys.version_info >= (3, 12):
    COMPENSATED += (float,)
if sys.version_info >= (3, 14):
    COMPENSATED += int, bool


@primitive()
def every_item(values: Value) -> Value:
    """Return something that a loop can go over. A generator is run to its end for that."""
    variables = current().variables
    source = variables[values] if isinstance(values, Reference) else None
    if not isinstance(source, Generator):
        return sequences.iterable(values)
    variables[values] = None
    return run(source.function, dict(zip(source.arguments.keys, source.arguments.values)))


@primitive()
def some_items(values: Value) -> Value:
    """Do as `every_item` does, for a function that may stop before the end."""
    effects = current().effects
    result = every_item(values)
    if current().effects != effects:
        raise Unsupported("this generator may stop early, so it cannot draw or change anything")
    return result


@primitive(tuple)
def as_tuple(values: Value = (), /) -> Value:
    source = content_of(every_item(values))
    if is_tuple(source):
        return tuple(source) if isinstance(source, tuple) else source
    count = sequences.known_length(source)
    if count is not None and count <= LONG:
        return sequences.items(source)
    return call(_collected, source)


def _collected(source: Any) -> Any:
    result: Any = ()
    for value in source:
        result = (*result, value)
    return result


@primitive(list)
def as_list(values: Value = (), /) -> Value:
    return new_reference(as_tuple(values))


@primitive(len)
def length(values: Value, /) -> Value:
    return sequences.length(values)


@primitive(range)
def numbers_between(*bounds: Value) -> Range:
    given = [scalars.as_index(bound) for bound in bounds]
    start, stop, step = [0, *given, 1] if len(given) == 1 else [*given, 1][:3]
    require(len(given) <= 3)
    return sequences.counted(start, stop, step)


@primitive(zip)
def zipped(*iterables: Value, strict: bool = False) -> Value:
    sources = tuple(map(sequences.iterable, iterables))
    for source in sources[1:] if strict else ():
        require(scalars.equal(sequences.length(source), sequences.length(sources[0])))
    return new_reference(Zipped(sources), is_a_list=False)


@primitive(enumerate)
def enumerated(iterable: Value, start: Value = 0) -> Value:
    counting = Range(scalars.as_index(start), scalars.LARGEST, 1)
    return zipped(counting, iterable)


@primitive(reversed)
def backwards(sequence: Value, /) -> Value:
    source = sequence.keys if isinstance(sequence, Table) else sequence
    if isinstance(source, tuple):
        return new_reference(source[::-1], is_a_list=False)
    return new_reference(Reversed(source, sequences.length(source)), is_a_list=False)


@replaces(map)
def mapped(function: Any, /, *sources: Any) -> Iterator[Any]:
    for arguments in zip(*sources):
        yield function(*arguments)


@replaces(filter)
def filtered(function: Any, values: Any, /) -> Iterator[Any]:
    for value in values:
        if value if function is None else function(value):
            yield value


@replaces(sum)
def total_of(values: Any, /, start: Any = 0) -> Any:
    total = start
    error = 0.0
    for value in every_item(values):
        if is_exactly(total, float) and is_exactly(value, *COMPENSATED):
            rounded = total + value  # This is Neumaier's method.
            large, small = (total, value) if abs(total) >= abs(value) else (value, total)
            error += float((large - rounded) + small)
            total = rounded
        elif is_exactly(value, int, bool):
            total = total + value
        else:
            total = _corrected(total, error) + value
            error = 0.0
    return _corrected(total, error)


def _corrected(total: Any, error: float) -> Any:
    return total + error if error and math.isfinite(error) else total


@replaces(functools.reduce)
def reduced(function: Any, values: Any, /, *initial: Any) -> Any:
    values = initial + tuple(values)
    result = values[0]
    for value in values[1:]:
        result = function(result, value)
    return result


@primitive(dict)
def as_dict(**values: Value) -> Table:
    return Table(tuple(values), tuple(values.values()))


@replaces(math.prod)
def product_of(values: Any, /, *, start: Any = 1) -> Any:
    for value in every_item(values):
        start = start * value
    return start


@replaces(min)
def least(*values: Any, key: Any = None, default: Any = NO_DEFAULT) -> Any:
    return _extreme(values, key, default, False)


@replaces(max)
def greatest(*values: Any, key: Any = None, default: Any = NO_DEFAULT) -> Any:
    return _extreme(values, key, default, True)


def _extreme(arguments: Any, key: Any, default: Any, highest: bool) -> Any:
    """The first of equals wins, and a NaN neither beats another item nor loses to it."""
    values = tuple(arguments[0]) if len(arguments) == 1 else arguments
    if not values:
        if default == NO_DEFAULT:
            raise ValueError
        return default
    best = values[0]
    record = best if key is None else key(best)
    for value in values[1:]:
        score = value if key is None else key(value)
        if score > record if highest else score < record:
            best = value
            record = score
    return best


@replaces(any)
def is_any_true(values: Any, /) -> bool:
    found = False
    for value in some_items(values):
        found |= bool(value)
    return found


@replaces(all)
def are_all_true(values: Any, /) -> bool:
    holds = True
    for value in some_items(values):
        holds &= bool(value)
    return holds


@primitive(next)
def next_item(iterator: Value, /, *default: Value) -> Value:
    require(isinstance(iterator, Reference) and not iterator.is_a_list)
    return call(_first, some_items(iterator), default)


def _first(values: Any, default: Any) -> Any:
    for value in values:
        return value
    (value,) = default
    return value


@replaces(sorted)
def in_order(values: Any, /, *, key: Any = None, reverse: bool = False) -> Any:
    values = tuple(values)
    keys = values if key is None else [key(value) for value in values]
    order = np.arange(len(values))
    for placed in range(1, len(order)):  # This is an insertion sort.
        new = keys[placed]
        at = placed
        while at and _comes_before(new, keys[order[at - 1]], reverse):
            order[at] = order[at - 1]
            at -= 1
        order[at] = placed
    return [values[index] for index in tuple(order)]


def _comes_before(a: Any, b: Any, reverse: bool) -> bool:
    if not (a <= b or b <= a):  # With a NaN, the result depends on the way of sorting.
        raise ValueError
    return b < a if reverse else a < b


@primitive()
def extend(target: Value, values: Value, /) -> None:
    more = as_tuple(values)
    note_an_effect()
    sequences.set_content(target, sequences.joined(content_of(target), more))


def append(target: Any, value: Any, /) -> None:
    extend(target, (value,))


def insert(target: Any, index: int, value: Any, /) -> None:
    target[index:index] = (value,)


def pop(target: Any, index: int = -1, /) -> Any:
    value = target[index]
    del target[index]
    return value


def remove(target: Any, value: Any, /) -> None:
    del target[target.index(value)]


def reverse(target: Any, /) -> None:
    target[:] = target[::-1]


def sort(target: Any, /, *, key: Any = None, reverse: bool = False) -> None:
    target[:] = sorted(target, key=key, reverse=reverse)


def index(values: Any, wanted: Any, /) -> int:
    for position, value in enumerate(values):
        if (value,) == (wanted,):
            return position
    raise ValueError


def count(values: Any, wanted: Any, /) -> int:
    found = 0
    for value in values:
        found += (value,) == (wanted,)
    return found


def get(table: Any, key: Any, default: Any = None, /) -> Any:
    return table[key] if key in table else default  # noqa: SIM401


@primitive()
def keys_of(table: Table) -> Value:
    return table.keys


@primitive()
def values_of(table: Table) -> Value:
    return table.values


@primitive()
def items_of(table: Table) -> Value:
    return tuple(zip(table.keys, table.values))


TUPLE_METHODS: dict[str, Any] = {"index": index, "count": count}
LIST_METHODS = TUPLE_METHODS | {
    method.__name__: method for method in (append, extend, insert, pop, remove, reverse, sort)
}
LIST_METHODS["copy"] = list
DICT_METHODS = {"get": get, "keys": keys_of, "values": values_of, "items": items_of}
