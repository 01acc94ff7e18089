"""What can go wrong, in words for the person at the keyboard."""

import functools
import importlib.util
import sysconfig
import traceback
from pathlib import Path
from typing import NoReturn

PACKAGE = Path(__file__).parent
AGENTS = PACKAGE.parent / "agents"
CYTHON = ".pyx", ".pxd", ".pxi"  # a traceback gives these files of NumPy's or SciPy's no folder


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
    """An exception in one line, with its place: the user's own line where there is one."""
    if isinstance(error, MemoryError):
        return "there is not enough memory: lower --batch, --max-episode-steps or --hidden"
    frames = traceback.extract_tb(error.__traceback__)
    edited = [frame for frame in frames if Path(frame.filename).parent == AGENTS]
    place = ([frame for frame in frames if is_users(frame.filename)] or edited or frames)[-1]
    message = " ".join(str(error).split())
    return f"{type(error).__name__}: {message} ({Path(place.filename).name}, line {place.lineno})"


def blame(doer: str, error: BaseException, advice: str = "") -> NoReturn:
    """Pass on an error that came out of code which the user may have written."""
    if isinstance(error, UserError | Diverged | NotImplementedError):
        raise error
    raise UserError(f"{doer} raised {describe(error)}{advice}") from error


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
