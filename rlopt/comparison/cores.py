"""Call jobs in joblib's processes, in a way that Ctrl-C can stop cleanly at any moment."""

import contextlib
import signal
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import joblib
from joblib.parallel import LokyBackend

from rlopt.terminal import deferred_interrupt

Answer = TypeVar("Answer")

MOST_SECONDS_OF_SETTLING = 2.0

# joblib remarks on the jobs that an error has cut short. The error is what the user needs to see.
warnings.filterwarnings("ignore", ".*benefit from adjusting the input task iterator")

# joblib replaces a worker that has grown, as one does by loading PyTorch or JAX. No run is lost.
warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")


def in_processes(
    jobs: Iterator[Callable[[], Answer]],
    processes: int,
    initializer: Callable[..., None],
    arguments: tuple[Any, ...],
) -> Iterator[Answer]:
    """Give what the jobs return, in the order in which they finish.

    Each new process first calls `initializer(*arguments)`. Idle processes are used again for as
    long as those arguments stay the same.
    """
    backend = _SettlingBackend(inner_max_num_threads=1, initializer=initializer, initargs=arguments)
    parallel = joblib.Parallel(processes, backend, return_as="generator_unordered", batch_size=1)

    # joblib cannot tidy up after a Ctrl-C that comes while it starts, so that one has to wait.
    with deferred_interrupt() as pressed:
        answers = parallel(joblib.delayed(job)() for job in jobs)
    with contextlib.closing(answers):
        if pressed.is_set():
            signal.raise_signal(signal.SIGINT)
        yield from answers


class _SettlingBackend(LokyBackend):
    """This is joblib's usual backend, but it lets new jobs settle before it ends the processes.

    A thread of joblib's passes each job on to the processes. If they are ended while a job still
    waits for that thread, the thread fails with a KeyError, and prints its traceback.
    """

    def abort_everything(self, ensure_ready: bool = True) -> None:
        try:
            self._settle()
        finally:
            super().abort_everything(ensure_ready)

    def _settle(self) -> None:
        """Wait until an empty job has been passed on, and with it all the jobs before it."""
        try:
            last = self.submit(int)
        except RuntimeError:
            return  # A process has died or Python is ending, so nothing more will be passed on.
        deadline = time.monotonic() + MOST_SECONDS_OF_SETTLING
        while not (last.running() or last.done()) and time.monotonic() < deadline:
            time.sleep(0.001)
