"""Tell one version of the user's code from another, so that saved work never mixes two.

Code in a file is known by that file's hash. A running script or a notebook is edited between calls
as a matter of course, so code in one of those is known by its own text and its own numbers.
"""

import codecs
import hashlib
import numbers
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from rlopt.inspection.fingerprints import by_source, digest, fingerprint, program_fingerprint
from rlopt.inspection.reach import Reach
from rlopt.settings.parts import is_anonymous
from rlopt.settings.setup import Setup
from rlopt.settings.user_files import file_of, neighbours


def hash_of_files(files: Iterable[Path]) -> str:
    """Return a hash that is the same whichever way an editor has saved the files."""
    lines = []
    for file in sorted(set(files)):
        lines += file.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines()
    return hashlib.sha256(b"\n".join(lines)).hexdigest()[:12]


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


def code_versions(reach: Reach, loose_only: bool) -> dict[str, str]:
    """Return a hash for each of the user's files, classes and functions, by its name.

    With `loose_only`, code for which the hash of a file stands is not listed again.
    """
    files = users_files(reach, beside_the_script=False)
    found: dict[str, list[Any]] = defaultdict(list)
    for file in set(files.values()):
        found[file.name].append(hash_of_files([file]))
    for function in reach.functions:
        if _was_written(function) and not (loose_only and function.__module__ in files):
            found[_outer_name(function)].append(by_source(function.__code__))
    return {name: digest(tuple(sorted(map(repr, items)))) for name, items in found.items()}


def number_versions(reach: Reach, loose_only: bool) -> dict[str, str]:
    """Return a hash for each of the user's variables that holds numbers, in the same way."""
    files = users_files(reach, beside_the_script=False)
    found = {}
    for label, variable in reach.labelled().items():
        owner = variable.owner
        module = owner.__module__ if isinstance(owner, type) else owner.get("__name__")
        if not (loose_only and module in files) and _is_numbers(variable.get()):
            found[label] = digest(fingerprint(variable.get()))
    return found


def _outer_name(function: FunctionType) -> str:
    """Return a method's class, so that adding a method counts as an edit, or a function's name."""
    return function.__qualname__.rpartition("<locals>.")[2].partition(".")[0]


def _was_written(function: FunctionType) -> bool:
    """The methods that @dataclass generates differ from one version of Python to the next."""
    is_special = function.__name__.startswith("__")
    return not (is_special and function.__code__.co_filename == "<string>")


def _is_numbers(value: Any) -> bool:
    """Text and other objects are left out: a path or a generator differs in every process."""
    if isinstance(value, dict):
        return all(map(_is_numbers, value.values()))
    if isinstance(value, list | tuple):
        return all(map(_is_numbers, value))
    return isinstance(value, numbers.Number | np.ndarray)
