"""A fingerprint is a nested tuple that is equal for two values just if they are in one state."""

import ast
import hashlib
from collections import deque
from collections.abc import Callable, Collection, Hashable
from enum import Enum
from pathlib import PurePath
from types import CodeType, FunctionType
from typing import Any

import cloudpickle
import numpy as np

from rlopt.guests import arrays
from rlopt.inspection.reach import MODULES, WRAPPERS, Reach
from rlopt.inspection.source import definitions_of
from rlopt.inspection.state import ATOMS, GENERATORS, attributes, generator_state, is_record
from rlopt.inspection.variables import MISSING, Variable

# This says what stands for a function's code in a fingerprint. There are three choices below.
Identify = Callable[[CodeType], Hashable]


def by_equality(code: CodeType) -> Hashable:
    """Leave it to Python to compare two functions' code. This works within one process."""
    return code


def by_place(code: CodeType) -> Hashable:
    """Know code by where it was defined, which is enough if the files are known to be the same."""
    return PurePath(code.co_filename).name, code.co_firstlineno


def by_source(code: CodeType) -> Hashable:
    """Know code by its text, wherever that stands in its script or its notebook cell."""
    if trees := definitions_of(code):
        return "".join(ast.unparse(tree) for tree in trees)  # without comments or layout
    # Code that was typed at a prompt has no text, so its pickled form has to do.
    return cloudpickle.dumps(code.replace(co_firstlineno=1, co_linetable=b""))


def fingerprint(value: Any, identify: Identify = by_equality) -> Hashable:
    """Describe a value, down to what its functions have captured. A class counts by its name."""
    return _Describer(identify).describe(value)


def program_fingerprint(
    root: Any,
    reach: Reach,
    identify: Identify = by_equality,
    packages: Collection[PurePath] = (),
) -> Hashable:
    """Describe a value together with all the code and variables that it was found to reach.

    A path into one of the folders in `packages` counts the same wherever that folder is.
    """
    describer = _Describer(identify, packages)
    variables = [
        (variable.name, describer.describe(variable.get()))
        for variable in reach.variables()
        if variable.get() is not MISSING and not _repeats_a_parent(variable)
    ]
    bases = [describer.describe([kind, *kind.__bases__]) for kind in reach.classes]
    return describer.describe(root), tuple(bases), tuple(variables)


def digest(description: Hashable) -> str:
    """Shorten a fingerprint, unless it was made `by_equality`, to a text that can be stored."""
    return hashlib.sha256(repr(description).encode()).hexdigest()[:12]


class _Describer:
    def __init__(self, identify: Identify, packages: Collection[PurePath] = ()) -> None:
        self.identify = identify
        self.packages = packages
        self.seen: dict[int, tuple[int, Any]] = {}  # Holding a value keeps its id from reuse.

    def describe(self, value: Any) -> Hashable:
        kind = type(value)
        if self.packages and isinstance(value, str | PurePath) and PurePath(value).is_absolute():
            path = PurePath(value)
            for package in filter(path.is_relative_to, self.packages):
                return "path", package.name, *path.relative_to(package).parts
        if isinstance(value, np.generic):
            return repr(value.item())
        if kind in ATOMS or isinstance(value, Enum | range | slice | PurePath | np.dtype):
            return repr(value)
        if kind is tuple:
            return self._each(value)
        if kind in WRAPPERS:
            return self._each(getattr(value, name) for name in WRAPPERS[kind])
        if isinstance(value, set | frozenset):
            return tuple(sorted(repr(self.describe(item)) for item in value))
        if isinstance(value, (type, *MODULES)):
            return _name(value)
        if arrays.kind_of(value) and not arrays.can_change(value):  # Sharing it means nothing.
            return self._content(value)
        if id(value) in self.seen:
            return "again", self.seen[id(value)][0]
        self.seen[id(value)] = len(self.seen), value
        return arrays.kind_of(value) or kind.__name__, self._content(value)

    def _content(self, value: Any) -> Hashable:
        if type(value) is FunctionType:
            held: list[Any] = [value.__defaults__, value.__kwdefaults__]
            held += [Variable(cell, "cell_contents").get() for cell in value.__closure__ or ()]
            return value.__name__, self.identify(value.__code__), self._each(held)
        if isinstance(value, np.ndarray):
            if value.dtype.hasobject:
                return value.shape, self._each(value.flat)
            return value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).digest()
        if arrays.kind_of(value):
            description, numbers = arrays.to_numpy(value)
            return tuple(description), self._content(numbers)
        if type(value) in GENERATORS:
            return self.describe(generator_state(value))
        if isinstance(value, dict):
            return self.describe(getattr(value, "default_factory", None)), self._each(value.items())
        if isinstance(value, list | tuple | deque):
            return getattr(value, "maxlen", None), self._each(value)
        if is_record(value):
            return self._each(sorted(attributes(value).items()))
        return _name(value)

    def _each(self, values: Any) -> Hashable:
        return tuple(self.describe(value) for value in values)


def _name(value: Any) -> str:
    """Leave out the end of a user's module's name, which depends on the folder that it is in."""
    return str(getattr(value, "__name__", "")).partition("rlopt_user_")[0]


def _repeats_a_parent(variable: Variable) -> bool:
    """A class's copy does not have an attribute whose very value its parent has too."""
    parents = variable.owner.__bases__ if isinstance(variable.owner, type) else ()
    return any(vars(parent).get(variable.name, MISSING) is variable.get() for parent in parents)
