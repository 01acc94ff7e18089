"""What optimizers race on: a function of two parameters, whose gradient may be noisy."""

import functools
from typing import Any, Protocol

import numpy as np

from agents.episodes import Array
from rlopt.playground import surfaces
from rlopt.settings.setup import Setup
from rlopt.training.loop import Training

LARGEST_BATCH = 256  # episodes in a batch


class Landscape(Protocol):
    window: tuple[float, float, float, float]  # left, right, bottom, top
    axes: tuple[str, str]
    value: str  # what the height is called

    def sample(self, point: Array, batch: int | None, step: int) -> tuple[float, Array]:
        """The height, and the gradient to ascend: from `batch` episodes, or exact for None."""

    def map(self) -> tuple[Array, Array]:
        """A grid of heights over the window, the best highest, and the levels to draw."""


class NoisySurface:
    """This is a study's surface to descend. A gradient has noise of size noise / sqrt(batch)."""

    axes, value = ("x", "y"), "f"

    def __init__(self, surface: surfaces.Surface, noise: float) -> None:
        self.surface, self.noise, self.window = surface, noise, surface.window
        self.draws = np.random.default_rng(0).normal(size=(1000, 2))

    def sample(self, point: Array, batch: int | None, step: int) -> tuple[float, Array]:
        noise = self.noise * self.draws[step] / batch**0.5 if batch else 0
        return float(self.surface.f(*point)), noise - self.surface.gradient(point)

    def map(self) -> tuple[Array, Array]:
        heights = self.surface.f(*_grid(self.window, 140))
        return -heights, -heights.max() * np.linspace(0.9, 0.04, 12) ** 4


class ReturnLandscape:
    """This is a real task's return, as two of a policy's weights vary and the rest stay at 0."""

    value = "return"

    def __init__(
        self, settings: dict[str, Any], weights: list[int], axes: Any, window: Any
    ) -> None:
        self.settings, self.weights, self.axes, self.window = settings, weights, axes, window
        self.training: Any = functools.cache(lambda **own: Training(Setup.of(settings | own)))
        self.has_a_table = "Lake" in settings["env"]

    def sample(self, point: Array, batch: int | None, step: int) -> tuple[float, Array]:
        theta = self._theta(point)
        if self.has_a_table:
            value, gradient = self.training(agent="exact").agent.truth(theta)
        if batch or not self.has_a_table:
            batch = batch or LARGEST_BATCH  # without a table, that is as near to exact as it gets
            training = self.training(batch=batch, baseline="none" if batch == 1 else None)
            played = training.agent.prepare(training.collector.collect(theta, step * batch))
            gradient = training.agent.gradient(theta, played)
            value = value if self.has_a_table else played.totals.mean()
        return float(value), gradient[self.weights]

    def map(self) -> tuple[Array, Array]:
        points = np.stack(_grid(self.window, 25), axis=-1)
        heights = np.array([[self._height(point) for point in row] for row in points])
        return heights, np.linspace(heights.min(), heights.max(), 14)[1:-1]

    def _height(self, point: Array) -> float:
        if self.has_a_table:
            return self.sample(point, None, 0)[0]
        return float(
            self.training(batch=128).collector.collect(self._theta(point), 0).totals.mean()
        )

    def _theta(self, point: Array) -> Array:
        theta = np.zeros(len(self.training(batch=16).theta))
        theta[self.weights] = point
        return theta


def _grid(window: Any, size: int) -> Any:
    left, right, bottom, top = window
    return np.meshgrid(np.linspace(left, right, size), np.linspace(bottom, top, size))


LANDSCAPES: dict[str, Landscape] = {
    "ravine": NoisySurface(surfaces.RAVINE, 30),
    "saddle": NoisySurface(surfaces.SADDLE, 0.5),
    "Rosenbrock": NoisySurface(surfaces.ROSENBROCK, 30),
    "CartPole": ReturnLandscape(
        {"env": "CartPole-v1", "policy": "sigmoid", "features": "raw"},
        [2, 3],
        ("weight on the pole's angle", "weight on its angular velocity"),
        (-15, 45, -4, 28),
    ),
    "FrozenLake": ReturnLandscape(
        {"env": "FrozenLake-v1", "env_args": {"is_slippery": False}, "gamma": 1},
        [50, 33],
        ("bias towards going right", "bias towards going down"),
        (-3, 8, -2, 9),
    ),
}
