"""An object's attributes as JSON and plain arrays, and back. Unlike pickle, it stores no code."""

import copy
import functools
import inspect
import logging
import random
from collections import deque
from collections.abc import Iterable, Mapping
from enum import Enum
from pathlib import PurePath
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from rlopt.errors import UserError
from rlopt.guests import arrays as guests
from rlopt.inspection.state import (
    GENERATORS,
    attributes,
    contents,
    generator_state,
    is_record,
    set_generator_state,
)

# These, and functions, are left to the constructor.
FIXED = (type, np.ufunc, ModuleType, logging.Logger, functools.partial, bytes, complex, frozenset,
         range, slice, PurePath, np.dtype)  # fmt: skip
WHAT_CAN_BE_SAVED = (
    "Keep state in numbers, text, arrays, lists, dicts, random generators, or objects of those."
)
NEW_GENERATOR = np.random.default_rng, np.random.RandomState, random.Random


def encode(
    root: Any, arrays: dict[str, Any], others: Iterable[Any] = (), prefix: str = "array"
) -> Any:
    """The value as something that JSON can hold. Its arrays are added to `arrays`, under keys
    that begin with `prefix`. The `others` are objects that it may refer to, saved elsewhere."""
    seen: dict[int, tuple[int, Any]] = {}  # so that two names for one thing stay one thing
    elsewhere = set(map(id, others)) - {id(root)}

    def walk(value: Any, name: str) -> Any:
        kind = type(value).__name__
        if isinstance(value, Enum):
            return ["enum", walk(value.value, name), kind]
        if isinstance(value, np.generic):
            arrays[key := f"{prefix}{len(arrays)}"] = np.asarray(value)
            return ["scalar", key]
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, tuple | set) and not guests.kind_of(value):
            items = [walk(item, name) for item in value]
            return ["set", items] if isinstance(value, set) else ["tuple", items, kind]
        is_code = inspect.isroutine(value) or guests.is_jitted(value)
        if is_code or isinstance(value, FIXED) or id(value) in elsewhere:
            return ["code", getattr(value, "__name__", "")]
        if id(value) in seen:
            return ["again", seen[id(value)][0]]
        seen[id(value)] = len(seen), value
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            arrays[key := f"{prefix}{len(arrays)}"] = value
            return ["array", key]
        if guests.kind_of(value):
            key = f"{prefix}{len(arrays)}"
            description, arrays[key] = guests.to_numpy(value)
            own = getattr(value, "__dict__", {}) if guests.can_change(value) else {}
            return ["guest", [key, description, {k: walk(v, name) for k, v in own.items()}]]
        if type(value) in (list, deque):
            return [kind, [walk(item, name) for item in value], getattr(value, "maxlen", None)]
        if isinstance(value, dict):
            if any(type(key) is int and key in seen for key in value):
                raise unsaveable(name)  # That key is an `id`, which another process will not share.
            return ["dict", [[walk(key, name), walk(item, name)] for key, item in value.items()]]
        if type(value) in GENERATORS:
            return ["generator", walk(generator_state(value), name), GENERATORS.index(type(value))]
        if is_record(value) and _is_plain_python(type(value)):
            return [
                "object",
                {key: walk(item, key) for key, item in attributes(value).items()},
                kind,
            ]
        raise unsaveable(name)

    return walk(root, "")


def decode(
    root: Any,
    arrays: Mapping[str, Any],
    built: Any,
    code: Iterable[Any] = (),
    models: Iterable[Any] = (),
) -> Any:
    """Undo `encode`, by filling in `built`, a new object.

    The only classes and functions that this will use are those that `built` holds, and those in
    `code`. An object that `built` lacks is made by copying one of the same class in `models`, if
    there is one, since that has the functions which its constructor gave it.
    """
    seen: list[Any] = []
    code = list(code)
    beside = [
        near for item in code if isinstance(item, type) for near in guests.classes_beside(item)
    ]
    known = {item.__name__: item for item in [*beside, *code] if item.__name__ != "<lambda>"}
    by_class = {type(model).__name__: model for model in contents([*models]) if is_record(model)}

    def keep(value: Any) -> Any:
        seen.append(value)
        return value

    def walk(tree: Any, fresh: Any, name: str) -> Any:
        if not isinstance(tree, list):
            return tree
        form, content, detail = tree[0], tree[1], tree[2] if tree[2:] else None
        if form == "object" and detail in by_class and detail != type(fresh).__name__:
            fresh = copy.deepcopy(by_class[detail])
        kind: Any = type(fresh) if detail in (None, type(fresh).__name__) else known.get(detail)
        if form == "again":
            return seen[content]
        if form in ("array", "scalar"):
            return keep(arrays[content].copy()) if form == "array" else arrays[content][()]
        if form == "guest":
            key, description, own = content
            is_taken = any(fresh is earlier for earlier in seen)
            value = keep(guests.from_numpy(description, arrays[key], None if is_taken else fresh))
            for key, item in own.items():
                vars(value)[key] = walk(item, vars(value).get(key), name)
            return value
        if form in ("tuple", "set", "list", "deque"):
            inside = dict(enumerate(fresh)) if isinstance(fresh, list | tuple | deque) else {}
            items = (walk(item, inside.get(i), name) for i, item in enumerate(content))
            if form in ("tuple", "set"):
                return set(items) if form == "set" else getattr(kind, "_make", tuple)(items)
            sequence = keep([] if form == "list" else deque(maxlen=detail))
            sequence.extend(items)
            return sequence
        if form == "dict":
            table = keep(fresh if isinstance(fresh, dict) else {})  # a defaultdict stays one
            before, new = dict(table), getattr(table, "default_factory", None) or type(None)
            table.clear()
            for saved_key, item in content:
                key = walk(saved_key, None, name)
                table[key] = walk(item, before[key] if key in before else new(), name)
            return table
        if form == "generator":
            generator = keep(
                fresh if isinstance(fresh, GENERATORS) else NEW_GENERATOR[detail or 0]()
            )
            set_generator_state(generator, walk(content, None, name))
            return generator
        if form == "enum" and isinstance(kind, type) and issubclass(kind, Enum):
            return kind(walk(content, None, name))
        if form == "code" and fresh is not None and getattr(fresh, "__name__", "") == content:
            return fresh
        if form == "code" and content in known:
            return known[content]
        if form == "object" and isinstance(kind, type):
            record = keep(fresh if type(fresh) is kind else object.__new__(kind))
            if is_record(record):
                for key, item in content.items():  # Setting one attribute may build a later one.
                    object.__setattr__(record, key, walk(item, attributes(record).get(key), key))
                return record
        raise unsaveable(name)

    return walk(root, built, "")


def _is_plain_python(kind: type) -> bool:
    """A class written in C, such as a tensor's, keeps state outside its attributes."""
    bases = [] if kind is SimpleNamespace else kind.__mro__[:-1]
    return not any(inspect.isbuiltin(vars(base).get("__new__")) for base in bases)


class Unsaveable(UserError):
    """A checkpoint cannot hold this attribute."""

    attribute = ""


def unsaveable(name: str) -> Unsaveable:
    error = Unsaveable(
        f"a checkpoint cannot hold the attribute {name!r} so that it comes back as it is. "
        + WHAT_CAN_BE_SAVED
    )
    error.attribute = name
    return error
