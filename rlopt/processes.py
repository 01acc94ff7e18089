"""Keep a worker process from outliving the process that started it."""

import contextlib
import os
import signal
import threading
import time

import psutil

SECONDS_BETWEEN_LOOKS = 0.5


def serve_under(parent: int) -> None:
    """Leave Ctrl-C to the parent with this process id, and end as soon as that parent has."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    # A parent that was killed stays listed, as a zombie, until its own parent has noticed.
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(SECONDS_BETWEEN_LOOKS)
    os._exit(1)
