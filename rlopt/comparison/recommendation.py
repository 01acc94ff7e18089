"""A recommendation is one whole setting, with the score of that very setting."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from agents.episodes import Array
from rlopt.comparison import statistics
from rlopt.comparison.outcomes import Values
from rlopt.comparison.plan import Entry, as_flags, train_command
from rlopt.comparison.samples import Sample, on_one_scale
from rlopt.intervals import Estimate

FEWEST_FOR_A_SPREAD = 19  # The lowest and the highest of so many runs enclose 90%, on average.
RUNS_FOR_EACH_END = 40  # With more, one run in so many is left out at either end.


@dataclass
class Recommendation:
    values: Values  # those that were tuned; on the first task, if there are several
    is_default: bool  # whether they are what the contender runs with when nothing is tuned
    settings: dict[str, Any]  # the keywords for `rlopt.run`
    flags: str  # the same for a shell, or nothing if flags cannot say them
    scores: Array  # of its runs on fresh seeds; a stored comparison may have none
    score: Estimate | None
    diverged: int

    @classmethod
    def of(
        cls,
        entries: Sequence[Entry],
        values: Sequence[Values],
        sample: Sample | None,
        metric: str,
        objects: Mapping[str, Any],
    ) -> Self:
        """`entries` and `values` are one for each task. `objects` are parts not given by name."""
        first, *others = (entry.settings(own) for entry, own in zip(entries, values))
        settings = {k: v for k, v in first.items() if all(each.get(k) == v for each in others)}
        if others:
            settings.pop("env", None)
        is_default = all(own == entry.default_values for entry, own in zip(entries, values))
        flags = as_flags(settings) if all(entry.can_be_named for entry in entries) else ""
        settings |= {name: part for name, part in objects.items() if not (others and name == "env")}
        if sample is None:
            return cls(values[0], is_default, settings, flags, np.empty(0), None, 0)

        printed = [
            [run.as_printed(task, metric) for run in runs]
            for task, runs in zip(sample.tasks, sample.runs)
        ]
        scores = on_one_scale(sample.tasks, printed)
        score = sample.possible(statistics.mean(scores, len(scores)))
        return cls(values[0], is_default, settings, flags, scores, score, int(sample.failed.sum()))

    @property
    def command(self) -> str:
        return train_command(self.flags)

    @property
    def spread(self) -> tuple[float, float] | None:
        """Return two scores between which at least nine new runs in ten should land."""
        if self.scores.ndim > 1 or len(self.scores) < FEWEST_FOR_A_SPREAD:
            return None
        ordered = np.sort(self.scores)
        place = max(1, (len(ordered) + 1) // RUNS_FOR_EACH_END)
        return float(ordered[place - 1]), float(ordered[-place])
