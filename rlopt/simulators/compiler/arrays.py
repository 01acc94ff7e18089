"""This module makes, indexes and fills NumPy arrays, and works on them item by item."""

import functools
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from rlopt.simulators.compiler import arithmetic, memory, scalars, sequences
from rlopt.simulators.compiler.memory import Slot
from rlopt.simulators.compiler.merging import identical
from rlopt.simulators.compiler.outside import brought_in
from rlopt.simulators.compiler.scalars import Type, exactly, plus, result_type, times, type_of
from rlopt.simulators.compiler.values import (
    BOOLEANS,
    INT,
    Array,
    Range,
    Run,
    Value,
    content_of,
    is_number,
)
from rlopt.simulators.compiler.writer import SCRATCH, Unsupported, current, negation, require

Shape = tuple[Value, ...]


def sample_of(kind: Type) -> Value:
    """Return a zero of this type."""
    return scalars.cast(0, kind)


def size_of(shape: Shape) -> Value:
    return functools.reduce(times, shape, 1)


def strides_for(shape: Shape) -> Shape:
    return tuple(size_of(shape[axis + 1 :]) for axis in range(len(shape)))


def empty(shape: Shape, kind: Type) -> Array:
    size = 1
    for count in shape:
        require(scalars.at_most(0, count))
        require(scalars.at_most(count, SCRATCH))
        size = times(size, count)
        require(scalars.at_most(size, SCRATCH))
    return Array(memory.allocate(size), shape, strides_for(shape), sample_of(kind), writable=True)


def is_contiguous(array: Array) -> bool:
    """Say whether its items are known to lie side by side, in order."""
    return identical(array.strides, strides_for(array.shape))


def for_each(shape: Shape, body: Callable[[Shape], None], outer: Shape = ()) -> None:
    """Write loops that run the body for every index into an array of this shape."""
    if len(outer) == len(shape):
        body(outer)
    else:
        memory.repeat(shape[len(outer)], lambda i: for_each(shape, body, (*outer, i)))


def address_of(array: Array, index: Shape) -> Value:
    return functools.reduce(plus, map(times, index, array.strides), array.address)


def element(operand: Value, index: Shape) -> Value:
    """Return an array's item. A number stands for an array that is full of it."""
    if not isinstance(operand, Array):
        return operand
    return memory.read(address_of(operand, index), type_of(operand.sample))


def numpys_type(*numbers: Any) -> Any:
    """Return a number of the type that an array of these numbers has."""
    return np.array(numbers)[0]


def as_array(value: Value, kind: Type | None = None) -> Array:
    """Return `np.asarray(value, kind)`."""
    if isinstance(value, Array) and kind in (None, type_of(value.sample)):
        return value
    content = content_of(value)
    if isinstance(content, Run) and memory.is_constant(content.address, content.length):
        table = _as_table(content)
        return table if kind in (None, type_of(table.sample)) else new_array(table, kind)
    return new_array(value, kind)


def _as_table(run: Run) -> Array:
    """Return a long constant sequence as an array, which is made only once."""
    known = current().known
    key = Array, run.address, run.length
    if key not in known:
        known[key] = brought_in(np.array([sequences.item(run, k) for k in range(run.length)]))
    return known[key]


def new_array(value: Value, kind: Type | None = None) -> Array:
    """Return `np.array(value, kind)`."""
    array = empty(_shape_of(value), kind or _type_of_items(value))
    _fill(array, value)
    return array


def _shape_of(value: Value) -> Shape:
    value = content_of(value)
    if is_number(value):
        return ()
    if isinstance(value, Array):
        return value.shape
    if isinstance(value, tuple) and value:
        return len(value), *_shape_of(value[0])
    if isinstance(value, tuple | Run | Range):
        return (sequences.length(value),)
    raise Unsupported("an array can be made only of numbers")


def _type_of_items(value: Value) -> Type:
    value = content_of(value)
    if is_number(value):
        return result_type(numpys_type, type_of(value))
    if isinstance(value, Array):
        return type_of(value.sample)
    if isinstance(value, tuple):
        types = dict.fromkeys(map(_type_of_items, value)) or [exactly(np.float64)]
        return functools.reduce(common_type, types)
    kinds = INT if isinstance(value, Range) else value.kinds
    possible = {type(numpys_type(a(1), b(1))) for a in kinds for b in kinds} | {np.float64}
    found = Slot.new(frozenset(possible))
    found.put(np.float64(0))  # This is the type of an array that has no items.

    def take_in(index: Value) -> None:
        own = _type_of_items(sequences.item(value, index))
        common = common_type(own, type_of(found.get()))
        result = scalars.select(scalars.equal(index, 0), sample_of(own), sample_of(common))
        require(scalars.is_among(type_of(result), possible))
        found.put(scalars.from_double("0.0", Type(found.kinds, type_of(result).tag)))

    if len(possible) > 1:
        memory.repeat(value.length, take_in)
    return type_of(found.get())


def common_type(a: Type, b: Type) -> Type:
    """Return the type of an array that holds numbers of both these types."""
    return result_type(numpys_type, a, b)


