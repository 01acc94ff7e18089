"""Undo what a user's code writes to files, such as a log of episodes that were only trials."""

import builtins
import contextlib
import io
import logging
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any, Self

from rlopt.inspection.patching import intercepted

STANDARD_ERROR = 2  # The file descriptors up to this one are the terminal's.


class FileGuard(contextlib.ExitStack):
    """While this context lasts, nothing that is written through Python's `open` is there to stay.

    What is only added to a log goes nowhere. Any other file is really written, since the code may
    read it again or hand it to another program, and is put back at the end.
    """

    def __init__(self) -> None:
        super().__init__()
        self.has_seen_a_log = False  # a file that is added to, kept open, or written during play
        self._earlier: dict[Path, bytes | None] = {}  # each file's content, or None if it is new
        self._caches: set[Path] = set()  # the files that only a constructor wrote, and closed
        self._opened: list[tuple[Path, IO[Any]]] = []  # by constructors
        self._is_constructing = False
        self._thread = threading.get_ident()
        self._sink: IO[bytes] | None = None

    def __enter__(self) -> Self:
        self.callback(self._put_all_back)
        self.enter_context(intercepted(builtins, "open", self._open))
        self.enter_context(intercepted(io, "open", self._open))
        for _, handler in _file_handlers():
            handler.addFilter(self._is_from_another_thread)
            self.callback(handler.removeFilter, self._is_from_another_thread)
        return self

    def _is_from_another_thread(self, record: logging.LogRecord) -> bool:
        """What the rest of a program logs meanwhile is no part of a trial, and must be kept."""
        return record.thread != self._thread

    def mute(self, candidates: Iterable[Any]) -> None:
        """Drop what is written to any of these that is an open file, until the context ends."""
        for file in filter(is_an_open_log, candidates):
            self.callback(_reconnect, file, os.dup(file.fileno()))
            self._disconnect(file)

    @contextlib.contextmanager
    def constructing(self) -> Iterator[None]:
        """Mark a constructor's call. A file that it leaves open is a log, and is put back now."""
        already_opened = len(self._opened)
        self._is_constructing = True
        try:
            yield
        finally:
            self._is_constructing = False
            for path, file in self._opened[already_opened:]:
                if is_an_open_log(file):
                    self.has_seen_a_log = True
                    self._disconnect(file)
                    self._put_back(path)

    def _open(
        self, original: Callable[..., Any], file: Any, mode: str = "r", *more: Any, **keywords: Any
    ) -> Any:
        is_by_name = isinstance(file, str | bytes | os.PathLike) and not keywords.get("opener")
        if not (is_by_name and set(mode) & set("wax+") and _is_ordinary(file)):
            return original(file, mode, *more, **keywords)
        path = Path(os.fsdecode(file)).resolve()
        is_adding = "a" in mode and "+" not in mode
        if is_adding or not self._is_constructing:
            self.has_seen_a_log = True
            self._caches.discard(path)
        elif path not in self._earlier:
            self._caches.add(path)

        if is_adding and path not in self._earlier:
            keywords["opener"] = lambda name, flags: os.dup(self._sink_descriptor())
        elif path not in self._earlier:
            self._earlier[path] = path.read_bytes() if path.exists() else None
        opened = original(file, mode, *more, **keywords)
        if self._is_constructing:
            self._opened.append((path, opened))
        return opened

    def _disconnect(self, file: IO[Any]) -> None:
        file.flush()
        os.dup2(self._sink_descriptor(), file.fileno(), inheritable=False)

    def _sink_descriptor(self) -> int:
        """This is a real file, since the null device refuses calls such as `os.fsync`."""
        if self._sink is None:
            self._sink = tempfile.TemporaryFile()  # noqa: SIM115
        return self._sink.fileno()

    def _put_back(self, path: Path) -> None:
        if path not in self._earlier:
            return
        content = self._earlier.pop(path)
        with contextlib.suppress(OSError):  # Its folder may have been a temporary one.
            if content is None:
                path.unlink()
            else:
                with io.BufferedWriter(io.FileIO(path, "w")) as file:  # `open` may be guarded.
                    file.write(content)

    def _put_all_back(self) -> None:
        """A new cache stays, since it may be slow to make, and the code may remember having it."""
        files = [file for _, file in self._opened]
        for logger, handler in _file_handlers():
            if handler.stream in files:
                logger.removeHandler(handler)
                handler.close()
        for path, content in list(self._earlier.items()):
            if content is not None or path not in self._caches:
                self._put_back(path)
        if self._sink:
            self._sink.close()


def is_an_open_log(value: Any) -> bool:
    """Say whether it is a file that is open only for writing, and is no pipe or terminal."""
    if not isinstance(value, io.IOBase) or value is sys.stdout or value is sys.stderr:
        return False
    try:
        is_only_written = value.writable() and not value.readable()
        descriptor = value.fileno()
        return is_only_written and descriptor > STANDARD_ERROR and value.seekable()
    except (OSError, ValueError):  # It is closed, or lives only in memory.
        return False


def _is_ordinary(name: Any) -> bool:
    path = Path(os.fsdecode(name))
    return path.parts[1:2] != ("dev",) and (path.is_file() or not path.exists())


def _reconnect(file: IO[Any], descriptor: int) -> None:
    if not file.closed:
        file.flush()
        os.dup2(descriptor, file.fileno(), inheritable=False)
    os.close(descriptor)


def _file_handlers() -> list[tuple[logging.Logger, logging.FileHandler]]:
    """Return the handlers through which `logging` writes to files, with their loggers."""
    loggers = [logging.root, *logging.root.manager.loggerDict.values()]
    return [
        (logger, handler)
        for logger in loggers
        if isinstance(logger, logging.Logger)
        for handler in logger.handlers
        if isinstance(handler, logging.FileHandler)
    ]
