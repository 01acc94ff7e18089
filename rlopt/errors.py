"""What can go wrong, in words for the person at the keyboard."""

import functools
import importlib.util
import sysconfig
import time
import traceback
from pathlib import Path
from typing import NoReturn

PACKAGE = Path(__file__).parent
AGENTS = PACKAGE.parent / "agents"
CYTHON = ".pyx", ".pxd", ".pxi"  # a traceback gives these files of NumPy's or SciPy's no folder
OUT_OF_MEMORY = "there is not enough memory: lower --batch, --max-episode-steps or --hidden"
IMPORTED_AT = time.time()  # A file that was saved after this may not be what this process runs.


class UserError(ValueError):
    """A mistake that the user can mend. The command lines print it without a traceback."""


class Diverged(ArithmeticError):
    """Training met a number that is not finite. The run ends at its last good state."""


@functools.cache
def is_users(filename: str) -> bool:
    """Whether a source file is the user's own, and no part of Python, a library or rlopt."""
    path, ours = Path(filename).absolute(), (PACKAGE, AGENTS, Path(sysconfig.get_path("stdlib")))
    installed = {"site-packages", "dist-packages"} & set(path.parts)
    built_in = filename.startswith("<frozen") or path.suffix in CYTHON
    return not (installed or built_in or any(map(path.is_relative_to, ours)))


def describe(error: BaseException) -> str:
    """Put an exception in one line, with its place: the user's own line where there is one."""
    if isinstance(error, MemoryError):
        return OUT_OF_MEMORY
    frames = traceback.extract_tb(error.__traceback__)
    in_users_code = [frame for frame in frames if is_users(frame.filename)]
    in_agents = [frame for frame in frames if Path(frame.filename).parent == AGENTS]
    place = (in_users_code or in_agents or frames)[-1]
    message = " ".join(str(error).split())
    return f"{type(error).__name__}: {message} ({Path(place.filename).name}, line {place.lineno})"


def failure_of(doer: str, error: BaseException) -> str:
    """Say in one sentence what failed, and why."""
    if isinstance(error, MemoryError):
        return f"{doer} failed, because {OUT_OF_MEMORY}"
    return f"{doer} raised {describe(error)}"


def reraise(doer: str, error: BaseException, advice: str = "") -> NoReturn:
    """Pass on, as one line, an error that came out of code which the user may have written."""
    if isinstance(error, UserError | Diverged | NotImplementedError):
        raise error
    raise UserError(failure_of(doer, error) + advice) from error


def check_agents() -> None:
    """`agents` is a namespace package, which the user's own files of the same names hide. Only a
    whole copy of it can stand in for it."""
    spec = importlib.util.find_spec("agents")
    folders = [Path(folder) for folder in spec and spec.submodule_search_locations or []]
    if not spec or (folders and folders[0].resolve() == AGENTS.resolve()):
        return
    ours = {path.name for path in AGENTS.glob("*.py")} - {"__init__.py"}
    theirs = (
        sorted(path for path in folders[0].glob("*.py") if path.name in ours) if folders else []
    )
    if len(theirs) < len(ours) and (culprit := spec.origin or next(iter(theirs), None)):
        raise UserError(
            f"{culprit} hides rlopt's own package `agents`. Rename it, work in another "
            "folder, or install rlopt in an environment of its own."
        )
