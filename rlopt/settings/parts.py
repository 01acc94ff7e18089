"""One loader for every part: a name, `file.py:Name`, or a class, function, factory or object."""

import atexit
import copy
import functools
import gc
import importlib.util
import inspect
import pkgutil
import sys
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from rlopt.errors import UserError, blame, describe
from rlopt.inspection.code import fingerprint
from rlopt.inspection.state import global_generators_kept, seed_global_generators
from rlopt.settings import user_files
from rlopt.settings.arguments import is_maker, pairs, parameters, words_of
from rlopt.settings.config import NAMES
from rlopt.settings.fields import location, suggestion

IN_A_HANDOUT = not importlib.util.find_spec("rlopt.more_optimizers")


def find(setting: str, name: str, loaded: dict[str, Any]) -> tuple[str, Any]:
    """The name as it is to be saved, and the class, function or object that it stands for.
    `loaded` holds the modules so far, so that two parts from one file share it."""
    if is_anonymous(name):
        raise UserError(f"pass the {short_name(name)} again, from Python, as {setting}=...")
    home, _, member = name.rpartition(":")  # the last colon: Windows paths have one of their own
    if not home:
        return (name, _registered(name)) if setting == "env" else _built_in(setting, name)
    if home.lower().endswith(".py"):
        if not (path := Path(location(home)).resolve()).is_file():
            raise UserError(f"--{setting}: there is no file {home}")
        home, name = str(path), f"{path}:{member}"
    if home not in loaded:
        with global_generators_kept():
            seed_global_generators(0)  # what a file draws as it loads must repeat too
            loaded[home] = _module(setting, home)
    module = loaded[home]
    if hasattr(module, member):
        return name, getattr(module, member)
    if setting == "env" and (not member.isidentifier() or member in _gymnasium().registry):
        return name, _registered(member)
    raise UserError(
        f"--{setting}: {Path(home).name} has no class {member}.{suggestion(member, vars(module))}"
    )


def _module(setting: str, home: str) -> Any:
    atexit.unregister(gc.unfreeze)
    atexit.register(gc.unfreeze)  # so that its objects are finalized, and its files flushed
    if home.lower().endswith(".py"):
        return user_files.load(Path(home))
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # a console script does not look there by itself
    try:
        return importlib.import_module(home)
    except Exception as error:
        raise UserError(f"--{setting}: cannot import {home}: {describe(error)}") from error


def _built_in(setting: str, name: str) -> tuple[str, Any]:
    """A listed name, or else the name of any class or function in one of their modules."""
    listed, word = NAMES[setting], name.lower().replace("_", "-")
    if setting == "opt" and IN_A_HANDOUT:
        listed = {key: place for key, place in listed.items() if "more_" not in place}
    word = "linear" if (setting, word) == ("policy", "softmax") else word
    if word in listed:
        return word, pkgutil.resolve_name(listed[word])
    for home in dict.fromkeys(place.partition(":")[0] for place in listed.values()):
        for member, source in vars(importlib.import_module(home)).items():
            if member.lower() == name.lower() and getattr(source, "__module__", "") == home:
                return _listed_name(setting, source) or member, source
    known = f"{', '.join(listed)} or file.py:Name"
    raise UserError(f"--{setting} must be {known}, not {name!r}.{suggestion(name, listed)}")


def _listed_name(setting: str, source: Any) -> str | None:
    place = f"{getattr(source, '__module__', '')}:{getattr(source, '__qualname__', '')}"
    return next((name for name, at in NAMES.get(setting, {}).items() if at == place), None)


def _gymnasium() -> Any:
    return importlib.import_module("gymnasium.envs.registration")


def _registered(name: str) -> Any:
    """A copy of Gymnasium's spec, with the environment's class in place of the class's name."""
    registration = _gymnasium()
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


def name_of(setting: str, source: Any) -> str:
    """What `find` would take for it. If no name leads to it, its own name in angle brackets."""
    module = sys.modules.get(getattr(source, "__module__", None) or "")
    member = getattr(source, "__name__", type(source).__name__)
    if getattr(module, member, None) is not source or not getattr(module, "__file__", None):
        return f"<{member.strip('<>')}>"
    file = None if getattr(module, "__package__", "") else user_files.file_of(module)
    return _listed_name(setting, source) or f"{file or source.__module__}:{member}"


def is_anonymous(name: str) -> bool:
    return name.startswith("<")


def short_name(name: str) -> str:
    """`adam`, or a user's class without its file."""
    return name.rpartition(":")[2].strip("<>")


def same_part(a: str, b: str) -> bool:
    """A file's folder differs from machine to machine, and any module may register an id."""
    files = {PureWindowsPath(name).name.lower() for name in (a, b) if ".py:" in name.lower()}
    both_files = all(".py:" in name.lower() for name in (a, b))
    members = {short_name(name).lower().replace("_", "-") for name in (a, b)}
    return len(files) == 1 if both_files else len(members) == 1


def arguments_of(part: Any) -> dict[str, Any] | None:
    """The arguments that make an object in the same state, or None if there are none such."""
    try:
        names = [key for key in parameters(type(part)) if hasattr(part, key)]
        arguments = pairs(words_of({key: getattr(part, key) for key in names}))
        again = type(part)(**copy.deepcopy(arguments))
        if "lr" not in arguments and hasattr(part, "lr"):
            again.lr = arguments["lr"] = part.lr
        return arguments if fingerprint(again) == fingerprint(part) else None
    except Exception:
        return None


def make(setting: str, source: Any, arguments: Mapping[str, Any], **offered: Any) -> Any:
    """A new part. A class or a factory gets its arguments, and what it takes of `offered`. A
    function that needs more than that is the part itself. An object is copied."""
    if not is_maker(source):
        return _copy(setting, source, arguments)
    takes = parameters(source)
    keywords = {name: value for name, value in offered.items() if name in takes}
    keywords |= copy.deepcopy(arguments) if arguments else {}
    if not isinstance(source, type) and any(
        one.default is one.empty and one.kind <= one.POSITIONAL_OR_KEYWORD and name not in keywords
        for name, one in takes.items()
    ):
        return functools.partial(source, **keywords)
    try:
        return source(**keywords)
    except (Exception, SystemExit) as error:
        name = getattr(source, "__name__", "the factory")
        if not (isinstance(error, TypeError) and len(inspect.trace(0)) == 1):
            blame(f"--{setting}: {name}", error)
        own = ", ".join(key for key in takes if key not in offered or key == "lr") or "no arguments"
        raise UserError(f"--{setting}-args: {error}. {name} takes {own}.") from error


def _copy(setting: str, original: Any, changes: Mapping[str, Any]) -> Any:
    try:
        part = copy.deepcopy(original)
    except TypeError as error:
        raise UserError(f"{setting}: each run needs its own copy of it, but: {error}") from error
    for key, value in changes.items():
        if not hasattr(part, key):
            raise UserError(f"--{setting}-args: a {type(part).__name__} has no {key}")
        setattr(part, key, value)
    return part
