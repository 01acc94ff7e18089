"""Regularizers add terms to the objective: J - l2 |theta|^2 / 2 - l1 |theta|_1 + entropy H."""

from dataclasses import dataclass

import numpy as np

from agents.episodes import Array


@dataclass
class Regularizer:
    """These are the weights of the three terms."""

    l2: float = 0.0
    l1: float = 0.0
    entropy: float = 0.0  # The learner adds this term, since it depends on the states visited.

    def penalized(self, gradient: Array, theta: Array) -> Array:
        """Add the gradients of the l2 and l1 terms. The result is float64, like theta."""
        gradient = gradient.astype(float)
        if self.l2:
            gradient -= self.l2 * theta
        if self.l1:
            gradient -= self.l1 * np.sign(theta)
        return gradient
