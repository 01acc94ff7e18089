"""A rate means nothing by itself: find the one at which a rule takes steps of a given size.

Tuning searches around that rate. So it depends neither on a rule's default rate, nor on the units
that the rate is in, nor on how the rule's other settings scale its steps.
"""

import contextlib
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from agents.episodes import Array
from rlopt.comparison.isolation import Isolated
from rlopt.errors import Diverged, UserError
from rlopt.inspection.state import GLOBAL_GENERATORS
from rlopt.optimizers import Optimizer, Vector
from rlopt.rollout.streams import generators_in, reseed, stream
from rlopt.settings.config import NAMES, Config
from rlopt.settings.setup import Setup
from rlopt.training.loop import Training
from rlopt.training.stepper import Stepper

GRADIENTS = 12
FAR = 50.0  # decades: a rate is looked for no further than this from the rule's own


class GradientRecorder(Optimizer):
    """This leaves theta where it is, and keeps the first gradients that are not zero."""

    def __init__(self, lr: float | None = None) -> None:
        super().__init__(lr)
        self.gradients: list[Vector] = []

    def step(self, theta: Vector, grad: Vector) -> Vector:
        if len(self.gradients) < GRADIENTS and grad.any():
            self.gradients.append(grad)
        return theta


def untrained_run(setup: Setup, seed: int) -> Training:
    """Return a run whose policy stays untrained."""
    config = setup.config.with_(seed=seed, opt_args={})
    return Training.started(Setup(config, setup.sources | {"opt": GradientRecorder}))


def unit_rates(
    config: Config, isolated: Isolated, seed: int, trials: list[dict[str, Any]]
) -> list[float]:
    """Return a rate for each trial's arguments: that at which the fastest parameter moves by 1.

    That is its move in one update, on gradients from the untrained policy. No episode is scored.
    """
    with isolated.fresh() as sources:
        training = untrained_run(Setup(config, sources), seed)
        recorder: Any = training.optimizer
        with contextlib.closing(training.collector):
            for _ in training.updates():
                if len(recorder.gradients) == GRADIENTS:
                    break
    gradients = recorder.gradients
    if not gradients:
        gradients = stream(seed, "optimizer").normal(size=(GRADIENTS, len(training.theta)))
    history = training.history
    updates = len(gradients) * max(1, history.updates) / max(1, history.counts.gradients)
    is_own = config.opt not in NAMES["opt"]

    def log_step(arguments: dict[str, Any], log_rate: float) -> float:
        tried = config.with_(lr=10**log_rate, opt_args=config.opt_args | arguments, seed=seed)
        with isolated.fresh() if is_own else contextlib.nullcontext(isolated.sources) as sources:
            moved = _moved(Setup(tried, sources), training, gradients)
        return float(np.clip(np.log10(moved / updates), -FAR, FAR))

    own_rate = math.log10(config.lr or 1)
    rates = {}
    for arguments in trials:
        if str(arguments) not in rates:
            rates[str(arguments)] = 10 ** _root(functools.partial(log_step, arguments), own_rate)
    return [rates[str(arguments)] for arguments in trials]


def _moved(setup: Setup, training: Training, gradients: Array) -> float:
    """A rate that the rule refuses, or at which it diverges, is too large."""
    theta, rng = training.theta, stream(setup.config.seed, "optimizer")
    try:
        optimizer = setup.optimizer()
        if setup.is_own("opt"):
            reseed([*GLOBAL_GENERATORS, *generators_in(optimizer)], rng)
        stepper = Stepper(optimizer, training.actor.policy.network.shapes, setup.config.clip)
        with stepper.update(1):
            for gradient in gradients:
                stepper.lookahead(theta)
                theta = stepper.step(theta, gradient.copy())
    except (Diverged, UserError):
        return math.inf
    return float(abs(theta - training.theta).max())


def _root(function: Callable[[float], float], start: float) -> float:
    """Where it crosses 0, or `start` if it never does. For most rules its slope is 1."""
    first = function(start)
    if abs(first) < FAR and abs(function(start - first)) < 1e-9:
        return start - first
    for distance in 1, 2, 4, 8, 16, 32, FAR:
        for end in start - math.copysign(distance, first), start + math.copysign(distance, first):
            if function(end) * first < 0:
                from scipy.optimize import brentq

                return float(brentq(function, start, end, xtol=1e-4))
    return start
