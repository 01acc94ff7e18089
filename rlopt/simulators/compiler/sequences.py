"""This module measures, indexes, slices and joins tuples, lists and whatever a loop can go over."""

import functools
import operator

from rlopt.simulators.compiler import arithmetic, memory, scalars
from rlopt.simulators.compiler.memory import as_run, cell_of
from rlopt.simulators.compiler.merging import have_one_layout, identical
from rlopt.simulators.compiler.scalars import as_index, larger, less, minus, plus, select, smaller
from rlopt.simulators.compiler.values import (
    LONG,
    Array,
    Cursor,
    Either,
    Generator,
    Number,
    Range,
    Reference,
    Reversed,
    Run,
    Table,
    Value,
    Zipped,
    content_of,
    is_list,
    is_number,
    kinds_of,
    parts_of,
    rebuilt,
)
from rlopt.simulators.compiler.writer import GivesUp, Unsupported, all_of, current, require

MOST_ITEMS = 1000  # in a sequence that is handled item by item


def iterable(value: Value) -> Value:
    """Return what a loop over this value goes over. An iterator is used up by that."""
    if isinstance(value, Reference) and not value.is_a_list:
        variables = current().variables
        source = variables[value]
        if source is None or isinstance(source, Either):
            raise Unsupported("an iterator can be used only once")
        if isinstance(source, Generator):
            raise Unsupported("a loop cannot go over a generator: make a list of it")
        variables[value] = None
        return source
    if isinstance(value, Table):
        return value.keys
    return tuple(value) if isinstance(value, set | frozenset | str) else value


def length(sequence: Value) -> Value:
    sequence = content_of(sequence)
    if isinstance(sequence, tuple | str | set | frozenset):
        return len(sequence)
    if isinstance(sequence, Run | Range | Reversed):
        return sequence.length
    if isinstance(sequence, Table):
        return len(sequence.keys)
    if isinstance(sequence, Zipped):
        return functools.reduce(smaller, map(length, sequence.sources))
    if isinstance(sequence, Array) and sequence.shape:
        return sequence.shape[0]
    raise Unsupported("a sequence is needed here")


def known_length(sequence: Value) -> int | None:
    """Return the length if it is known already. This writes no instruction."""
    if isinstance(sequence, Zipped):
        lengths = [known_length(source) for source in sequence.sources]
        known = [count for count in lengths if count is not None]
        return min(known) if known == lengths else None
    count = length(sequence)
    return None if isinstance(count, Number) else count


def item(sequence: Value, index: Value) -> Value:
    """Return the item at an index that is known to lie from 0 to below the length."""
    sequence = content_of(sequence)
    if isinstance(sequence, tuple):
        return pick(sequence, index) if isinstance(index, Number) else sequence[index]
    if isinstance(sequence, Run):
        if not sequence.kinds:
            raise GivesUp
        return memory.read_tagged(cell_of(sequence, index), sequence.kinds)
    if isinstance(sequence, Range):
        return plus(sequence.start, scalars.times(index, sequence.step))
    if isinstance(sequence, Zipped):
        return tuple(item(source, index) for source in sequence.sources)
    if isinstance(sequence, Reversed):
        position = minus(minus(sequence.length, 1), index)
        require(less(position, length(sequence.source)))  # A list may have shrunk.
        return item(sequence.source, position)
    if not isinstance(sequence, Array):
        raise Unsupported("a sequence is needed here")
    address = plus(sequence.address, scalars.times(index, sequence.strides[0]))
    if len(sequence.shape) == 1:
        return memory.read(address, scalars.type_of(sequence.sample))
    shape, strides = sequence.shape[1:], sequence.strides[1:]
    return Array(address, shape, strides, sequence.sample, sequence.writable)


def pick(options: tuple[Value, ...], index: Value) -> Value:
    """Return `options[index]`, for an index that is not known yet."""
    if not options:
        raise GivesUp
    first = options[0]
    if all(identical(first, option) for option in options):
        return first
    if all(map(is_number, options)):
        if len(options) == 2:
            return select(scalars.nonzero(index), options[1], first)
        return item(as_run(options), index)
    if not isinstance(first, Either) and all(_correspond(first, option) for option in options):
        return rebuilt(first, [pick(column, index) for column in zip(*map(parts_of, options))])
    if len(options) > MOST_ITEMS:
        raise Unsupported(f"a choice among things that are not numbers has at most {MOST_ITEMS}")
    return Either(index, options)


def _correspond(a: Value, b: Value) -> bool:
    """Say whether a choice between these can be made part by part."""
    if not have_one_layout(a, b):
        return False
    pairs = zip(parts_of(a), parts_of(b))
    return isinstance(a, tuple) or all(
        _correspond(x, y) or identical(x, y) or (is_number(x) and is_number(y)) for x, y in pairs
    )


