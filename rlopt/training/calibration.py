"""Features take their units from a run's first episodes, or from the theta that it starts with."""

import copy
from typing import Any

import numpy as np

from agents.episodes import Array, Episodes
from rlopt.errors import UserError
from rlopt.inspection.state import attributes, restore, snapshot
from rlopt.rollout.actor import Actor
from rlopt.rollout.choose import Collector
from rlopt.settings.config import NAMES
from rlopt.settings.parts import short_name
from rlopt.training.stepper import HUGE
from rlopt.training.theta import LearnedOn

SAMPLE = 500  # steps on which the policy is compared before and after calibration
ROUNDS = 7  # batches in which to find the scale for a theta that brings none


def first_batch(actor: Actor, collector: Collector, theta: Array) -> Episodes:
    """Play a run's first episodes, and calibrate the features on them.

    The usual first policy ignores its features, so their new units leave those episodes valid. If
    this policy has changed with its features, the episodes are played again.
    """
    episodes = collector.collect(theta, 0)
    actor.features.calibrate(episodes)
    columns = episodes.real[:SAMPLE]
    masks = None if episodes.masks is None else episodes.masks[:, columns]
    after = actor.parameters(theta, episodes.observations[:, columns], masks)
    if abs(after - episodes.parameters[:, columns]).max() < 1e-6:
        return episodes
    return collector.collect(theta, 0)


def adopt(given: Any, features: str, actor: Actor, collector: Collector, untrained: Array) -> Array:
    """Return the user's starting point, and ready the features for it.

    `features` is the name that the run's features were given by.
    """
    learned_on: LearnedOn | None = getattr(given, "learned_on", None)
    if learned_on and not _are_alike(learned_on.name, short_name(features), actor):
        raise UserError(
            f"this theta was learned on {learned_on.name} features, and would be another policy on "
            f"{short_name(features)}. Use the same features, or pass np.array(theta) to take its "
            "numbers as they are."
        )
    theta = _checked(given, untrained.size)
    if learned_on and learned_on.state is not None:
        for name, value in copy.deepcopy(learned_on.state).items():
            setattr(actor.written_features, name, value)
    elif attributes(actor.written_features).keys() - {"n_states"}:  # They have something to learn.
        _find_the_units(actor, collector, theta, untrained)
    return theta


def _are_alike(first: str, second: str, actor: Actor) -> bool:
    """Where states are numbered, every built-in name stands for the same one-hots."""
    both_built_in = first in NAMES["features"] and second in NAMES["features"]
    return first == second or (both_built_in and actor.environment.n_states > 0)


def _checked(given: Any, size: int) -> Array:
    try:
        theta = np.array(given, float).ravel()
    except (ValueError, TypeError) as error:
        raise UserError(f"theta must be an array of numbers: {error}") from None
    if theta.size != size or not np.linalg.norm(theta) < HUGE:
        raise UserError(
            f"theta must hold {size} finite numbers for this policy, and has {theta.size}"
        )
    return theta


def _find_the_units(actor: Actor, collector: Collector, theta: Array, untrained: Array) -> None:
    """Let the scale follow the states that theta leads to, and keep the one where it does best."""
    actor.features.calibrate(collector.collect(untrained, 0))
    actor.features.fit(collector.collect(theta, 0))
    best_return = -np.inf
    best_state = snapshot(actor.written_features)
    for _ in range(ROUNDS - 1):
        episodes = collector.collect(theta, 0)
        if episodes.totals.mean() >= best_return:
            best_return = episodes.totals.mean()
            best_state = snapshot(actor.written_features)
        actor.features.fit(episodes)
    restore(best_state)
