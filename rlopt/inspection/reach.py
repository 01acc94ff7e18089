"""Find the classes, functions and shared variables that a part can reach.

A variable on a class, in a module or in a closure belongs to no one run. Left alone, it would leak
from a trial into the run, would not be seeded, and would be lost in a resume.
"""

import contextlib
import functools
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from rlopt.errors import is_users
from rlopt.inspection.pickling import CACHED_FUNCTION, ModuleCopy, globals_needed
from rlopt.inspection.state import ATOMS, attributes, is_record, restore, snapshot

MISSING = object()  # the value of a variable that has not been assigned

# For each kind of object that wraps a function, these are the attributes that it holds.
WRAPPERS = {
    MethodType: ("__func__", "__self__"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget",),
    functools.cached_property: ("func",),
    functools.partial: ("func", "args", "keywords"),
    CACHED_FUNCTION: ("__wrapped__",),
}
MODULES = ModuleType, ModuleCopy

# Python itself adds these to classes, some of them only once it is asked for them.
PYTHONS_OWN = ("_abc_impl", "_is_protocol", "__annotate__", "__annotate_func__")


class Variable(NamedTuple):
    owner: Any  # a class, a module's globals, or a closure's cell
    name: str

    def get(self) -> Any:
        if isinstance(self.owner, CellType):
            with contextlib.suppress(ValueError):
                return self.owner.cell_contents
            return MISSING
        namespace = self.owner if isinstance(self.owner, dict) else vars(self.owner)
        return namespace.get(self.name, MISSING)

    def set(self, value: Any) -> None:
        if value is self.get():
            return
        if isinstance(self.owner, dict):
            if value is MISSING:
                del self.owner[self.name]
            else:
                self.owner[self.name] = value
        elif value is MISSING:
            delattr(self.owner, self.name)
        else:
            setattr(self.owner, self.name, value)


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
        """Return the data on classes and in modules, by labels that hold in another process."""
        for kind in self.classes:  # A class may have gained attributes since the walk.
            self._add(kind, [name for name in vars(kind) if not name.startswith("_")])
        found: dict[str, Variable] = {}
        for variable in self.data():
            if isinstance(variable.owner, CellType):
                continue
            label = variable.name
            if isinstance(variable.owner, type):
                label = f"{variable.owner.__name__}.{label}"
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
        return Variable(next(kind for kind in self.classes if kind.__name__ == owner), name)

    @contextlib.contextmanager
    def restored_afterwards(self) -> Iterator[None]:
        """Undo, at the end of this context, whatever was done to the variables inside it."""
        values = [(variable, variable.get()) for variable in self.data()]
        names = {kind: set(vars(kind)) for kind in self.classes}
        on_functions = [(f.__defaults__, f.__kwdefaults__, vars(f)) for f in self.functions]
        saved = snapshot([[value for _, value in values], on_functions])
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

    def _inside(self, value: Any) -> Iterable[Any]:
        """Note a value, and return what the walk is to visit from there."""
        if type(value) is FunctionType:
            return self._inside_function(value)
        if isinstance(value, type):
            return self._inside_class(value)
        if isinstance(value, MODULES):
            return self._inside_module(value)
        if type(value) in WRAPPERS:
            return [getattr(value, name) for name in WRAPPERS[type(value)]]
        if isinstance(value, dict):
            return [getattr(value, "default_factory", None), *value.values()]
        if isinstance(value, list | tuple | deque):
            return [type(value), *value]
        if isinstance(value, Enum):
            return [type(value)]
        if is_record(value):
            held = attributes(value)
            return [type(value), *(held[name] for name in sorted(held))]
        return []

    def _inside_function(self, function: FunctionType) -> list[Any]:
        if not self.follow(function.__code__.co_filename):
            self.outside.append(function)
            return [getattr(function, "__wrapped__", None)]
        self.functions.append(function)
        values = [function.__defaults__, function.__kwdefaults__]
        values += self._add(function.__globals__, globals_needed(function.__code__))
        for cell in function.__closure__ or ():
            values += self._add(cell, ["cell_contents"])
        return values

    def _inside_class(self, kind: type) -> list[Any]:
        if issubclass(kind, Enum) or not self._follows_class(kind):
            self.outside.append(kind)
            return []
        self.classes.append(kind)
        names = [
            name
            for name, value in vars(kind).items()
            if name not in PYTHONS_OWN and (name[:2] != "__" or type(value) is FunctionType)
        ]
        return [*kind.__bases__, *self._add(kind, sorted(names))]

    def _inside_module(self, module: Any) -> list[Any]:
        """Only a user's module is entered whole. A library's would lead on to all of it."""
        file = vars(module).get("__file__")
        if not (file and is_users(file) and self.follow(file)):
            return []
        self.modules.append(module)
        return self._add(vars(module), sorted(name for name in vars(module) if name[:2] != "__"))

    def _follows_class(self, kind: type) -> bool:
        """A class from a notebook has no file, nor has a copy whose module is not loaded."""
        name = getattr(kind, "__module__", "builtins")
        if name == "__main__":  # In a worker, the file of that module is a library's.
            return True
        file = getattr(sys.modules.get(name), "__file__", None)
        return self.follow(file) if file else name not in sys.stdlib_module_names

    def _add(self, owner: Any, names: Iterable[str]) -> list[Any]:
        """Note these variables, and return their values."""
        variables = [Variable(owner, name) for name in names]
        for variable in variables:
            self._variables.setdefault((id(owner), variable.name), variable)
        return [variable.get() for variable in variables]


def _is_code(value: Any) -> bool:
    return isinstance(value, (FunctionType, type, *MODULES, *WRAPPERS))
