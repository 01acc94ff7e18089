"""A trial trains one candidate for some seconds and scores its policy. A worker does that."""

import contextlib
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from agents.episodes import Array
from agents.networks import matrices_of
from rlopt.comparison.isolation import Isolated, OtherCode, Shipped
from rlopt.comparison.space import rounded
from rlopt.errors import Diverged, UserError
from rlopt.records.checkpoint import Checkpoint
from rlopt.records.users_code import UsersCode
from rlopt.rollout import deadline
from rlopt.rollout.environment import Tryout
from rlopt.settings.config import MAX_EPISODES, Config
from rlopt.settings.setup import Setup
from rlopt.training import evaluation
from rlopt.training.assemble import make_environment
from rlopt.training.loop import Training
from rlopt.training.numerics import repeatable
from rlopt.tuning.space import SLOW_STEP, setup_of

# A trial's seconds go to finding its pace, to training, and with the rest to scoring.
SHARE_FOR_PACING = 0.06
SHARE_FOR_TRAINING = 0.82
LEAST_SHARE_FOR_TRAINING = 0.65  # where a few episodes take long to score

LEAST_SECONDS = 2.0  # A first update gets these, even if starting up has taken all the time.
LEARNING_SECONDS = 5e-5  # for each step. On a slow task, this is assumed and not measured.

FIRST_EPISODE = 3 * MAX_EPISODES  # Neither training nor a run's final score uses these episodes.
NO_NOISE = -20  # a log standard deviation
SHARPNESS = 1000  # Logits that are this many times as large leave only the likeliest action.


class Outcome(NamedTuple):
    """A trial that diverged, or had no time for one update, has no returns and no checkpoint."""

    config: Config  # with the budget that fitted into the time
    returns: Array  # of its last policy, on episodes that are the same for all trials
    greedy: bool  # whether that policy did at least as well by always taking its likeliest action
    checkpoint: Checkpoint | None
    divergence: str = ""

    @property
    def score(self) -> float:
        return float(self.returns.mean()) if len(self.returns) else -math.inf


