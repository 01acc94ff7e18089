"""A sample is one contender's reported runs, on one task or on several."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from agents.episodes import Array
from rlopt.comparison.outcomes import Outcome, floor_of
from rlopt.comparison.tasks import Task
from rlopt.intervals import Estimate


@dataclass
class Sample:
    label: str
    tasks: list[Task]
    runs: list[list[Outcome]]  # for each task, in the order of the seeds
    is_tuned: bool
    lowest: float = -np.inf  # No mean of such runs can lie outside these two.
    highest: float = np.inf

    @property
    def seeds(self) -> int:
        return len(self.runs[0])

    @property
    def scores(self) -> Array:
        """Return the (seeds,) scores on one task, or the (seeds, tasks) normalized ones."""
        return on_one_scale(self.tasks, [[run.score for run in runs] for runs in self.runs])

    @property
    def failed(self) -> Array:
        """Say which runs diverged, in the shape of the scores."""
        by_task = np.array([[run.status == "diverged" for run in runs] for runs in self.runs])
        return by_task.T if len(self.tasks) > 1 else by_task[0]

    def first(self, seeds: int) -> Self:
        return replace(self, runs=[runs[:seeds] for runs in self.runs])

    def possible(self, estimate: Estimate) -> Estimate:
        """Cut an interval for a score down to what is possible."""
        return estimate.within(self.lowest, self.highest)


def on_one_scale(tasks: Sequence[Task], returns: Sequence[ArrayLike]) -> Array:
    """Return one task's returns as they are, or several tasks' normalized, a column for each."""
    if len(tasks) == 1:
        return np.array(returns[0])
    return np.stack([task.normalized(own) for task, own in zip(tasks, returns)], axis=1)


def side_by_side(samples: Sequence[Sample], metric: str) -> list[Sample]:
    """Make samples comparable, by the worst and the best episode that any of them played.

    What a diverged run missed counts as that worst episode, so no run gains by diverging.
    """
    tasks = samples[0].tasks
    by_task = [[run for sample in samples for run in sample.runs[k]] for k in range(len(tasks))]
    floors = [floor_of(runs) for runs in by_task]
    lowest, highest = -np.inf, np.inf
    if all(run.best is not None for runs in by_task for run in runs):
        ceilings = [max(run.best or 0 for run in runs) for runs in by_task]
        ends = on_one_scale(tasks, list(zip(floors, ceilings)))
        lowest, highest = ends.reshape(2, -1).mean(axis=1).tolist()

    comparable = []
    for sample in samples:
        floored = [
            [run.with_floor(floor, task, metric) for run in runs]
            for runs, floor, task in zip(sample.runs, floors, tasks)
        ]
        comparable.append(replace(sample, runs=floored, lowest=lowest, highest=highest))
    return comparable
