"""Answer the parent's requests. Until every mark is fixed, those hold only inputs.

Each request is one line of JSON, with a time limit and a list of calls of `Actions`' methods. The
reply is one line with an outcome for each call.
"""

import contextlib
import faulthandler
import io
import json
import os
import random
import signal
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from .importer import SourceImporter
from .probing import BadAnswer, Outcome, Probe, attempt, outcome_of_error

MAX_PRINTED = 1000  # bytes kept of what one call prints


class Actions:
    """These are what the parent can ask for. A block is a function's name, or `Class.method`."""

    def __init__(self, importer: SourceImporter) -> None:
        self.importer = importer
        self.modules: dict[str, ModuleType] = {}

    def preload(self, statements: list[str]) -> Outcome:
        """Run these import statements now, so that their time is not charged to a task."""
        for statement in statements:
            with contextlib.suppress(Exception):  # The student's own import will report it.
                exec(statement, {})
        return Outcome()

    def load(self, module: str, files: dict[str, str]) -> Outcome:
        self.modules[module] = self.importer.load(module, files)
        return Outcome()

    def call(self, module: str, block: str, probe: Probe) -> Outcome:
        loaded = self.modules[module]
        name = block.split(".")[0]
        if not hasattr(loaded, name):
            raise BadAnswer(f"there is no {name} in {loaded.__file__}: keep that name")
        return attempt(block, getattr(loaded, name), probe)

    def search(
        self, module: str, block: str, probes: list[Probe], right: list[list[list]]
    ) -> Outcome:
        """Return any hint as the outcome's `error`. `right` has each right version's outcomes."""
        from .repair import find_repair  # Most processes never search, and start sooner without it.

        loaded = self.modules[module]
        source = self.importer.text(str(loaded.__file__))
        right_versions = [[Outcome(*fields) for fields in version] for version in right]
        return Outcome(error=find_repair(loaded, source, block, probes, right_versions))


class CappedBuffer(io.BytesIO):
    """This keeps only the start of what is written to it."""

    def write(self, data: Any) -> int:
        super().write(data[: max(0, MAX_PRINTED - self.tell())])
        return len(data)

    def close(self) -> None:
        """Stay readable, whatever becomes of the text stream on top."""


def _capture_output(action: Callable[..., Outcome], *arguments: Any) -> Outcome:
    """Run the action, and return its outcome with the start of what it printed."""
    printed = CappedBuffer()
    stream = io.TextIOWrapper(printed, "utf-8", "replace")
    with contextlib.redirect_stdout(stream), contextlib.redirect_stderr(stream):
        try:
            outcome = action(*arguments)
        except BaseException as error:
            outcome = outcome_of_error(error)
        sys.stdout.flush()
    return outcome._replace(printed=printed.getvalue().decode(errors="replace"))


def serve() -> None:
    """Answer requests until the parent closes the pipe."""
    # The pipes move to descriptors of their own, so that print() and input() cannot reach them.
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in 0, 1, 2:
        os.dup2(nowhere, descriptor)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it, and not only the present call
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002  (even code that guesses gets the same mark each time)

    importer = SourceImporter()
    sys.meta_path.insert(0, importer)
    actions = Actions(importer)
    for line in requests:
        seconds, calls = json.loads(line)
        # The parent keeps the time. This ends an endless loop whose parent has been killed.
        faulthandler.dump_traceback_later(seconds + 5, exit=True, file=nowhere)
        reply = [_capture_output(getattr(actions, name), *arguments) for name, *arguments in calls]
        replies.write(json.dumps(reply).encode() + b"\n")
        replies.flush()
    os._exit(0)  # This does not wait for any thread that the student's code started.
