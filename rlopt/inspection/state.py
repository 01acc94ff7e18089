"""List the data that an object holds, and put it back as it was."""

import contextlib
import random
import sys
from collections import deque
from collections.abc import Iterator
from enum import Enum
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from rlopt.guests import arrays

ATOMS = {type(None), bool, int, float, complex, str, bytes}
GENERATORS = np.random.Generator, np.random.RandomState, random.Random
GLOBAL_GENERATORS = random, np.random
CONTAINERS = np.ndarray, dict, list, set, deque
# The objects of these packages keep their state out of sight.
OPAQUE = sys.stdlib_module_names | {"numpy", "numba", *arrays.JAX_PACKAGES}

Snapshot = list[tuple[Any, Any]]  # objects, each with a copy of its state


def attributes(value: Any) -> dict[str, Any]:
    """Return an object's attributes, including those in `__slots__`."""
    if not hasattr(value, "__slots__") or not value.__slots__:
        return dict(getattr(value, "__dict__", ()))
    slots = [name for kind in type(value).__mro__ for name in vars(kind).get("__slots__", ())]
    slots = [name for name in slots if name not in ("__dict__", "__weakref__")]
    filled = {name: getattr(value, name) for name in slots if hasattr(value, name)}
    return filled | getattr(value, "__dict__", {})


def is_record(value: Any) -> bool:
    """Say whether its state is its attributes, unlike a file's, a logger's or a function's."""
    if str(getattr(type(value), "__module__", "builtins")).partition(".")[0] in OPAQUE:
        return type(value) is SimpleNamespace
    return not (isinstance(value, (type, ModuleType, Enum)) or arrays.kind_of(value))


def contents(root: Any) -> list[Any]:
    """Return the arrays, containers, generators and records in `root`, itself too, each once."""
    found = []
    seen = set()
    waiting = [root]
    for value in waiting:
        if type(value) in ATOMS or id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, dict):
            waiting += value.values()
        elif isinstance(value, (list, tuple, deque)):
            waiting += value
        elif not (isinstance(value, (np.ndarray, set, *GENERATORS)) or arrays.can_change(value)):
            if not is_record(value):
                continue
            waiting += attributes(value).values()
        found.append(value)
    return found


def snapshot(root: Any, fixed: Any = None) -> Snapshot:
    """Return what `restore` needs to undo, in place, whatever happens to `root` from now on.

    `fixed` is something in it that is known not to change.
    """
    held = attributes(root)
    saved: Snapshot = [(root, held)]
    for value in held.values():  # Numbers and arrays are usual, and need no search.
        if type(value) in ATOMS or value is fixed:
            continue
        if type(value) is not np.ndarray:
            return _full_snapshot(root)
        saved.append((value, value.copy()))
    return saved if held else _full_snapshot(root)


def restore(saved: Snapshot) -> None:
    for value, state in saved:
        _restore(value, state)


@contextlib.contextmanager
def global_generators_kept() -> Iterator[None]:
    """Give the caller `random` and `np.random` back as they were, since a run seeds them."""
    pythons = random.getstate()
    numpys = np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(pythons)
        np.random.set_state(numpys)  # noqa: NPY002


def seed_global_generators(seed: int) -> None:
    for generator in GLOBAL_GENERATORS:
        generator.seed(seed % 2**32)


def generator_state(generator: Any) -> Any:
    if isinstance(generator, random.Random):
        return generator.getstate()
    if isinstance(generator, np.random.RandomState):
        return generator.get_state()
    return generator.bit_generator.state


def set_generator_state(generator: Any, state: Any) -> None:
    if isinstance(generator, random.Random):
        generator.setstate(state)
    elif isinstance(generator, np.random.RandomState):
        generator.set_state(state)
    else:
        generator.bit_generator.state = state


def _full_snapshot(root: Any) -> Snapshot:
    return [(value, _state(value)) for value in contents(root) if not isinstance(value, tuple)]


def _state(value: Any) -> Any:
    if isinstance(value, CONTAINERS):
        return value.copy()
    if arrays.can_change(value):
        return arrays.to_numpy(value)
    return generator_state(value) if isinstance(value, GENERATORS) else attributes(value)


def _restore(value: Any, state: Any) -> None:
    if isinstance(value, np.ndarray):
        if value.flags.writeable:
            value[...] = state
    elif isinstance(value, list | deque):
        value.clear()
        value.extend(state)
    elif isinstance(value, dict | set):
        value.clear()
        value.update(state)
    elif isinstance(value, GENERATORS):
        set_generator_state(value, state)
    elif arrays.can_change(value):
        description, numbers = state
        arrays.from_numpy(description, numbers, value)
    else:
        for name in attributes(value).keys() - state:
            object.__delattr__(value, name)
        for name, item in state.items():
            object.__setattr__(value, name, item)
