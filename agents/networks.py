"""Networks, from features to a distribution's outputs, and their chain rule by hand."""

from collections.abc import Sequence

import numpy as np

from agents.episodes import Array
from agents.interfaces import Backward, Network, Shapes, Tangent


class MLP:
    """z = W_L tanh(... tanh(W_1 phi)). Optimizers see the matrices flattened, as one vector."""

    def __init__(self, n_features: int, n_outputs: int, hidden: Sequence[int]) -> None:
        self.shapes: Shapes = list(zip([*hidden, n_outputs], [n_features, *hidden]))

    def start(self, rng: np.random.Generator) -> Array:
        # Random weights make the hidden units differ, and W_L = 0 makes every state's output 0.
        *below, top = self.shapes
        blocks = [rng.normal(0, inputs**-0.5, units * inputs) for units, inputs in below]
        return np.concatenate([*blocks, np.zeros(top).ravel()])

    def layers(self, theta: Array) -> list[Array]:
        """theta as the matrices W_1 to W_L."""
        layers, at = [], 0
        for units, inputs in self.shapes:
            layers.append(theta[at : (at := at + units * inputs)].reshape(units, inputs))
        return layers

    def forward(self, theta: Array, features: Array) -> tuple[Array, Backward]:
        layers, inputs = self._climb(theta, features)

        def backward(slopes: Array) -> Array:
            blocks = [slopes @ inputs[-1].T]
            for w, h, below in zip(layers[::-1], inputs[::-1], inputs[-2::-1]):
                slopes = np.dot(w.T, slopes)  # back through W to h, then through tanh
                slopes *= 1 - h * h
                blocks.append(slopes @ below.T)
            return np.concatenate(blocks[::-1], axis=None)

        return layers[-1] @ inputs[-1], backward

    def tangent(self, theta: Array, features: Array) -> Tangent:
        layers, inputs = self._climb(theta, features)
        tanh_slopes = [1 - h * h for h in inputs[1:]]

        def push(direction: Array) -> Array:
            first, *rest = self.layers(direction.astype(features.dtype))
            change = first @ features
            for w, dw, h, slope in zip(layers[1:], rest, inputs[1:], tanh_slopes):
                change = w @ (slope * change) + dw @ h
            return change

        return push

    def _climb(self, theta: Array, features: Array) -> tuple[list[Array], list[Array]]:
        layers, inputs = self.layers(theta.astype(features.dtype, copy=False)), [features]
        for w in layers[:-1]:
            inputs.append(np.tanh(w @ inputs[-1]))
        return layers, inputs


class Linear(MLP):
    """z = W phi."""

    def __init__(self, n_features: int, n_outputs: int) -> None:
        super().__init__(n_features, n_outputs, hidden=())


class WithLogStd:
    """For a Gaussian: a network's outputs are the means, and theta ends in a log std for each."""

    def __init__(self, means: Network, size: int, log_std: float) -> None:
        self.means, self.size, self.log_std = means, size, log_std
        self.shapes = [*means.shapes, (size,)]

    def start(self, rng: np.random.Generator) -> Array:
        return np.append(self.means.start(rng), np.full(self.size, self.log_std))

    def forward(self, theta: Array, features: Array) -> tuple[Array, Backward]:
        means, back = self.means.forward(theta[: -self.size], features)

        def backward(slopes: Array) -> Array:
            return np.concatenate([back(slopes[: self.size]), slopes[self.size :].sum(axis=1)])

        return self._stacked(means, theta), backward

    def tangent(self, theta: Array, features: Array) -> Tangent:
        push = self.means.tangent(theta[: -self.size], features)
        return lambda direction: self._stacked(push(direction[: -self.size]), direction)

    def _stacked(self, means: Array, theta: Array) -> Array:
        log_stds = theta[-self.size :, None].repeat(means.shape[1], axis=1)
        return np.concatenate([means, log_stds], dtype=means.dtype)
