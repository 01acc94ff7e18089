"""An activation is the function between a network's layers. Without one, it would be linear."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agents.episodes import Array


class Activation(NamedTuple):
    function: Callable[..., Array]  # from the units' sums to their values; it can write into `out`
    slope: Callable[[Array], Array]  # the function's derivative, worked out from those values
    variance: float  # of a first weight, times the layer's inputs; it keeps all layers' sums alike


def tanh_slope(values: Array) -> Array:
    return 1 - values**2


def relu(sums: Array, out: Array | None = None) -> Array:
    return np.maximum(sums, 0, out=out)


def relu_slope(values: Array) -> Array:
    return values > 0


ACTIVATIONS = {
    "tanh": Activation(np.tanh, tanh_slope, variance=1),
    "relu": Activation(relu, relu_slope, variance=2),  # Half of its units are 0.
}
