"""Spread runs over this machine's cores or a Dask cluster, and keep each one as it comes back."""

import contextlib
import itertools
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import joblib
import numpy as np
from joblib.externals.loky.process_executor import TerminatedWorkerError

from rlopt.comparison import jobs
from rlopt.comparison.contenders import words
from rlopt.comparison.isolation import Isolated, OtherCode, Shipped
from rlopt.comparison.planning import Prepared
from rlopt.comparison.space import rounded
from rlopt.errors import AGENTS, UserError
from rlopt.settings.config import NAMES
from rlopt.settings.user_files import hash_of_files
from rlopt.settings.versions import version_of

JOB_SECONDS = 0.2
SMALL = 3  # seconds; no more work than this is done sooner here than workers would start

# joblib remarks on the jobs that an error has cut short. The error is what the user needs to see.
warnings.filterwarnings("ignore", ".*benefit from adjusting the input task iterator")


class Pool:
    def __init__(self, prepared: Prepared, seconds: float) -> None:
        """`seconds` is about how long the work would take one process."""
        self.prepared, self.protocol = prepared, prepared.plan.protocol
        setups = prepared.setups
        built_in = not any(setup.is_own(name) for setup in setups.values() for name in NAMES)
        self.workers = self.protocol.jobs or (
            1 if built_in and seconds < SMALL else joblib.cpu_count()
        )
        self.client: Any = None  # Dask's, while started
        self.digests = {where: version_of(setup) for where, setup in setups.items()}
        self.shipped: dict[tuple[str, str], Shipped] = {}
        self.taken: dict[tuple[str, str], list[float]] = {}  # the seconds of each finished run

    @contextlib.contextmanager
    def started(self) -> Iterator[None]:
        address = self.protocol.scheduler
        with _connect(address) if address else contextlib.nullcontext() as self.client:
            yield

    def run(self, keys: list[Any], keep: Callable[[jobs.Done], None]) -> None:
        """After a failure nothing new is started, and what is under way is still kept."""
        failures: list[tuple[Any, Exception]] = []
        missing = {key: place for place, key in enumerate(keys)}
        wanted = itertools.takewhile(lambda _: not failures, self._jobs(keys))
        returned = self._on_cluster(wanted) if self.client else self._on_cores(wanted)
        for done, failure, seconds in returned:
            keep(done)
            for (key, _), taken in zip(done, seconds):
                del missing[key]
                self.taken.setdefault(key[:2], []).append(taken)
            failures += [failure] if failure else []
        if not failures:
            return
        key, cause = min(failures, key=lambda failure: missing[failure[0]])
        if isinstance(cause, OtherCode) and not self.client:
            print(f"Running in one process: {cause}.", file=sys.stderr)
            self.workers = 1
            self.run(list(missing), keep)
        else:
            at = f" at {words(dict(key.values))}" if hasattr(key, "values") else ""
            raise UserError(f"{key.label} failed on {key.task}{at}, seed {key.seed}: {cause}")

    def seconds_by_label(self) -> dict[str, float]:
        """Return the time that one more run adds, for the contenders that have had runs here."""
        workers = sum(self.client.nthreads().values()) if self.client else self.workers
        on_each_task: dict[str, list[float]] = {}
        for (label, _), seconds in self.taken.items():
            typical = np.mean(np.minimum(seconds, 5 * np.median(seconds)))  # A first run compiles.
            on_each_task.setdefault(label, []).append(typical / max(1, workers))
        return {label: rounded(float(np.mean(each)), 2) for label, each in on_each_task.items()}

    def _jobs(self, keys: list[Any]) -> list[jobs.Job]:
        result, tasks = [], {task.name: task for task in self.prepared.plan.tasks}
        for where, group in itertools.groupby(keys, lambda key: key[:2]):
            config, runs = self.prepared.setups[where].config, list(group)
            recent = self.taken.get(where, [])[-20:]
            seconds = np.median(recent) if recent else self.prepared.seconds[where][1]
            size = int(JOB_SECONDS / seconds) + 1
            size = min(size, 40, -(-len(keys) // (2 * self.workers)))
            rest = config, self._sources(where), tasks[where[1]], self.protocol.metric
            result += [jobs.Job(runs[k : k + size], *rest) for k in range(0, len(runs), size)]
        return result

    def _sources(self, where: tuple[str, str]) -> Isolated | Shipped:
        isolated = self.prepared.isolated[where]
        if not self.client and self.workers == 1:
            return isolated
        if where not in self.shipped:
            self.shipped[where] = Shipped.of(isolated, self.prepared.setups[where].config)
        return self.shipped[where]

    def _on_cores(self, wanted: Iterator[jobs.Job]) -> Iterator[jobs.Returned]:
        if self.workers == 1:
            yield from (job() for job in wanted)
            return
        versions = sorted(set(self.digests.values()))
        identity = os.getpid(), hash_of_files(AGENTS.glob("*.py")), *versions
        start = {"initializer": jobs.start_worker, "initargs": identity}
        with joblib.parallel_config("loky", inner_max_num_threads=1, **start):
            parallel = joblib.Parallel(self.workers, return_as="generator_unordered", batch_size=1)
        try:
            yield from parallel(joblib.delayed(job)() for job in wanted)
        except TerminatedWorkerError as error:
            raise _died(error) from error

    def _on_cluster(self, wanted: Iterator[jobs.Job]) -> Iterator[jobs.Returned]:
        """Not through joblib, whose Dask backend waits for ever on a job that lost its worker."""
        from distributed import KilledWorker, wait

        running: set[Any] = set()
        had_workers = True
        while True:
            threads = sum(self.client.nthreads().values())
            if had_workers and not threads:
                where = self.protocol.scheduler
                print(f"The cluster at {where} has no workers. Waiting for one.", file=sys.stderr)
            had_workers, finished = threads > 0, set()
            for job in itertools.islice(wanted, max(0, 2 * max(1, threads) - len(running))):
                running.add(self.client.submit(job, pure=False))
            if not running:
                return
            with contextlib.suppress(TimeoutError):
                finished, running = wait(running, timeout=2, return_when="FIRST_COMPLETED")
            for future in finished:
                try:
                    yield future.result()
                except KilledWorker as error:
                    raise _died(error) from error
                except Exception as error:
                    raise UserError(f"--scheduler: the cluster failed a job: {error!r}") from error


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
