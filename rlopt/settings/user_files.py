"""Load a user's Python file, with the modules beside it that it imports."""

import ast
import functools
import hashlib
import sys
import warnings
from pathlib import Path
from types import CodeType, ModuleType

from rlopt.errors import UserError, describe, is_users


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
        _forget_namesakes(path)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Overriding environment")  # as a second load does
            exec(code, vars(module))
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


def _forget_namesakes(path: Path) -> None:
    """Unload any module from another folder that has the name of one of this file's neighbours."""
    for name, file in neighbours(path).items():
        if file_of(sys.modules.get(name)) not in (None, file):
            del sys.modules[name]


@functools.lru_cache(32)
def _compiled(source: bytes, path: Path) -> CodeType:
    return compile(source, path, "exec")


@functools.lru_cache(256)
def _imports(source: bytes, path: Path) -> list[str]:
    """Return every name that may be a module which this source imports."""
    names = set()
    for node in ast.walk(ast.parse(source, path)):
        if isinstance(node, ast.ImportFrom) and node.module:
            names.add(node.module)
            names.update(f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names.update(alias.name for alias in node.names)
    return sorted(names)
