"""Features take their units from a run's first episodes. A theta means nothing without them."""

import copy
from typing import Any

import numpy as np

from agents.episodes import Array, Episodes
from rlopt.errors import UserError
from rlopt.inspection.state import attributes, restore, snapshot
from rlopt.rollout.actor import Actor
from rlopt.rollout.choose import Collector
from rlopt.settings.parts import short_name
from rlopt.training.guards import unguarded
from rlopt.training.stepper import HUGE

ROUNDS = 7  # batches in which to find the scale of a theta that brings none


class Theta(np.ndarray[Any, Any]):
    """A run's parameters. It and its copies remember the features that they were learned on."""

    features: tuple[str, dict[str, Any]] | None  # their name, and their attributes

    @classmethod
    def of(cls, theta: Array, name: str, features: Any) -> "Theta":
        carrier = theta.view(cls)
        carrier.features = short_name(name), attributes(unguarded(features))
        return carrier

    def __array_finalize__(self, source: Any) -> None:
        self.features = getattr(source, "features", None)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else super().__array_wrap__(array, context)

    def __reduce__(self) -> Any:
        return np.ndarray.view, (np.array(self), Theta), vars(self)

    def __setstate__(self, state: Any) -> None:
        vars(self).update(state)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def first_batch(actor: Actor, collector: Collector, theta: Array) -> Episodes:
    """The usual first policy ignores its features, so their new units leave its batch valid."""
    episodes = collector.collect(theta, 0)
    actor.features.calibrate(episodes)
    some = episodes.real[:500]
    masks = None if episodes.masks is None else episodes.masks[:, some]
    now = actor.parameters(theta, episodes.observations[:, some], masks)
    return (
        episodes
        if abs(now - episodes.parameters[:, some]).max() < 1e-6
        else collector.collect(theta, 0)
    )


def adopt(given: Any, name: str, actor: Actor, collector: Collector, usual: Array) -> Array:
    """A starting point in place of the `usual` one, with the features made ready for it."""
    try:
        theta = np.array(given, float).ravel()
    except (ValueError, TypeError) as error:
        raise UserError(f"theta must be an array of numbers: {error}") from None
    if theta.size != usual.size or not np.linalg.norm(theta) < HUGE:
        raise UserError(
            f"theta must hold {usual.size} finite numbers for this policy, and has {theta.size}"
        )
    features = unguarded(actor.features)
    kind, state = getattr(given, "features", None) or ("", None)
    if state is not None and kind == short_name(name):
        for key, value in copy.deepcopy(state).items():
            setattr(features, key, value)
    elif attributes(features).keys() - {"n_states"}:
        actor.features.calibrate(collector.collect(usual, 0))
        tried = []
        for _ in range(ROUNDS):  # as in training, the scale follows the states that theta leads to
            episodes = collector.collect(theta, 0)
            tried.append((episodes.totals.mean(), snapshot(features)))
            actor.features.fit(episodes)
        restore(max(tried[:0:-1], key=lambda one: one[0])[1])  # go back to where theta did best
    return theta
