"""This module translates the calls of classes, and of functions that have no translation."""

import functools
import math
from enum import Enum
from typing import Any

import numpy as np

from rlopt.simulators.compiler import outside, scalars
from rlopt.simulators.compiler.interpreter import ANY_OTHER, call, primitive
from rlopt.simulators.compiler.library.operators import get_item
from rlopt.simulators.compiler.values import (
    KINDS,
    Array,
    Number,
    Run,
    Table,
    Value,
    is_known,
    is_list,
)
from rlopt.simulators.compiler.writer import Unsupported


@primitive(ANY_OTHER)
def other_call(function: Value, /, *arguments: Value, **keywords: Value) -> Value:
    if isinstance(function, type) and issubclass(function, tuple) and _is_plain(function):
        return scalars.evaluated(function, *arguments, **keywords)
    if isinstance(function, type) and issubclass(function, Enum):
        members = tuple(function)
        return get_item(Table(tuple(member.value for member in members), members), *arguments)
    if isinstance(function, functools.partial):
        given = {name: outside.brought_in(value) for name, value in function.keywords.items()}
        first = map(outside.brought_in, function.args)
        return call(outside.brought_in(function.func), *first, *arguments, **given | keywords)
    own_call = getattr(type(function), "__call__", None)  # noqa: B004
    if outside.is_users_function(own_call):
        return call(own_call, function, *arguments, **keywords)
    if _is_pure(function) and is_known((*arguments, *keywords.values())):
        return outside.brought_in(scalars.evaluated(function, *arguments, **keywords))
    raise Unsupported(f"compiled code cannot call `{getattr(function, '__name__', 'this')}`")


def _is_plain(kind: type) -> bool:
    """Say whether a class is a named tuple that only stores its arguments."""
    home = getattr(kind.__new__, "__globals__", {}).get("__name__", "")
    return home.startswith("namedtuple_")


def _is_pure(function: Any) -> bool:
    """Say whether a function's result depends only on its arguments, and it does nothing else."""
    is_from_math = getattr(math, getattr(function, "__name__", ""), None) is function
    return is_from_math or isinstance(function, np.ufunc) or function in (np.finfo, np.iinfo, super)


@primitive(slice)
def new_slice(*bounds: Value) -> slice:
    return slice(*bounds)


@primitive(isinstance)
def is_instance(value: Value, kinds: Any, /) -> Value:
    if isinstance(value, Number):
        fitting = [kind for kind in KINDS if issubclass(kind, kinds)]
        return scalars.boolean(scalars.is_among(scalars.type_of(value), fitting))
    if is_list(value):
        return issubclass(list, kinds)
    for stand_in, kind in (Array, np.ndarray), (Run, tuple), (Table, dict):
        if isinstance(value, stand_in):
            return issubclass(kind, kinds)
    if isinstance(value, tuple) or is_known(value):
        return isinstance(value, kinds)
    raise Unsupported("compiled code cannot tell this value's class")
