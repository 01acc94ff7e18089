"""Run a student's code in a child process, within limits of time and memory.

This contains accidents. It is no sandbox: the child may do whatever its user may.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil

from rlopt.assignment.child.probing import Outcome
from rlopt.errors import UserError

MAX_MEGABYTES = 400  # resident, in the child and its own children
MAX_REPLY = 10_000_000  # bytes
SECONDS_TO_START = 60  # for Python and libraries, which is not the student's time
REPEATABLE_ENVIRONMENT = {
    "PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MPLBACKEND": "Agg"
}  # fmt: skip
TICK = 0.02  # seconds between looks at the child

# The child gets a copy of this package in its working folder. That folder is on its path only for
# the import, so that the student's code cannot import whatever it may write there.
CHILD_PACKAGE = Path(__file__).with_name("child")
START = (
    "import os, sys; sys.path.insert(0, os.getcwd()); "
    "from checker_child.server import serve; del sys.path[0]; serve()"
)

Call = tuple[Any, ...]  # the name of one of the child's actions, and its arguments


class Stopped(Exception):
    """There are no outcomes. The message says why, for the student."""


class Child:
    """This is one child process. It is of no more use once it has raised `Stopped`."""

    def __init__(self, user: str | None) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="rlopt-", ignore_cleanup_errors=True)
        package = Path(self.folder.name, "checker_child")
        package.mkdir()
        modules = [shutil.copy(path, package) for path in CHILD_PACKAGE.glob("*.py")]
        identity: dict[str, Any] = {}
        if user:
            import pwd

            identity = {"user": user, "group": pwd.getpwnam(user).pw_gid, "extra_groups": []}
            for path in self.folder.name, package, *modules:
                shutil.chown(path, user)
        self.process = psutil.Popen(
            [sys.executable, "-B", "-P", "-c", START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=self.folder.name,
            env=os.environ | REPEATABLE_ENVIRONMENT,
            **identity,
        )
        self.processes = [self.process]  # as last seen, since a search of all processes is slow
        try:
            self.ask([], SECONDS_TO_START)
            # On Windows, a venv's python.exe starts the real one.
            self.processes = self._find_processes()
        except Stopped as reason:
            self.close()
            raise UserError(f"cannot start the process that runs the tasks: {reason}") from None

    def ask(self, calls: list[Call], seconds: float) -> list[Outcome]:
        """Send the calls to the process, and return an outcome for each.

        `seconds` is for computing and sleeping. Waiting for a core is not charged, so a busy
        machine changes no mark.
        """
        lines: list[bytes] = []
        patience = 30 + 30 * seconds  # for where sleeping cannot be seen, as on Windows
        message = json.dumps([patience, calls]).encode() + b"\n"

        def exchange() -> None:  # in a thread, since Windows has no timeouts on pipes
            with contextlib.suppress(OSError, ValueError):
                self.process.stdin.write(message)
                self.process.stdin.flush()
                lines.append(self.process.stdout.readline(MAX_REPLY))

        start = time.monotonic()
        slept = 0.0
        before = _usage(self.processes).computed
        computed = before
        self.exchange_thread = threading.Thread(target=exchange, daemon=True)
        self.exchange_thread.start()
        looks = 0
        while True:
            self.exchange_thread.join(TICK)
            if not self.exchange_thread.is_alive():
                return _outcomes(b"".join(lines), len(calls))
            if (looks := looks + 1) % 10 == 0:
                self.processes = self._find_processes()
            usage = _usage(self.processes)
            slept += TICK * (usage.asleep and usage.computed == computed)
            computed = usage.computed
            if max(computed - before, slept) > seconds or time.monotonic() - start > patience:
                raise Stopped(f"it did not finish in {seconds:g} seconds. Is a loop endless?")
            if usage.megabytes > MAX_MEGABYTES:
                raise Stopped(f"it used more than {MAX_MEGABYTES} MB of memory")

    def close(self) -> None:
        for process in self._find_processes():
            with contextlib.suppress(psutil.Error):
                process.kill()
        self.process.wait()
        self.exchange_thread.join(1)
        if not self.exchange_thread.is_alive():  # or else a process that got away holds the pipes
            for pipe in self.process.stdin, self.process.stdout:
                with contextlib.suppress(OSError):
                    pipe.close()
        self.folder.cleanup()

    def _find_processes(self) -> list[Any]:
        with contextlib.suppress(psutil.Error):
            return [self.process, *self.process.children(recursive=True)]
        return [self.process]


class Usage(NamedTuple):
    computed: float  # seconds on a core
    megabytes: float
    asleep: bool


def _usage(processes: list[Any]) -> Usage:
    computed, resident, asleep = 0.0, 0, True
    for process in processes:
        with contextlib.suppress(psutil.Error), process.oneshot():
            computed += sum(process.cpu_times()[:4])
            resident += process.memory_info().rss
            asleep &= process.status() == psutil.STATUS_SLEEPING
    return Usage(computed, resident / 1e6, asleep)


def _outcomes(line: bytes, count: int) -> list[Outcome]:
    """A reply comes from the student's process, so nothing about it is taken on trust."""
    try:
        outcomes = [Outcome(values, *map(str, texts)) for values, *texts in json.loads(line)]
        if len(outcomes) == count:
            return [item._replace(values=np.array(item.values, float)) for item in outcomes]
    except (ValueError, TypeError, OverflowError, RecursionError):
        pass
    raise Stopped("it crashed Python, or ended it, before giving an answer")
