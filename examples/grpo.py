"""A learner of your own: PPO with GRPO's penalty for straying from a reference policy.

    python -m rlopt.train --agent examples/grpo.py:GRPO --agent-args beta=0.1 refresh=5

GRPO (Shao et al., 2024) has no critic: it judges an episode against the others of its batch. And
it subtracts beta times an estimate of KL(pi || pi_ref) from each step's clipped objective:

    u - log(u) - 1,    where u = pi_ref(a | s) / pi(a | s)

Here the reference is the first policy, and every `refresh` batches it moves up to the latest one.
"""

import copy
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from agents.episodes import Array, Batch, Episodes
from agents.interfaces import Features
from agents.ppo import LARGEST_LOG_RATIO, PPO, Minibatch
from agents.ranges import Count, NonNegative


@dataclass
class Reference:
    """A policy is frozen by its theta and by its features, whose scale would go on changing."""

    theta: Array
    features: Features


@dataclass
class GRPO(PPO):
    default_baseline: ClassVar = "leave-one-out"

    beta: NonNegative = 0.04  # the weight of the penalty
    refresh: Count = 10  # batches between two moves of the reference
    reference: Reference | None = field(default=None, init=False)

    def objective_gradient(self, parameters: Array, minibatch: Minibatch) -> Array:
        """Subtract the penalty's gradient, which is (1 - u) * grad log pi."""
        u = np.exp(self.log_u(parameters, minibatch))
        score = self.policy.distribution.score(parameters, minibatch.actions)
        return super().objective_gradient(parameters, minibatch) - self.beta * (1 - u) * score

    def figures(self, batch: Batch) -> dict[str, float]:
        """Report how far the updated policy is from the reference, beside PPO's own figure."""
        parameters = self.policy.parameters(batch.new_theta, batch.features, batch.masks)
        log_u = self.log_u(parameters, batch)[batch.real]
        estimates = np.exp(log_u) - log_u - 1
        return super().figures(batch) | {"reference_kl": estimates.mean()}

    def fit(self, batch: Batch) -> None:
        """Move the reference. Only `fit` changes the learner, so a gradient can be asked twice."""
        if self.reference is None:
            self.reference = Reference(batch.theta.copy(), copy.deepcopy(self.features))
        super().fit(batch)
        if self.batches % self.refresh == 0:
            self.reference = Reference(batch.new_theta.copy(), copy.deepcopy(self.features))

    def log_u(self, parameters: Array, steps: Minibatch | Episodes) -> Array:
        """Return log pi_ref(a | s) - log pi(a | s) for each step, where `parameters` are pi's."""
        distribution = self.policy.distribution
        if self.reference is None:  # In the first update, it is the policy that played.
            under_reference = steps.log_probabilities
        else:
            features = self.reference.features(steps.observations)
            frozen = self.policy.parameters(self.reference.theta, features, steps.masks)
            under_reference = distribution.log_probabilities(frozen, steps.actions)
        under_policy = distribution.log_probabilities(parameters, steps.actions)
        return np.minimum(under_reference - under_policy, LARGEST_LOG_RATIO)
