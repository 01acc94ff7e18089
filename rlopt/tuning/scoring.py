"""Score a search's result on as many fresh episodes as there is time for."""

import contextlib
import math
import time
from dataclasses import replace

import numpy as np

from agents.episodes import Array
from rlopt.rollout import deadline
from rlopt.training import evaluation, rules
from rlopt.training.last_policy import score_the_last_policy
from rlopt.training.loop import Training
from rlopt.tuning.clock import Clock
from rlopt.tuning.space import Space

FEWEST_EPISODES = 2
MOST_EPISODES = 2000
SHARE_FOR_THE_SUMMARY = 0.25  # of the time for scoring


def score_for_the_summary(training: Training, space: Space, clock: Clock) -> None:
    """Give the run the final return that any run has, unless one batch would take too long."""
    seconds = SHARE_FOR_THE_SUMMARY * clock.scoring_seconds
    if space.is_slow and training.config.batch * space.episode_seconds > seconds:
        return
    with contextlib.suppress(deadline.OutOfTime), deadline.in_seconds(clock.seconds_left_at_most):
        score_the_last_policy(training, most_steps=seconds * space.pace)


def fresh_returns(
    training: Training, greedy: bool, rule: rules.Rule | None, clock: Clock
) -> tuple[Array, rules.Match | None]:
    """Return the policy's returns, and its match with the rule on the same episodes.

    A few episodes show how many there is time for. Each further go begins with the same ones, so
    `evaluate` gives these returns again when it is asked for that many.
    """
    end = time.monotonic() + (1 - SHARE_FOR_THE_SUMMARY) * clock.scoring_seconds
    played: tuple[Array, rules.Match | None] = np.empty(0), None
    episodes = FEWEST_EPISODES
    with contextlib.suppress(deadline.OutOfTime), deadline.in_seconds(clock.seconds_left_at_most):
        while episodes >= 2 * len(played[0]):
            started = time.monotonic()
            played = _played(training, greedy, rule, episodes)
            now = time.monotonic()
            affordable = math.floor(episodes * (end - now) / max(now - started, 1e-3))
            episodes = min(affordable, MOST_EPISODES)
    return played


def _played(
    training: Training, greedy: bool, rule: rules.Rule | None, episodes: int
) -> tuple[Array, rules.Match | None]:
    actor = replace(training.actor, greedy=greedy)
    seed = training.config.seed
    if rule:
        match = rules.match(actor, training.theta, rule, seed, episodes)
        return match.policy, match
    with actor.environment.rehearsal() as twin:
        scores = evaluation.play(replace(actor, environment=twin), training.theta, seed, episodes)
    return scores.returns, None
