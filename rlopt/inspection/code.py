"""What a part's behaviour depends on: its code, and the variables that its code can reach.

State on a class, in a module or in a closure belongs to no one run. Left alone it would leak from
one run into the next, be missing in a worker, and be lost in a resume.
"""

import contextlib
import dis
import functools
import hashlib
import sys
from collections import ChainMap, deque
from collections.abc import Callable, Iterator
from enum import Enum
from pathlib import PurePath
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from rlopt.errors import is_users
from rlopt.inspection.state import (
    ATOMS,
    GENERATORS,
    attributes,
    generator_state,
    is_record,
    restore,
    snapshot,
)

MISSING = object()
WRAPPERS = {
    MethodType: ("__func__", "__self__"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget",),
    functools.cached_property: ("func",),
    functools.partial: ("func", "args", "keywords"),
    type(functools.cache(len)): ("__wrapped__",),
}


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
        name = "cell_contents" if isinstance(self.owner, CellType) else self.name
        if not isinstance(self.owner, dict):
            delattr(self.owner, name) if value is MISSING else setattr(self.owner, name, value)
        elif value is MISSING:
            del self.owner[name]
        else:
            self.owner[name] = value


class Survey:
    """Walks from `root` through attributes, classes, functions and the names that those use. It
    enters only the code in files that `follow` accepts, and knows other code by its name."""

    def __init__(self, root: Any, follow: Callable[[str], bool] = is_users) -> None:
        self.follow = follow
        self.variables: dict[tuple[int, str], Variable] = {}
        self.code: list[Any] = []  # the classes and functions met
        self.seen: dict[int, tuple[int, Any]] = {}
        self.digest = hashlib.sha256(repr(self._walk(root)).encode()).hexdigest()[:12]

    def data(self) -> list[Variable]:
        """The variables that hold no code."""
        return [one for one in self.variables.values() if not _is_code(one.get())]

    def labelled(self) -> dict[str, Variable]:
        """Those of them on classes and in modules, by names that hold in another process."""
        found: dict[str, Variable] = {}
        for kind in filter(self._owns, self.code):  # a class may have gained some since the walk
            self.variables |= {(id(kind), k): Variable(kind, k) for k in vars(kind) if k[0] != "_"}
        for one in self.data():
            if not isinstance(one.owner, CellType):
                label = (
                    f"{one.owner.__name__}.{one.name}" if isinstance(one.owner, type) else one.name
                )
                while label in found:
                    label += "'"
                found[label] = one
        return found

    def variable(self, label: str) -> Variable:
        """It may be one that a class has yet to gain."""
        owner, _, name = label.partition(".")
        kinds = [kind for kind in self.code if self._owns(kind) and kind.__name__ == owner]
        return self.labelled().get(label) or Variable(kinds[0], name)

    @contextlib.contextmanager
    def isolated(self) -> Iterator[None]:
        """Whatever is done to the variables inside this context is undone after it."""
        values = [(one, one.get()) for one in self.data()]
        classes = {kind: set(vars(kind)) for kind in self.code if self._owns(kind)}
        functions = [one for one in self.code if isinstance(one, FunctionType)]
        defaults = [(one.__defaults__, one.__kwdefaults__, vars(one)) for one in functions]
        saved = snapshot([[value for _, value in values], defaults])
        try:
            yield
        finally:
            restore(saved)
            for kind, names in classes.items():
                values += [(Variable(kind, name), MISSING) for name in vars(kind).keys() - names]
            for variable, value in values:
                variable.set(value)

    def _walk(self, value: Any) -> Any:
        """A description that is the same in every process, for values that are."""
        kind = type(value)
        if kind in ATOMS:
            return value
        if isinstance(value, Enum | range | slice | PurePath | np.dtype):
            return repr(value)
        if isinstance(value, np.generic):
            return value.item()
        if kind is tuple or kind in WRAPPERS:
            inner = value if kind is tuple else [getattr(value, name) for name in WRAPPERS[kind]]
            return tuple(map(self._walk, inner))
        if isinstance(value, set | frozenset):
            return sorted(repr(self._walk(item)) for item in value)
        if kind is CodeType:
            return value.co_code, value.co_names, self._walk(value.co_consts)
        if id(value) in self.seen:
            return ("again", self.seen[id(value)][0])
        self.seen[id(value)] = len(self.seen), value
        if isinstance(value, FunctionType | type):
            self.code.append(value)
            return value.__name__, (self._function if kind is FunctionType else self._class)(value)
        if isinstance(value, np.ndarray):
            items = value.tolist() if value.dtype.hasobject else None
            content = self._walk(items) if items else hashlib.sha256(value.tobytes()).digest()
            return value.dtype.str, value.shape, content
        if type(value) in GENERATORS:
            return self._walk(generator_state(value))
        if isinstance(value, dict | list | tuple | deque):
            items = value.items() if isinstance(value, dict) else value
            extra = getattr(value, "default_factory", getattr(value, "maxlen", None))
            return kind.__name__, self._walk(extra), [self._walk(item) for item in items]
        if is_record(value):
            return self._walk(kind), [
                self._walk(item) for item in sorted(attributes(value).items())
            ]
        return getattr(value, "__name__", kind.__name__).partition("rlopt_user_")[0]

    def _owns(self, thing: Any) -> bool:
        """Of a class or a module. One from a notebook, or sent by value, has no file."""
        if not isinstance(thing, type | ModuleType):
            return False
        name = (
            getattr(thing, "__module__", "builtins") if isinstance(thing, type) else thing.__name__
        )
        if name == "__main__" and isinstance(thing, type):  # in a worker, that is a library's file
            return True
        file = getattr(
            thing if type(thing) is ModuleType else sys.modules.get(name), "__file__", ""
        )
        return self.follow(file) if file else name not in sys.stdlib_module_names

    def _class(self, kind: Any) -> Any:
        if not self._owns(kind) or issubclass(kind, Enum):
            return None
        own = [k for k, v in vars(kind).items() if k[:2] != "__" or isinstance(v, FunctionType)]
        # What repeats a parent's very value is left out, as it is when a class is pickled.
        inherited = ChainMap(*(dict(vars(base)) for base in kind.__bases__))
        repeated = {k for k in own if inherited.get(k, MISSING) is vars(kind)[k]}
        self.variables |= {(id(kind), k): Variable(kind, k) for k in sorted(repeated)}
        names = sorted(set(own) - repeated - {"_abc_impl", "_is_protocol"})
        return self._walk(kind.__bases__), self._variables(kind, names)

    def _function(self, function: Any) -> Any:
        code = function.__code__
        file = code.co_filename
        if file == "<dynamic-code>":  # what cloudpickle leaves of it
            file = function.__globals__.get("__file__", file)
        if not self.follow(file):
            return self._walk(getattr(function, "__wrapped__", None))
        variables, names = map(sorted, _names(code))
        found = [self._walk((code, function.__defaults__, function.__kwdefaults__))]
        for owner in function.__globals__, *(function.__closure__ or ()):
            found.append(
                self._variables(owner, variables if isinstance(owner, dict) else [""], names)
            )
        return found

    def _variables(self, owner: Any, names: list[str], dotted: list[str] | None = None) -> Any:
        """`dotted` are the names that could follow a module's, as in `settings.RATE`."""
        found = []
        for name in names:
            variable = self.variables[id(owner), name] = Variable(owner, name)
            if (value := variable.get()) is MISSING or name in ("__name__", "__file__"):
                continue
            found.append((name, self._walk(value)))
            if dotted and type(value) is ModuleType and self._owns(value):
                present = [k for k in dotted if k != name and hasattr(value, k)]
                found.append(self._variables(vars(value), present, present))
        return found


def fingerprint(value: Any) -> str:
    """Equal for values in the same state, down to what their functions have captured."""
    return Survey(value).digest


@functools.lru_cache(4096)
def _names(code: CodeType) -> tuple[set[str], set[str]]:
    """The global variables that it uses, and all its names, those of attributes included."""
    inner = [_names(item) for item in code.co_consts if isinstance(item, CodeType)]
    used = {one.argval for one in dis.get_instructions(code) if one.opname.endswith("_GLOBAL")}
    return used.union(*(g for g, _ in inner)), set(code.co_names).union(*(n for _, n in inner))


def _is_code(value: Any) -> bool:
    return isinstance(value, (FunctionType, type, ModuleType, *WRAPPERS))
