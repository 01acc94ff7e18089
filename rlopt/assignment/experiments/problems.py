"""These functions are simple enough to see what an optimizer does. Each has its top at 0."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from agents.episodes import Array
from rlopt.optimizers import OPTIMIZERS

Gradient = Callable[[Array], Array]
Problem = Callable[[np.random.Generator], tuple[Array, Gradient]]  # It draws a start.


def bowl(curvatures: Array, turned: bool = False) -> Problem:
    """Return a quadratic with these curvatures along the axes, or along random directions."""

    def problem(rng: np.random.Generator) -> tuple[Array, Gradient]:
        n = len(curvatures)
        start = rng.uniform(0.5, 1.5, n) * rng.choice([-1, 1], n)
        axes = np.linalg.qr(rng.normal(size=(n, n)))[0] if turned else np.eye(n)
        hessian = axes * curvatures @ axes.T
        return axes @ start, lambda theta: -hessian @ theta

    return problem


def slope(distance: float, noise: float) -> Problem:
    """Return ten parameters, each with a slope of 1 all the way from about `distance` to 0."""

    def problem(rng: np.random.Generator) -> tuple[Array, Gradient]:
        start = distance * rng.uniform(0.9, 1.1, 10)
        return start, lambda theta: -np.sign(theta) + noise * rng.normal(size=10)

    return problem


def spiky(rng: np.random.Generator) -> tuple[Array, Gradient]:
    """This is a round bowl, whose gradient is now and then wrong by a huge amount."""
    start = rng.uniform(0.5, 1.5, 20)
    return start, lambda theta: -theta + 100 * rng.normal(size=20) * (rng.random(20) < 0.01)


class Path(NamedTuple):
    thetas: Array  # (steps + 1, parameters), from the start on
    gradients: Array  # (steps, parameters)

    @property
    def steps(self) -> Array:
        return np.diff(self.thetas, axis=0)


def climb(
    problem: Problem, name: str, seed: int, rates: Sequence[float], **settings: float
) -> Path:
    """Take one step of the named optimizer at each of these rates."""
    theta, gradient_at = problem(np.random.default_rng(seed))
    optimizer = OPTIMIZERS[name](**settings)
    thetas = [theta]
    gradients = []
    for lr in rates:
        optimizer.lr = lr
        gradients.append(gradient_at(optimizer.lookahead(thetas[-1])))
        thetas.append(optimizer.step(thetas[-1], gradients[-1]))
    return Path(np.array(thetas), np.array(gradients))


def first_distance(problem: Problem) -> Callable[[int], float]:
    """Return the function that gives a seed's starting distance from the top."""
    return lambda seed: float(np.linalg.norm(problem(np.random.default_rng(seed))[0]))
