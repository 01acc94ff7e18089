"""A pilot plays a few untrained episodes before a run, to see what kind of task it is.

It depends on no setting of the learner or the optimizer, and leaves no trace in the task. If the
environment fails, the pilot knows nothing, and it is left to training to explain the failure.
"""

import contextlib
import functools
import itertools
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium.envs.registration import EnvSpec

from agents.baselines import leave_one_out
from agents.episodes import Array
from agents.returns import returns_to_go
from rlopt.rollout.environment import Environment
from rlopt.rollout.lengths import ENDLESS
from rlopt.rollout.memory import TaskState
from rlopt.rollout.random_play import RandomPlayer
from rlopt.rollout.spaces import action_decoder, box_mapping
from rlopt.settings.config import USUAL_GAMMA, USUAL_LOG_STD

MOST_EPISODES = 24
ENOUGH_STEPS = 600  # A trial ends with the episode that reaches this, but plays two at least.
FEWEST_STEPS = 20  # A pilot that is pressed for time makes do with so many.
STEPS_BETWEEN_LOOKS = 7  # at the observation

SMALLER_SCALES = (0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0003, 0.0001)
LARGER_SCALES = (10.0, 100.0, 1000.0, 10_000.0, 100_000.0)
FAR_WORSE = 8  # standard deviations of the better trial's rewards, at every step
CLEARLY = 3  # standard errors
MOST_SEPARATE = 8  # numbers of an action that are each tried for a scale of their own


class Trial(NamedTuple):
    """These are a few episodes, which begin in the same way in every trial."""

    episodes: list[Array]  # the rewards of each
    observations: Array  # (D, n), a sample
    seconds: float  # that the episodes took

    @property
    def totals(self) -> Array:
        return np.array([rewards.sum() for rewards in self.episodes])

    @property
    def lengths(self) -> Array:
        return np.array([len(rewards) for rewards in self.episodes])

    @property
    def spread(self) -> float:
        """Return the standard deviation of the rewards, which a fixed cost does not change."""
        rewards = np.concatenate(self.episodes)
        return float((rewards - rewards[0]).std())

    def is_far_worse_than(self, other: "Trial") -> bool:
        shortfall = other.totals.mean() - self.totals.mean()
        return bool(shortfall > FAR_WORSE * other.spread * other.lengths.mean())

    def is_clearly_better_than(self, other: "Trial") -> bool:
        gains = np.array([ours - theirs for ours, theirs in zip(self.totals, other.totals)])
        return bool(gains.mean() > CLEARLY * gains.std(ddof=1) / math.sqrt(len(gains)))


