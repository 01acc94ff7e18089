"""Read whatever was handed in. Archives are read in memory and never unpacked to disk, so a path
inside one can overwrite nothing."""

import io
import json
import os
import re
import tarfile
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from rlopt.assignment import answers
from rlopt.assignment.workspace import MAX_DOCUMENT, MAX_FILE

MAX_ARCHIVE = 1_000_000_000  # bytes in an archive: a forgotten .venv fits
MAX_READ = 200_000_000  # bytes of Python files and inner archives in one submission
MAX_DOCUMENTS = 200_000_000  # bytes of everything else in it
MAX_ENTRIES = 200_000
MAX_DEPTH = 3  # archives inside archives
CLUTTER = {"__macosx", "__pycache__", "site-packages", "node_modules", "thumbs.db", "desktop.ini"}
ARCHIVES = ".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz"
READ = answers.TEXTS + answers.PICTURES + answers.DOCUMENTS + (".json", ".toml", ".html", ".htm")


class Entry(NamedTuple):
    """A file that has not been opened yet."""

    path: PurePosixPath
    open: Callable[[], IO[Any]]
    time: float = 0  # when it was saved, if that is known
    upload: int = 0  # higher for a later upload, where the LMS numbers them
    depth: int = 0  # the number of the student's archives around it


class FoundFile(NamedTuple):
    path: PurePosixPath
    content: bytes  # empty for a kind of file that is never looked at
    time: float
    upload: int
    depth: int


class TooLarge(Exception):
    """The submission as a whole is past a limit."""


def is_clutter(name: str) -> bool:
    """What systems and tools leave behind, such as .venv and .ipynb_checkpoints."""
    return name.lower() in CLUTTER or (name.startswith((".", "~$")) and name != "..")


def is_archive(name: str) -> bool:
    return re.sub(r"(?<=\.tar)(-\d+| ?\(\d+\))", "", name.lower()).endswith(ARCHIVES)


