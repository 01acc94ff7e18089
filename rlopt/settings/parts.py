"""Go from a part's name to its code, and from its code back to a name.

A name is that of a built-in part, or `file.py:Name`, or `module:Name`. Code that no name leads to,
such as a notebook's class, is written in angle brackets.
"""

import atexit
import copy
import gc
import importlib.util
import pkgutil
import sys
from pathlib import Path, PureWindowsPath
from types import ModuleType
from typing import Any

from rlopt.errors import UserError, describe
from rlopt.inspection.state import global_generators_kept, seed_global_generators
from rlopt.settings import user_files
from rlopt.settings.config import NAMES
from rlopt.settings.fields import location, suggestion

IN_A_HANDOUT = not importlib.util.find_spec("rlopt.more_optimizers")
LIBRARIES = ("torch", "optax", "pytorch_optimizer")  # whose rules share names with ours


def find(setting: str, name: str, loaded: dict[str, ModuleType]) -> tuple[str, Any]:
    """Return the name as it is to be saved, and the class, function or object that it stands for.

    `loaded` holds the modules so far, so that two parts from one file share it.
    """
    if is_anonymous(name):
        raise UserError(f"pass the {short_name(name)} again, from Python, as {setting}=...")
    home, _, member = name.rpartition(":")  # This is the last colon: Windows paths have one too.
    if not home and setting == "env":
        return name, _registered(name)
    if not home:
        return _built_in(setting, name)

    if _is_a_file(home):
        path = Path(location(home)).resolve()
        if not path.is_file():
            raise UserError(f"--{setting}: there is no file {home}")
        home = str(path)
        name = f"{path}:{member}"
    if home not in loaded:
        loaded[home] = _load(setting, home)
    module = loaded[home]

    if hasattr(module, member):
        return name, getattr(module, member)
    if setting == "env" and (not member.isidentifier() or member in _registration().registry):
        return name, _registered(member)
    hint = suggestion(member, vars(module))
    raise UserError(f"--{setting}: {Path(home).name} has no class {member}.{hint}")


def name_of(setting: str, source: Any) -> str:
    """Return the name that `find` would take for this code, or else its own in angle brackets."""
    module = sys.modules.get(getattr(source, "__module__", None) or "")
    member = getattr(source, "__name__", type(source).__name__)
    if getattr(module, member, None) is not source or not getattr(module, "__file__", None):
        return f"<{member.strip('<>')}>"
    if listed := _listed_name(setting, source):
        return listed
    if _library_of(f"{source.__module__}:{member}"):
        return f"{_public_home(source, member)}:{member}"
    is_in_a_package = bool(getattr(module, "__package__", ""))
    file = None if is_in_a_package else user_files.file_of(module)
    return f"{file or source.__module__}:{member}"


def is_anonymous(name: str) -> bool:
    return name.startswith("<")


def short_name(name: str) -> str:
    """Return a name like `adam` as it is, and that of a user's class without its file."""
    return name.rpartition(":")[2].strip("<>")


def label_of(name: str) -> str:
    """Return a short name, but keep a library's, so that `optax:adam` is told from `adam`."""
    return name if _library_of(name) else short_name(name)


def same_part(first: str, second: str) -> bool:
    """Say whether two names can mean one part.

    A file's folder differs from machine to machine, and any module may register an id.
    """
    if ".py:" in first.lower() and ".py:" in second.lower():
        return PureWindowsPath(first).name.lower() == PureWindowsPath(second).name.lower()
    if _library_of(first) != _library_of(second):
        return False
    return _plain(short_name(first)) == _plain(short_name(second))


def _library_of(name: str) -> str | None:
    home = name.rpartition(":")[0]
    package = home.partition(".")[0]
    return package if package in LIBRARIES and not _is_a_file(home) else None


def _public_home(source: Any, member: str) -> str:
    """Return the outermost package that offers this code, as `optax` does `optax._src.alias`'s."""
    home, *inner = source.__module__.split(".")
    while getattr(sys.modules.get(home), member, None) is not source:
        home += "." + inner.pop(0)
    return str(home)


def _plain(name: str) -> str:
    return name.lower().replace("_", "-")


def _is_a_file(home: str) -> bool:
    return home.lower().endswith(".py")


def _load(setting: str, home: str) -> ModuleType:
    """Run a user's file, or import their module."""
    # The commands freeze the garbage collector, for a quick exit. A user's objects must still be
    # finalized then, so that their files are flushed.
    atexit.unregister(gc.unfreeze)
    atexit.register(gc.unfreeze)
    with global_generators_kept():
        seed_global_generators(0)  # What the code draws as it loads must repeat too.
        if _is_a_file(home):
            return user_files.load(Path(home))
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))  # A console script does not look there by itself.
        try:
            return importlib.import_module(home)
        except Exception as error:
            raise UserError(f"--{setting}: cannot import {home}: {describe(error)}") from error


def _built_in(setting: str, name: str) -> tuple[str, Any]:
    """Find a listed name, or else the name of any class or function in one of their modules."""
    listed = NAMES[setting]
    if IN_A_HANDOUT:
        listed = {key: place for key, place in listed.items() if "more_optimizers" not in place}
    word = _plain(name)
    if setting == "policy" and word == "softmax":
        word = "linear"
    if word in listed:
        return word, pkgutil.resolve_name(listed[word])

    homes = dict.fromkeys(place.partition(":")[0] for place in listed.values())
    for home in homes:
        for member, source in vars(importlib.import_module(home)).items():
            is_defined_there = getattr(source, "__module__", "") == home
            if is_defined_there and member.lower() == name.lower():
                return _listed_name(setting, source) or member, source
    known = f"{', '.join(listed)} or file.py:Name"
    raise UserError(f"--{setting} must be {known}, not {name!r}.{suggestion(name, listed)}")


def _listed_name(setting: str, source: Any) -> str | None:
    """Return the first name under which this code is a built-in part, if it is one."""
    place = f"{getattr(source, '__module__', '')}:{getattr(source, '__qualname__', '')}"
    for name, listed_place in NAMES.get(setting, {}).items():
        if listed_place == place:
            return name
    return None


def _registration() -> Any:
    """Import Gymnasium's registry only when it is needed, since that is slow."""
    return importlib.import_module("gymnasium.envs.registration")


def _registered(name: str) -> Any:
    """Return a copy of Gymnasium's spec, with the environment's class in place of its name."""
    registration = _registration()
    try:
        namespace, stem, version = registration.parse_env_id(name)
        if version is None and name not in registration.registry:
            version = registration.find_highest_version(namespace, stem)
        spec = copy.copy(registration.spec(registration.get_env_id(namespace, stem, version)))
        if isinstance(spec.entry_point, str):
            spec.entry_point = registration.load_env_creator(spec.entry_point)
    except Exception as error:
        cause = error if isinstance(error, registration.error.Error) else describe(error)
        raise UserError(f"--env: cannot make {name}: {cause}") from error
    return spec
