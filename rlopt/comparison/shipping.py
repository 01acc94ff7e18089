"""Get the user's code to a worker process, and tell one version of it from another."""

import contextlib
import functools
import hashlib
import inspect
import sys
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType
from typing import Any, Self

import cloudpickle

from rlopt.errors import AGENTS, PACKAGE, UserError, is_users
from rlopt.inspection.code import Survey
from rlopt.settings.config import Config
from rlopt.settings.parts import is_anonymous
from rlopt.settings.setup import Setup
from rlopt.settings.user_files import file_of, neighbours
from rlopt.simulators.own.rewriting import REWRITTEN, rewritten
from rlopt.training.loop import Training


class Unlike(UserError):
    """A worker cannot run the very code that the calling process would."""


@dataclass(frozen=True)
class Parcel:
    """A setup's sources, and a digest of all that a run of them can reach."""

    pickled: bytes | None  # None for code that cannot be pickled, which is then loaded by name
    config: Config = field(compare=False)
    digest: str
    rewritten: dict[CodeType, CodeType] = field(compare=False)  # from sources that stay behind
    token: uuid.UUID = field(default_factory=uuid.uuid4)

    @classmethod
    def of(cls, setup: Setup) -> Self:
        """The user's modules go by value: a worker may not have their files."""
        names = {name for name in users_files(setup.sources) if file_of(sys.modules.get(name))}
        pickled = None
        with contextlib.ExitStack() as stack, contextlib.suppress(Exception):
            for name in names - cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
            pickled = cloudpickle.dumps(setup.sources)
        functions = filter(inspect.isfunction, Survey(setup.sources.get("env")).code)
        plainer = {one.__code__: rewritten(one.__code__) for one in functions}
        version = surveyed(setup.sources).digest + _engine_digest()
        return cls(pickled, setup.config, version, plainer)

    @functools.lru_cache(4)  # noqa: B019  (a worker gets the same parcel many times in a row)
    def opened(self) -> dict[str, Any]:
        """Refuses if anything was changed in the calling process that did not travel."""
        REWRITTEN.update(self.rewritten)
        for load in (
            lambda: cloudpickle.loads(self.pickled),
            lambda: Setup.of(vars(self.config)).sources,
        ):
            with contextlib.suppress(Exception):
                if surveyed(sources := load()).digest + _engine_digest() == self.digest:
                    return dict(sources)
        raise Unlike(
            "a worker has other code or variables than this process, and cannot be sent them"
        )


def surveyed(sources: dict[str, Any]) -> Survey:
    """Through the user's code, `agents/`, and the packages that the parts come from."""
    homes = {str(AGENTS)}
    for source in sources.values():
        maker = getattr(source, "entry_point", getattr(source, "unwrapped", source))
        module = sys.modules.get(getattr(maker, "__module__", None) or "")
        if file := getattr(module, "__file__", None):
            in_package = getattr(module, "__package__", "") not in (None, "", "rlopt")
            homes.add(str(Path(file).parent) if in_package else file)
    return Survey(sources, lambda file: file.startswith(tuple(homes)) or is_users(file))


def _engine_digest() -> str:
    return Survey(Training, lambda file: file.startswith((str(AGENTS), str(PACKAGE)))).digest


def users_files(sources: dict[str, Any]) -> dict[str, Path]:
    """By module name, the user's files that the parts come from. The running script is left out:
    its classes always travel whole, and it is edited between calls."""
    files: dict[str, Path] = {}
    for name in sorted({str(thing.__module__) for thing in Survey(sources).code}):
        if file := file_of(sys.modules.get(name)):
            files |= neighbours(file) | ({} if name == "__main__" else {name: file})
    return files


def version_of(setup: Setup) -> str:
    """It changes when the user's code does: a digest of their files, and after a + one of the code
    that is in no such file, as in a notebook."""
    loose = [
        source
        for name, source in setup.sources.items()
        if is_anonymous(getattr(setup.config, name))
        or getattr(getattr(source, "entry_point", source), "__module__", "") == "__main__"
    ]
    files = digest(set(users_files(setup.sources).values()))
    return f"{files}+{Survey(loose).digest}" if loose else files


def digest(files: Iterable[Path]) -> str:
    lines = [line for file in sorted(files) for line in file.read_bytes().splitlines()]
    return hashlib.sha256(b"\n".join(lines)).hexdigest()[:12]
