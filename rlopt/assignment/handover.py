"""Inside a handout, `rlopt` means the student's code, whichever copy is installed."""

import contextlib
import importlib
import sys
from pathlib import Path

from rlopt.errors import UserError

ENGINE = "rlopt/engine.zip"  # all of a handout's code that students do not edit


def handout_around() -> Path | None:
    """Return the handout that the working folder is in. Another user's is not trusted."""
    with contextlib.suppress(OSError):
        here = Path.cwd()
        for place in here, *here.parents:
            if (place / ENGINE).is_file():
                return place if place.stat().st_uid == here.stat().st_uid else None
    return None


def include(module: dict[str, object], file: str) -> None:
    """Run a student's file as the first part of a module, whose rest is in the unpacked engine."""
    path = Path(__file__).parents[4] / file
    if not path.is_file():
        raise UserError(f"{file} is missing: take it from a fresh copy of the handout")
    module["__file__"] = str(path)
    exec(compile(path.read_bytes(), path, "exec"), module)


def hand_over(init: str) -> None:
    """Replace the packages that are being imported through `init` with those of that handout."""
    teaching = sys.argv[1:2] == ["course"] or "rlopt.course" in sys.orig_argv
    handout = handout_around()
    if handout and not teaching and not handout.samefile(Path(init).parents[1]):
        for name in [name for name in sys.modules if name.split(".")[0] in ("agents", "rlopt")]:
            del sys.modules[name]
        sys.path.insert(0, str(handout))
        importlib.import_module("rlopt")
