"""A simulator's methods, and all that they can reach, as copies that Numba can compile.

The copies see nothing but what was walked here, so a digest of the walk stands for all their code.
Numbers and arrays on `self` are left out of it: they are data, and changing them compiles nothing.
"""

import builtins
import dis
import functools
import hashlib
import inspect
import linecache
import random
import sys
from enum import Enum, IntEnum
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from rlopt.inspection.state import ATOMS, GENERATORS, is_record
from rlopt.simulators.own.library import SUBSTITUTES
from rlopt.simulators.own.mappings import FrozenDict, position
from rlopt.simulators.own.rewriting import rewritten
from rlopt.simulators.own.simulator import Simulator
from rlopt.simulators.physics import NotCompiled

METHODS = "initial", "transition", "observe"
CHANGING = {"state", "_steps", "np_random", "_np_random", "np_random_seed", "unwrapped"}
LIBRARIES = sys.stdlib_module_names | {"numpy", "numba", "gymnasium", "scipy"}
MOST_ITEMS = 200  # they are searched one by one
Use = tuple[tuple[str, ...], int]  # a variable's name and the attributes after it; the line


class Unsupported(Exception):
    """A value that compiled code cannot use."""


class Translation:
    def __init__(self, simulator: Simulator) -> None:
        self.data: list[Any] = [0]  # never an empty tuple
        self.walked: list[Any] = []  # what the digest is taken of
        self.copies: dict[FunctionType, FunctionType] = {}
        self.names = set(METHODS)  # any that the code might look up on an object
        self.objects: list[tuple[Any, dict[str, Any]]] = [(simulator, {})]  # with their members
        while waiting := [
            (owner, members, name)
            for owner, members in self.objects
            for name in sorted(self.names - members.keys())
        ]:
            for owner, members, name in waiting:
                members[name] = self._member(owner, name)
                self.walked.append((name, members[name] and members[name][0]))
        self.walked.append(
            [(type(value), np.ndim(value), np.asarray(value).dtype) for value in self.data]
        )
        self.digest = hashlib.sha256(repr(self.walked).encode()).hexdigest()[:16]

    def at_method(self, name: str, cause: str) -> str:
        code = self.objects[0][1][name][1].__code__
        return at_line(code.co_filename, code.co_firstlineno, cause)

    def _member(self, owner: Any, name: str) -> tuple[str, Any] | None:
        """Return an attribute's role and value, or None if it cannot be compiled.

        Numba raises an error later if the code does use such an attribute.
        """
        try:
            found = inspect.getattr_static(owner, name)
            if name in CHANGING and isinstance(owner, Simulator):
                return None
            if type(found) is FunctionType and name not in getattr(owner, "__dict__", ()):
                is_ours = name != "observe" and found is vars(Simulator).get(name)
                return None if is_ours or _is_library(found) else ("method", self._function(found))
            if isinstance(found, property) and not _is_library(found.fget):
                return "property", self._function(found.fget)
            value = getattr(owner, name)
            if isinstance(value, bool | int | float | np.number | np.bool_ | np.ndarray):
                self.data.append(_array(value) if isinstance(value, np.ndarray) else _plain(value))
                return "data", len(self.data) - 1
            if is_record(value) and not callable(value):
                if not any(value is known for known, _ in self.objects):
                    self.objects.append((value, {}))
                self.walked.append(at := [value is known for known, _ in self.objects].index(True))
                return "object", at
            return "function" if callable(value) else "constant", self._constant(value, [])
        except (AttributeError, Unsupported):
            return None

    def _function(self, function: Any) -> FunctionType:
        if function in self.copies:
            self.walked.append(list(self.copies).index(function))
            return self.copies[function]
        code = rewritten(function.__code__)
        variables = {"__name__": __name__, "_numpy_": np, "_position_": position}
        cells = {name: CellType() for name in code.co_freevars}
        copy = self.copies[function] = FunctionType(code, variables, None, None, (*cells.values(),))
        description, names, paths = _read(code)
        self.walked.append(description)
        self.names |= names
        scope = vars(builtins) | function.__globals__
        scope |= inspect.getclosurevars(function).nonlocals if cells else {}
        if code is not function.__code__ and (kind := scope.get("__class__")):
            subclasses = [type(owner) for owner, _ in self.objects if isinstance(owner, kind)]
            scope["super"] = super(kind, *subclasses[:1])
        for name in sorted({path[0] for path, _ in paths} & scope.keys()):
            uses = [(path[1:], line) for path, line in paths if path[0] == name]
            try:
                value = self._constant(scope[name], [rest for rest, _ in uses])
            except Unsupported as error:
                line = next((n for rest, n in uses if error.args[1] in rest), uses[0][1])
                raise NotCompiled(at_line(code.co_filename, line, error.args[0])) from None
            variables[name] = value
            if name in cells:
                cells[name].cell_contents = value
        copy.__defaults__ = self._constant(function.__defaults__, [])
        if function.__kwdefaults__:
            copy.__kwdefaults__ = {
                k: self._constant(v, []) for k, v in function.__kwdefaults__.items()
            }
        return copy

    def _constant(self, value: Any, paths: list[tuple[str, ...]], name: str = "") -> Any:
        """Return the value as Numba can use it. The code takes the attributes in `paths` of it."""
        value = getattr(value, "py_func", value) if callable(value) else value  # one from @njit
        if value is random or value is np.random or _is_random_source(value):
            raise Unsupported("compiled code can draw only from `rng`", name)
        if isinstance(value, np.ndarray):
            self.walked.append((value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()))
            return _array(value)
        if isinstance(value, IntEnum) and not any(paths):
            value = value.value
        if type(value) in ATOMS or isinstance(value, np.number | np.bool_):
            self.walked.append(value)
            return _plain(value)
        if type(value) is list and len(value) > 64:
            return self._constant(_array(value), [])
        if type(value) in (tuple, list):
            if type(value) is list and set(map(type, value)) == {int, float}:
                value = list(map(float, value))  # so that any index gives one type
            self.walked.append(len(value))
            return tuple(self._constant(item, []) for item in value)
        if type(value) in (dict, set, frozenset):
            if len(value) > MOST_ITEMS:
                raise Unsupported(f"a compiled dict or set has at most {MOST_ITEMS} items", name)
            items = tuple(value.items() if type(value) is dict else sorted(value, key=repr))
            self.walked.append(type(value))
            return (FrozenDict if type(value) is dict else tuple)(self._constant(items, []))
        if isinstance(value, type) and issubclass(value, tuple) and hasattr(value, "_fields"):
            self.walked.append(value._fields)
            return value
        if callable(value) and _is_library(value):
            self.walked.append((getattr(value, "__module__", ""), value.__name__))
            return SUBSTITUTES.get(id(value), value)
        if type(value) is FunctionType:
            return self._function(value)
        if not paths or not all(paths) or isinstance(value, dict | list | set):
            raise Unsupported(f"Numba cannot use a {type(value).__name__} here", name)
        namespace = ModuleType("namespace")
        for key in sorted({path[0] for path in paths if hasattr(value, path[0])}):
            self.walked.append(key)
            further = [path[1:] for path in paths if path[0] == key]
            setattr(namespace, key, self._constant(getattr(value, key), further, key))
        return namespace


