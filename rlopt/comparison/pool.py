"""Hand a comparison's runs to the workers in small jobs, and keep each one as it comes back."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import joblib
import numpy as np

from rlopt.comparison import jobs
from rlopt.comparison.contenders import words
from rlopt.comparison.planning import Prepared
from rlopt.comparison.space import rounded
from rlopt.comparison.workers import Workers
from rlopt.errors import UserError
from rlopt.settings.config import NAMES
from rlopt.settings.versions import version_of

JOB_SECONDS = 0.2
MOST_RUNS_IN_A_JOB = 40
SMALL = 3  # seconds; no more work than this is done sooner here than workers would start


class Pool:
    def __init__(self, prepared: Prepared, seconds: float) -> None:
        """`seconds` is about how long the work would take one process."""
        self.prepared = prepared
        self.protocol = prepared.plan.protocol
        setups = prepared.setups
        self.digests = {where: version_of(setup) for where, setup in setups.items()}
        built_in = not any(setup.is_own(name) for setup in setups.values() for name in NAMES)
        usual_processes = 1 if built_in and seconds < SMALL else joblib.cpu_count()
        processes = self.protocol.jobs or usual_processes
        self.workers = Workers(processes, self.protocol.scheduler, self.digests.values())
        self.taken: dict[tuple[str, str], list[float]] = {}  # the seconds of each finished run

    def run(self, keys: list[Any], keep: Callable[[jobs.Done], None]) -> None:
        """After a failure nothing new is started, and what is under way is still kept."""
        failures: list[tuple[Any, Exception]] = []
        missing = {key: place for place, key in enumerate(keys)}
        wanted = itertools.takewhile(lambda _: not failures, self._jobs(keys))
        for done, failure, seconds in self.workers.answers(wanted):
            keep(done)
            for (key, _), taken in zip(done, seconds):
                del missing[key]
                self.taken.setdefault(key[:2], []).append(taken)
            failures += [failure] if failure else []
        if not failures:
            return
        key, cause = min(failures, key=lambda failure: missing[failure[0]])
        if self.workers.can_get_round(cause):
            self.run(list(missing), keep)
        else:
            at = f" at {words(dict(key.values))}" if hasattr(key, "values") else ""
            raise UserError(f"{key.label} failed on {key.task}{at}, seed {key.seed}: {cause}")

    def seconds_by_label(self) -> dict[str, float]:
        """Return the time that one more run adds, for the contenders that have had runs here."""
        at_once = self.workers.at_once
        on_each_task: dict[str, list[float]] = {}
        for (label, _), seconds in self.taken.items():
            typical = np.mean(np.minimum(seconds, 5 * np.median(seconds)))  # A first run compiles.
            on_each_task.setdefault(label, []).append(typical / at_once)
        return {label: rounded(float(np.mean(each)), 2) for label, each in on_each_task.items()}

    def _jobs(self, keys: list[Any]) -> list[jobs.Job]:
        tasks = {task.name: task for task in self.prepared.plan.tasks}
        for_two_jobs_each = math.ceil(len(keys) / (2 * self.workers.processes))
        result = []
        for where, group in itertools.groupby(keys, lambda key: key[:2]):
            runs = list(group)
            recent = self.taken.get(where, [])[-20:]
            seconds = np.median(recent) if recent else self.prepared.seconds[where][1]
            size = min(int(JOB_SECONDS / seconds) + 1, MOST_RUNS_IN_A_JOB, for_two_jobs_each)
            config = self.prepared.setups[where].config
            sources = self.workers.packed(self.prepared.isolated[where], config)
            rest = config, sources, tasks[where[1]], self.protocol.metric
            result += [jobs.Job(runs[k : k + size], *rest) for k in range(0, len(runs), size)]
        return result
