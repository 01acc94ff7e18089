"""Remember the result of a check on some code, for as long as nobody replaces any of that code."""

import functools
import operator
import sys
from collections.abc import Callable, Hashable, Iterable
from itertools import chain
from types import FunctionType, ModuleType
from typing import Any, TypeVar

from rlopt.errors import is_users
from rlopt.inspection.state import CONTAINERS, is_record

# A function's behaviour changes if one of these is replaced, as IPython's autoreload does.
REPLACEABLE = operator.attrgetter("__code__", "__defaults__", "__kwdefaults__")
PLAIN = "builtins", "copy", "typing", "types", "numpy"  # other callables that Gymnasium uses
REMEMBERED = 256  # results of checks, at most

Result = TypeVar("Result")


class CheckCache:
    """This watches every name in some modules and in the classes that they define.

    It forgets its results as soon as one of those names stands for another object.
    """

    def __init__(self, modules: Callable[[], Iterable[ModuleType]]) -> None:
        self.modules = modules
        self.namespaces: list[Any] = []
        self.functions: list[FunctionType] = []
        self.seen: list[Any] = [None]
        self.results: dict[Hashable, Any] = {}

    def result(self, key: Hashable, check: Callable[[], Result]) -> Result:
        """Return what `check` returns. `key` must cover whatever else that depends on."""
        now = self._watched_objects()
        if len(now) != len(self.seen) or not all(map(operator.is_, now, self.seen)):
            self._start_afresh()
        return self._remembered(key, check)

    def result_or_check(self, key: Hashable, check: Callable[[], Result]) -> Result:
        """Do as `result` does, but check again if the code could have changed without notice.

        It could if it holds a list or an object, or if any of it is the user's own.
        """
        if self.result("settled", lambda: all(map(_cannot_change_unseen, self.variables()))):
            return self._remembered(key, check)
        return check()

    def variables(self) -> list[Any]:
        """Return the values that it watches, without those that Python itself puts there."""
        pairs = chain.from_iterable(namespace.items() for namespace in self.namespaces)
        return [
            value
            for name, value in pairs
            if not name.startswith("__") or (callable(value) and "annotate" not in name)
        ]

    def _remembered(self, key: Hashable, check: Callable[[], Result]) -> Result:
        if key not in self.results:
            if len(self.results) == REMEMBERED:
                self.results.clear()
            self.results[key] = check()
        return self.results[key]

    def _watched_objects(self) -> list[Any]:
        values = chain.from_iterable([namespace.values() for namespace in self.namespaces])
        return [*values, *chain.from_iterable(map(REPLACEABLE, self.functions))]

    def _start_afresh(self) -> None:
        self.namespaces = [vars(module) for module in self.modules()]
        names = {namespace["__name__"] for namespace in self.namespaces}
        classes = [value for value in self.variables() if isinstance(value, type)]
        self.namespaces += [vars(kind) for kind in classes if kind.__module__ in names]
        self.functions = [value for value in self.variables() if type(value) is FunctionType]
        self.seen = self._watched_objects()
        self.results = {}


@functools.cache
def checks_on(kind: type) -> CheckCache:
    """Return a cache that watches a Gymnasium class's module, its parents' and its helpers'."""
    modules = [parent.__module__ for parent in kind.__mro__]
    names = [name for name in modules if name.startswith("gymnasium.")]
    names += [f"{name.rpartition('.')[0]}.utils" for name in names[:1]]
    return CheckCache(lambda: filter(None, map(sys.modules.get, names)))


def is_unedited(kind: type) -> bool:
    """Say whether every function that one of Gymnasium's classes can call is Gymnasium's own."""
    if not kind.__module__.startswith("gymnasium.envs."):
        return False
    checks = checks_on(kind)
    return checks.result("unedited", lambda: all(map(_is_original, checks.variables())))


def _cannot_change_unseen(value: Any) -> bool:
    if isinstance(value, FunctionType):
        file = value.__code__.co_filename
        is_from_dataclass = file == "<string>" and value.__name__ in ("__init__", "__eq__")
        return is_from_dataclass or not is_users(file)
    if isinstance(value, ModuleType):
        file = getattr(value, "__file__", None) or ""
        return not (file and is_users(file))
    if isinstance(value, CONTAINERS):
        return False
    return isinstance(value, type) or not is_record(value)


def _is_original(value: Any) -> bool:
    if type(value) is FunctionType:
        home = value.__globals__.get("__name__", "").partition(".")[0]
        if home == "functools" and hasattr(value, "__wrapped__"):
            return _is_original(value.__wrapped__)
        return home == "gymnasium" or home in PLAIN
    if isinstance(value, staticmethod | classmethod | property):
        return _is_original(value.fget if isinstance(value, property) else value.__func__)
    library = str(type(value).__module__).partition(".")[0]
    is_code = callable(value) or hasattr(value, "__get__")
    return not is_code or isinstance(value, type) or library in PLAIN
