"""Train one seed of one trainee. Each curve is remembered, so a slider redoes only its own."""

import contextlib
import functools
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from agents.episodes import Array
from rlopt.playground.scenes import FIGURES, Trainee
from rlopt.settings.setup import Setup
from rlopt.training.defaults import completed
from rlopt.training.loop import Training
from rlopt.training.result import Run

POINTS = 40  # on a curve, at most
WATCHED = 3  # seeds whose figures are worked out, which costs more than the training


class Curve(NamedTuple):
    returns: Array  # one for each episode of the budget; a diverged run's worst fills the rest
    diverged: bool
    figures: dict[str, Array]  # each at the end of every point, or NaN where it is unknown


def shared_settings(trainee: Trainee) -> dict[str, Any]:
    """Return the keywords for `rlopt.run` that do not depend on the optimizer."""
    return {
        name: value
        for name, value in asdict(trainee).items()
        if name not in ("label", "opt", "factor") and value is not None
    }


def settings_of(trainee: Trainee) -> dict[str, Any]:
    """Return all of a trainee's keywords for `rlopt.run`."""
    settings = shared_settings(trainee) | {"opt": trainee.opt}
    usual_rate = _completed(**settings).config.lr or 0
    return settings | {"lr": float(f"{trainee.factor * usual_rate:.3g}")}


@functools.lru_cache(64)
def setup_of(trainee: Trainee) -> Setup:
    return _completed(**settings_of(trainee))


def ends_of(trainee: Trainee) -> Array:
    """Return the episode at which each point of a curve ends."""
    updates = trainee.episodes // trainee.batch
    last_updates = np.linspace(0, updates, min(updates, POINTS) + 1)[1:]
    return last_updates.round().astype(int) * trainee.batch


@functools.lru_cache(2000)
def curve_of(trainee: Trainee, seed: int) -> Curve:
    ends = ends_of(trainee)
    training = Training.started(setup_of(trainee).with_(seed=seed))
    watched_starts = set(ends - trainee.batch) if seed < WATCHED else set()

    def is_watched() -> bool:
        return training.history.counts.episodes in watched_starts

    with contextlib.closing(training.collector):
        watched = [figures for figures in training.updates(is_watched) if figures]
    figures = {name: np.full(len(ends), np.nan) for name in FIGURES}
    for name, values in figures.items():
        values[: len(watched)] = [of_an_update[name].value for of_an_update in watched]
    run = Run.of(training)
    return Curve(run.returns_until(int(ends[-1])), run.status == "diverged", figures)


@functools.lru_cache(64)
def _completed(**settings: Any) -> Setup:
    return completed(Setup.of(settings))
