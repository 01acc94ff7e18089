"""An action can consist of several choices, as in Gymnasium's MultiDiscrete and MultiBinary."""

import numpy as np

from agents.distributions import Softmax
from agents.episodes import Array


class Independent:
    """This makes several choices at once, each by a distribution of its own.

    The parts' outputs are stacked one below the other, and so are their probabilities. The actions
    have one row for each part. Independent probabilities multiply, so the log probability, the
    entropy and the KL divergence are sums over the parts.
    """

    n_log_stds = 0

    def __init__(self, parts: list[Softmax]) -> None:
        self.parts = parts
        self.n_outputs = sum(part.n_outputs for part in parts)
        self.choices = tuple(part.n_actions for part in parts)
        self.action_shape: tuple[int, ...] = (len(parts),)
        self.output_rows = _slices([part.n_outputs for part in parts])
        self.probability_rows = _slices([part.n_actions for part in parts])

    def parameters(self, outputs: Array, masks: Array | None) -> Array:
        probabilities = []
        for i, part in enumerate(self.parts):
            own_masks = None if masks is None else masks[self.probability_rows[i]]
            probabilities.append(part.parameters(outputs[self.output_rows[i]], own_masks))
        return np.vstack(probabilities)

    def sample(self, probabilities: Array, rng: np.random.Generator) -> Array:
        return np.vstack([part.sample(pi, rng) for part, pi in self._by_part(probabilities)])

    def mode(self, probabilities: Array) -> Array:
        return np.vstack([part.mode(pi) for part, pi in self._by_part(probabilities)])

    def log_probabilities(self, probabilities: Array, actions: Array) -> Array:
        terms = []
        for i, (part, pi) in enumerate(self._by_part(probabilities)):
            terms.append(part.log_probabilities(pi, actions[i]))
        return np.sum(terms, axis=0)

    def score(self, probabilities: Array, actions: Array) -> Array:
        scores = []
        for i, (part, pi) in enumerate(self._by_part(probabilities)):
            scores.append(part.score(pi, actions[i]))
        return np.vstack(scores)

    def entropy(self, probabilities: Array) -> Array:
        return np.sum([part.entropy(pi) for part, pi in self._by_part(probabilities)], axis=0)

    def entropy_gradient(self, probabilities: Array) -> Array:
        return np.vstack([part.entropy_gradient(pi) for part, pi in self._by_part(probabilities)])

    def overshoot(self, parameters: Array) -> float:
        return 0.0

    def kl(self, old: Array, new: Array) -> Array:
        terms = []
        for part, rows in zip(self.parts, self.probability_rows):
            terms.append(part.kl(old[rows], new[rows]))
        return np.sum(terms, axis=0)

    def fisher_product(self, probabilities: Array, change: Array) -> Array:
        products = []
        for i, (part, pi) in enumerate(self._by_part(probabilities)):
            products.append(part.fisher_product(pi, change[self.output_rows[i]]))
        return np.vstack(products)

    def _by_part(self, probabilities: Array) -> list[tuple[Softmax, Array]]:
        """Pair each part with its own rows of the probabilities."""
        own_rows = [probabilities[rows] for rows in self.probability_rows]
        return list(zip(self.parts, own_rows))


def _slices(sizes: list[int]) -> list[slice]:
    """Return slices of these sizes, each of which starts where the one before it stops."""
    slices = []
    start = 0
    for size in sizes:
        slices.append(slice(start, start + size))
        start += size
    return slices
