"""Give every run of a comparison its own copy of the user's code, in any process.

The parts are pickled once, with the code and the variables that they need from the user's files.
Each run loads that pickle afresh, so it starts as its own `train` command would.
"""

import contextlib
import functools
import io
import pickle
import sys
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import FunctionType
from typing import Any, Self

from rlopt.errors import AGENTS, IMPORTED_AT, PACKAGE, UserError, is_users
from rlopt.guests.adapting import is_a_librarys_rule
from rlopt.inspection import pickling
from rlopt.inspection.fingerprints import by_place, digest, program_fingerprint
from rlopt.inspection.reach import Reach
from rlopt.settings.config import Config
from rlopt.settings.setup import Setup
from rlopt.settings.user_files import file_of, hash_of_files
from rlopt.settings.versions import users_files
from rlopt.training.loop import Training

Sources = dict[str, Any]


class OtherCode(UserError):
    """A worker cannot run the very code that the calling process would."""


class Isolated:
    """These are a setup's sources, of which one run's use does not affect the next."""

    def __init__(self, sources: Sources, pickled: bytes | None) -> None:
        self.sources = sources
        self.pickled = pickled
        # A pickle refers to rlopt and to installed packages by name, so all runs share those. Their
        # variables are put back after each run, and so are the user's own if there is no pickle.
        shared = _by_name(sources) if pickled else sources
        self.shared = _with_libraries(shared, sources)

    @classmethod
    def of(cls, sources: Sources) -> Self:
        pickled = _pickled(sources)
        if not pickled:
            _refuse_iterators(sources)
        return cls(sources, pickled)

    def opened(self) -> Self:
        """Return these sources themselves. Only those that were `Shipped` need opening."""
        return self

    @contextlib.contextmanager
    def fresh(self) -> Iterator[Sources]:
        """Give the sources for one run."""
        with self.shared.restored_afterwards():
            yield pickle.loads(self.pickled) if self.pickled else self.sources

    def version(self) -> str:
        """Return a digest that two processes share only if a run would use the same code in both.

        It covers what no pickle carries: rlopt, the parts' packages, and any edits made to those
        in this process. That code is known by its files' hashes and by where in them it stands.
        It does not matter where a machine has them installed.
        """
        ours = Reach(Training, lambda file: file.startswith((str(AGENTS), str(PACKAGE))))
        functions = [*self.shared.functions, *ours.functions]
        packages = _packages_of(functions)
        places = [
            program_fingerprint((), reach, by_place, packages) for reach in (self.shared, ours)
        ]
        files = {Path(function.__code__.co_filename) for function in functions}
        files = {file for file in files if file.is_file()}
        for file in files:
            is_loaded_once = self.pickled or not is_users(str(file))
            if is_loaded_once and IMPORTED_AT < file.stat().st_mtime < time.time():
                return f"{file.name} was saved after process {uuid.uuid4()} had started"
        return digest((*places, *sorted(hash_of_files([file]) for file in files)))


@dataclass(frozen=True)
class Shipped:
    """These are a setup's sources on their way to a worker process."""

    pickled: bytes | None  # Without a pickle, the worker loads the parts by their names.
    version: str
    config: Config = field(compare=False)
    token: uuid.UUID = field(default_factory=uuid.uuid4)

    @classmethod
    def of(cls, isolated: Isolated, config: Config) -> Self:
        return cls(isolated.pickled, isolated.version(), config)

    @functools.lru_cache(4)  # noqa: B019  (a worker gets the same sources many times in a row)
    def opened(self) -> Isolated:
        """Refuse if anything was changed in the calling process that did not come along."""
        with contextlib.suppress(Exception):
            if self.pickled:
                sources = pickle.loads(self.pickled)
            else:
                sources = Setup.of(vars(self.config)).sources
            isolated = Isolated(sources, self.pickled)
            if isolated.version() == self.version:
                return isolated
        raise OtherCode(
            "a worker has other code or variables than this process, and cannot be sent them"
        )


def _pickled(sources: Sources) -> bytes | None:
    """Return a pickle that gives a true copy of the sources, or None if there is no such pickle."""
    reach = Reach(sources)
    if reach.imported_late:  # The copy would import the original module, with its variables.
        return None
    loaded = [sys.modules.get(name) for name in users_files(reach)]
    modules = [*reach.modules, *(module for module in loaded if module and file_of(module))]
    try:
        pickled = pickling.dumps(sources, modules)
        copy = pickle.loads(pickled)
    except Exception:
        return None
    is_true = program_fingerprint(copy, Reach(copy)) == program_fingerprint(sources, reach)
    return pickled if is_true else None


def _by_name(sources: Sources) -> list[Any]:
    """Return the code that a pickle refers to. PyTorch's wrappers of a user's step are copied."""
    return [
        code
        for code in Reach(sources).outside
        if not getattr(code, "__globals__", {}).get("__name__", "").startswith("torch.")
    ]


def _packages_of(functions: list[FunctionType]) -> list[Path]:
    """Return the folders of the packages that these functions belong to."""
    modules = {function.__globals__.get("__name__", "") for function in functions}
    names = {module.partition(".")[0] for module in modules}
    packages = [sys.modules.get(name) for name in sorted(names)]
    return [Path(folder) for package in packages for folder in getattr(package, "__path__", ())]


def _refuse_iterators(sources: Sources) -> None:
    """An iterator hides its position, so it cannot be put back after a run."""
    for variable in Reach(sources).data():
        value = variable.get()
        if isinstance(value, Iterator) and not isinstance(value, io.IOBase):
            raise UserError(
                f"each run needs its own copy of {variable.label}, but that iterator cannot be "
                "copied: keep a number in its place"
            )


def _with_libraries(root: Any, sources: Sources) -> Reach:
    """Walk through the user's code, through agents/, and through the packages of the parts."""
    homes = {str(AGENTS)}
    for source in sources.values():
        if is_a_librarys_rule(source):  # Its package is vast, and changes its own classes in use.
            continue
        maker = getattr(source, "entry_point", getattr(source, "unwrapped", source))
        module = sys.modules.get(getattr(maker, "__module__", None) or "")
        if file := getattr(module, "__file__", None):
            is_in_a_package = getattr(module, "__package__", "") not in (None, "", "rlopt")
            homes.add(str(Path(file).parent) if is_in_a_package else file)
    return Reach(root, lambda file: file.startswith(tuple(homes)) or is_users(file))
