"""These are Python's operators, on numbers, sequences and arrays."""

import functools
import operator
from collections.abc import Callable
from enum import Enum
from types import FunctionType
from typing import Any

import numpy as np

from rlopt.simulators.compiler import arithmetic, arrays, scalars, sequences
from rlopt.simulators.compiler.interpreter import PRIMITIVES, call, primitive
from rlopt.simulators.compiler.scalars import boolean, type_of
from rlopt.simulators.compiler.values import (
    BOOLEANS,
    LONG,
    Array,
    Either,
    Number,
    Range,
    Reference,
    Run,
    Table,
    Value,
    content_of,
    is_known,
    is_list,
    is_number,
    is_tuple,
    kinds_of,
    new_reference,
)
from rlopt.simulators.compiler.writer import (
    Condition,
    GivesUp,
    Unsupported,
    all_of,
    any_of,
    negation,
    note_a_change,
    note_an_effect,
    require,
)

ORDERINGS = operator.lt, operator.le, operator.gt, operator.ge
IN_PLACE = "add sub mul truediv floordiv mod pow and or xor lshift rshift"


def is_sequence(value: Value) -> bool:
    return is_tuple(value) or is_list(value)


def like(sequence: Value, content: Value) -> Value:
    """Return a new list if the sequence is a list, and otherwise a tuple."""
    return new_reference(content) if is_list(sequence) else content


def operate(function: Callable[..., Any], *values: Value) -> Value:
    """Apply an operator."""
    if all(map(is_number, values)):
        return arithmetic.apply(function, *values)
    if any(isinstance(value, Array) for value in values):
        return arrays.apply(function, *values)
    if function in (operator.eq, operator.ne):
        same = are_equal(*values)
        return boolean(same if function is operator.eq else negation(same))
    if all(map(is_sequence, values)) and len(values) == 2:
        first, second = values
        require(is_list(first) == is_list(second))
        if function is operator.add:
            return like(first, sequences.joined(content_of(first), content_of(second)))
        if function in ORDERINGS:
            return call(_ordered, function, first, second)
    if function is operator.mul and any(map(is_sequence, values)):
        sequence, count = values if is_sequence(values[0]) else values[::-1]
        return like(sequence, _repeated(content_of(sequence), count))
    if all(isinstance(value, str) for value in values):
        return scalars.evaluated(function, *values)
    require(not any(value is None for value in values))
    raise Unsupported("compiled code cannot use this operator on these values")


def _repeated(content: Value, count: Value) -> Value:
    require(scalars.is_among(type_of(count), [bool, int, np.int64]))
    count = scalars.as_index(count)
    is_short = isinstance(content, tuple) and not isinstance(count, Number) and count <= LONG
    return tuple(content) * count if is_short else call(_repeated_in_a_loop, content, count)


def _repeated_in_a_loop(content: Any, count: int) -> Any:
    result = content[:0]
    for _ in range(count):
        result = result + content
    return result


def _ordered(comparison: Any, first: Any, second: Any) -> Any:
    for a, b in zip(first, second):
        if (a,) != (b,):
            return comparison(a, b)
    return comparison(len(first), len(second))


def operate_in_place(function: Callable[..., Any], target: Value, value: Value) -> Value:
    """Apply an operator such as `+=`, which changes a list or an array itself."""
    if is_list(target):
        if function is operator.add and not isinstance(value, Array):
            value = call(list, value)
        result = operate(function, target, value)
        if is_list(result):
            note_an_effect()
            sequences.set_content(target, content_of(result))
            return target
        raise Unsupported("use `extend` to add an array to a list")
    result = operate(function, target, value)
    if not isinstance(target, Array):
        return result
    sample = result.sample if isinstance(result, Array) else result
    scalars.result_type(_stored_in_place, type_of(sample), type_of(target.sample))
    note_a_change()
    arrays.assign(target, result)
    return target


def _stored_in_place(result: Any, target: Any) -> Any:
    """This raises TypeError where NumPy would, as for `integers += 0.5`."""
    return np.array(result).astype(type(target), casting="same_kind")[()]


