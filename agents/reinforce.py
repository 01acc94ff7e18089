"""REINFORCE (Williams, 1992): make actions likelier in proportion to the reward that followed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from agents.episodes import Array, Batch, Episodes
from agents.interfaces import Baseline, Features, GradientAt
from agents.policies import Policy
from agents.regularizers import Regularizer
from agents.returns import returns_to_go


def estimate(
    returns: Array, baseline: Array, alive: Array, score: Callable[[Array], Array]
) -> Array:
    """g = (1 / B) * sum over episodes, sum over steps t, of (G_t - b_t) * grad log pi(a_t | s_t).

    returns, baseline: (T, B).
    alive: (T, B), 1 for a real step and 0 for padding.
    score: takes (T, B) weights and returns the sum of weights[t, b] * grad log pi over all steps.
    Returns the shape that `score` returns.
    """
    # Dividing by the number of steps would bias g, because that number depends on the actions.
    advantages = (returns - baseline) * alive
    return score(advantages) / returns.shape[1]


def all_zero(weights: Array) -> bool:
    return not (weights[0] or weights.argmin() or weights.argmax())  # quicker than `any`


@dataclass
class Reinforce:
    """Turns episodes into a gradient. The optimizer, not the agent, decides on the step."""

    # On an optimizer's default rate, by its `step_kind`: for discrete and for continuous actions.
    rate_factors: ClassVar[dict] = {"gradient": (1, 0.1), "normalized": (1, 0.2)}

    policy: Policy
    features: Features
    baseline: Baseline
    gamma: float = 0.99
    exact_discount: bool = False  # weigh step t by gamma^t, as the discounted objective asks
    regularizer: Regularizer = field(default_factory=Regularizer)

    def prepare(self, episodes: Episodes) -> Batch:
        returns = returns_to_go(episodes.rewards, self.gamma)
        return Batch(*vars(episodes).values(), returns, self.features)  # type: ignore[call-arg]

    def gradients(self, batch: Batch) -> Iterator[GradientAt]:
        yield lambda theta: self.gradient(theta, batch)

    def gradient(self, theta: Array, batch: Batch) -> Array:
        """An estimate of the objective's gradient at theta, from episodes played at theta."""

        def score(weights: Array) -> Array:
            if all_zero(weights := self.discounted(weights).ravel()):  # as when episodes tie
                return np.zeros(len(theta))
            if len(weights) < 2000 or len(weights) < 2 * sum(batch.lengths.tolist()):
                return self.policy.score(theta, batch, weights)
            used = np.flatnonzero(weights != 0)  # most of the columns are padding: leave them out
            by_step = "observations", "actions", "parameters"
            steps = {name: getattr(batch, name).take(used, axis=-1) for name in by_step}
            return self.policy.score(theta, replace(batch, **steps), weights[used])

        gradient = estimate(batch.returns, self.baseline(batch), batch.alive, score)
        if self.regularizer.entropy:
            _, backward = self.policy.network.forward(theta, batch.features)
            slopes = self.policy.distribution.entropy_slope(batch.parameters) * batch.alive.ravel()
            gradient = gradient + self.regularizer.entropy / len(batch.totals) * backward(slopes)
        return self.regularizer.penalized(gradient, theta)

    def fit(self, batch: Batch) -> None:
        self.baseline.fit(batch)  # first, while the features are still those that the batch saw
        self.features.fit(batch)

    def discounted(self, weights: Array) -> Array:
        """(T, B) weights, with step t's multiplied by gamma^t if the discount is to be exact."""
        if not self.exact_discount:
            return weights
        return weights * self.gamma ** np.arange(len(weights), dtype=weights.dtype)[:, None]
