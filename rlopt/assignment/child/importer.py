"""Import a student's files from the text that the parent process sent."""

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .probing import PACKAGES, BadAnswer

REST = ".rest"  # After a file's name, this names the part of its module that students are spared.


class SourceImporter:
    """This importer serves `agents` and `rlopt` from the files that the parent sent.

    It looks nowhere else, so neither an installed rlopt nor a stale .pyc can answer for the
    student.
    """

    def __init__(self) -> None:
        self.files: dict[str, str] = {}  # a file's bytes, one character each

    def load(self, module: str, files: dict[str, str]) -> ModuleType:
        """Import the module afresh from these files."""
        self.files = files
        for name in [name for name in sys.modules if name.split(".")[0] in PACKAGES]:
            del sys.modules[name]
        loaded = importlib.import_module(module)
        if getattr(loaded, "__loader__", None) is not self:
            raise ImportError(f"{module} put another module in its own place")
        return loaded

    def text(self, file: str) -> str:
        try:
            return importlib.util.decode_source(self.files.get(file, "").encode("latin-1"))
        except (SyntaxError, UnicodeError):
            raise BadAnswer(f"{file} is not UTF-8 text: save it with the UTF-8 encoding") from None

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        if name.split(".")[0] not in PACKAGES:
            return None
        file = name.replace(".", "/") + ".py"
        if name not in PACKAGES and file not in self.files:
            raise ModuleNotFoundError(f"{file} is not among the files that are handed in")
        loader: Any = self  # It has a loader's methods. Their base class is slow to import.
        return ModuleSpec(name, loader, origin=file, is_package=name in PACKAGES)

    def create_module(self, spec: ModuleSpec) -> None:
        """Leave it to Python to make the empty module."""

    def exec_module(self, module: ModuleType) -> None:
        """Run the student's file, and then the given rest of the same module."""
        assert module.__spec__ and module.__spec__.origin
        file = module.__spec__.origin
        module.__file__ = file
        exec(compile(self.text(file), file, "exec"), vars(module))
        exec(compile(self.text(file + REST), f"engine/{file}", "exec"), vars(module))
