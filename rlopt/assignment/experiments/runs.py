"""Train an agent, and measure the causes of its success or failure on the way.

The causes are measured on episodes of their own, so measuring leaves the run as it is. A callback's
figures would call the student's functions several more times on every step that was played.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

import rlopt
from agents.episodes import Array
from rlopt.assignment.experiments.design import Measures, Trial
from rlopt.settings.setup import Setup
from rlopt.training.loop import Training
from rlopt.training.numerics import repeatable

Settings = Mapping[str, object]  # keywords of `rlopt.run`

RETURN = "return"
ENTROPY = "the policy's entropy"
KL = "KL divergence of one update"
STEP = "length of one update in θ"
ADVANTAGES = "variance of the advantages"
VARIANCE = "the gradient's variance"
GRADIENT = "mean |g|"
EFFECTIVE = "effective step size, |step| / |g|"

UNPLAYED = 10**6  # Episodes are numbered, and no run gets as far as this one.
STATES = 100  # The KL divergence is a mean over about this many.
SMALLEST_KL = 1e-9  # It may be 0, which a logarithmic axis cannot show.


@contextlib.contextmanager
def training_of(seed: int, settings: Settings, theta: Array | None = None) -> Iterator[Training]:
    """Set up a run that repeats exactly, and close it afterwards."""
    setup = Setup.of({**settings, "seed": seed})
    with repeatable():
        training = Training.started(setup, theta)
        with contextlib.closing(training.collector):
            yield training


class Record(NamedTuple):
    """This is what one training run leaves behind."""

    measures: Measures
    thetas: dict[int, Array]  # by the number of episodes that they have learned from


def train(
    settings: Settings,
    x: Array,
    seed: int,
    with_advantages: bool = False,
    keep_at: Sequence[int] = (),
) -> Record:
    """Train for x[-1] episodes. Measure at each x, and keep theta at each count in `keep_at`."""
    causes: list[dict[str, float]] = []
    thetas: dict[int, Array] = {}
    with training_of(seed, {**settings, "episodes": int(x[-1])}) as training:
        before = training.theta
        for _ in training.updates():
            episodes = training.history.counts.episodes
            # A batch may span several points, and then all of them get its causes.
            due = np.count_nonzero(x <= episodes) - len(causes)
            if due:
                causes += [_causes(training, before, with_advantages)] * int(due)
            if episodes in keep_at:
                thetas[episodes] = rlopt.Run.of(training).theta
            before = training.theta
        run = rlopt.Run.of(training)

    # A run that has diverged stays as it was at its end.
    causes += causes[-1:] * (len(x) - len(causes))
    thetas = {count: thetas.get(count, run.theta) for count in keep_at}

    measures = {name: np.array([point[name] for point in causes]) for name in causes[0]}
    stretches = np.split(run.returns_until(int(x[-1])), x[:-1])
    measures[RETURN] = np.array([returns.mean() for returns in stretches])
    return Record(measures, thetas)


def learning(settings: Settings, x: Array, with_advantages: bool = False) -> Trial:
    """Return the trial that trains for x[-1] episodes, and has a point at each x."""
    return lambda seed: train(settings, x, seed, with_advantages).measures


def _causes(training: Training, before: Array, with_advantages: bool) -> dict[str, float]:
    """Measure the update from `before` to the present theta, in the states that it was made for."""
    actor = training.actor
    distribution = actor.policy.distribution
    episodes = training.collector.collect(before, UNPLAYED + training.history.counts.episodes)
    real = episodes.real
    states = episodes.observations[:, real[:: max(1, len(real) // STATES)]]
    old = actor.parameters(before, states)
    new = actor.parameters(training.theta, states)
    causes = {
        ENTROPY: float(distribution.entropy(old).mean()),
        STEP: float(np.linalg.norm(training.theta - before)),
        KL: max(SMALLEST_KL, float(distribution.kl(old, new).mean())),
    }
    if with_advantages:
        batch = training.agent.prepare(episodes)
        advantages = batch.returns - training.baseline(batch)
        causes[ADVANTAGES] = float(advantages.ravel()[real].var())
    return causes


def theta_after(episodes: int, settings: Settings, seed: int) -> Array:
    """Return the theta that such a run ends with. It carries its features' scale along."""
    with training_of(seed, {**settings, "episodes": episodes}) as training:
        for _ in training.updates():
            pass
        return rlopt.Run.of(training).theta


def gradients_at(theta: Array, settings: Settings, count: int, seed: int) -> Array:
    """Return (count, parameters) estimates of the gradient at one theta, each from a new batch."""
    with training_of(seed, settings, theta) as training:

        def gradient(n: int) -> Array:
            first_episode = UNPLAYED + n * training.config.batch
            episodes = training.collector.collect(training.theta, first_episode)
            (gradient_at,) = training.agent.gradients(training.agent.prepare(episodes))
            return gradient_at(training.theta)

        return np.array([gradient(n) for n in range(count)])


def variance_at(theta: Array, settings: Settings, count: int, seed: int) -> float:
    """Return the variance of so many estimates of the gradient, summed over its entries."""
    return float(gradients_at(theta, settings, count, seed).var(axis=0, ddof=1).sum())


def by_feature(settings: Settings, count: int = 4) -> Trial:
    """Return the trial that measures the first updates of one action's weights."""

    def trial(seed: int) -> Measures:
        steps = []
        gradients = []
        with training_of(seed, settings) as training:
            for _ in range(count):
                before = training.theta
                training.update(watched=True)
                steps.append(abs(training.theta - before))
                gradients.append(np.array(training.stepper.sum_of_gradients))
        gradient, _ = np.split(np.mean(gradients, axis=0), 2)
        step, _ = np.split(np.mean(steps, axis=0), 2)
        return {GRADIENT: gradient, EFFECTIVE: step / gradient}

    return trial


def _first_return(settings: Settings, engine: str, seed: int) -> float:
    keywords: dict = {**settings, "episodes": settings["batch"], "engine": engine}
    return float(rlopt.run(seed=seed, quiet=True, **keywords).returns.mean())


def starts(settings: Settings) -> tuple[partial[float], ...]:
    """Return an experiment's `starts`: the first batch's mean return, on each engine."""
    return tuple(partial(_first_return, settings, engine) for engine in ("auto", "gymnasium"))