def items(sequence: Value, count: int | None = None) -> tuple[Value, ...]:
    """Return all the items. Their number must be known, or be `count`."""
    if count is not None:
        require(scalars.equal(length(sequence), count))
    known = length(sequence) if count is None else count
    if isinstance(known, Number) or known > MOST_ITEMS:
        raise Unsupported(f"this needs a fixed number of items, up to {MOST_ITEMS}")
    return tuple(item(sequence, index) for index in range(known))


def checked_index(index: Value, count: Value) -> Value:
    """Return an index as counted from the start, and give up if it is out of range."""
    index = as_index(index)
    index = select(less(index, 0), plus(index, count), index)
    require(all_of(scalars.at_most(0, index), less(index, count)))
    return index


def counted(start: Value, stop: Value, step: Value) -> Range:
    """Return `range(start, stop, step)`."""
    span = minus(stop, start)
    if isinstance(step, Number) or step != 1:  # This divides, and rounds up.
        span = minus(0, arithmetic.apply(operator.floordiv, minus(0, span), step))
    return Range(start, larger(span, 0), step)


def positions(part: slice, count: Value) -> Range:
    """Return the positions that a slice takes from a sequence of this length."""
    step = 1 if part.step is None else as_index(part.step)
    if isinstance(step, Number):
        raise Unsupported("a slice's step must be known before the run starts")
    require(step != 0)
    lowest = 0 if step > 0 else -1
    highest = plus(count, lowest)

    def bound(index: Value, default: Value) -> Value:
        if index is None:
            return default
        index = as_index(index)
        return select(less(index, 0), larger(plus(index, count), lowest), smaller(index, highest))

    first, last = (lowest, highest) if step > 0 else (highest, lowest)
    return counted(bound(part.start, first), bound(part.stop, last), step)


def sliced(content: Value, part: slice) -> Value:
    """Return a slice of a tuple or a run."""
    taken = positions(part, length(content))
    if isinstance(content, tuple) and not any(isinstance(x, Number) for x in parts_of(taken)):
        return tuple(content[taken.start + k * taken.step] for k in range(taken.length))
    run = as_run(content)
    if taken.step == 1:
        return Run(cell_of(run, taken.start), taken.length, run.kinds)
    result = Run(memory.allocate(scalars.times(taken.length, 2)), taken.length, run.kinds)
    if run.kinds:
        memory.repeat(taken.length, lambda k: _put(result, k, item(run, item(taken, k))))
    return result


def joined(first: Value, second: Value) -> Value:
    """Return `first + second`, for tuples and runs."""
    if isinstance(first, tuple) and isinstance(second, tuple):
        return (*first, *second)
    head = as_run(first)
    if isinstance(second, Run):
        kinds = head.kinds | second.kinds
    else:
        kinds = head.kinds.union(*map(kinds_of, second))

    # A run that ends where the free space begins can grow in place, as a list does in a loop.
    grows = scalars.equal(cell_of(head, head.length), memory.TOP.get())
    moved = select(grows, 0, head.length)
    address = memory.allocate(scalars.times(plus(moved, length(second)), 2))
    result = Run(select(grows, head.address, address), plus(head.length, length(second)), kinds)
    _copy(head, moved, result, 0)
    if isinstance(second, Run):
        _copy(second, second.length, result, head.length)
    else:
        for index, number in enumerate(second):
            _put(result, plus(head.length, index), number)
    return result


def replaced(content: Value, index: Value, new: Value) -> Value:
    """Return a tuple or a run, with a new item at an index that is known to be in range."""
    if isinstance(content, tuple) and not isinstance(index, Number):
        return (*content[:index], new, *content[index + 1 :])
    if isinstance(content, tuple) and len(content) <= LONG:
        return tuple(select(scalars.equal(index, k), new, old) for k, old in enumerate(content))
    run = as_run(content)
    address = memory.allocate(scalars.times(run.length, 2))
    result = Run(address, run.length, run.kinds | kinds_of(new))
    _copy(run, run.length, result, 0)
    _put(result, index, new)
    return result


def _put(run: Run, index: Value, number: Value) -> None:
    memory.store_tagged(cell_of(run, index), number)


def _copy(source: Run, count: Value, target: Run, first: Value) -> None:
    if source.kinds:
        memory.repeat(count, lambda k: _put(target, plus(first, k), item(source, k)))


def set_content(target: Value, content: Value) -> None:
    """Change a list that the code has made itself."""
    if not (isinstance(target, Reference) and is_list(target)):
        raise Unsupported("compiled code can change only the lists and arrays that it has made")
    current().variables[target] = content


def start_loop(value: Value) -> Cursor:
    if isinstance(value, Cursor):
        return value
    source = iterable(value)
    length(source)  # This refuses whatever is not a sequence.
    return Cursor(source, 0)
