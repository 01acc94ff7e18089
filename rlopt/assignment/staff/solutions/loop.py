"""The training loop joins the functions of the other tasks into a learner."""

from collections.abc import Callable

import numpy as np

from agents.baselines import leave_one_out
from agents.policies import score, softmax
from agents.reinforce import estimate
from agents.returns import returns_to_go
from rlopt.optimizers import Optimizer

Array = np.ndarray


def training_loop(
    play: Callable, optimizer: Optimizer, theta: Array, gamma: float, updates: int
) -> Array:
    """Return theta after so many updates, each of which learns from one new batch of episodes.

    theta: (K * D,), the policy's matrix W, flattened.
    play: takes a theta, and plays B episodes with that policy. It returns five arrays:
        logits (K, N), features (D, N), actions (N,), rewards (T, B) and alive (T, B).
    """

    def gradient_at(theta: Array) -> Array:
        logits, features, actions, rewards, alive = play(theta)
        probabilities = softmax(logits)
        returns = returns_to_go(rewards, gamma)

        def weighted_score(weights: Array) -> Array:
            return score(probabilities, actions, features, weights.ravel())

        return estimate(returns, leave_one_out(returns), alive, weighted_score).ravel()

    for _ in range(updates):
        theta = optimizer.step(theta, gradient_at(optimizer.lookahead(theta)))
    return theta