for _function in arithmetic.RULES:
    if isinstance(_function, np.ufunc):
        PRIMITIVES[_function] = functools.partial(arrays.apply, _function)
    elif _function.__module__ == "_operator" or _function in (abs, pow):
        PRIMITIVES[_function] = functools.partial(operate, _function)
for _name in IN_PLACE.split():
    _plain = getattr(operator, f"__{_name}__")
    PRIMITIVES[getattr(operator, f"__i{_name}__")] = functools.partial(operate_in_place, _plain)


@primitive(bool)
def truth(value: Value, /) -> Value:
    if isinstance(value, Array):
        require(scalars.equal(arrays.size_of(value.shape), 1))
        value = arrays.element(value, ())
    if is_number(value):
        return boolean(scalars.nonzero(value))
    if is_sequence(value) or isinstance(value, Range | Table):
        return boolean(scalars.nonzero(sequences.length(value)))
    if is_known(value) and not _has_own(value, "__bool__", "__len__"):
        return bool(value)
    raise Unsupported("compiled code cannot tell whether this is true")


def _has_own(value: Any, *names: str) -> bool:
    return any(isinstance(getattr(type(value), name, None), FunctionType) for name in names)


@primitive(operator.not_)
def untruth(value: Value) -> Value:
    return boolean(scalars.equal(truth(value), 0))


@primitive(operator.is_)
def is_same(a: Value, b: Value) -> Value:
    if a is None or b is None:
        return a is b
    if isinstance(a, Number) and isinstance(b, bool):
        return boolean(all_of(scalars.is_among(type_of(a), [bool]), scalars.equal(a, b)))
    if all(isinstance(value, bool | Enum | type) for value in (a, b)):
        return a is b
    raise Unsupported("compiled code can use `is` only with None, True, False and enums")


def are_equal(a: Value, b: Value) -> Condition:
    """Return the condition that two values are equal, as items of a sequence."""
    if is_number(a) and is_number(b):
        require(negation(scalars.is_nan(a)))  # In a sequence, a NaN equals that very NaN.
        return scalars.nonzero(arithmetic.apply(operator.eq, a, b))
    if is_sequence(a) and is_sequence(b):
        if is_list(a) != is_list(b):
            return False
        a = content_of(a)
        b = content_of(b)
        if isinstance(a, Run) or isinstance(b, Run):
            return scalars.nonzero(call(_equal_in_a_loop, a, b))
        return len(a) == len(b) and all_of(*map(are_equal, a, b))
    has_a_label = any(value is None or isinstance(value, str | Enum) for value in (a, b))
    if has_a_label and not any(isinstance(value, Array | Either) for value in (a, b)):
        return is_known(a) and is_known(b) and bool(a == b)
    if all(isinstance(value, type | np.dtype) for value in (a, b)):
        return bool(a == b)
    raise Unsupported("compiled code cannot compare these values")


def _equal_in_a_loop(first: Any, second: Any) -> bool:
    same = len(first) == len(second)
    for a, b in zip(first, second):
        same &= (a,) == (b,)
    return same


@primitive(operator.contains)
def contains(collection: Value, value: Value) -> Value:
    if isinstance(collection, str):
        return scalars.evaluated(operator.contains, collection, value)
    if isinstance(collection, Array):
        return truth(call(np.any, arrays.apply(operator.eq, collection, value)))
    if isinstance(collection, Table | set | frozenset):
        require(not is_list(value))
    members = content_of(sequences.iterable(collection))
    if isinstance(members, tuple):
        return boolean(any_of(*(are_equal(member, value) for member in sequences.items(members))))
    return call(_found_in_a_loop, members, value)


def _found_in_a_loop(members: Any, value: Any) -> bool:
    found = False
    for member in members:
        found |= (member,) == (value,)
    return found


def _look_up(table: Table, key: Value) -> Value:
    if is_known(key):
        return scalars.evaluated(dict(zip(table.keys, table.values)).__getitem__, key)
    position: Value = -1
    for index, candidate in enumerate(sequences.items(table.keys)):
        position = scalars.select(are_equal(candidate, key), index, position)
    require(scalars.at_most(0, position))
    return sequences.item(table.values, position)