def _fill(array: Array, value: Value) -> None:
    """Copy in a value that should have the array's very shape."""
    value = content_of(value)
    kind = type_of(array.sample)
    shape = _shape_of(value)
    require(len(shape) == len(array.shape))
    for count, wanted in zip(shape, array.shape):
        require(identical(count, wanted) or scalars.equal(count, wanted))
    if isinstance(value, tuple):
        for index, part in enumerate(value):
            _fill(_row(array, index), part)
    elif isinstance(value, Run | Range):
        if isinstance(value, Range) or value.kinds:
            memory.repeat(value.length, lambda i: _fill(_row(array, i), sequences.item(value, i)))
    else:

        def copy(index: Shape) -> None:
            memory.store(address_of(array, index), scalars.cast(element(value, index), kind))

        for_each(array.shape, copy)


def _row(array: Array, index: Value) -> Array:
    address = address_of(array, (index,))
    return replace(array, address=address, shape=array.shape[1:], strides=array.strides[1:])


def broadcast(operand: Value, shape: Shape) -> Value:
    """Return a view of an array that repeats it to fill this shape."""
    if not isinstance(operand, Array):
        return operand
    added = len(shape) - len(operand.shape)
    require(added >= 0)
    strides = [0] * added
    for count, wanted, stride in zip(operand.shape, shape[added:], operand.strides):
        if not identical(count, 1):
            require(identical(count, wanted) or scalars.equal(count, wanted))
        strides.append(0 if identical(count, 1) else stride)
    return replace(operand, shape=shape, strides=tuple(strides))


def common_shape(operands: list[Value]) -> Shape:
    shapes = [operand.shape for operand in operands if isinstance(operand, Array)]
    shape = []
    for axis in range(-max(map(len, shapes), default=0), 0):
        counts = [own[axis] for own in shapes if len(own) >= -axis]
        shape.append(next((count for count in counts if not identical(count, 1)), 1))
    return tuple(shape)


def as_operand(value: Value) -> Value:
    """A Python number stays one, since NumPy lets the other operand decide its type."""
    return value if is_number(value) else as_array(value)


def elementwise(function: Callable[..., Value], *values: Value) -> Value:
    """Apply a function of numbers to arrays, as one of NumPy's ufuncs would."""
    operands = [as_operand(value) for value in values]
    shape = common_shape(operands)
    if not shape:
        return function(*(element(operand, ()) for operand in operands))
    operands = [broadcast(operand, shape) for operand in operands]
    result = empty(shape, exactly(np.float64))
    samples: list[Slot] = []  # The result's type shows only inside the loop.

    def compute_one(index: Shape) -> None:
        number = function(*(element(operand, index) for operand in operands))
        memory.store(address_of(result, index), number)
        samples.append(Slot.new(type_of(number).kinds))
        samples[0].put(sample_of(type_of(number)))

    for_each(shape, compute_one)
    if len(samples[0].kinds) > 1:
        require(scalars.nonzero(size_of(shape)))
    return replace(result, sample=sample_of(type_of(samples[0].get())))


def apply(function: Callable[..., Any], *values: Value) -> Value:
    """Apply an operator or a ufunc to numbers or arrays."""
    return elementwise(functools.partial(arithmetic.apply, function), *values)


def view(array: Array, index: Value) -> Array:
    """Return the part of an array that numbers, slices, None and `...` select."""
    parts = list(index) if isinstance(index, tuple) else [index]
    spare = len(array.shape) - sum(part is not None and part is not ... for part in parts)
    dots = [at for at, part in enumerate(parts) if part is ...] or [len(parts)]
    require(spare >= 0 and len(dots) == 1)
    parts[dots[0] : dots[0] + 1] = [slice(None)] * spare
    axes = zip(array.shape, array.strides)
    address = array.address
    shape = []
    strides = []
    for part in parts:
        count, stride = (1, 0) if part is None else next(axes)
        if part is None or isinstance(part, slice):
            taken = sequences.positions(part or slice(None), count)
            address = plus(address, times(taken.start, stride))
            shape.append(taken.length)
            strides.append(times(taken.step, stride))
        else:
            require(negation(scalars.is_among(type_of(part), BOOLEANS)))  # That would be a mask.
            address = plus(address, times(sequences.checked_index(part, count), stride))
    return replace(array, address=address, shape=tuple(shape), strides=tuple(strides))


def assign(target: Array, value: Value) -> None:
    """Do `target[...] = value`."""
    if not target.writable:
        raise Unsupported("compiled code can change only the lists and arrays that it has made")
    kind = type_of(target.sample)
    # An array is copied first, since the two may overlap.
    value = scalars.cast(value, kind) if is_number(value) else new_array(value, kind)
    source = broadcast(value, target.shape)
    for_each(target.shape, lambda at: memory.store(address_of(target, at), element(source, at)))


def reshaped(array: Array, shape: Shape) -> Array:
    """Return a view with another shape, in which one length may be -1."""
    if not is_contiguous(array):
        raise Unsupported("copy this array before it is reshaped")
    size = size_of(array.shape)
    given = tuple(count for count in shape if not identical(count, -1))
    require(len(given) >= len(shape) - 1)
    for count in given:
        require(scalars.at_most(0, count))
        require(scalars.at_most(count, 2**31))
    if len(given) < len(shape):
        rest = arithmetic.apply(operator.floordiv, size, size_of(given))
        shape = tuple(rest if identical(count, -1) else count for count in shape)
    require(scalars.equal(size_of(shape), size))
    return replace(array, shape=shape, strides=strides_for(shape))


def flat(array: Array) -> Array:
    """Return the items as a vector, which may be a view or a copy."""
    if len(array.shape) == 1:
        return array
    whole = array if is_contiguous(array) else new_array(array)
    return replace(whole, shape=(size_of(array.shape),), strides=(1,))
