"""Start and end the processes that run rlopt's code and the user's.

A new process is the one sure way to run a file as it was just saved. A crash or an endless loop in
that file then takes only the process, and not the server.
"""

import asyncio
import contextlib
import json
import os
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Awaitable, Callable
from pathlib import Path

import psutil

from rlopt.errors import AGENTS
from rlopt.playground.offer import UsersParts
from rlopt.settings import location

LONGEST_ANSWER = 2**28  # bytes
SECONDS_FOR_A_RELOAD = 2  # An idle worker outlasts its tab by this long, so a reload finds it warm.
SaveTimes = dict[Path, int]


class Worker:
    """This is the server's end of one process of `worker.py`. They exchange lines of JSON."""

    def __init__(self, process: Process, own: UsersParts, save_times: SaveTimes) -> None:
        self.process = process
        self.own = own
        self.save_times = save_times
        self.listener: Callable[[str], Awaitable[None]] | None = None
        self.n_asked = 0
        self.n_finished = 0
        self.has_ended = False
        self.reading = asyncio.create_task(self._read())

    def ask(self, request: str) -> None:
        assert self.process.stdin
        self.n_asked += 1
        self.process.stdin.write(request.replace("\n", " ").encode() + b"\n")

    def is_idle(self) -> bool:
        return self.n_finished == self.n_asked and not self.has_ended

    def is_out_of_date(self) -> bool:
        return self.save_times != _save_times(self.own)

    def end(self) -> None:
        """End the process and all that it has started, whatever they are doing."""
        self.listener = None
        if self.has_ended:
            return
        self.has_ended = True
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(self.process.pid)
            process.suspend()  # Now it can start nothing more.
            # A comparison's resource trackers ignore this signal. They remove the shared memory
            # that the others leave behind, and then end by themselves.
            for descendant in process.children(recursive=True):
                with contextlib.suppress(psutil.NoSuchProcess):
                    descendant.terminate()
            process.kill()

    async def _read(self) -> None:
        """Pass on each answer. A line that is only a number counts the finished requests."""
        assert self.process.stdout
        async for line in self.process.stdout:
            if line.strip().isdigit():
                self.n_finished = int(line)
            elif self.listener and line.endswith(b"\n"):
                await self.listener(line.decode())
        code = await self.process.wait()
        self.has_ended = True
        if self.listener:
            await self.listener(json.dumps({"error": f"The code ended its process, with {code}."}))


class Workers:
    """These are all the server's workers. One that no tab has is a spare."""

    def __init__(self, own: UsersParts) -> None:
        self.own = own
        self.running: set[Worker] = set()
        self.spares: dict[Worker, asyncio.TimerHandle | None] = {}  # each with its time to end

    async def warm_up(self) -> None:
        """Start the first tab's worker, so that it loads while the browser does."""
        self.spares[await self._start()] = None

    async def take(self) -> Worker:
        while self.spares:
            worker, timer = self.spares.popitem()
            if timer:
                timer.cancel()
            if worker.is_idle() and not worker.is_out_of_date():
                return worker
            worker.end()
        return await self._start()

    def give_back(self, worker: Worker) -> None:
        worker.listener = None
        if worker.is_idle():
            loop = asyncio.get_running_loop()
            self.spares[worker] = loop.call_later(SECONDS_FOR_A_RELOAD, self._retire, worker)
        else:
            worker.end()

    async def end_all(self) -> None:
        for worker in self.running:
            worker.end()
        await asyncio.gather(*(worker.process.wait() for worker in self.running))

    def _retire(self, worker: Worker) -> None:
        del self.spares[worker]
        worker.end()

    async def _start(self) -> Worker:
        save_times = _save_times(self.own)
        command = ["-m", "rlopt.playground.worker", str(os.getpid()), json.dumps(self.own)]
        # A resource tracker warns of each thing that it removes, which here is as planned.
        warnings = f"{os.environ.get('PYTHONWARNINGS', '')},ignore:resource_tracker"
        process = await asyncio.create_subprocess_exec(
            sys.executable,
            *command,
            stdin=PIPE,
            stdout=PIPE,
            limit=LONGEST_ANSWER,
            env=os.environ | {"PYTHONWARNINGS": warnings},
            start_new_session=True,  # The terminal's Ctrl-C is for the server alone.
        )
        worker = Worker(process, self.own, save_times)
        self.running.add(worker)
        worker.reading.add_done_callback(lambda _: self.running.discard(worker))
        return worker


def _save_times(own: UsersParts) -> SaveTimes:
    """Return when each file that the user may be editing was saved, a handout's tasks included."""
    root = Path(sys.modules["rlopt"].__path__[0])
    files = {*root.parent.glob("agents/*.py"), *AGENTS.glob("*.py"), root / "optimizers.py"}
    for names in own.values():
        for name in names:
            if home := name.rpartition(":")[0]:
                file_name = home if home.endswith(".py") else home.replace(".", "/") + ".py"
                file = Path(location(file_name))
                files |= {file, *file.parent.glob("*.py")}
    times = {}
    for file in files:
        with contextlib.suppress(OSError):
            times[file] = file.stat().st_mtime_ns
    return times
