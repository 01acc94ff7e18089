"""These are the distributions over actions, with every gradient written out.

`Distribution` in interfaces.py says what each method returns, and docs/maths.md has the formulas.
Every array has one column for each step.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from agents import policies
from agents.episodes import Array
from agents.rounding import safe_log


class Softmax:
    """This picks one of A actions. The outputs are logits, and the parameters probabilities."""

    n_log_stds = 0
    action_shape: tuple[int, ...] = ()

    def __init__(self, n_actions: int) -> None:
        self.n_actions = n_actions
        self.n_outputs = n_actions
        self.choices: tuple[int, ...] = (n_actions,)

    def parameters(self, logits: Array, masks: Array | None) -> Array:
        if masks is not None:
            logits = np.where(masks, logits, -np.inf)  # A forbidden action gets probability 0.
        return policies.softmax(logits)

    def sample(self, probabilities: Array, rng: np.random.Generator) -> Array:
        """Lay the probabilities end to end, and see in which one a uniform draw lands."""
        ends = probabilities.cumsum(axis=0)
        total = ends[-1]  # This is 1, but for rounding.
        draws = total * rng.random(len(total))
        return (ends > draws).argmax(axis=0)  # the first action whose end lies past the draw

    def mode(self, probabilities: Array) -> Array:
        return probabilities.argmax(axis=0)

    def log_probabilities(self, probabilities: Array, actions: Array) -> Array:
        columns = np.arange(len(actions))
        return safe_log(probabilities[actions, columns])

    def score(self, probabilities: Array, actions: Array) -> Array:
        one_hots = np.arange(self.n_actions)[:, None] == actions
        return one_hots - probabilities

    def entropy(self, probabilities: Array) -> Array:
        return -(probabilities * safe_log(probabilities)).sum(axis=0)

    def entropy_gradient(self, probabilities: Array) -> Array:
        """Return -pi * (log pi + H), where H is minus the mean of log pi."""
        # Dividing by the largest probability shifts the logs and their mean alike, so it changes
        # nothing, except that a uniform policy gets exactly 0 and no rounding error.
        logs = safe_log(probabilities / probabilities.max(axis=0))
        mean_log = (probabilities * logs).sum(axis=0)
        return -probabilities * (logs - mean_log)

    def overshoot(self, probabilities: Array) -> float:
        return 0.0

    def kl(self, old: Array, new: Array) -> Array:
        return (old * (safe_log(old) - safe_log(new))).sum(axis=0)

    def fisher_product(self, probabilities: Array, change: Array) -> Array:
        """Return (diag(pi) - pi pi^T) @ change."""
        mean_change = (probabilities * change).sum(axis=0)
        return probabilities * (change - mean_change)


class Sigmoid(Softmax):
    """This picks one of two actions, with pi(1) = sigmoid(z).

    It is a softmax whose first logit stays at 0. So there is only one output, the second logit,
    and each gradient is the second row of the softmax's.
    """

    def __init__(self) -> None:
        super().__init__(n_actions=2)
        self.n_outputs = 1

    def parameters(self, logits: Array, masks: Array | None) -> Array:
        both_logits = np.vstack([np.zeros_like(logits), logits])
        return super().parameters(both_logits, masks)

    def score(self, probabilities: Array, actions: Array) -> Array:
        return super().score(probabilities, actions)[1:]

    def entropy_gradient(self, probabilities: Array) -> Array:
        return super().entropy_gradient(probabilities)[1:]

    def fisher_product(self, probabilities: Array, change: Array) -> Array:
        return probabilities[0] * probabilities[1] * change


def gaussian_score(means: Array, log_stds: Array, actions: Array) -> Array:
    """Return the gradient of log N(a; mean, std^2) with respect to the means and the log stds.

    means, log_stds, actions: (A, N).
    The result is (2A, N), with the rows for the means above those for the log stds.
    """
    stds = np.exp(log_stds)
    noise = (actions - means) / stds
    return np.concatenate([noise / stds, noise**2 - 1])


class Gaussian:
    """This draws an action of several real numbers, each from its own normal distribution.

    The outputs are the parameters as they are: the means, and below them the log standard
    deviations.
    """

    choices: tuple[int, ...] = ()

    def __init__(self, size: int, low: ArrayLike = -np.inf, high: ArrayLike = np.inf) -> None:
        """The environment clips each number of an action to `low` and `high`."""
        self.size = size  # the numbers in one action
        self.low = np.reshape(low, (-1, 1)).astype(np.float32)
        self.high = np.reshape(high, (-1, 1)).astype(np.float32)
        self.n_outputs = 2 * size
        self.n_log_stds = size
        self.action_shape: tuple[int, ...] = (size,)

    def parameters(self, outputs: Array, masks: Array | None) -> Array:
        return outputs

    def sample(self, parameters: Array, rng: np.random.Generator) -> Array:
        means, log_stds = self._split(parameters)
        return means + np.exp(log_stds) * rng.standard_normal(means.shape)

    def mode(self, parameters: Array) -> Array:
        means, _ = self._split(parameters)
        return means

    def log_probabilities(self, parameters: Array, actions: Array) -> Array:
        means, log_stds = self._split(parameters)
        noise = (actions - means) / np.exp(log_stds)
        log_densities = -0.5 * noise**2 - log_stds - 0.5 * math.log(2 * math.pi)
        return log_densities.sum(axis=0)

    def score(self, parameters: Array, actions: Array) -> Array:
        means, log_stds = self._split(parameters)
        return gaussian_score(means, log_stds, actions)

    def entropy(self, parameters: Array) -> Array:
        _, log_stds = self._split(parameters)
        return (log_stds + 0.5 * math.log(2 * math.pi * math.e)).sum(axis=0)

    def entropy_gradient(self, parameters: Array) -> Array:
        means, log_stds = self._split(parameters)
        return np.concatenate([np.zeros_like(means), np.ones_like(log_stds)])

    def overshoot(self, parameters: Array) -> Array:
        """Two standard deviations past a bound, a mean has 98% of its actions clipped."""
        means, log_stds = self._split(parameters)
        margins = 2 * np.exp(log_stds)
        within_reach = np.minimum(np.maximum(means, self.low - margins), self.high + margins)
        return np.concatenate([means - within_reach, np.zeros_like(log_stds)])

    def kl(self, old: Array, new: Array) -> Array:
        """Return log(s' / s) + (s^2 / s'^2 - 1) / 2 + (m' - m)^2 / (2 s'^2), where ' is new."""
        old_means, old_log_stds = self._split(old)
        new_means, new_log_stds = self._split(new)
        log_ratio = new_log_stds - old_log_stds
        variance_term = np.expm1(-2 * log_ratio) / 2  # expm1(x) is exp(x) - 1, precise near 0
        mean_term = ((new_means - old_means) / np.exp(new_log_stds)) ** 2 / 2
        return (log_ratio + variance_term + mean_term).sum(axis=0)

    def fisher_product(self, parameters: Array, change: Array) -> Array:
        """Return diag(1 / std^2, 2) @ change."""
        _, log_stds = self._split(parameters)
        mean_changes, log_std_changes = self._split(change)
        variances = np.exp(2 * log_stds)
        return np.concatenate([mean_changes / variances, 2 * log_std_changes])

    def _split(self, rows: Array) -> tuple[Array, Array]:
        """Return the rows for the means, and those for the log standard deviations."""
        return rows[: self.size], rows[self.size :]
