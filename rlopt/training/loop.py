"""This is the training loop. Start reading at `Training.update`.

It reads and writes no files. Whatever saves a run or shows its progress does so between updates.
"""

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from agents.episodes import Array, Episodes
from rlopt.errors import Diverged, UserError, reraise
from rlopt.rollout.choose import choose_collector
from rlopt.rollout.environment import Environment
from rlopt.rollout.streams import stream
from rlopt.settings.schedules import SCHEDULES
from rlopt.settings.setup import Setup
from rlopt.training import assemble, baseline_trainer, calibration, defaults, seeding
from rlopt.training.best_policy import BestPolicy
from rlopt.training.figures import Figures, figures_of
from rlopt.training.history import History
from rlopt.training.stepper import Stepper
from rlopt.training.stopping import Stopping
from rlopt.training.theta import task_of

HUGE_LOG_STD = 10  # Actions this noisy are all clipped to their bounds.


class Training:
    """This holds all the parts of one run, and trains it one update at a time."""

    def __init__(
        self, setup: Setup, theta: ArrayLike | None = None, environment: Environment | None = None
    ) -> None:
        """`setup` has the settings and the code that they name. `theta` is a starting point.

        `environment` is the task, if that has been made already.
        """
        # A run that starts from another run's theta also takes over that run's task: the same
        # maze, say, and the statistics by which a wrapper scales the observations.
        if environment is None:
            environment = assemble.make_environment(setup, task_of(theta, setup.config.env))

        # Settings that the user left open, such as the batch and the rate, are fitted to the task.
        # The actor is the environment, the features and the policy: all that it takes to play.
        setup, self.actor = defaults.settled(setup, environment)
        config = setup.config
        self.baseline = assemble.make_baseline(setup, self.actor)
        self.agent = assemble.make_learner(setup, self.actor, self.baseline)
        self.optimizer = setup.optimizer()

        # The stepper calls the optimizer and checks its answers. If the user has set --clip, it
        # first shortens any longer gradient to that length, so that no one batch can do much harm.
        self.stepper = Stepper(self.optimizer, self.actor.policy.network.shapes, config.clip)

        # A value network has a theta of its own, and its own copy of the optimizer to train that.
        # For any other built-in baseline, this is None.
        self.baseline_trainer = baseline_trainer.trainer_for(setup, self.baseline)

        # The collector plays the episodes. It uses compiled code where it can, and otherwise the
        # task's own code from the library Gymnasium. `why_gymnasium` then says why.
        self.collector, self.why_gymnasium = choose_collector(
            self.actor, config.engine, config.batch, config.seed, config.log_info or ()
        )

        self.setup = setup.with_(engine=self.collector.engine)
        self.config = self.setup.config

        # The history records the returns, and `history.used` is the share of the budget that is
        # gone. If the task has no time limit of its own, rlopt sets one. The history then counts
        # the episodes that this limit cuts off, so that the summary can warn of them.
        cut_at = None if environment.own_limit else environment.limit
        self.history = History(self.config, cut_at)
        self.stopping = Stopping()
        self.stopped_by = ""  # the name of the stopping rule, once one has fired
        self.divergence = ""  # what went wrong, once a number has overflowed or become NaN

        # A diverged run is scored by its worst episode. That may be in the batch whose update
        # failed, which never reaches the history, so the last batch's returns are kept here.
        self.latest_totals: Array = np.empty(0)
        self.final_returns: Array | None = None  # of the last policy, once the run has ended
        self.best = BestPolicy(self.actor, features_are_built_in=not setup.is_own("features"))

        # A part that the user wrote may draw random numbers, from a generator in one of its own
        # attributes or in a global variable. Those generators are found and seeded here, so that
        # the run repeats. `users_code` lists such parts' variables, and is None if there are none.
        self.users_code = seeding.users_code(setup)
        seeding.seed_the_parts(config.seed, self.parts(), self.users_code)
        self.may_draw = seeding.may_draw(setup, self.optimizer)

        # `stream` gives a random generator of its own for each use of the seed.
        self.theta = self.actor.policy.network.start(stream(config.seed, "start"))
        self.calibrated = False  # whether the features have their first centre and scale
        self.began_from_theta = theta is not None  # This is saved with the run's settings.
        if theta is not None:
            # A trained theta is the same policy only on features with the scale that it knew. So
            # `adopt` sets that scale. A run's theta carries it along, and for a plain array it is
            # found by playing a few trial batches, starting with the untrained theta.
            self.theta = calibration.adopt(
                theta, config.features, self.actor, self.collector, untrained=self.theta
            )
            self.calibrated = True

    def update(self, watched: bool = False) -> Figures | None:
        """Play a batch and learn from it. Its figures are worked out only if it is `watched`."""
        # A schedule lowers the step size as the run goes on. The default one always gives 1.
        schedule = SCHEDULES[self.config.schedule]
        share_of_lr = schedule(self.history.updates, self.history.used)

        # In a watched update, the stepper also adds up the sizes of its steps, for the figures.
        theta = self.theta
        with self.stepper.update(share_of_lr, watched):  # A failure undoes the optimizer's steps.
            played_at = self.stepper.lookahead(theta)  # This is theta itself, except for Nesterov.
            batch = self.agent.prepare(self._play(played_at))
            self.latest_totals = batch.totals.copy()
            for gradient_at in self.agent.gradients(batch):  # one for REINFORCE, many for PPO
                ahead = self.stepper.lookahead(theta)  # For the first step, this is `played_at`.
                gradient = gradient_at(ahead)
                theta = self.stepper.step(theta, gradient)
            if self.baseline_trainer:
                baseline_theta = self.baseline_trainer.trained(batch, share_of_lr)

        # The lengths of this update's gradients show how many were zero, or too small to go on.
        gradient_norms = self.stepper.norms
        batch.new_theta = theta
        self.history.add(batch, gradient_norms)
        self.best.consider(batch, self.history)
        figures = figures_of(self, batch) if watched else None
        if self.baseline_trainer:
            self.baseline_trainer.adopt(baseline_theta)
        self.agent.fit(batch)  # The features and the baseline learn only after they were used.

        self.theta = theta
        self.stopped_by = self.stopping.reason(self.config, self.history, gradient_norms)
        return figures

    def updates(self, is_watched: Callable[[], bool] = lambda: False) -> Iterator[Figures | None]:
        """Train until the budget is used up, a stopping rule fires, or the run diverges.

        This yields after each update. `is_watched` says whether the next one's figures are wanted.
        """
        while self.history.used < 1 and not self.stopped_by:
            played = self.history.counts.episodes
            if self.may_draw:  # Only a user's part may draw from NumPy's global generator.
                # Seeding that for each update gives a resumed run an unbroken one's draws.
                seeding.seed_an_update(self.config.seed, played)
            try:
                figures = self.update(is_watched())
            except Diverged as error:
                last = played + self.config.batch
                self.divergence = f"in episodes {played + 1} to {last}, {self._cause(error)}"
                return
            except Exception as error:
                reraise("training", error)  # This raises it again, as a message of one line.
            yield figures

    def parts(self) -> dict[str, Any]:
        """Return the objects whose attributes change during a run, which a checkpoint saves."""
        parts = assemble.parts_of(self.actor, self.baseline, self.agent, self.optimizer)
        parts["stopping"] = self.stopping
        if self.baseline_trainer:
            parts[baseline_trainer.PART] = self.baseline_trainer.optimizer
        return parts

    @classmethod
    def started(
        cls, setup: Setup, theta: ArrayLike | None = None, environment: Environment | None = None
    ) -> Self:
        """Make a `Training`, and turn any failure into a message of one line."""
        try:
            return cls(setup, theta, environment)
        except Diverged as error:
            raise UserError(f"theta cannot be played: {error}") from error
        except Exception as error:
            reraise("setting up the run", error)

    def _cause(self, error: Diverged) -> str:
        """Return what diverged. If an entropy bonus has blown the noise up, that is the cause."""
        n_log_stds = self.actor.policy.distribution.n_log_stds
        log_std = self.theta[-n_log_stds:].max()
        if self.config.entropy and n_log_stds and log_std > HUGE_LOG_STD:
            return f"sigma grew to e^{log_std:.0f}, because --entropy rewards that: lower --entropy"
        return str(error)

    def _play(self, theta: Array) -> Episodes:
        """Play the next batch. The features take their units from the first one."""
        if not self.calibrated:
            self.calibrated = True
            return calibration.first_batch(self.actor, self.collector, theta)
        # An episode's random numbers depend only on the seed and on its number within the run.
        first_episode = self.history.counts.episodes
        return self.collector.collect(theta, first_episode)
