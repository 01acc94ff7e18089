"""The training loop. It reads and writes nothing: files and progress bars listen to its figures."""

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from agents.episodes import Array, Episodes
from rlopt.errors import Diverged, UserError, blame
from rlopt.inspection.code import Survey
from rlopt.inspection.state import GLOBAL_GENERATORS
from rlopt.rollout.choose import choose
from rlopt.rollout.streams import generators_in, reseed, stream
from rlopt.settings.config import NAMES
from rlopt.settings.schedules import SCHEDULES
from rlopt.settings.setup import Setup
from rlopt.training import calibration
from rlopt.training.assemble import make_actor, make_learner, parts_of
from rlopt.training.diagnostics import Figures, diagnose
from rlopt.training.history import History
from rlopt.training.stepper import Stepper
from rlopt.training.stopping import Stopping


class Training:
    """Everything that one run consists of."""

    def __init__(self, setup: Setup, theta: Any = None) -> None:
        config = setup.config
        self.actor = actor = make_actor(setup)
        self.agent, self.baseline = make_learner(setup, actor)
        self.optimizer = Stepper(setup.optimizer(), actor.policy.network.shapes, config.clip)
        self.collector, self.why_gymnasium = choose(
            actor, config.engine, config.batch, config.seed, config.log_info or ()
        )
        limit = actor.environment.limit
        self.setup = setup.with_(max_episode_steps=limit, engine=self.collector.engine)
        self.config = self.setup.config
        self.history = History(config, None if actor.environment.own_limit else limit)
        self.stopping = Stopping()
        own = [setup.sources[name] for name in NAMES if setup.is_own(name)]
        self.shared = Survey(own) if own else None  # state on the user's classes and modules
        self._seed_generators()

        self.theta = actor.policy.network.start(stream(config.seed, "start"))
        self.calibrated = theta is not None
        if theta is not None:
            self.theta = calibration.adopt(
                theta, config.features, actor, self.collector, self.theta
            )
        self.last_totals: Array = np.empty(0)  # the latest returns, even if their update failed
        self.stopped_by = ""  # the stopping rule that fired
        self.divergence = ""  # what went wrong

    @classmethod
    def started(cls, setup: Setup, theta: Any = None) -> Self:
        """With any failure as one line."""
        try:
            return cls(setup, theta)
        except Diverged as error:
            raise UserError(f"theta cannot be played: {error}") from error
        except Exception as error:
            blame("setting up the run", error)

    def update(self, watched: bool = False) -> Figures | None:
        """Play a batch and learn from it. Its figures are worked out only if it is `watched`."""
        agent, theta, history = self.agent, self.theta, self.history
        number = history.counts.episodes // self.config.batch
        factor = SCHEDULES[self.config.schedule](number, history.used)

        with self.optimizer.update(factor, watched) as optimizer:
            played_at = optimizer.lookahead(theta)  # theta itself, except for Nesterov
            batch = agent.prepare(self._play(played_at))
            for gradient_at in agent.gradients(batch):  # one for REINFORCE, many for PPO
                theta = optimizer.step(theta, gradient_at(optimizer.lookahead(theta)))
        history.add(batch, optimizer.norms)
        figures = diagnose(self, batch, played_at, theta) if watched else None
        agent.fit(batch)  # the scale, the baseline and the critic learn afterwards

        self.theta = theta
        self.stopped_by = self.stopping.reason(self.config, history, optimizer.norms)
        return figures

    def updates(self, watched: Callable[[], bool] = bool) -> Iterator[Figures | None]:
        """Train until the budget is used up, a stopping rule fires, or the run diverges."""
        while self.history.used < 1 and not self.stopped_by:
            played = self.history.counts.episodes
            if self.shared:
                reseed(GLOBAL_GENERATORS, stream(self.config.seed, "update", played))
            try:
                figures = self.update(watched())
            except Diverged as error:
                self.divergence = (
                    f"in episodes {played + 1} to {played + self.config.batch}, {error}"
                )
                return
            except Exception as error:
                blame("training", error)
            yield figures

    def parts(self) -> dict[str, Any]:
        learning = parts_of(self.actor, self.agent, self.baseline, self.optimizer.optimizer)
        return learning | {"stopping": self.stopping}

    def _play(self, theta: Array) -> Episodes:
        if self.calibrated:
            episodes = self.collector.collect(theta, self.history.counts.episodes)
        else:
            episodes = calibration.first_batch(self.actor, self.collector, theta)
        self.calibrated, self.last_totals = True, episodes.totals
        return episodes

    def _seed_generators(self) -> None:
        variables = [variable.get() for variable in self.shared.data()] if self.shared else []
        if generators := generators_in([self.parts(), variables]):
            reseed(generators, stream(self.config.seed, "optimizer"))