@dataclass
class Job:
    """This is what a worker needs to start a candidate's run."""

    number: int
    config: Config
    sources: Isolated | Shipped
    chosen: frozenset[str]  # the settings that count as rlopt's own choice in the run's folder
    tryout: Tryout
    seconds_per_step: float  # of the environment in plain Python

    @contextlib.contextmanager
    def _training(self, config: Config) -> Iterator[Training]:
        with repeatable(), self.sources.opened().fresh() as sources:
            setup = Setup(config, setup_of(vars(config), sources).sources, self.chosen)
            training = Training.started(setup, None, make_environment(setup, None, self.tryout))
            with contextlib.closing(training.collector):
                yield training

    def _pace(self, config: Config, seconds: float) -> float:
        """Return the steps that a config trains in a second, from a run that is then dropped."""
        with self._training(config.with_(episodes=MAX_EPISODES // 2, steps=None)) as training:
            if training.config.engine != "compiled" and self.seconds_per_step > SLOW_STEP:
                return 1 / (self.seconds_per_step + LEARNING_SECONDS)
            counts = training.history.counts
            updates = training.updates()
            if training.config.engine == "compiled":
                next(updates, None)  # The first update may have to compile, so it is not timed.
            steps_before = counts.steps
            started = time.perf_counter()
            for _ in updates:
                if time.perf_counter() > started + seconds:
                    break
            return (counts.steps - steps_before) / (time.perf_counter() - started)


@dataclass
class Pacing(Job):
    """This job times a candidate. It also gets a worker's loading and compiling done."""

    seconds: float

    def __call__(self) -> tuple[int, float | UserError]:
        try:
            self._pace(self.config.with_(batch=2), 0)  # A first update also imports libraries.
            return self.number, self._pace(self.config, self.seconds)
        except (UserError, NotImplementedError) as error:
            return self.number, _sendable(error)


@dataclass
class Trial(Job):
    seconds: float | None  # If this is None, the config's own budget holds.
    most_seconds: float  # After these, the search is over, and the run is scored as it stands.
    most_steps: float
    episodes: int  # on which the policy is scored, in each of the two ways of acting
    scoring_seconds: float  # about what that takes in plain Python

    def __call__(self) -> tuple[int, Outcome | UserError]:
        try:
            return self.number, self._outcome()
        except (UserError, NotImplementedError) as error:
            return self.number, _sendable(error)

    def _outcome(self) -> Outcome:
        end = time.monotonic() + self.most_seconds
        config = self.config
        if self.seconds:
            pace = self._pace(config, SHARE_FOR_PACING * self.seconds)
            seconds = min(self.seconds, end - time.monotonic())  # Compiling may have taken some.
            steps = min(pace * self._training_seconds(seconds), self.most_steps)
            config = config.with_(episodes=None, steps=max(1, int(rounded(steps, 2))))

        with self._training(config) as training:
            users_code = UsersCode(training)
            _train_until(end, training)
            if training.divergence or not training.history.updates:
                return Outcome(config, np.empty(0), False, None, training.divergence)
            checkpoint = replace(Checkpoint.of(training, users_code), users_code=None)
            try:
                returns, greedy = self._scored(training, end)
            except Diverged as error:
                return Outcome(config, np.empty(0), False, None, str(error))
        return Outcome(config, returns, greedy, checkpoint)

    def _training_seconds(self, seconds: float) -> float:
        """Return how many of a trial's seconds go to training."""
        most = SHARE_FOR_TRAINING * seconds
        if self.seconds_per_step <= SLOW_STEP:
            return most
        least = LEAST_SHARE_FOR_TRAINING * seconds
        return min(max(seconds - self.scoring_seconds, least), most)

    def _scored(self, training: Training, end: float) -> tuple[Array, bool]:
        """Return the returns in the better way of acting, and whether that is the greedy one."""
        sampled = training.latest_totals  # These stand in if there is no time for fresh episodes.
        greedy = None
        with contextlib.suppress(deadline.OutOfTime), deadline.in_seconds(end - time.monotonic()):
            greedy = _returns(training, self.episodes, greedy=True)
            sampled = _returns(training, self.episodes, greedy=False)
        if greedy is None:
            return sampled, True
        if is_clearly_ahead(sampled, greedy):
            return sampled, False
        return greedy, True


def is_clearly_ahead(first: Array, second: Array) -> bool:
    """Say whether one policy leads another by a standard error, on the episodes that both had."""
    shared = min(len(first), len(second))
    leads = first[:shared] - second[:shared]
    return bool(leads.mean() > leads.std() / math.sqrt(max(1, shared - 1)))


def _train_until(end: float, training: Training) -> None:
    """Train to the end of the budget, unless the next update would take until after `end`."""
    before = time.monotonic()
    seconds = max(end - before, LEAST_SECONDS)
    with contextlib.suppress(deadline.OutOfTime), deadline.in_seconds(seconds):
        for _ in training.updates():
            now = time.monotonic()
            if now + (now - before) > end:
                return
            before = now


def _returns(training: Training, episodes: int, greedy: bool) -> Array:
    """Return the last policy's returns. Playing them leaves no trace in the task."""
    if training.config.engine == "compiled" and not training.setup.is_own("policy"):
        theta = _without_noise(training) if greedy else training.theta
        returns: list[float] = []
        while len(returns) < episodes:
            played = training.collector.collect(theta, FIRST_EPISODE + len(returns))
            returns += played.totals.tolist()
        return np.array(returns[:episodes])

    other_seed = training.config.seed + 1  # The run's own is left for its final score.
    with training.actor.environment.rehearsal() as twin:
        actor = replace(training.actor, environment=twin, greedy=greedy)
        try:
            return evaluation.play(actor, training.theta, other_seed, episodes).returns
        except UserError as error:
            if isinstance(error.__cause__, Diverged):
                raise error.__cause__ from None
            raise


def _without_noise(training: Training) -> Array:
    """Return a theta whose samples are the greedy actions, since compiled code can only sample."""
    theta = training.theta.copy()
    policy = training.actor.policy
    if n_log_stds := policy.distribution.n_log_stds:
        theta[-n_log_stds:] = NO_NOISE
    else:
        last_matrix = matrices_of(theta, policy.network.shapes)[-1]  # This is a view of theta.
        last_matrix *= SHARPNESS
    return theta


def _sendable(error: Exception) -> UserError:
    """Return the error without its causes, which another process may be unable to load."""
    return (OtherCode if isinstance(error, OtherCode) else UserError)(str(error))