@primitive(operator.getitem)
def get_item(container: Value, index: Value) -> Value:
    if isinstance(container, Table):
        return _look_up(container, index)
    if isinstance(container, Array):
        if _selects_several(index):
            return call(_gathered, container, _as_positions(container, index))
        if _are_coordinates(index):
            return call(_gathered_at, container, *map(arrays.as_array, index))
        part = arrays.view(container, index)
        is_one_item = not part.shape and ... not in (index if type(index) is tuple else [index])
        return arrays.element(part, ()) if is_one_item else part
    if is_sequence(container) and isinstance(index, slice):
        return like(container, sequences.sliced(content_of(container), index))
    if is_sequence(container) or isinstance(container, Range):
        index = sequences.checked_index(_as_number(index), sequences.length(container))
        return sequences.item(container, index)
    if isinstance(container, str) and is_known(index):
        return scalars.evaluated(operator.getitem, container, index)
    if isinstance(container, str):
        return get_item(tuple(container), index)
    if container is np.r_:
        return call(np.hstack, index)
    if is_number(container):
        raise GivesUp
    raise Unsupported("compiled code cannot index this")


def _as_number(index: Value) -> Value:
    return arrays.element(index, ()) if isinstance(index, Array) and not index.shape else index


def _selects_several(index: Value) -> bool:
    return isinstance(index, Array) or is_list(index)


def _are_coordinates(index: Value) -> bool:
    return type(index) is tuple and len(index) == 2 and all(map(_selects_several, index))


def _as_positions(array: Array, index: Value) -> Value:
    """Return the rows that an array of indices, or a mask, selects."""
    index = arrays.as_array(index)
    if len(index.shape) != 1 or not array.shape:
        raise Unsupported("an array of indices must be a vector")
    if not kinds_of(index.sample) <= BOOLEANS:
        require(scalars.is_among(type_of(index.sample), scalars.INTEGERS))
        return index
    require(scalars.equal(index.shape[0], array.shape[0]))
    return call(np.flatnonzero, index)


def _gathered(array: Any, positions: Any) -> Any:
    result = np.empty((len(positions), *array.shape[1:]), array.dtype)
    for k in range(len(positions)):
        result[k] = array[positions[k]]
    return result


def _gathered_at(matrix: Any, rows: Any, columns: Any) -> Any:
    (count,) = rows.shape
    if columns.shape != (count,) or count == 0:
        raise IndexError
    result = np.empty(count, matrix.dtype)
    for k in range(count):
        result[k] = matrix[rows[k], columns[k]]
    return result


def _scattered(array: Any, positions: Any, value: Any) -> None:
    positions = positions.copy()
    values = np.empty((len(positions), *array.shape[1:]), array.dtype)
    values[...] = value
    for k in range(len(positions)):
        array[positions[k]] = values[k]


@primitive(operator.setitem)
def set_item(container: Value, index: Value, value: Value) -> None:
    note_a_change()
    if isinstance(container, Array) and _selects_several(index):
        call(_scattered, container, _as_positions(container, index), value)
    elif isinstance(container, Array):
        arrays.assign(arrays.view(container, index), value)
    elif not is_list(container):
        raise Unsupported("compiled code can change only the lists and arrays that it has made")
    elif isinstance(index, slice):
        _replace_slice(container, index, call(tuple, value))
    else:
        index = sequences.checked_index(index, sequences.length(container))
        sequences.set_content(container, sequences.replaced(content_of(container), index, value))


@primitive(operator.delitem)
def delete_item(container: Value, index: Value) -> None:
    if not isinstance(index, slice):
        index = sequences.checked_index(index, sequences.length(container))
        index = slice(index, scalars.plus(index, 1))
    _replace_slice(container, index, ())


def _replace_slice(target: Reference, part: slice, new: Value) -> None:
    note_an_effect()
    if part.step is not None:
        raise Unsupported("compiled code cannot assign to a list's slice that has a step")
    content = content_of(target)
    taken = sequences.positions(part, sequences.length(content))
    before = sequences.sliced(content, slice(taken.start))
    after = sequences.sliced(content, slice(scalars.plus(taken.start, taken.length), None))
    sequences.set_content(target, sequences.joined(sequences.joined(before, new), after))
