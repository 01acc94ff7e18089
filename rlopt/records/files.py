"""Writing that survives a kill or a full disk, in a folder that one process holds at a time."""

import contextlib
import errno
import itertools
import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from rlopt.errors import UserError

# A folder that holds any of these holds somebody's results.
TAKEN = ("checkpoint.npz", "comparison.json", "config.toml", "summary.json", "episodes.csv",
         "curve.png", "runs.csv", "report.html", "journal.jsonl", "*tfevents*")  # fmt: skip
RESUMABLE = ("checkpoint.npz", "comparison.json")  # `--resume` needs one of these.


@contextlib.contextmanager
def replacing(path: Path, patience: float = 10) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is whole, and leaves no trace otherwise. On
    Windows that has to wait, for `patience` seconds at most, while anything has `path` open."""
    partial = path.with_name(f".{path.name}.partial")
    partial.unlink(missing_ok=True)
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline:
            with contextlib.suppress(PermissionError):
                partial.replace(path)
                return
            time.sleep(0.05)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str, patience: float = 10) -> None:
    with replacing(path, patience) as file:
        file.write(text.encode())


def write_json(path: Path, content: Any, patience: float = 10) -> None:
    write_text(path, json.dumps(content, indent=2, allow_nan=False) + "\n", patience)


def as_text(cell: Any) -> Any:
    """A CSV cell that a spreadsheet will not take for a formula."""
    risky = isinstance(cell, str) and cell.lstrip(" ").startswith(tuple("=+-@\t\r\n"))
    return f"'{cell}" if risky else cell


def safe_name(text: str) -> str:
    """A file name that every system accepts."""
    name = re.sub(r"[^A-Za-z0-9._=-]+", "-", text)[:100].strip(".-") or "run"
    return f"_{name}" if re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)", name) else name


def refuse_if_taken(folder: Path, also: Sequence[str] = ()) -> None:
    if folder.exists() and not folder.is_dir():
        raise UserError(f"--out {folder} is a file, not a folder")
    for found in itertools.chain.from_iterable(map(folder.glob, [*TAKEN, *also])):
        raise UserError(
            f"--out {folder} already holds {found.name}: --resume it, or name a new one"
        )


def claim(out: str | None, words: Sequence[object], stack: contextlib.ExitStack) -> Path:
    """Make and lock the folder `out`, or else a new one under runs/ that is named by the words."""
    name = safe_name("_".join(map(str, words)))
    for number in itertools.count(1):
        folder = Path(out or Path("runs", name if number == 1 else f"{name}-{number}"))
        with writing(folder):
            folder.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(*([] if out else [FileExistsError])):
                folder.mkdir(exist_ok=bool(out))
                break
    stack.enter_context(locked(folder))
    refuse_if_taken(folder)
    return folder


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the folder. The system lets go of the lock if the process dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / ".lock")
    with writing(folder):
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise UserError(f"another process is working in {folder}") from None
        except NotImplementedError:  # which is how older versions of filelock pass on ENOSYS
            pass
        except OSError as error:  # some network drives have no locks
            if error.errno not in (errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP):
                raise
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Explain a full disk or a read-only folder."""
    try:
        yield
    except OSError as error:
        if any(os.path.isfile(folder / name) for name in RESUMABLE):  # noqa: PTH113  (Path's raises)
            saved = "Whatever was saved there before is intact, and --resume goes on from it."
        else:
            saved = "Nothing was saved."
        raise UserError(f"cannot write to {folder}: {error.strerror or error}. {saved}") from error
