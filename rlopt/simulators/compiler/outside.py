"""This module brings in the values that the code finds outside itself: on `self`, or as globals.

They are read once, when the code is translated, and the code may not change them.
"""

import functools
import inspect
import random
import sys
from enum import Enum
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from rlopt.errors import is_users
from rlopt.inspection.state import GENERATORS, is_record
from rlopt.simulators.compiler import memory
from rlopt.simulators.compiler.scalars import LARGEST
from rlopt.simulators.compiler.values import (
    LONG,
    Array,
    FixedList,
    Function,
    Method,
    Range,
    Table,
    Value,
    is_number,
    kind_of,
)
from rlopt.simulators.compiler.writer import Unsupported, current

LIBRARIES = sys.stdlib_module_names | {"numpy", "numba", "gymnasium", "scipy", "pandas"}
CHANGING = {"state", "_steps", "np_random", "_np_random", "np_random_seed", "unwrapped"}


def brought_in(value: Any) -> Value:
    """Return the stand-in for a value from outside."""
    if value is random or value is np.random or isinstance(value, GENERATORS):
        raise Unsupported("compiled code can draw only from `rng`")
    if isinstance(getattr(value, "__self__", None), GENERATORS):
        raise Unsupported("compiled code can draw only from `rng`")
    if isinstance(value, tuple | list | dict | np.ndarray):
        known = current().known
        if id(value) not in known:
            known[id(value)] = _container(value), value  # Holding it keeps its id from reuse.
        return known[id(value)][0]
    if isinstance(value, range):
        return Range(value.start, len(value), value.step)
    if isinstance(value, MethodType):
        return Method(value.__func__, brought_in(value.__self__))
    if type(value).__module__.startswith("numba.") and hasattr(value, "py_func"):
        return value.py_func
    return value


def _container(value: Any) -> Value:
    if type(value) is np.ndarray:
        return _array(value)
    if type(value) is dict:
        return Table(tuple(value), tuple(map(brought_in, value.values())))
    if type(value) in (tuple, list):
        is_long = len(value) > LONG and all(map(is_number, value))
        content = memory.as_run(tuple(value)) if is_long else tuple(map(brought_in, value))
        return FixedList(content) if type(value) is list else content
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return tuple.__new__(type(value), map(brought_in, value))
    raise Unsupported(f"compiled code cannot use a {type(value).__name__}")


def _array(array: np.ndarray) -> Array:
    if array.dtype.kind not in "fiub" or kind_of(array.dtype.type(0)) is None:
        raise Unsupported(f"compiled code cannot use an array of {array.dtype.name}")
    cells = array.astype(float, order="C")
    if array.dtype.kind != "f" and (abs(cells) > LARGEST).any():
        raise Unsupported("compiled whole numbers stay below 2**53")
    strides = tuple(int(np.prod(array.shape[axis + 1 :])) for axis in range(array.ndim))
    address = memory.tabulate(cells.ravel().tolist())
    return Array(address, array.shape, strides, array.dtype.type(0), writable=False)


def is_users_function(function: Any) -> bool:
    """Say whether it is written in Python, and not part of a library that is known by name."""
    if type(function) is not FunctionType:
        return False
    package = function.__globals__.get("__name__", "").partition(".")[0]
    return package not in LIBRARIES or is_users(function.__code__.co_filename)


def as_function(function: FunctionType) -> Function:
    defaults = tuple(map(brought_in, function.__defaults__ or ()))
    keyword_defaults = _container(function.__kwdefaults__ or {})
    cells = function.__closure__ or ()
    return Function(function.__code__, function.__globals__, defaults, keyword_defaults, cells)


def getter_of(owner: Any, name: str) -> FunctionType | None:
    """Return the function behind an attribute, if that is a property which the user wrote."""
    if isinstance(owner, type):
        return None
    if isinstance(owner, super):
        classes = owner.__self_class__.__mro__  # type: ignore[attr-defined]
        classes = classes[classes.index(owner.__thisclass__) + 1 :]  # type: ignore[attr-defined]
    else:
        classes = type(owner).__mro__
    found = next((vars(kind)[name] for kind in classes if name in vars(kind)), None)
    if isinstance(found, functools.cached_property) and name not in vars(owner):
        return found.func  # type: ignore[return-value]
    if isinstance(found, property) and is_users_function(found.fget):
        return found.fget  # type: ignore[return-value]
    return None


def attribute_of(owner: Any, name: str) -> Value:
    """Return the stand-in for an attribute of an object, a class or a module."""
    if name in CHANGING and hasattr(owner, "transition"):
        raise Unsupported(f"compiled code cannot read `{name}`")
    is_plain = isinstance(owner, type | ModuleType | Enum | super | np.finfo | np.iinfo | np.dtype)
    if not (is_plain or is_record(owner) or isinstance(owner, np.ufunc | BuiltinFunctionType)):
        raise Unsupported(f"compiled code cannot use a {type(owner).__name__} in this way")
    for hook in "__getattr__", "__getattribute__":
        if is_users_function(inspect.getattr_static(type(owner), hook, None)):
            raise Unsupported(f"compiled code cannot use an object that has `{hook}`")
    if not hasattr(owner, name):
        raise Unsupported(f"there is no attribute `{name}`")
    return brought_in(getattr(owner, name))
