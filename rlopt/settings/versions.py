"""Tell one version of the user's code from another, so that saved work never mixes two.

Code in a file is known by that file's hash. A running script or a notebook is edited between calls
as a matter of course, so code in one of those is known by its own text and its own numbers.
"""

import functools
import numbers
import re
import sys
import time
from collections import defaultdict
from collections.abc import Hashable
from enum import Enum, EnumType
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from rlopt.errors import IMPORTED_AT
from rlopt.inspection.fingerprints import by_source, digest, fingerprint, program_fingerprint
from rlopt.inspection.reach import Reach
from rlopt.inspection.state import attributes, is_record
from rlopt.settings.parts import is_anonymous
from rlopt.settings.setup import Setup
from rlopt.settings.user_files import (
    file_of,
    hash_as_loaded,
    hash_of_files,
    imported_by,
    neighbours,
)

DEEPEST = 6  # containers and objects inside each other, in which numbers are looked for


def users_files(reach: Reach, beside_the_script: bool = True) -> dict[str, Path]:
    """Return the user's files that this code is in or imports, by their modules' names.

    The running script is never among them, though the modules that it imports may be.
    """
    names = {str(code.__module__) for code in reach.code}
    names.update(module.__name__ for module in reach.modules)
    files: dict[str, Path] = {}
    for name in sorted(names):
        file = file_of(sys.modules.get(name))
        if file and name != "__main__":
            files |= neighbours(file) | {name: file}
        elif file and beside_the_script:
            files |= neighbours(file)
    return files


def version_of(setup: Setup) -> str:
    """Return the hash of the user's files, and after a + that of any parts which are in no file."""
    version = hash_of_files(users_files(Reach(setup.sources)).values())
    loose = [
        source
        for part, source in setup.sources.items()
        if is_anonymous(getattr(setup.config, part))
        or getattr(getattr(source, "entry_point", source), "__module__", "") == "__main__"
    ]
    if loose:
        version += "+" + digest(program_fingerprint(loose, Reach(loose), by_source))
    return version


class Versions:
    """This gives a hash for each of the user's files, classes, functions and numbers, by its name.

    With `loose_only`, whatever the hash of a file stands for is not listed again.
    """

    def __init__(self, roots: list[Any], loose_only: bool) -> None:
        self.roots = roots
        self.reach = Reach(roots)
        self.files = users_files(self.reach, beside_the_script=False)
        waiting = list(self.files)
        for name in waiting:  # A constant may come from a file that holds none of the code.
            found = imported_by(sys.modules[name]) if name in sys.modules else {}
            waiting += [other for other in found if other not in self.files]
            self.files |= found
        self.left_out = self.files.keys() if loose_only else set()

    def of_files(self) -> dict[str, str]:
        found = defaultdict(set)
        for name, file in self.files.items():
            found[file.name].add(hash_as_loaded(name, file))
        return {name: digest(tuple(sorted(hashes))) for name, hashes in found.items()}

    def of_code(self) -> dict[str, str]:
        found: dict[str, list[Hashable]] = defaultdict(list)
        for function in self.reach.functions:
            if _was_written(function) and function.__module__ not in self.left_out:
                found[_outer_name(function)].append(by_source(function.__code__))
        for kind in self.reach.classes:
            if kind.__module__ not in self.left_out:
                found[kind.__name__].append(tuple(base.__name__ for base in kind.__bases__))
        return {name: digest(tuple(sorted(map(repr, items)))) for name, items in found.items()}

    def of_numbers(self) -> dict[str, str]:
        values = {
            label: variable.get()
            for label, variable in self.reach.labelled().items()
            if variable.module not in self.left_out
        }
        for value in [*self.roots, *(variable.get() for variable in self.reach.variables())]:
            if isinstance(value, functools.partial):
                name = getattr(value.func, "__name__", "a function")
                values[f"an argument of {name}"] = [value.args, *value.keywords.values()]
        for kind in self.reach.outside:
            if isinstance(kind, EnumType) and kind.__module__ == "__main__":
                values[kind.__name__] = list(kind)
        found = {label: self._numbers_in(value) for label, value in values.items()}
        return {label: digest(fingerprint(held)) for label, held in found.items() if held}

    @functools.cached_property
    def _words(self) -> set[str]:
        texts = [str(by_source(function.__code__)) for function in self.reach.functions]
        return set(re.findall(r"\w+", " ".join(texts)))

    def _numbers_in(self, value: Any, depth: int = 0) -> list[Any]:
        """Leave out text, generators and the like, which may differ in every process."""
        if isinstance(value, Enum):
            return [value.name, *self._numbers_in(value.value, depth + 1)]
        if isinstance(value, numbers.Number | np.ndarray | np.ufunc):
            return [] if _is_a_clock_reading(value) else [value]
        if depth == DEEPEST:
            return []
        if isinstance(value, list | tuple):
            inside = list(value)
        elif isinstance(value, dict) or is_record(value):
            # A table of settings may also hold the budget. Only what the code names counts, if any.
            table = value if isinstance(value, dict) else attributes(value)
            inside = [table[key] for key in table if key in self._words] or list(table.values())
        else:
            return []
        return [number for item in inside for number in self._numbers_in(item, depth + 1)]


def _is_a_clock_reading(value: Any) -> bool:
    """Say whether a number looks like `time.time()` or its kin, taken while this process ran."""
    if type(value) is not float or value.is_integer():
        return False
    age = time.time() - IMPORTED_AT + 60
    return any(now - age < value <= now for now in (time.time(), time.perf_counter()))


def _outer_name(function: FunctionType) -> str:
    """Return a method's class, so that adding a method counts as an edit, or a function's name."""
    return function.__qualname__.rpartition("<locals>.")[2].partition(".")[0]


def _was_written(function: FunctionType) -> bool:
    """The methods that @dataclass generates differ from one version of Python to the next."""
    is_special = function.__name__.startswith("__")
    return not (is_special and function.__code__.co_filename == "<string>")
