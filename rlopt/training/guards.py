"""A guard stands between rlopt and a part that the user wrote.

It fills in the optional methods that the part leaves out, checks the shape of each answer, and
turns an exception into one line that names the part and the method.
"""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from agents.episodes import Array, Batch, Episodes
from agents.interfaces import Backward, GradientAt, Shapes, Tangent
from rlopt.errors import UserError, reraise

SAMPLE = 200  # steps on which a feature map is tried
FINITE_DIFFERENCE = 1e-5  # the length of the change in theta that stands in for a tangent

Shape = tuple[int | None, ...]  # None stands for any length above 0.


class Guard:
    def __init__(self, setting: str, part: Any) -> None:
        self.setting = setting
        self.part = part
        written = part.func if isinstance(part, functools.partial) else part
        self.name = getattr(written, "__name__", type(written).__name__)

    def __getattr__(self, name: str) -> Any:
        """Pass any other attribute on from the part, unless the guard is still being copied."""
        if name.startswith("__") or "part" not in vars(self):
            raise AttributeError(name)
        return getattr(self.part, name)

    def call(self, method: str, *arguments: Any, optional: bool = False) -> Any:
        """Call one of the part's methods. An optional one that is missing gives None."""
        function = getattr(self.part, method, None)
        if not callable(function):
            if optional:
                return None
            raise UserError(f"--{self.setting}: {self.name} needs a method {method}")
        try:
            return function(*arguments)
        except (Exception, SystemExit) as error:
            reraise(self.title(method), error)

    def title(self, method: str) -> str:
        """Return the words by which a message names this method."""
        if isinstance(self.part, functools.partial):  # The part is a plain function.
            return f"--{self.setting}: {self.name}"
        return f"--{self.setting}: {self.name}.{method}"

    def array(self, answer: Any, method: str, letters: str, shape: Shape) -> Array:
        """Return a method's answer as an array of floats, or refuse it if it has another shape."""
        array = _as_numbers(answer)
        if array is not None and _fits(array.shape, shape):
            return array if array.dtype.kind == "f" else array.astype(float)
        wanted = str(shape).replace("None", "any")
        got = f"shape {answer.shape}" if hasattr(answer, "shape") else type(answer).__name__
        raise UserError(
            f"{self.title(method)} must return an array of numbers of shape {letters} = {wanted}, "
            f"not {got}"
        )

    def fit(self, batch: Episodes) -> None:
        self.call("fit", batch, optional=True)

    def first_theta(self, rng: np.random.Generator) -> Array:
        return self.array(self.call("start", rng), "start", "(parameters,)", (None,)).astype(float)

    def checked_gradients(self, batch: Batch) -> Iterator[GradientAt]:
        for gradient_at in self.call("gradients", batch):
            yield functools.partial(self._checked_gradient, gradient_at)

    def _checked_gradient(self, gradient_at: GradientAt, theta: Array) -> Array:
        return self.array(gradient_at(theta), "gradients", "theta", theta.shape).astype(float)


class GuardedFeatures(Guard):
    size: int | None = None  # F, once the part has given an answer

    def __call__(self, observations: Array) -> Array:
        answer = self.call("__call__", observations.copy())
        features: Any = self.array(answer, "__call__", "(F, N)", (self.size, observations.shape[1]))
        self.size = features.shape[0]
        return features.tocsc() if _is_sparse(features) else features

    def calibrate(self, episodes: Episodes) -> None:
        """Also check that a step gets the same features alone as it does among others."""
        self.call("calibrate", episodes, optional=True)
        observations = episodes.observations[:, episodes.real[:SAMPLE]]
        among_others = self(observations)
        alone = self(observations[:, -1:])
        weights = np.linspace(1, 2, alone.shape[0])  # A weighted sum works for sparse features too.
        if not np.allclose(weights @ alone, (weights @ among_others)[-1], 1e-3, 1e-4, True):
            raise UserError(
                f"{self.title('__call__')} must give each column the same features whatever the "
                "other columns are, and every time. Learn from a batch in a method `fit`."
            )


class GuardedBaseline(Guard):
    def __call__(self, batch: Batch) -> Array:
        return self.array(self.call("__call__", batch), "__call__", "(T, B)", batch.rewards.shape)

    def start(self, rng: np.random.Generator) -> Array:
        return self.first_theta(rng)

    def gradients(self, batch: Batch) -> Iterator[GradientAt]:
        return self.checked_gradients(batch)


class GuardedNetwork(Guard):
    def __init__(self, setting: str, part: Any, n_outputs: int) -> None:
        super().__init__(setting, part)
        self.n_outputs = n_outputs
        theta = self.start(np.random.default_rng(0))
        self.shapes: Shapes = list(getattr(part, "shapes", [theta.shape]))

    def start(self, rng: np.random.Generator) -> Array:
        return self.first_theta(rng)

    def forward(self, theta: Array, features: Array) -> tuple[Array, Backward]:
        answer = self.call("forward", theta.copy(), features)
        if not (isinstance(answer, tuple) and len(answer) == 2 and callable(answer[1])):
            raise UserError(f"{self.title('forward')} must return (K, N) outputs and a function")
        outputs, backward = answer

        def checked_backward(gradient: Array) -> Array:
            return self.array(backward(gradient), "forward's function", "theta", theta.shape)

        shape = self.n_outputs, features.shape[1]
        return self.array(outputs, "forward", "(K, N)", shape), checked_backward

    def tangent(self, theta: Array, features: Array) -> Tangent:
        """Return the part's own tangent, or else one by central differences."""

        def by_differences(direction: Array) -> Array:
            step = FINITE_DIFFERENCE / (np.linalg.norm(direction) or 1)
            ahead, _ = self.forward(theta + step * direction, features.astype(float))
            behind, _ = self.forward(theta - step * direction, features.astype(float))
            return (ahead - behind) / (2 * step)

        return self.call("tangent", theta, features, optional=True) or by_differences


class GuardedLearner(Guard):
    def prepare(self, episodes: Episodes) -> Batch:
        batch = self.call("prepare", episodes)
        if not isinstance(batch, Batch):
            raise UserError(f"{self.title('prepare')} must return a Batch")
        return batch

    def gradients(self, batch: Batch) -> Iterator[GradientAt]:
        return self.checked_gradients(batch)


def unguarded(part: Any) -> Any:
    """Return the part as the user wrote it. One of rlopt's own has no guard."""
    return part.part if isinstance(part, Guard) else part


def _is_sparse(matrix: Any) -> bool:
    return hasattr(matrix, "tocsc")


def _as_numbers(answer: Any) -> Array | None:
    """Return an answer as an array or a sparse matrix of numbers, or None if it is neither."""
    try:
        array = answer if _is_sparse(answer) else np.asarray(answer)
    except ValueError:  # Its rows have different lengths.
        return None
    return array if array.dtype.kind in "fiub" else None


def _fits(shape: tuple[int, ...], wanted: Shape) -> bool:
    if len(shape) != len(wanted):
        return False
    return all(length > 0 and want in (length, None) for length, want in zip(shape, wanted))