class Pilot:
    def __init__(self, environment: Environment, enough_steps: int = ENOUGH_STEPS) -> None:
        self.environment = environment
        self.enough_steps = enough_steps
        self.longest = enough_steps // 2  # An episode is followed for this many steps at most.
        self.has_real_actions = environment.distribution.n_log_stds > 0

    @functools.cached_property
    def typical_length(self) -> float:
        """Return about how many steps an episode will take, over the course of training."""
        environment = self.environment
        if self._untrained is None:
            return min(environment.limit, ENDLESS)
        lengths = self._untrained.lengths
        longest = lengths.max()
        if longest == self.longest:  # An episode was cut short, so its length is looked up.
            return float(np.mean(environment.trial_lengths or environment.limit))

        # Where longer episodes earn more, they will grow: to the length that several of them
        # have reached already, or else to the limit. Take the half-way point on a log scale.
        totals = self._untrained.totals
        if lengths.std() > 0 and totals.std() > 0 and np.corrcoef(lengths, totals)[0, 1] > 0.5:
            has_a_horizon = (lengths == longest).sum() > 1
            horizon = longest if has_a_horizon else environment.own_limit or ENDLESS
            return math.sqrt(lengths.mean() * min(horizon, environment.limit, 10 * ENDLESS))
        return float(lengths.mean())

    @property
    def seconds_per_step(self) -> float:
        """Return the time of one step in plain Python, or 0 if that is unknown."""
        if self._untrained is None:
            return 0.0
        return self._untrained.seconds / self._untrained.lengths.sum()

    @functools.cached_property
    def gradient_size(self) -> float:
        """Return about how long one episode's REINFORCE gradient is, or 0 if that is unknown."""
        if self._untrained is None:
            return 0.0
        lengths = self._untrained.lengths
        rewards = np.zeros((lengths.max(), len(lengths)))
        for b, episode in enumerate(self._untrained.episodes):
            rewards[: len(episode), b] = episode
        returns = returns_to_go(rewards, USUAL_GAMMA)
        returns -= returns[:, :1].copy()  # So episodes that tie give exactly 0.
        is_real = np.arange(len(rewards))[:, None] < lengths
        advantages = (returns - leave_one_out(returns))[is_real]
        return math.sqrt(advantages @ advantages / len(lengths))

    @functools.cached_property
    def sample_observation(self) -> Array:
        """Return a (D, 1) observation with its one-hots, and 1 for each measurement that varies."""
        continuous = self.environment.continuous
        if self._untrained is None:
            return continuous[:, None].astype(float)
        seen = self._untrained.observations
        varies = (seen != seen[:, :1]).any(axis=1)
        return np.where(continuous, varies, seen[:, 0])[:, None]

    @functools.cached_property
    def action_scale(self) -> list[float]:
        """Return by what to multiply the range of the actions, where the bounds say too little."""
        if not self.has_real_actions:
            return [1.0]
        with contextlib.suppress(Exception):
            return self._scale_by_trial()
        return [1.0]

    @functools.cached_property
    def _untrained(self) -> Trial | None:
        with contextlib.suppress(Exception):
            return self._trial(self.action_scale)
        return None

    def _scale_by_trial(self) -> list[float]:
        full = self._trial([1.0])
        larger = self._larger_scale(full)
        if larger > 1:
            return self._for_the_unbounded(larger)

        # Bounds are loose if actions all over their range do far worse than doing nothing.
        best = self._trial([0.0])
        if not full.is_far_worse_than(best):
            return [1.0]
        trials = {scale: self._trial([scale]) for scale in SMALLER_SCALES}
        for trial in trials.values():
            if trial.is_clearly_better_than(best):
                best = trial
        if best.spread == 0:  # Any action costs something, and nothing says what size is right.
            return [1.0]
        trials = {1.0: full} | trials
        scale = next((k for k, trial in trials.items() if not trial.is_far_worse_than(best)), 1.0)
        return self._only_where_needed(scale, best)

    def _larger_scale(self, trial: Trial) -> float:
        """Where a bound is missing, go on to larger actions for as long as they earn more."""
        scale = 1.0
        for larger in LARGER_SCALES:
            if max(self._for_the_unbounded(larger)) == 1:
                break
            try:
                next_trial = self._trial(self._for_the_unbounded(larger))
            except Exception:  # The environment was not written for such actions.
                break
            if not next_trial.is_clearly_better_than(trial):
                break
            scale = larger
            trial = next_trial
        return scale

    def _for_the_unbounded(self, scale: float) -> list[float]:
        """Return this scale for the numbers of an action that lack a bound, and 1 for the rest."""
        _, half, low, high = box_mapping(self.environment.action_space)
        lacks_a_bound = half < high / 2 - low / 2
        return np.where(lacks_a_bound, scale, 1.0).tolist()

    def _only_where_needed(self, scale: float, best: Trial) -> list[float]:
        """Give their whole range back to those numbers of an action that do no harm with it."""
        size = self.environment.distribution.n_log_stds
        if scale == 1 or not 1 < size <= MOST_SEPARATE:
            return [scale]
        scales = [scale] * size
        for k in range(size):
            wider = [*scales[:k], 1.0, *scales[k + 1 :]]
            if not self._trial(wider).is_far_worse_than(best):
                scales = wider
        return scales if max(scales) > scale else [scale]

    def _trial(self, scale: list[float]) -> Trial:
        """Play as an untrained policy does, with actions of this scale."""
        episodes: list[Array] = []
        observations: list[Array] = []
        with self.environment.rehearsal() as twin, np.errstate(all="ignore"):
            draw = self._gaussian_actions(scale) if self.has_real_actions else None
            player = RandomPlayer(twin.maker, twin.env, draw)
            player.start(0)
            started = time.perf_counter()
            while len(episodes) < MOST_EPISODES:
                rewards, seen = _episode(player, twin, self.longest)
                episodes.append(rewards)
                observations += seen
                if len(episodes) >= 2 and sum(map(len, episodes)) >= self.enough_steps:
                    break
                player.reset(len(episodes))
        return Trial(episodes, np.hstack(observations), time.perf_counter() - started)

    def _gaussian_actions(self, scale: list[float]) -> Callable[[], Any]:
        size = self.environment.distribution.n_log_stds
        noise = np.random.default_rng(0).normal(0, math.exp(USUAL_LOG_STD), (size, ENOUGH_STEPS))
        actions = itertools.cycle(action_decoder(self.environment.action_space, scale)(noise))
        return lambda: next(actions).copy()


def pilot_within(environment: Environment, seconds: float) -> Pilot:
    """Return a pilot whose trials are short enough to take about so many seconds each."""
    glance = Pilot(environment, FEWEST_STEPS)
    with contextlib.suppress(Exception):
        trial = glance._trial([1.0])
        affordable = int(seconds * trial.lengths.sum() / trial.seconds)
        return Pilot(environment, min(max(affordable, FEWEST_STEPS), ENOUGH_STEPS))
    return Pilot(environment)


def pilot_of(environment: Environment) -> Pilot:
    """Return a task's pilot. Each of Gymnasium's own tasks needs only one in a process."""
    spec = environment.maker.source
    if environment.is_stock() and isinstance(spec, EnvSpec):
        arguments = tuple((spec.kwargs | dict(environment.maker.arguments)).items())
        with contextlib.suppress(TypeError):  # An argument is a list, or another thing that varies.
            return _remembered_pilot(environment.env.__class__, arguments, environment.limit)
    return Pilot(environment)


@functools.lru_cache(32)
def _remembered_pilot(kind: Any, arguments: tuple[tuple[str, Any], ...], limit: int) -> Pilot:
    name = kind.__name__
    return Pilot(Environment(name, kind, dict(arguments), limit, TaskState(name, 0)))


def _episode(
    player: RandomPlayer, environment: Environment, most_steps: int
) -> tuple[Array, list[Array]]:
    """Play one episode. Return its rewards, and a few of its observations."""
    rewards = []
    observations = []
    for t in range(min(environment.limit, most_steps)):
        if t % STEPS_BETWEEN_LOOKS == 0:
            observations.append(environment.observations([player.observation]))
        reward, is_over = player.step()
        rewards.append(reward)
        if is_over:
            break
    played = np.array(rewards, float).reshape(len(rewards))
    if not np.isfinite(played).all():
        raise FloatingPointError("a reward is not finite")
    return played, observations
