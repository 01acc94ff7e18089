"""Keep a view up to date with the latest request, from a process of its own.

A new process is the one sure way to run a file as it was just saved, and a crash or an endless
loop in that file then takes only the process, and not the page.
"""

import contextlib
import html
import multiprocessing
import os
import sys
import threading
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

from rlopt.errors import AGENTS
from rlopt.settings import location

Request = dict[str, Any]
USER_PARTS: dict[str, list[str]] = {}  # the user's parts, by their flags
SPARE_WORKERS: list["Worker"] = []
_WORKERS: "weakref.WeakSet[Worker]" = weakref.WeakSet()
_CLOSING = threading.Event()


def _work(connection: Any, parent: int) -> None:
    from rlopt.playground.worker import answer  # so that the page's process never imports it

    answer(connection, parent)


class Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.save_times = _save_times()
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_work, args=(theirs, os.getpid()))
        self.process.start()
        theirs.close()
        _WORKERS.add(self)

    def close(self) -> None:
        if self.process.is_alive():
            with contextlib.suppress(psutil.Error):
                descendants = psutil.Process(self.process.pid).children(recursive=True)
                self.process.kill()
                for child in descendants:
                    child.kill()
        self.process.join()


def close_all() -> None:
    _CLOSING.set()
    for worker in list(_WORKERS):
        worker.close()


class ViewUpdater:
    """This sends requests to a worker, and its views to `show`. Outdated requests are dropped."""

    def __init__(self, show: Callable[[dict[str, Any]], None]) -> None:
        self.show = show
        self.worker = SPARE_WORKERS.pop() if SPARE_WORKERS else Worker()
        self.request: Request | None = None
        self.number = self.sent = self.taken = 0

    def ask(self, request: Request) -> None:
        self.request, self.number = request, self.number + 1

    def run(self, ended: Callable[[], bool]) -> None:
        """Exchange requests and views with the worker until the page is closed."""
        ticks = 0
        while not (ended() or _CLOSING.is_set()):
            if (ticks := ticks + 1) % 20 == 0 and self.worker.save_times != _save_times():
                self._restart()
            try:
                self._exchange()
            except (EOFError, OSError):
                self._await_a_change(ended)
        self.worker.close()

    def _exchange(self) -> None:
        connection = self.worker.connection
        if self.sent != self.number and self.sent == self.taken:  # so that no queue builds up
            self.sent = self.number
            connection.send((self.sent, self.request))
        if connection.poll(0.01):
            self.taken, view = connection.recv()
            if view:
                self.show(view | {"busy": view.get("busy") or self.taken != self.number})

    def _await_a_change(self, ended: Callable[[], bool]) -> None:
        self.worker.close()
        if not _CLOSING.is_set():
            self.show(failure(f"The code ended its process, with {self.worker.process.exitcode}."))
        number = self.number
        while number == self.number and self.worker.save_times == _save_times():
            if ended() or _CLOSING.wait(0.2):
                return
        self._restart()

    def _restart(self) -> None:
        self.worker.close()
        self.worker, self.sent, self.taken = Worker(), 0, 0


def failure(message: str) -> dict[str, Any]:
    return {"html": f'<p class="error" role="alert">{html.escape(message)}</p>'}


def _save_times() -> dict[Path, int]:
    """Return when each file that the user may be editing was saved, a handout's tasks included."""
    root = Path(sys.modules["rlopt"].__path__[0])
    files = {*root.parent.glob("agents/*.py"), *AGENTS.glob("*.py"), root / "optimizers.py"}
    for name in (name for names in USER_PARTS.values() for name in names if ":" in name):
        home = name.rpartition(":")[0]
        file = Path(location(home if home.endswith(".py") else home.replace(".", "/") + ".py"))
        files |= {file, *file.parent.glob("*.py")}
    times = {}
    for file in files:
        with contextlib.suppress(OSError):
            times[file] = file.stat().st_mtime_ns
    return times
