"""Take measurements, and keep them in a JSON-lines file from which a killed study resumes."""

import contextlib
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

from experiments.field.measure import Figures
from experiments.field.task import Task


class Job:
    """This is one call of a function in `measure`, which has not yet been made."""

    def __init__(self, measure: Callable[..., Figures], task: Task, **arguments: Any) -> None:
        self.measure = measure
        self.task = task
        self.arguments = arguments
        self.label = {"measure": measure.__name__, "task": task.name, **arguments}

    def record(self) -> dict[str, Any]:
        """Make the call. An error becomes its result, so that the other tasks are still studied."""
        try:
            figures = self.measure(self.task, **self.arguments)
        except Exception as error:
            figures = {"error": f"{type(error).__name__}: {error}"}
        return {"job": self.label, "figures": figures}


class Journal:
    """This holds the results so far. Without a path, it keeps them only in memory."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.records: list[dict[str, Any]] = []
        if path and path.exists():
            text = path.read_text(encoding="utf-8")
            for line in text.splitlines():
                with contextlib.suppress(json.JSONDecodeError):  # A kill can cut a line short.
                    self.records.append(json.loads(line))
            if text and not text.endswith("\n"):
                self.append("\n")

    def complete(self, jobs: list[Job], processes: int) -> None:
        """Do each job that has no result yet. One that failed before is tried again."""
        missing = [job for job in jobs if self.figures_of(job) is None]
        pool = Parallel(processes, return_as="generator_unordered", batch_size=1)
        for count, record in enumerate(pool(delayed(job.record)() for job in missing), start=1):
            self.records.append(record)
            self.append(json.dumps(record) + "\n")
            words = " ".join(map(str, record["job"].values()))
            outcome = record["figures"].get("error", "done")
            print(f"{count}/{len(missing)} {words}: {outcome}", file=sys.stderr, flush=True)

    def figures_of(self, job: Job) -> Figures | None:
        """Return a job's result, or None if it has not succeeded."""
        for record in self.records:
            if record["job"] == job.label and "error" not in record["figures"]:
                return record["figures"]
        return None

    def results(self, jobs: list[Job]) -> list[Figures]:
        """Return the results of all these jobs, or none at all if any of them failed."""
        found = [figures for job in jobs if (figures := self.figures_of(job))]
        return found if len(found) == len(jobs) else []

    def append(self, text: str) -> None:
        if self.path:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a", encoding="utf-8") as file:
                file.write(text)