def at_line(file: str, line: int, cause: str) -> str:
    source = linecache.getline(file, line).strip()
    return f"{cause}: {Path(file).name}, line {line}" + (f": {source:.70}" if source else "")


@functools.lru_cache(256)
def _read(code: CodeType) -> tuple[Any, set[str], list[Use]]:
    """Return a description of the code, the attributes it names, and its uses of outer names."""
    inner = [_read(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    names = set().union(*(reading[1] for reading in inner))
    paths = [path for reading in inner for path in reading[2]]
    following = False
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            names.add(step.argval)
            if following:
                paths[-1] = (*paths[-1][0], step.argval), paths[-1][1]
        elif step.opname != "EXTENDED_ARG":
            is_free = step.opname == "LOAD_DEREF" and step.argval in code.co_freevars
            if following := is_free or step.opname == "LOAD_GLOBAL":
                paths.append(((step.argval,), getattr(step.positions, "lineno", 0)))
    constants = [constant for constant in code.co_consts if not isinstance(constant, CodeType)]
    parts = code.co_code, code.co_exceptiontable, code.co_names, code.co_varnames, code.co_freevars
    return (
        (parts, code.co_argcount, repr(constants), [reading[0] for reading in inner]),
        names,
        paths,
    )


def _is_library(function: Any) -> bool:
    """Whether it is known by its name alone."""
    if isinstance(function, np.ufunc):
        return True
    home = str(getattr(function, "__module__", ""))
    if type(function) is FunctionType:
        home = function.__globals__.get("__name__", "")
    library = sys.modules.get(home) if home.partition(".")[0] in LIBRARIES else None
    is_public = getattr(library, getattr(function, "__name__", "?"), None) is function
    return is_public or (library is not None and type(function) is FunctionType)


def _is_random_source(value: Any) -> bool:
    home = getattr(value, "__module__", None) if callable(value) else ""
    from_module = str(home).startswith(("random", "numpy.random"))
    return from_module or isinstance(getattr(value, "__self__", value), GENERATORS)


def _plain(number: Any) -> Any:
    if type(number) is int and not -(2**63) <= number < 2**63 or isinstance(number, np.float16):
        raise Unsupported("Numba has no such number", "")
    return number.value if isinstance(number, Enum) else number


def _array(values: Any) -> Any:
    """A copy that cannot be written to: a simulator remembers nothing but its state."""
    try:
        array = np.array(values, order="C")
    except ValueError:
        array = np.array(None)
    if array.dtype.kind not in "fiub" or array.dtype == np.float16:
        raise Unsupported("Numba needs an array of numbers here", "")
    array.flags.writeable = False
    return array
