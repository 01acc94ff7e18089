"""REINFORCE (Williams, 1992) makes actions likelier in proportion to the reward that followed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from agents import shortcuts
from agents.episodes import Array, Batch, Episodes
from agents.interfaces import Baseline, Features, GradientAt
from agents.policies import Policy
from agents.regularizers import Regularizer
from agents.returns import returns_to_go


def estimate(
    returns: Array, baseline: Array, alive: Array, score: Callable[[Array], Array]
) -> Array:
    """Return g = (1 / B) * sum over episodes and steps of (G_t - b_t) * grad log pi(a_t | s_t).

    returns, baseline: (T, B).
    alive: (T, B), 1 for a real step and 0 for padding.
    score: takes (T, B) weights and returns the sum of weights[t, b] * grad log pi over all steps.
    The result has the shape that `score` returns.
    """
    # Dividing by the number of steps would bias g, because that number depends on the actions.
    n_episodes = returns.shape[1]
    advantages = (returns - baseline) * alive
    return score(advantages) / n_episodes


@dataclass
class Reinforce:
    """This learner turns a batch into one gradient. The optimizer then decides on the step."""

    # Without --lr, an optimizer's default rate is multiplied by one of these factors. Which one
    # depends on the optimizer's `step_kind`, and on the kind of actions that the task has. They
    # were found by trial. A Gaussian needs smaller steps: a move of its mean changes the policy
    # more and more as its standard deviation shrinks.
    rate_factors: ClassVar[dict[str, dict[str, float]]] = {
        "gradient": {"discrete": 1, "continuous": 0.1},
        "normalized": {"discrete": 1, "continuous": 0.2},
    }

    # The gradient grows with the rewards, so SGD's default rate has to shrink with them.
    gradient_scale: ClassVar = "rewards"

    # Without --batch, a batch has at least this many episodes, since they are judged by each other.
    fewest_episodes: ClassVar = 16

    policy: Policy
    features: Features
    baseline: Baseline
    gamma: float = 0.99
    exact_discount: bool = False  # whether to weigh step t by gamma^t
    regularizer: Regularizer = field(default_factory=Regularizer)

    def prepare(self, episodes: Episodes) -> Batch:
        """Return the episodes with their returns."""
        returns = shortcuts.quick_returns(returns_to_go, episodes.rewards, self.gamma)
        return Batch.of(episodes, returns, self.features)

    def gradients(self, batch: Batch) -> Iterator[GradientAt]:
        """Give the optimizer one step to take on this batch."""
        yield lambda theta: self.gradient(theta, batch)

    def gradient(self, theta: Array, batch: Batch) -> Array:
        """Estimate the objective's gradient at theta, from a batch that was played at theta."""

        def weighted_score(advantages: Array) -> Array:
            weights = self.discounted(advantages).ravel()
            return shortcuts.quick_score(self.policy.score, theta, batch, weights)

        gradient = estimate(batch.returns, self.baseline(batch), batch.alive, weighted_score)
        if self.regularizer.entropy:
            gradient = gradient + self.regularizer.entropy * self.entropy_gradient(theta, batch)
        return self.regularizer.penalized(gradient, theta)

    def entropy_gradient(self, theta: Array, batch: Batch) -> Array:
        """Return the gradient of the entropy, summed over steps and averaged over episodes."""
        _, backward = self.policy.network.forward(theta, batch.features)
        at_each_step = self.policy.distribution.entropy_gradient(batch.parameters)
        n_episodes = len(batch.totals)
        return backward(at_each_step * batch.alive.ravel()) / n_episodes

    def discounted(self, advantages: Array) -> Array:
        """Multiply row t of the (T, B) advantages by gamma^t, if the discount is to be exact."""
        if not self.exact_discount:
            return advantages
        t = np.arange(len(advantages), dtype=advantages.dtype)
        return advantages * self.gamma ** t[:, None]

    def fit(self, batch: Batch) -> None:
        """Let the baseline and the features learn from a batch that has been used."""
        self.baseline.fit(batch)  # This comes first, while the features are those that were used.
        self.features.fit(batch)