def on_disk(place: Path) -> Iterator[Entry]:
    """A folder's files, or one file. A link could point at the solution, and is passed over."""
    for parent, folders, names in os.walk(place) if place.is_dir() else [("", [], [str(place)])]:
        folders[:] = sorted(
            name
            for name in folders
            if not is_clutter(name) and not Path(parent, name, "pyvenv.cfg").exists()
        )
        for path in (Path(parent, name) for name in sorted(names)):
            if path.is_file() and not (parent and (path.is_symlink() or is_clutter(path.name))):
                inside = PurePosixPath(path.relative_to(place).as_posix() if parent else path.name)
                # To the minute, since the order in which a download was unpacked means nothing.
                yield Entry(inside, partial(path.open, "rb"), path.stat().st_mtime // 60 * 60)


def in_zip(archive: zipfile.ZipFile) -> Iterator[Entry]:
    def member(info: zipfile.ZipInfo) -> IO[bytes]:
        if info.flag_bits & 1:
            raise ValueError("it has a password")
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("its compression is unusual")  # and cannot be read in parts
        return archive.open(info)

    for info in archive.infolist():
        if not info.filename.endswith(("/", "\\")) and (path := _inside(info.filename)):
            saved = time.mktime((*info.date_time, 0, 0, -1)) if info.date_time[0] > 1980 else 0
            yield Entry(path, partial(member, info), saved)


def _in_tar(archive: tarfile.TarFile) -> Iterator[Entry]:
    for count, info in enumerate(archive):
        if info.offset_data + info.size > MAX_ARCHIVE or count > MAX_ENTRIES:
            raise ValueError(f"it holds more than {MAX_ARCHIVE:,} bytes or {MAX_ENTRIES:,} files")
        if info.isfile() and (path := _inside(info.name)):
            opener: Any = partial(archive.extractfile, info)
            yield Entry(path, opener, info.mtime)


def _inside(name: str) -> PurePosixPath | None:
    path = PurePosixPath(name.replace("\\", "/").lstrip("/"))
    return path if path.name and not any(map(is_clutter, path.parts)) else None


class Reader:
    """`found` has every file of one submission, and `notes` says what could not be read."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.found: list[FoundFile] = []
        self.notes: list[str] = []
        self._code = self._documents = self._entries = 0
        try:
            for entry in entries:
                self._take(entry)
        except TooLarge as limit:
            self.found = []
            self.notes = [f"the submission is refused: it holds more than {limit}"]

    def _take(self, entry: Entry) -> None:
        self._entries += 1
        if self._entries > MAX_ENTRIES:
            raise TooLarge(f"{MAX_ENTRIES:,} files")
        name = entry.path.name.lower()
        content = b""
        try:
            if entry.path.match("rlopt/engine.zip"):
                return None
            if is_archive(name):
                with entry.open() as file:
                    return self._unpack(entry, file)
            if name.endswith((".py", *READ)):
                with entry.open() as file:
                    python = name.endswith(".py")
                    content = self._bytes(file, MAX_FILE) if python else self._document(file)
            self.found.append(FoundFile(entry.path, content, *entry[2:]))
            if name.endswith(".ipynb"):
                for path, code in _written_by(content).items():
                    cell = Entry(PurePosixPath(path.lstrip("/")), partial(io.BytesIO, code))
                    self._take(_within(entry, cell))
        except TooLarge:
            raise
        except Exception as error:  # a damaged archive can raise nearly anything
            self.notes.append(f"{entry.path} cannot be read: {error}")

    def _unpack(self, entry: Entry, file: IO[bytes]) -> None:
        if entry.depth == MAX_DEPTH:
            raise ValueError(f"archives are nested more than {MAX_DEPTH} deep")
        if type(file) is not io.BufferedReader:  # it is inside another archive
            file = io.BytesIO(self._bytes(file, MAX_READ))
        if file.seek(0, os.SEEK_END) > MAX_ARCHIVE:
            raise ValueError(f"it is larger than {MAX_ARCHIVE:,} bytes")
        file.seek(0)
        zipped = entry.path.suffix.lower() == ".zip"
        archive: Any = zipfile.ZipFile(file) if zipped else tarfile.open(fileobj=file, mode="r|*")  # noqa: SIM115
        with archive:
            for member in in_zip(archive) if zipped else _in_tar(archive):
                self._take(_within(entry, member))

    def _bytes(self, file: IO[bytes], limit: int) -> bytes:
        content = file.read(min(limit, MAX_READ - self._code) + 1)
        self._code += len(content)
        if self._code > MAX_READ:
            raise TooLarge(f"{MAX_READ:,} bytes of Python files and inner archives")
        if len(content) > limit:
            raise ValueError(f"it is larger than {limit:,} bytes")
        return content

    def _document(self, file: IO[bytes]) -> bytes:
        limit = max(0, min(MAX_DOCUMENT, MAX_DOCUMENTS - self._documents))
        content = file.read(limit + 1)
        self._documents += len(content)
        if len(content) > limit:
            raise ValueError(
                f"documents may have {MAX_DOCUMENT:,} bytes, and {MAX_DOCUMENTS:,} in all"
            )
        return content


def _within(outer: Entry, inner: Entry) -> Entry:
    saved = inner.time or outer.time
    return Entry(outer.path / inner.path, inner.open, saved, outer.upload, outer.depth + 1)


def _written_by(notebook: bytes) -> dict[str, bytes]:
    """The files that a notebook's %%writefile cells leave behind, when it is run from the top."""
    files: dict[str, bytes] = {}
    for cell in json.loads(notebook)["cells"]:
        first, _, code = "".join(cell["source"]).lstrip().partition("\n")
        magic = re.fullmatch(r"%%(?:write)?file +(-a +|--append +)?(.+?)( +-a)?\s*", first)
        if magic and cell["cell_type"] == "code":
            path = magic[2].strip("'\"").replace("\\", "/")
            files[path] = files.get(path, b"") * bool(magic[1] or magic[3]) + code.encode() + b"\n"
    return files
