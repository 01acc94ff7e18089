"""The natural gradient (Kakade, 2001) measures a step by how much it changes the policy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from agents.episodes import Array, Batch
from agents.ranges import Positive
from agents.reinforce import Reinforce

MOST_ITERATIONS = 20  # of conjugate gradients; each costs about as much as one gradient
TOLERANCE = 1e-7  # They stop once the residual is this much shorter than b: float32's precision.

MOST_STEPS = 16_384  # F is a mean over steps, so a sample of this many does for a larger batch.


def conjugate_gradients(product: Callable[[Array], Array], b: Array) -> Array:
    """Return the x that solves M x = b, for a positive definite M known only by product(v) = M v.

    That x is the lowest point of x . M x / 2 - b . x. Each round goes to the lowest point along one
    direction, and then picks a direction that does not undo the earlier rounds' work.
    """
    x = np.zeros(len(b))
    residual = b  # This is always b - M x, the way straight downhill.
    direction = b
    for _ in range(MOST_ITERATIONS):
        squared_error = residual @ residual
        if squared_error <= TOLERANCE**2 * (b @ b):
            break
        m_times_direction = product(direction)
        # The lowest point is at (residual . direction) / (direction . M direction). The residual is
        # at right angles to all earlier directions, so the top is just its squared length.
        distance = squared_error / (direction @ m_times_direction)
        x = x + distance * direction
        residual = residual - distance * m_times_direction
        # Go downhill, with just enough of the old direction that new . M old = 0.
        direction = residual + (residual @ residual) / squared_error * direction
    return x


def natural_direction(
    fisher_product: Callable[[Array], Array], gradient: Array, kl: float
) -> Array:
    """Return the x that solves F x = gradient, scaled so that x . F x / 2 = kl.

    fisher_product: takes a vector v and returns F v.
    The result has the gradient's shape. It is all zeros if the gradient is.
    """
    if not gradient.any():
        return np.zeros(len(gradient))
    x = conjugate_gradients(fisher_product, gradient)
    return x * np.sqrt(2 * kl / (x @ fisher_product(x)))


@dataclass
class Natural(Reinforce):
    """This learner hands the optimizer a whole step. SGD at a rate of 1 is the textbook method."""

    # rlopt uses this without --baseline. Every step is equally long, even one along mere noise, so
    # this learner needs the baseline with the least variance.
    default_baseline: ClassVar = "critic"
    gradient_scale: ClassVar = "step"  # `kl` sets its length, on any task and with any policy.

    # A normalized rule ignores the length of what it is handed, so its factors are REINFORCE's.
    rate_factors: ClassVar = {
        "gradient": {"discrete": 1 / 0.003, "continuous": 1 / 0.003},  # SGD's 0.003 becomes 1.
        "normalized": {"discrete": 1, "continuous": 0.2},
    }

    # A value network learns from plain gradients, for which a rate of 1 is far too large.
    baseline_lr_factor: ClassVar = 0.03

    kl: Positive = 0.02  # the divergence that a step aims at, from the policy before to after
    damping: Positive = 0.05  # added to the diagonal of F, for where the batch says little

    def gradient(self, theta: Array, batch: Batch) -> Array:
        plain_gradient = super().gradient(theta, batch)
        return natural_direction(self.fisher(theta, batch), plain_gradient, self.kl)

    def fisher(self, theta: Array, batch: Batch) -> Callable[[Array], Array]:
        """Return the function that multiplies a vector by the damped Fisher information F."""
        columns = batch.real
        if len(columns) > MOST_STEPS:
            columns = np.random.default_rng(0).choice(columns, MOST_STEPS, replace=False)
        features = batch.features[:, columns]
        parameters = batch.parameters[:, columns]
        n_steps = len(columns)
        tangent = self.policy.network.tangent(theta, features)
        _, backward = self.policy.network.forward(theta, features)

        def product(v: Array) -> Array:
            """Go forwards through the network, through the outputs' own F, and back."""
            change_in_outputs = tangent(v)
            weighted = self.policy.distribution.fisher_product(parameters, change_in_outputs)
            return backward(weighted) / n_steps + self.damping * v

        return product
