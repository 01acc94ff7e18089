"""Run the racers of a scene. Every path is remembered, so that a slider redoes only one."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from agents.episodes import Array
from rlopt.playground import race
from rlopt.playground.landscapes import LANDSCAPES
from rlopt.playground.offer import RACE_DEFAULTS
from rlopt.playground.panels import colours_of
from rlopt.playground.rules import beta_of
from rlopt.playground.scenes import STEPS, Race, Racer

# The other rules of the lecture take the rate that suits sgd, times one of these.
SHARES_OF_SGDS_RATE = {"sgd": 1, "ema": 1, "momentum": 0.2, "nesterov": 0.2}
NORMALIZING = ("adagrad", "rmsprop", "adam")


@dataclass
class Runner:
    """This is a racer that has run."""

    racer: Racer  # with its rate and its β filled in
    paths: list[race.Path]  # one for each seed
    colour: str
    is_earlier: bool

    @property
    def path(self) -> race.Path:
        return self.paths[0]


def runners_of(scene: Race) -> list[Runner]:
    """Return the runners in the order for drawing: first those that the last change replaced."""
    racers = [_completed(racer, scene.landscape) for racer in scene.racers]
    earlier = [_completed(racer, scene.landscape) for racer in scene.earlier]
    replaced = [racer for racer in earlier if racer not in racers]
    colours = colours_of([racer.label for racer in racers + replaced])
    runners = []
    for racer in replaced + racers:
        seeds = range(scene.seeds if racer.batch else 1)
        paths = [_path(racer, scene.landscape, scene.steps, seed) for seed in seeds]
        runners.append(Runner(racer, paths, colours[racer.label], racer in replaced))
    return runners


def is_on_the_map(path: race.Path, landscape: str) -> Array:
    """Say of each point of a path whether it lies in the landscape's window."""
    low, high = np.reshape(LANDSCAPES[landscape].window, (2, 2)).T
    return ((low <= path.points) & (path.points <= high)).all(axis=1)


def _completed(racer: Racer, landscape: str) -> Racer:
    beta = beta_of(racer.opt)
    if beta is None:
        racer = replace(racer, beta=None)
    elif racer.beta is None:
        racer = replace(racer, beta=beta.default)
    return replace(racer, lr=racer.lr or _usual_rate(racer.opt, landscape))


@functools.cache
def _usual_rate(opt: str, landscape: str) -> float:
    """Return a rate to begin with. An unknown rule gets the first that keeps it on the map."""
    usual = RACE_DEFAULTS[landscape]
    plain, normalized = usual["rates"]
    if opt in NORMALIZING:
        return normalized
    if opt in SHARES_OF_SGDS_RATE:
        return float(f"{plain * SHARES_OF_SGDS_RATE[opt]:.2g}")
    batch = None if usual["batch"] == "exact" else int(usual["batch"])
    rates = [normalized, normalized / 4, plain, plain / 5]
    for rate in sorted((float(f"{rate:.2g}") for rate in rates), reverse=True):
        trial = race.path(landscape, usual["start"], batch, steps=STEPS // 4, opt=opt, lr=rate)
        if is_on_the_map(trial, landscape).all() and not trial.diverged:
            break
    return rate


@functools.lru_cache(256)
def _path(racer: Racer, landscape: str, steps: int, seed: int) -> race.Path:
    beta = beta_of(racer.opt)
    return race.path(
        landscape,
        racer.start,
        racer.batch,
        baseline=racer.baseline,
        steps=steps,
        seed=seed,
        opt=racer.opt,
        lr=racer.lr,
        opt_args={beta.name: racer.beta} if beta and racer.beta != beta.default else {},
    )
