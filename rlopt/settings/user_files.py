"""Load a user's Python file, with the modules beside it that it imports."""

import ast
import codecs
import functools
import hashlib
import sys
import warnings
import weakref
from collections.abc import Iterable
from pathlib import Path
from types import CodeType, ModuleType

from rlopt.errors import UserError, describe, is_users
from rlopt.inspection.entropy import fixed_entropy
from rlopt.inspection.source import imported_names
from rlopt.inspection.state import global_generators_kept, seed_global_generators

# For each module, this holds its spec and the hash of its file, as they were at first sight.
_first_seen: weakref.WeakKeyDictionary[ModuleType, tuple[object, str]] = weakref.WeakKeyDictionary()


def load(path: Path) -> ModuleType:
    """Run a file straight from its source, so that an edit always shows. `path` is resolved."""
    if file_of(sys.modules["__main__"]) == path:  # The running script must not start again.
        return sys.modules["__main__"]
    module = ModuleType("rlopt_user_" + hashlib.sha256(bytes(path)).hexdigest()[:12])
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Dataclasses look their module up.
    folder = str(path.parent)
    sys.path.insert(0, folder)
    try:
        code = _compiled(path.read_bytes(), path)
        _forget_stale_modules(path)
        with warnings.catch_warnings(), global_generators_kept(), fixed_entropy(0):
            seed_global_generators(0)  # A problem that the file draws is the same in every load.
            warnings.filterwarnings("ignore", ".*Overriding environment")  # as a second load does
            exec(code, vars(module))
        for name, file in neighbours(path).items():
            hash_as_loaded(name, file)
    except (Exception, SystemExit) as error:
        cause = f"SyntaxError: {error}" if isinstance(error, SyntaxError) else describe(error)
        raise UserError(f"cannot load {path.name}: {cause}") from error
    finally:
        sys.path.remove(folder)
    if folder not in sys.path:
        sys.path.append(folder)  # This is for imports inside its functions.
    return module


def file_of(module: object) -> Path | None:
    """Return a module's source file, if that is one of the user's own."""
    name = vars(module).get("__file__") if type(module) is ModuleType else None
    if name and name.endswith(".py") and is_users(name) and Path(name).is_file():
        return Path(name).resolve()
    return None


def neighbours(path: Path) -> dict[str, Path]:
    """Return the modules in a file's folder that it imports, directly or through each other."""
    found: dict[str, Path] = {}
    waiting = [path]
    for file in waiting:
        for name in _imports(file.read_bytes(), file):
            stem = path.parent.joinpath(*name.split("."))
            for candidate in stem.with_suffix(".py"), stem / "__init__.py":
                if name not in found and candidate.is_file() and is_users(str(candidate)):
                    found[name] = candidate
                    waiting.append(candidate)
    return found


def imported_by(module: ModuleType) -> dict[str, Path]:
    """Return the user's loaded modules that a module's source imports, wherever their files are."""
    file = file_of(module)
    names = _imports(file.read_bytes(), file, module.__package__) if file else []
    files = {name: file_of(sys.modules.get(name)) for name in names}
    return {name: file for name, file in files.items() if file}


def hash_of_files(files: Iterable[Path]) -> str:
    """Return a hash that is the same whichever way an editor has saved the files."""
    lines = []
    for file in sorted(set(files)):
        lines += file.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines()
    return hashlib.sha256(b"\n".join(lines)).hexdigest()[:12]


def hash_as_loaded(name: str, file: Path) -> str:
    """Return the hash that a module's file had when rlopt first saw that module loaded."""
    module = sys.modules.get(name)
    if module is None or file_of(module) != file:
        return hash_of_files([file])
    spec, found = _first_seen.get(module, (None, ""))
    if not found or spec is not module.__spec__:  # A reload gives the module a new spec.
        found = hash_of_files([file])
        _first_seen[module] = module.__spec__, found
    return found


def _forget_stale_modules(path: Path) -> None:
    """Unload the file's neighbours if one was edited, and any namesake from another folder."""
    beside = neighbours(path)
    was_edited = any(
        hash_as_loaded(name, file) != hash_of_files([file]) for name, file in beside.items()
    )
    for name, file in beside.items():
        loaded_from = file_of(sys.modules.get(name))
        if loaded_from and (was_edited or loaded_from != file):
            del sys.modules[name]


@functools.lru_cache(32)
def _compiled(source: bytes, path: Path) -> CodeType:
    return compile(source, path, "exec")


@functools.lru_cache(256)
def _imports(source: bytes, path: Path, package: str | None = None) -> list[str]:
    return imported_names(ast.parse(source, path), package)
