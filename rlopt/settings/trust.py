"""Saved settings can name code, as `file.py:Class` or `module:Env-v0`. Opening a folder runs that
code only if this user named it for this folder: when making the folder, or now.

The record of that is kept in the user's home, where the sender of a folder cannot write.
"""

import contextlib
import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from rlopt.errors import UserError


def grant(folder: Path, names: Iterable[str]) -> None:
    """Record that the user has named this code for this folder."""
    for name in names:
        if ":" in name:
            with contextlib.suppress(OSError, RuntimeError):  # With no record, the user is asked.
                _record(folder, name).parent.mkdir(parents=True, exist_ok=True)
                _record(folder, name).touch()


def require(folder: Path, names: Mapping[str, str]) -> None:
    """Refuse any code that was not granted. `names` are the saved parts, by their settings."""
    for setting, name in names.items():
        if ":" in name and not _granted(folder, name):
            raise UserError(
                f"{folder} asks to run the code in {name!r}. If you trust that code, name it "
                f"yourself: add --{setting} with that value."
            )


def _granted(folder: Path, name: str) -> bool:
    with contextlib.suppress(OSError, RuntimeError):  # RuntimeError: there is no home folder
        return _record(folder, name).exists()
    return False


def _record(folder: Path, name: str) -> Path:
    """Return the empty file whose existence records the grant."""
    # What a module's name or a relative path means depends on the working folder.
    base = "" if Path(name).is_absolute() else Path.cwd()
    digest = hashlib.sha256(repr((str(folder.resolve()), name, str(base))).encode()).hexdigest()
    return Path.home() / ".rlopt" / "trusted" / digest
