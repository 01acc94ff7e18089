"""An activation is the function between a network's layers. Without one, it would be linear.

`function` turns the units' sums into their values, and can write those into `out`. `slope` is its
derivative, worked out from the values. `variance` is that of a first weight, times the layer's
inputs: it keeps the sums of all layers alike in size.
"""

import numpy as np

from agents.episodes import Array


class Tanh:
    variance = 1

    def function(self, sums: Array, out: Array | None = None) -> Array:
        return np.tanh(sums, out)

    def slope(self, values: Array) -> Array:
        return 1 - values**2


class ReLU:
    variance = 2  # Half of its units are 0.

    def function(self, sums: Array, out: Array | None = None) -> Array:
        return np.maximum(sums, 0, out=out)

    def slope(self, values: Array) -> Array:
        return values > 0


def activation_named(name: str) -> Tanh | ReLU:
    if name == "tanh":
        return Tanh()
    if name == "relu":
        return ReLU()
    raise ValueError(f"activation must be tanh or relu, not {name!r}")
