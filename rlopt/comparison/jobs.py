"""A job is a few runs for a worker process, or for this one."""

import contextlib
import time
from dataclasses import dataclass
from typing import Any, NamedTuple

from rlopt.comparison import space
from rlopt.comparison.isolation import Isolated, OtherCode, Shipped
from rlopt.comparison.outcomes import Key, Outcome, RateQuery, play
from rlopt.comparison.tasks import Task
from rlopt.comparison.unit_rates import unit_rates
from rlopt.errors import UserError
from rlopt.settings.config import Config
from rlopt.settings.setup import Setup
from rlopt.training.loop import Training
from rlopt.training.numerics import repeatable

Done = list[tuple[Any, Any]]  # keys with their outcomes, and queries with their rates


class Returned(NamedTuple):
    """This is what a job hands back."""

    done: Done
    failure: tuple[Key | RateQuery, Exception] | None  # the one that failed, with its cause
    seconds: list[float]  # that each of the finished ones took


@dataclass
class Job:
    """These are runs and queries of one contender on one task."""

    keys: list[Key | RateQuery]
    config: Config
    sources: Isolated | Shipped
    task: Task
    metric: str

    def __call__(self) -> Returned:
        done: Done = []
        seconds: list[float] = []
        try:
            sources = self.sources.opened()
            with repeatable():
                for key in self.keys:
                    start = time.perf_counter()
                    if isinstance(key, RateQuery):
                        done.append((key, self._rates(key, sources)))
                    else:
                        done.append((key, self._run(key, sources)))
                    seconds.append(time.perf_counter() - start)
        except (UserError, NotImplementedError) as error:
            kind = OtherCode if isinstance(error, OtherCode) else UserError
            return Returned(done, (self.keys[len(done)], kind(str(error))), seconds)
        return Returned(done, None, seconds)

    def _rates(self, query: RateQuery, isolated: Isolated) -> list[float]:
        """Only the optimizer's own arguments count here. Other ranges stand at their middles."""
        trials = [dict(values) for values in query.trials]
        others = space.owners_of(trials[0], self.config, isolated.sources["opt"])
        own = [{name: trial[name] for name in trial if name not in others} for trial in trials]
        return unit_rates(self.config, isolated, query.seed, own)

    def _run(self, key: Key, isolated: Isolated) -> Outcome:
        values = dict(key.values)
        owners = space.owners_of(values, self.config, isolated.sources["opt"])
        config = space.with_values(self.config, values, owners).with_(seed=key.seed)
        with isolated.fresh() as sources:
            training = Training.started(Setup(config, sources))
            with contextlib.closing(training.collector):
                return play(training, self.task, self.metric, key.phase == "report")
