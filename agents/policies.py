"""Policies pi(a | s), and their gradients by hand."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from agents.episodes import Array, Batch
from agents.interfaces import Network


def softmax(logits: Array) -> Array:
    """Probabilities in proportion to exp(logits), even where the logits are huge.

    logits: (A,) for one state or (A, N) for many; actions are the first axis.
    Returns the same shape.

    >>> softmax(np.array([800.0, 799.0])).round(3)
    array([0.731, 0.269])
    """
    exponentials = np.exp(logits - logits.max(axis=0))
    return exponentials / exponentials.sum(axis=0)


def score(probabilities: Array, actions: Array, features: Array, weights: Array) -> Array:
    """The sum over steps n of weights[n] * grad_W log pi(a_n | s_n), where pi = softmax(W phi).

    probabilities: (A, N).  actions: (N,) integers.  features: (F, N).  weights: (N,).
    Returns (A, F), the shape of W. One step with a weight of 1 gives the score function itself.
    """
    # For one step, grad log pi = (onehot(a) - pi) phi^T. Row k of it is ([a = k] - pi_k) phi.
    if len(probabilities) == 2:  # the rows add up to zero
        slopes = np.subtract(actions, probabilities[1], dtype=probabilities.dtype)
        row = features.dot(np.multiply(slopes, weights, out=slopes))
        return np.array([-row, row])
    if features.shape[0] > 8:  # one product reads many features once; with few, rows are faster
        taken = np.arange(len(probabilities), dtype=actions.dtype)[:, None] == actions
        return (features @ ((taken - probabilities) * weights).T).T
    rows = [features.dot(((actions == k) - p) * weights) for k, p in enumerate(probabilities)]
    return np.array(rows)


@dataclass
class Policy:
    """A network whose outputs set a distribution over actions."""

    network: Network
    distribution: Any  # one of those in distributions.py

    def parameters(self, theta: Array, features: Array, masks: Array | None = None) -> Array:
        """The distribution's parameters in each of N states."""
        outputs, _ = self.network.forward(theta, features)
        return self.distribution.parameters(np.ascontiguousarray(outputs), masks)

    def score(self, theta: Array, batch: Batch, weights: Array) -> Array:
        """The sum over a batch's steps of weights[n] * grad log pi, in the shape of theta."""
        _, backward = self.network.forward(theta, batch.features)
        return backward(self.distribution.score(batch.parameters, batch.actions) * weights)


class LinearSoftmax(Policy):
    """The default, pi = softmax(W phi), whose chain rule is written out in `score` above."""

    def score(self, theta: Array, batch: Batch, weights: Array) -> Array:
        return score(batch.parameters, batch.actions, batch.features, weights).ravel()
