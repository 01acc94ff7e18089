"""A policy pi(a | s) gives each action a probability. Its gradient is worked out by hand."""

from dataclasses import dataclass

import numpy as np

from agents import shortcuts
from agents.episodes import Array, Batch
from agents.interfaces import Distribution, Network


def softmax(logits: Array) -> Array:
    """Return probabilities in proportion to exp(logits), even where the logits are huge.

    logits: (A,) for one state or (A, N) for many; actions are the first axis.
    The result has the same shape.

    >>> softmax(np.array([800.0, 799.0])).round(3)
    array([0.731, 0.269])
    """
    exponentials = np.exp(logits - logits.max(axis=0))
    return exponentials / exponentials.sum(axis=0)


def score(probabilities: Array, actions: Array, features: Array, weights: Array) -> Array:
    """Return the sum over steps n of weights[n] * grad_W log pi(a_n | s_n), for softmax(W phi).

    probabilities: (A, N).  actions: (N,) integers.  features: (F, N).  weights: (N,).
    The result is (A, F), the shape of W. One step with a weight of 1 gives the score itself.
    """
    # For one step, row k of grad log pi is ([a = k] - pi_k) phi. The product adds the steps up.
    rows = []
    for k, pi_k in enumerate(probabilities):
        was_taken = actions == k
        rows.append(features @ ((was_taken - pi_k) * weights))
    return np.array(rows)


@dataclass
class Policy:
    """A policy is a network whose outputs set a distribution over actions."""

    network: Network
    distribution: Distribution

    def parameters(self, theta: Array, features: Array, masks: Array | None = None) -> Array:
        """Return the distribution's parameters, such as probabilities, in each of N states."""
        outputs = shortcuts.outputs_of(self.network, theta, features)  # by `network.forward`
        return self.distribution.parameters(outputs, masks)

    def score(self, theta: Array, batch: Batch, weights: Array) -> Array:
        """Return the sum over a batch's steps of weights[n] * grad log pi, shaped like theta.

        The batch must have been played at this theta, since its probabilities are used again.
        """
        _, backward = self.network.forward(theta, batch.features)
        scores = self.distribution.score(batch.parameters, batch.actions)
        return backward(scores * weights)


class LinearSoftmax(Policy):
    """This is the default policy, pi = softmax(W phi). It needs only the formula in `score`."""

    def score(self, theta: Array, batch: Batch, weights: Array) -> Array:
        return score(batch.parameters, batch.actions, batch.features, weights).ravel()
