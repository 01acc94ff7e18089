"""Find the classes, functions and shared variables that a part can reach.

A variable on a class, in a module or in a closure belongs to no one run. Left alone, it would leak
from a trial into the run, would not be seeded, and would be lost in a resume.
"""

import contextlib
import functools
import gc
import importlib.util
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from types import BuiltinMethodType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

from rlopt.errors import is_users
from rlopt.inspection import source, variables
from rlopt.inspection.pickling import CACHED_FUNCTION, ModuleCopy, globals_needed
from rlopt.inspection.state import (
    ATOMS,
    GENERATORS,
    GLOBAL_GENERATORS,
    attributes,
    contents,
    is_record,
    restore,
    snapshot,
)
from rlopt.inspection.variables import Variable

# For each kind of object that wraps a function, these are the attributes that it holds.
WRAPPERS = {
    MethodType: ("__func__", "__self__"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset"),
    functools.cached_property: ("func",),
    functools.partial: ("func", "args", "keywords"),
    CACHED_FUNCTION: ("__wrapped__",),
}
MODULES = ModuleType, ModuleCopy

# Python itself adds these to classes, some of them only once it is asked for them.
PYTHONS_OWN = ("_abc_impl", "_is_protocol", "__annotate__", "__annotate_func__")


class Reach:
    """This walks from `root` through attributes, classes, functions and the variables they use.

    It enters only the code in files that `follow` accepts, which by default are the user's.
    """

    def __init__(self, root: Any, follow: Callable[[str], bool] = is_users) -> None:
        self.follow = follow
        self.classes: list[type] = []  # those that were entered
        self.functions: list[FunctionType] = []
        self.modules: list[Any] = []
        self.outside: list[Any] = []  # the classes and functions that were met, but not entered
        self.imported_late: list[ModuleType] = []  # the user's, by an import inside a function
        self.caches: list[Any] = []  # the user's functions under functools.cache
        self._variables: dict[tuple[int, str], Variable] = {}

        seen = set()
        waiting = [root]
        for value in waiting:
            if type(value) not in ATOMS and id(value) not in seen:
                seen.add(id(value))
                waiting += self._inside(value)

    @property
    def code(self) -> list[Any]:
        """Return every class and function that was met."""
        return [*self.classes, *self.functions, *self.outside]

    def variables(self) -> list[Variable]:
        return list(self._variables.values())

    def data(self) -> list[Variable]:
        """Return the variables that hold no code."""
        return [variable for variable in self.variables() if not _is_code(variable.get())]

    def labelled(self) -> dict[str, Variable]:
        """Return the variables that hold data, by labels that hold in another process."""
        for kind in self.classes:  # A class may have gained attributes since the walk.
            self._add(variables.of_a_class(kind, name) for name in _own_names(kind))
        found: dict[str, Variable] = {}
        for variable in self.data():
            label = variable.label
            while label in found:
                label += "'"
            found[label] = variable
        return found

    def variable(self, label: str) -> Variable:
        """Return the variable with this label, which may be one that a class has yet to gain."""
        labelled = self.labelled()
        if label in labelled:
            return labelled[label]
        owner, _, name = label.partition(".")
        kinds = [kind for kind in self.classes if kind.__name__ == owner]
        if not kinds or name.startswith("__"):
            raise KeyError(label)
        return variables.of_a_class(kinds[0], name)

    @contextlib.contextmanager
    def restored_afterwards(self) -> Iterator[None]:
        """Undo, at the end of this context, whatever was done to the variables inside it."""
        values = [(variable, variable.get()) for variable in self._data_at_first]
        names = {kind: set(vars(kind)) for kind in self.classes}
        saved = snapshot([value for _, value in values])
        try:
            yield
        finally:
            restore(saved)
            for variable, value in values:
                variable.set(value)
            for kind, known in names.items():
                for added in vars(kind).keys() - known:
                    if not added.startswith("__"):
                        delattr(kind, added)
            # Cached data is kept, since it may be slow to load. A cached generator has moved on.
            for cache in filter(_holds_a_generator, self.caches):
                cache.cache_clear()

    @functools.cached_property
    def _data_at_first(self) -> list[Variable]:
        """Sorting data from code is slow, and a comparison restores the same after every run."""
        return self.data()

    def hidden_generators(self) -> list[str]:
        """Name the functions that draw from a generator which no variable holds directly."""
        known = {id(value) for value in contents([v.get() for v in self.data()])}
        known |= {id(module.random.__self__) for module in GLOBAL_GENERATORS}  # seeded each update
        names = [cache.__name__ for cache in self.caches if _holds_a_generator(cache)]
        for variable in self.variables():
            owner = getattr(variable.get(), "__self__", None)  # as in `draw = rng.random`
            if isinstance(owner, GENERATORS) and id(owner) not in known:
                names.append(variable.label)
        return names

    def _inside(self, value: Any) -> Iterable[Any]:
        """Note a value, and return what the walk is to visit from there."""
        if type(value) is FunctionType:
            return self._inside_function(value)
        if isinstance(value, type):
            return self._inside_class(value)
        if isinstance(value, MODULES):
            return self._inside_module(value)
        if type(value) is CACHED_FUNCTION and _is_users_function(value.__wrapped__):
            self.caches.append(value)
        if type(value) in WRAPPERS:
            return [getattr(value, name) for name in WRAPPERS[type(value)]]
        if isinstance(value, dict | MappingProxyType):
            return [getattr(value, "default_factory", None), *value.values()]
        if isinstance(value, list | tuple | deque):
            return [type(value), *value]
        if isinstance(value, Enum):
            return [type(value)]
        if isinstance(value, np.vectorize):
            return [value.pyfunc]
        if is_record(value):
            held = attributes(value)
            return [type(value), *(held[name] for name in sorted(held))]
        if callable(value) and not isinstance(value, BuiltinMethodType):
            return [getattr(value, "__wrapped__", None)]  # as under numba.njit
        return []

    def _inside_function(self, function: FunctionType) -> list[Any]:
        if not self.follow(function.__code__.co_filename):
            self.outside.append(function)
            # A library's decorator keeps the user's functions in one of these attributes.
            return [getattr(function, name, None) for name in ("__wrapped__", "registry")]
        self.functions.append(function)
        names = globals_needed(function.__code__)
        values = self._add(variables.of_a_module(function.__globals__, name) for name in names)
        on_the_function = variables.of_a_function(function)
        if not _is_users_function(function):  # Most of these are empty, and watching them is slow.
            return values + self._add(found for found in on_the_function if _is_filled(found.get()))
        late = _users_modules_imported_by(function)
        self.imported_late += late
        return [*values, *self._add(on_the_function), *late]

    def _inside_class(self, kind: type) -> list[Any]:
        if issubclass(kind, Enum) or not self._follows_class(kind):
            self.outside.append(kind)
            return []
        self.classes.append(kind)
        values = self._add(variables.of_a_class(kind, name) for name in _own_names(kind))
        return [*kind.__bases__, *values]

    def _inside_module(self, module: Any) -> list[Any]:
        """Only a user's module is entered whole. A library's would lead on to all of it."""
        place = place_of(module)
        if not (place and is_users(place) and self.follow(place)):
            return []
        self.modules.append(module)
        names = sorted(name for name in vars(module) if not name.startswith("__"))
        return self._add(variables.of_a_module(vars(module), name) for name in names)

    def _follows_class(self, kind: type) -> bool:
        """A class from a notebook has no file, nor has a copy whose module is not loaded."""
        name = getattr(kind, "__module__", "builtins")
        if name == "__main__":  # In a worker, the file of that module is a library's.
            return True
        file = getattr(sys.modules.get(name), "__file__", None)
        return self.follow(file) if file else name not in sys.stdlib_module_names

    def _add(self, found: Iterable[Variable]) -> list[Any]:
        """Note these variables, and return their values."""
        values = []
        for variable in found:
            self._variables.setdefault((id(variable.owner), variable.name), variable)
            values.append(variable.get())
        return values


def place_of(module: Any) -> str | None:
    """Return a module's file, or the folder of a package that has no __init__.py."""
    return vars(module).get("__file__") or next(iter(vars(module).get("__path__", ())), None)


def _own_names(kind: type) -> list[str]:
    """Return the names of a class's own methods and variables."""
    return sorted(
        name
        for name, value in vars(kind).items()
        if name not in PYTHONS_OWN and (not name.startswith("__") or type(value) is FunctionType)
    )


def _holds_a_generator(cache: Any) -> bool:
    held = [item for item in gc.get_referents(cache) if item is not vars(cache)]
    return any(isinstance(value, GENERATORS) for value in contents(held))


def _is_filled(value: Any) -> bool:
    return value is not None and not (type(value) is dict and not value)


def _is_users_function(function: Any) -> bool:
    return type(function) is FunctionType and is_users(function.__code__.co_filename)


def _users_modules_imported_by(function: FunctionType) -> list[ModuleType]:
    """Import now those of the user's modules that this function would import when it is called."""
    package = function.__globals__.get("__package__")
    modules = []
    for tree in source.definitions_of(function.__code__):
        for name in source.imported_names(tree, package):
            with contextlib.suppress(Exception):  # It is no module, or its own import will fail.
                spec: Any = importlib.util.find_spec(name.partition(".")[0])
                place = spec.origin or spec.submodule_search_locations[0]
                if spec.origin not in ("built-in", "frozen") and is_users(place):
                    modules.append(importlib.import_module(name))
    return modules


def _is_code(value: Any) -> bool:
    return isinstance(value, (FunctionType, type, *MODULES, *WRAPPERS))
