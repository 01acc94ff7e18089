"""Pickle users' code so that every load gives a copy that shares nothing with the original."""

import contextlib
import functools
import io
import marshal
import pickle
from collections.abc import Collection
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

CACHED_FUNCTION = type(functools.cache(len))


def dumps(value: Any, modules: Collection[ModuleType]) -> bytes:
    """Pickle a value with the code that it needs from these modules, and from any notebook.

    Other modules are referred to by name, as usual.
    """
    registered = cloudpickle.list_registry_pickle_by_value()
    file = io.BytesIO()
    with contextlib.ExitStack() as stack:
        for module in set(modules):
            if module.__name__ not in registered:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        _Pickler(file, modules).dump(value)
    return file.getvalue()


@functools.lru_cache(4096)
def globals_needed(code: CodeType) -> list[str]:
    """Return the names of the global variables that cloudpickle would send with this code."""
    cells = tuple(CellType() for _ in code.co_freevars)
    function = FunctionType(code, _EveryName(__name__="__main__"), closure=cells)
    copy = pickle.loads(cloudpickle.dumps(function))
    return sorted(name for name in copy.__globals__ if not name.startswith("__"))


class _EveryName(dict[str, Any]):
    """These globals claim to hold every variable, even one that the code has yet to assign."""

    def __contains__(self, name: object) -> bool:
        return True

    def __missing__(self, name: str) -> None:
        return None


class ModuleCopy:
    """This stands for a module. Its attributes are the very globals of that module's functions."""

    def __init__(self, variables: dict[str, Any]) -> None:
        self.__dict__ = variables


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, modules: Collection[ModuleType]) -> None:
        super().__init__(file)
        self.modules = {module.__name__: module for module in modules}

    def reducer_override(self, value: Any) -> Any:
        if type(value) is CodeType:  # cloudpickle would drop the file's name, which errors show.
            return marshal.loads, (marshal.dumps(value),)
        if type(value) is CACHED_FUNCTION and value.__module__ in (*self.modules, "__main__"):
            raise pickle.PicklingError("a copy of a cached function would lose its cache")
        if type(value) is ModuleType and self.modules.get(value.__name__) is value:
            return self._reduced_module(value)
        reduced = super().reducer_override(value)
        if isinstance(value, type) and isinstance(reduced, tuple) and len(reduced) > 2:
            return _untracked(reduced)
        return reduced

    def _reduced_module(self, module: ModuleType) -> Any:
        """cloudpickle would give the module other variables than its functions see."""
        shared_globals = self.globals_ref.setdefault(id(vars(module)), {})
        names = [name for name in vars(module) if not name.startswith("__")]
        variables = {name: vars(module)[name] for name in ["__name__", *names]}
        variables["__file__"] = vars(module).get("__file__")
        variables["__path__"] = list(vars(module).get("__path__", ()))
        return ModuleCopy, (shared_globals,), variables


def _untracked(reduced: tuple[Any, ...]) -> tuple[Any, ...]:
    """Drop the id by which cloudpickle would hand back a class that the process already has."""
    make_class, (*description, _tracking_id, extra), *rest = reduced
    return make_class, (*description, None, extra), *rest
