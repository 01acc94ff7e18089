"""A landscape is what optimizers race on: a function of two parameters, with its gradient."""

import functools
from typing import Any, NamedTuple, Protocol, cast

import numpy as np

from agents.episodes import Array
from agents.exact import Exact
from agents.reinforce import Reinforce
from rlopt.playground import surfaces
from rlopt.settings.setup import Setup
from rlopt.training.loop import Training

LARGEST_BATCH = 256  # episodes, which stand in for the exact gradient where there is none
EPISODES_FOR_A_HEIGHT = 128  # at each point of a map's grid

Window = tuple[float, float, float, float]  # left, right, bottom, top


class Sampling(NamedTuple):
    """This says how a gradient is estimated."""

    batch: int | None = None  # None stands for the exact gradient.
    baseline: str | None = None
    draw: int = 0  # Different draws have independent noise.


class Landscape(Protocol):
    title: str
    window: Window
    axes: tuple[str, str]
    height: str  # what the height is called
    is_descended: bool
    has_exact_gradient: bool

    def sample(self, point: Array, sampling: Sampling) -> tuple[float, Array]:
        """Return the height, and the gradient to ascend."""

    def heights(self) -> Array:
        """Return the heights on a square grid over the window, with its bottom row first."""

    def optima(self) -> list[tuple[float, float]]:
        """Return the best points in the window."""


class NoisySurface:
    """This is a study's surface to descend. A gradient has noise of size noise / sqrt(batch)."""

    axes = ("x", "y")
    height = "loss"
    is_descended = True
    has_exact_gradient = True

    def __init__(self, surface: surfaces.Surface, noise: float) -> None:
        self.surface = surface
        self.title = surface.name[0].upper() + surface.name[1:]
        self.noise = noise
        self.window = surface.window

    def sample(self, point: Array, sampling: Sampling) -> tuple[float, Array]:
        downhill = -self.surface.gradient(point)
        if sampling.batch:
            noise = np.random.default_rng(sampling.draw).normal(size=2)
            downhill = downhill + self.noise * noise / np.sqrt(sampling.batch)
        return float(self.surface.f(*point)), downhill

    def heights(self) -> Array:
        return self.surface.f(*grid(self.window, 201))

    def optima(self) -> list[tuple[float, float]]:
        return list(self.surface.minima)


class ReturnLandscape:
    """This is a real task's return, as two of a policy's weights vary and the rest stay at 0."""

    height = "return"
    is_descended = False

    def __init__(
        self,
        settings: dict[str, Any],
        weights: list[int],
        axes: tuple[str, str],
        window: Window,
        has_exact_gradient: bool,
    ) -> None:
        self.title = settings["env"].partition("-")[0]
        self.weights = weights
        self.axes = axes
        self.window = window
        self.has_exact_gradient = has_exact_gradient
        self.training = functools.cache(lambda **own: Training(Setup.of(settings | own)))
        self.known_heights: Array | None = None

    def sample(self, point: Array, sampling: Sampling) -> tuple[float, Array]:
        if not self.has_exact_gradient:
            return self._estimated(point, sampling)
        exact = cast(Exact, self.training(agent="exact").agent)
        height, gradient = exact.truth(self._theta(point))
        if sampling.batch:
            return float(height), self._estimated(point, sampling)[1]
        return float(height), gradient[self.weights]

    def heights(self) -> Array:
        if self.known_heights is None:
            points = np.stack(grid(self.window, 25), axis=-1)
            self.known_heights = np.apply_along_axis(self._height, -1, points)
        return self.known_heights

    def optima(self) -> list[tuple[float, float]]:
        """Return the grid's best point. If several tie, it is the one nearest to their middle."""
        heights = self.heights()
        points = np.stack(grid(self.window, len(heights)), axis=-1)
        best = points[heights == heights.max()]
        distances = np.linalg.norm(best - best.mean(axis=0), axis=1)
        x, y = best[distances.argmin()]
        return [(x, y)]

    def _estimated(self, point: Array, sampling: Sampling) -> tuple[float, Array]:
        """Play a batch, and return its mean return and REINFORCE's gradient."""
        batch = sampling.batch or LARGEST_BATCH
        baseline = "none" if batch == 1 else sampling.baseline  # One episode has no others.
        training = self.training(batch=batch, baseline=baseline)
        theta = self._theta(point)
        agent = cast(Reinforce, training.agent)
        played = agent.prepare(training.collector.collect(theta, sampling.draw * batch))
        gradient = agent.gradient(theta, played)
        return float(played.totals.mean()), gradient[self.weights]

    def _height(self, point: Array) -> float:
        if self.has_exact_gradient:
            return self.sample(point, Sampling())[0]
        collector = self.training(batch=EPISODES_FOR_A_HEIGHT).collector
        return float(collector.collect(self._theta(point), 0).totals.mean())

    def _theta(self, point: Array) -> Array:
        theta = np.zeros_like(self.training(batch=16).theta)
        theta[self.weights] = point
        return theta


def grid(window: Window, size: int) -> tuple[Array, ...]:
    """Return the x and the y of each point in a square grid over the window."""
    left, right, bottom, top = window
    return tuple(np.meshgrid(np.linspace(left, right, size), np.linspace(bottom, top, size)))


BOWL = surfaces.Surface(
    "bowl: x² + y²",
    lambda x, y: x**2 + y**2,
    lambda x, y: (2 * x, 2 * y),
    start=(-2.4, 1.2),
    minima=((0, 0),),
    window=(-4.8, 4.8, -4, 4),
)

LANDSCAPES: dict[str, Landscape] = {
    "bowl": NoisySurface(BOWL, 10),
    "ravine": NoisySurface(surfaces.RAVINE, 30),
    "saddle": NoisySurface(surfaces.SADDLE, 0.5),
    "Rosenbrock": NoisySurface(surfaces.ROSENBROCK, 30),
    "CartPole": ReturnLandscape(
        {"env": "CartPole-v1", "policy": "sigmoid", "features": "raw"},
        weights=[2, 3],
        axes=("weight on the pole's angle", "weight on its angular velocity"),
        window=(-15, 45, -4, 28),
        has_exact_gradient=False,
    ),
    "FrozenLake": ReturnLandscape(
        {"env": "FrozenLake-v1", "env_args": {"is_slippery": False}, "gamma": 1},
        weights=[50, 33],
        axes=("bias towards going right", "bias towards going down"),
        window=(-3, 8, -2, 9),
        has_exact_gradient=True,
    ),
}
