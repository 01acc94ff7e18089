"""A network turns features into a distribution's outputs. Its chain rule is written by hand."""

from collections.abc import Sequence

import numpy as np

from agents import shortcuts
from agents.activations import activation_named
from agents.compiled_forms import Layers
from agents.episodes import Array
from agents.interfaces import Backward, Network, Shapes, Tangent

ORTHOGONAL_GAIN = 2**0.5  # the length of an orthogonal matrix's rows, or of its columns if fewer


class MLP:
    """A multilayer perceptron computes z = W_L f(... f(W_1 phi)), where f is its activation.

    Like the features, each hidden layer ends in a constant 1, so each matrix's last column holds
    its biases. The optimizer sees all the matrices as one flat vector, theta.
    """

    def __init__(
        self,
        n_features: int,
        n_outputs: int,
        hidden: Sequence[int],
        activation: str = "tanh",
        biases: bool = True,  # whether the hidden layers have that constant
        orthogonal: bool = False,  # whether their matrices start orthogonal
    ) -> None:
        activation_named(activation)  # This refuses any other name.
        if isinstance(hidden, int | float | str) or any(
            size < 1 or size != int(size) for size in hidden
        ):
            raise ValueError(f"hidden must be a list of whole numbers above 0, not {hidden!r}")
        self.activation = activation
        self.biases = biases
        self.orthogonal = orthogonal
        n_units = [*map(int, hidden), n_outputs]
        n_inputs = [n_features, *(size + int(biases) for size in n_units[:-1])]
        self.shapes: Shapes = list(zip(n_units, n_inputs))

    def start(self, rng: np.random.Generator) -> Array:
        """Return the first theta.

        Random weights make the hidden units differ, and a variance of about 1 / n_inputs keeps each
        sum in the range where tanh is not flat. The last matrix is 0, so that the first policy is
        the same in every state.
        """
        variance = activation_named(self.activation).variance
        matrices = [np.zeros(shape) for shape in self.shapes]
        for i, matrix in enumerate(matrices[:-1]):
            # Biases start at 0. Only a normal start draws the first layer's, like its weights.
            has_zero_biases = self.biases if i > 0 else self.orthogonal and matrix.shape[1] > 1
            weights = matrix[:, :-1] if has_zero_biases else matrix
            if self.orthogonal:
                weights[:] = ORTHOGONAL_GAIN * random_orthogonal(weights.shape, rng)
            else:
                n_inputs = weights.shape[1]
                weights[:] = rng.normal(0, (n_inputs / variance) ** -0.5, weights.shape)
        return _flattened(matrices)

    def layers(self, theta: Array) -> list[Array]:
        """Cut theta into the matrices W_1 to W_L."""
        return matrices_of(theta, self.shapes)

    def forward(self, theta: Array, features: Array) -> tuple[Array, Backward]:
        """Return the (K, N) outputs, and the function that backpropagates from them to theta."""
        matrices = self.layers(theta.astype(features.dtype))
        inputs = self._layer_inputs(matrices, features)
        outputs = matrices[-1] @ inputs[-1]
        slope = activation_named(self.activation).slope

        def backward(gradient: Array) -> Array:
            """In each round, `gradient` is with respect to layer i's product, W_i @ inputs[i]."""
            gradient = gradient.astype(features.dtype, copy=False)
            matrix_gradients: list[Array] = []
            for i in reversed(range(len(matrices))):
                matrix_gradients.insert(0, gradient @ inputs[i].T)
                if i > 0:
                    # Go back through the matrix. For a single row, np.dot is quicker than @.
                    gradient = np.dot(matrices[i].T, gradient)
                    gradient *= slope(inputs[i])  # Go back through the activation below it.
                    gradient = gradient[: len(matrices[i - 1])]  # Nothing lies below a constant.
            return _flattened(matrix_gradients)

        return outputs, backward

    def tangent(self, theta: Array, features: Array) -> Tangent:
        """Return the function that says how the outputs change when theta changes a little."""
        matrices = self.layers(theta.astype(features.dtype))
        inputs = self._layer_inputs(matrices, features)
        slope = activation_named(self.activation).slope
        slopes = {i: slope(inputs[i]) for i in range(1, len(inputs))}

        def change_in_outputs(change_in_theta: Array) -> Array:
            """In each round, `change` is that of layer i's product, W_i @ inputs[i]."""
            matrix_changes = self.layers(change_in_theta.astype(features.dtype))
            change = matrix_changes[0] @ features
            for i in range(1, len(matrices)):
                units = slice(len(change))  # This leaves out the constant, which never changes.
                input_change = slopes[i][units] * change
                change = matrices[i][:, units] @ input_change  # the product rule's first term
                change += matrix_changes[i] @ inputs[i]  # and its second
            return change

        return change_in_outputs

    def compiled_form(self) -> Layers:
        return Layers(self.shapes, self.activation, self.biases)

    def _layer_inputs(self, matrices: list[Array], features: Array) -> list[Array]:
        """Return what each matrix is applied to: the features, and then each hidden layer."""
        function = activation_named(self.activation).function
        inputs = [features]
        for matrix in matrices[:-1]:
            sums = matrix @ inputs[-1]
            inputs.append(shortcuts.above_ones(function, sums) if self.biases else function(sums))
        return inputs


