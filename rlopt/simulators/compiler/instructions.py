"""These are the instructions that do not jump. Each method is named after one."""

import builtins
import operator
import sys
from collections.abc import Callable
from dataclasses import replace
from types import CellType
from typing import Any

from rlopt.simulators.compiler import scalars, sequences
from rlopt.simulators.compiler.outside import brought_in
from rlopt.simulators.compiler.values import (
    UNBOUND,
    Cell,
    Either,
    Function,
    Marker,
    Saved,
    Table,
    Value,
    content_of,
    is_known,
    is_list,
    is_tuple,
    new_reference,
)
from rlopt.simulators.compiler.writer import GivesUp, Unsupported, current, require, serial

NULL = Marker()  # Python puts this on the stack beside a function that it is going to call.
YIELDED = "<yielded>"  # the name of the variable that holds all that a generator has given

# These are MAKE_FUNCTION's flags, each with the field that it sets. Annotations are dropped.
ATTRIBUTES = {16: None, 8: "cells", 4: None, 2: "keyword_defaults", 1: "defaults"}


class Frame:
    """This is one call of a function."""

    def __init__(self, function: Function, call: Callable[..., Value]) -> None:
        self.function = function
        self.code = function.code
        self.call = call
        self.serial = serial()
        self.stack: list[Value] = []

    def cell(self, name: str) -> Cell | CellType:
        if name in self.code.co_freevars:
            return self.function.cells[self.code.co_freevars.index(name)]
        return Cell(self.serial, name)

    def pop(self, count: int) -> tuple[Value, ...]:
        """Take so many values off the stack, and return them with the topmost last."""
        first = len(self.stack) - count
        values = tuple(self.stack[first:])
        del self.stack[first:]
        return values

    def push(self, value: Value) -> None:
        self.stack.append(value)

    def as_tuple(self, value: Value) -> Value:
        return content_of(value) if is_tuple(value) or is_list(value) else self.call(tuple, value)

    # These move values about on the stack.

    def pop_top(self, _: None) -> None:
        self.stack.pop()

    def push_null(self, _: None) -> None:
        self.push(NULL)

    def copy(self, depth: int) -> None:
        self.push(self.stack[-depth])

    def swap(self, depth: int) -> None:
        self.stack[-1], self.stack[-depth] = self.stack[-depth], self.stack[-1]

    # These read and set variables.

    def load_const(self, constant: Any) -> None:
        self.push(brought_in(constant) if isinstance(constant, tuple) else constant)

    def load_common_constant(self, constant: Any) -> None:
        """Python 3.14 takes a shortcut if `any` is the built-in function. This says it is not."""
        if constant is AssertionError:
            raise GivesUp
        self.push(None)

    def load_global(self, name: str) -> None:
        for scope in self.function.globals, vars(builtins):
            if name in scope:
                self.push(brought_in(scope[name]))
                return
        raise GivesUp

    def load_fast(self, name: str) -> None:
        if name in self.code.co_cellvars or name in self.code.co_freevars:
            self.load_closure(name)
        else:
            self.push(current().variables.get(Cell(self.serial, name), UNBOUND))

    def load_fast_and_clear(self, name: str) -> None:
        self.push(Saved(current().variables.pop(Cell(self.serial, name), UNBOUND)))

    def store_fast(self, name: str) -> None:
        value = self.stack.pop()
        value = value.value if isinstance(value, Saved) else value
        current().variables[Cell(self.serial, name)] = value

    def delete_fast(self, name: str) -> None:
        value = current().variables.pop(Cell(self.serial, name), UNBOUND)
        require(value is not UNBOUND and not isinstance(value, Either))

    def load_closure(self, name: str) -> None:
        self.push(self.cell(name))

    def load_deref(self, name: str) -> None:
        cell = self.cell(name)
        if isinstance(cell, CellType):
            self.push(brought_in(cell.cell_contents))
        elif cell in current().variables:
            self.push(current().variables[cell])
        else:
            raise Unsupported(f"`{name}` has no value here")

    def store_deref(self, name: str) -> None:
        cell = self.cell(name)
        if isinstance(cell, CellType):
            raise Unsupported("compiled code remembers nothing but the state")
        current().effects += name in self.code.co_freevars
        current().variables[cell] = self.stack.pop()

    def load_attr(self, name: str) -> None:
        self.push(self.call(getattr, self.stack.pop(), name))

    def load_super_attr(self, name: str) -> None:
        function, kind, owner = self.pop(3)
        self.push(self.call(getattr, self.call(function, kind, owner), name))

    def import_name(self, name: str) -> None:
        level, names = self.pop(2)
        if level or name not in sys.modules:
            raise Unsupported("import this at the top of the file")
        self.push(brought_in(sys.modules[name if names else name.partition(".")[0]]))

    def import_from(self, name: str) -> None:
        self.push(self.call(getattr, self.stack[-1], name))

    # These build, change and take apart tuples, lists and dicts.

    def build_tuple(self, count: int) -> None:
        self.push(self.pop(count))

    def build_list(self, count: int) -> None:
        self.push(new_reference(self.pop(count)))

    def build_slice(self, count: int) -> None:
        self.push(slice(*self.pop(count)))

    def build_set(self, count: int) -> None:
        self.push(set(_known(self.pop(count))))

    def set_update(self, depth: int) -> None:
        more = _known(self.stack.pop())
        self.stack[-depth] = self.stack[-depth].union(more)

    def build_map(self, count: int) -> None:
        values = self.pop(2 * count)
        self.push(_table(values[::2], values[1::2]))

    def build_keyed_map(self, count: int) -> None:
        keys = self.stack.pop()
        self.push(_table(keys, self.pop(count)))

    def map_add(self, depth: int) -> None:
        key, value = self.pop(2)
        table = self.stack[-depth]
        self.stack[-depth] = _table((*table.keys, key), (*table.values, value))

    def dict_update(self, depth: int) -> None:
        new = self.stack.pop()
        table = self.stack[-depth]
        self.stack[-depth] = _table(table.keys + new.keys, table.values + new.values)

    def list_append(self, depth: int) -> None:
        self._extend(depth, self.pop(1))

    def list_extend(self, depth: int) -> None:
        self._extend(depth, self.as_tuple(self.stack.pop()))

    def _extend(self, depth: int, more: Value) -> None:
        target = self.stack[-depth]
        sequences.set_content(target, sequences.joined(content_of(target), more))

    def store_subscr(self, _: None) -> None:
        value, container, index = self.pop(3)
        self.call(operator.setitem, container, index, value)

    def delete_subscr(self, _: None) -> None:
        self.call(operator.delitem, *self.pop(2))

    def unpack_sequence(self, count: int) -> None:
        self.stack += reversed(sequences.items(self.as_tuple(self.stack.pop()), count))

    def unpack_ex(self, counts: int) -> None:
        """This is `a, *rest, z = values`."""
        after, before = divmod(counts, 256)
        values = self.as_tuple(self.stack.pop())
        count = sequences.length(values)
        require(scalars.at_most(before + after, count))
        self.stack += [sequences.item(values, scalars.minus(count, k + 1)) for k in range(after)]
        self.push(new_reference(sequences.sliced(values, slice(before, -after or None))))
        self.stack += [sequences.item(values, k) for k in reversed(range(before))]

    def get_iter(self, _: None) -> None:
        self.push(sequences.start_loop(self.stack.pop()))

    # These make and call functions.

    def apply(self, argument: tuple[Callable[..., Any], int]) -> None:
        function, count = argument
        self.push(self.call(function, *self.pop(count)))

    def call_function(self, count: int) -> None:
        self._call(self.pop(count), {})

    def call_kw(self, count: int) -> None:
        names = self.stack.pop()
        keywords = dict(zip(names, self.pop(len(names))))
        self._call(self.pop(count - len(names)), keywords)

    def call_function_ex(self, has_keywords: bool) -> None:
        if has_keywords and self.stack.pop() is not NULL:
            raise Unsupported("compiled code cannot pass arguments with `**`")
        self._call(sequences.items(self.as_tuple(self.stack.pop())), {})

    def _call(self, arguments: tuple[Value, ...], keywords: dict[str, Value]) -> None:
        function, *first = (value for value in self.pop(2) if value is not NULL)
        if function is super and not arguments:  # Python finds these two by itself.
            own = current().variables[Cell(self.serial, self.code.co_varnames[0])]
            self.load_deref("__class__")
            arguments = self.stack.pop(), own
        self.push(self.call(function, *first, *arguments, **keywords))

    def make_function(self, flags: int) -> None:
        self.push(Function(self.stack.pop(), self.function.globals))
        for flag in ATTRIBUTES:
            if flags & flag:
                self.set_function_attribute(flag)

    def set_function_attribute(self, flag: int) -> None:
        value, function = self.pop(2)
        field = ATTRIBUTES[flag]
        self.push(replace(function, **{field: value}) if field else function)

    def return_generator(self, _: None) -> None:
        self.push(None)

    def yield_value(self, _: Any) -> None:
        variables = current().variables
        cell = Cell(self.serial, YIELDED)
        variables[cell] = sequences.joined(variables[cell], self.pop(1))
        self.push(None)

    def raise_varargs(self, _: Any) -> None:
        raise GivesUp


def _known(keys: Value) -> Value:
    if not is_known(keys):
        raise Unsupported("a set's members and a dict's keys must be known before the run starts")
    return keys


def _table(keys: tuple[Value, ...], values: tuple[Value, ...]) -> Table:
    merged = dict(zip(_known(keys), values))
    return Table(tuple(merged), tuple(merged.values()))
