"""Workers call jobs on this machine's cores, or on a Dask cluster."""

import contextlib
import gc
import itertools
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from joblib.externals.loky.process_executor import TerminatedWorkerError

from rlopt.comparison.cores import in_processes
from rlopt.comparison.isolation import Isolated, OtherCode, Shipped
from rlopt.errors import AGENTS, UserError
from rlopt.processes import serve_under
from rlopt.settings.config import Config
from rlopt.settings.user_files import hash_of_files

Answer = TypeVar("Answer")


class Workers:
    def __init__(self, processes: int, scheduler: str | None, versions: Iterable[str]) -> None:
        """`versions` are those of the user's code. A process that loaded others is not reused."""
        self.processes = processes
        self.scheduler = scheduler
        self.versions = sorted(set(versions))
        self.client: Any = None  # Dask's, while started
        self.shipped: dict[Isolated, Shipped] = {}

    @contextlib.contextmanager
    def started(self) -> Iterator[None]:
        address = self.scheduler
        with _connect(address) if address else contextlib.nullcontext() as self.client:
            yield

    @property
    def at_once(self) -> int:
        """Return how many jobs can be under way together."""
        return max(1, sum(self.client.nthreads().values())) if self.client else self.processes

    def packed(self, isolated: Isolated, config: Config) -> Isolated | Shipped:
        """Return a setup's sources in the form that a job has to carry."""
        if not self.client and self.processes == 1:
            return isolated
        if isolated not in self.shipped:
            self.shipped[isolated] = Shipped.of(isolated, config)
        return self.shipped[isolated]

    def answers(self, jobs: Iterator[Callable[[], Answer]]) -> Iterator[Answer]:
        """Give what the jobs return, in the order in which they finish."""
        return self._on_cluster(jobs) if self.client else self._on_cores(jobs)

    def can_get_round(self, failure: Exception) -> bool:
        """If the failure is that workers lack the code, go on in this process and return True."""
        if self.client or not isinstance(failure, OtherCode):
            return False
        print(f"Running in one process: {failure}.", file=sys.stderr)
        self.processes = 1
        return True

    def _on_cores(self, jobs: Iterator[Callable[[], Answer]]) -> Iterator[Answer]:
        if self.processes == 1:
            yield from (job() for job in jobs)
            return
        identity = os.getpid(), hash_of_files(AGENTS.glob("*.py")), *self.versions
        try:
            yield from in_processes(jobs, self.processes, _start_a_worker, identity)
        except TerminatedWorkerError as error:
            raise _died(error) from error

    def _on_cluster(self, jobs: Iterator[Callable[[], Answer]]) -> Iterator[Answer]:
        """Not through joblib, whose Dask backend waits for ever on a job that lost its worker."""
        from distributed import KilledWorker, wait

        running: set[Any] = set()
        had_workers = True
        while True:
            threads = sum(self.client.nthreads().values())
            if had_workers and not threads:
                where = self.scheduler
                print(f"The cluster at {where} has no workers. Waiting for one.", file=sys.stderr)
            had_workers = threads > 0
            for job in itertools.islice(jobs, max(0, 2 * max(1, threads) - len(running))):
                running.add(self.client.submit(job, pure=False))
            if not running:
                return
            finished: set[Any] = set()
            with contextlib.suppress(TimeoutError):
                finished, running = wait(running, timeout=2, return_when="FIRST_COMPLETED")
            for future in finished:
                try:
                    yield future.result()
                except KilledWorker as error:
                    raise _died(error) from error
                except Exception as error:
                    raise UserError(f"--scheduler: the cluster failed a job: {error!r}") from error


def _start_a_worker(parent: int, *versions: str) -> None:
    """Set a worker up. joblib replaces its idle workers when these arguments change."""
    serve_under(parent)
    gc.set_threshold(100_000)  # The usual 700 slows the loading of Numba by a quarter.


def _died(error: Exception) -> UserError:
    return UserError("a worker process died. " + " ".join(str(error).split()))


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise UserError("--scheduler needs Dask: python -m pip install distributed") from None
    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise UserError(f"--scheduler: cannot reach {address}: {error}") from error