class Linear(MLP):
    """A network without hidden layers computes z = W phi."""

    def __init__(self, n_features: int, n_outputs: int) -> None:
        super().__init__(n_features, n_outputs, hidden=())


class WithLogStd:
    """This is the network of a Gaussian policy.

    Another network gives the means. The log standard deviations are the same in every state: they
    are the last entries of theta, and become the last rows of the outputs.
    """

    def __init__(self, means: Network, size: int, log_std: float) -> None:
        self.means = means
        self.size = size  # the numbers in one action
        self.log_std = log_std  # the value at which each log standard deviation starts
        self.shapes: Shapes = [*means.shapes, (size,)]

    def start(self, rng: np.random.Generator) -> Array:
        log_stds = np.full(self.size, self.log_std)
        return np.concatenate([self.means.start(rng), log_stds])

    def forward(self, theta: Array, features: Array) -> tuple[Array, Backward]:
        weights, log_stds = self._split(theta)
        means, backward_from_means = self.means.forward(weights, features)

        def backward(gradient: Array) -> Array:
            for_means, for_log_stds = self._split(gradient)
            # Every step uses the same log standard deviations, so their gradients add up.
            return np.concatenate([backward_from_means(for_means), for_log_stds.sum(axis=1)])

        return self._stacked(means, log_stds), backward

    def tangent(self, theta: Array, features: Array) -> Tangent:
        weights, _ = self._split(theta)
        change_in_means = self.means.tangent(weights, features)

        def change_in_outputs(change_in_theta: Array) -> Array:
            weight_changes, log_std_changes = self._split(change_in_theta)
            return self._stacked(change_in_means(weight_changes), log_std_changes)

        return change_in_outputs

    def _split(self, array: Array) -> tuple[Array, Array]:
        """Return the part that belongs to the means, and the part for the log stds."""
        return array[: -self.size], array[-self.size :]

    def _stacked(self, means: Array, log_stds: Array) -> Array:
        """Put the same log standard deviations below every column of means."""
        columns = log_stds[:, None].repeat(means.shape[1], axis=1)
        return np.concatenate([means, columns], dtype=means.dtype)


def random_orthogonal(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Draw a matrix whose rows, or whose columns if those are fewer, are orthonormal."""
    left, _, right = np.linalg.svd(rng.normal(size=shape), full_matrices=False)
    return left @ right


def matrices_of(theta: Array, shapes: Shapes) -> list[Array]:
    """Cut the start of theta into matrices of these shapes, row by row."""
    matrices = []
    start = 0
    for n_units, n_inputs in shapes:
        stop = start + n_units * n_inputs
        matrices.append(theta[start:stop].reshape(n_units, n_inputs))
        start = stop
    return matrices


def _flattened(matrices: list[Array]) -> Array:
    """Join the matrices into one vector, row by row."""
    return np.concatenate([matrix.ravel() for matrix in matrices])
