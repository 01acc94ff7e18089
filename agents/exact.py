"""Where a task's transition table is known, the true gradient of J needs no sampling."""

from collections.abc import Callable
from dataclasses import InitVar, dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from agents.episodes import Array, Batch, Episodes
from agents.reinforce import Reinforce


class Solution(NamedTuple):
    """This is what dynamic programming finds out about one policy, on a task with S states."""

    expected_return: float  # undiscounted
    visits: Array  # (S,), how often an episode is expected to be in each state
    weights: Array  # (A, S), the sum over t of gamma^t P(s_t = s) pi(a | s) Q_t(s, a)


class Model(NamedTuple):
    """This is a task whose S states can be listed. Q_t(s, a) is an action's expected return."""

    observations: Array  # (D, S), what the agent sees in each state
    masks: Array | None  # (A, S), true for the actions that each state allows
    solve: Callable[[Array, float], Solution]  # takes (A, S) probabilities, and gamma


class Tabular(Protocol):
    """The exact learner needs an environment that can give such a model of itself."""

    def model(self, masked: bool) -> Model: ...


@dataclass
class SolvedBatch(Batch):
    """This is a batch together with the true gradient at the theta that played it."""

    true_gradient: Array


# `kw_only` allows `environment`, which has no default, to follow inherited fields that have one.
@dataclass(kw_only=True)
class Exact(Reinforce):
    """This learner gives the true gradient, so training is full-batch gradient ascent."""

    # An InitVar is an argument of the constructor that is only passed on to `__post_init__`.
    environment: InitVar[Tabular]
    action_mask: InitVar[bool] = False

    def __post_init__(self, environment: Tabular, action_mask: bool) -> None:
        model = environment.model(action_mask)
        self.observations = model.observations
        self.masks = model.masks
        self.solve = model.solve

    def prepare(self, episodes: Episodes) -> SolvedBatch:
        """Return a batch whose totals are the true expected return, for the run to record."""
        expected_return, gradient = self.truth(episodes.theta)
        totals = np.full(len(episodes.totals), expected_return)
        batch = super().prepare(replace(episodes, totals=totals))
        return SolvedBatch(**vars(batch), true_gradient=gradient)

    def gradient(self, theta: Array, batch: SolvedBatch) -> Array:  # type: ignore[override]
        return batch.true_gradient

    def expected_return(self, theta: Array) -> float:
        """Return a policy's true return, so that rlopt need not estimate it at the end of a run."""
        return self.truth(theta)[0]

    def truth(self, theta: Array) -> tuple[float, Array]:
        """Return the expected undiscounted return, and the gradient of the objective.

        Apart from the regularizers, that gradient is the sum over states s and actions a of
        weights[a, s] * grad log pi(a | s).
        """
        distribution = self.policy.distribution
        outputs, backward = self.policy.network.forward(theta, self.features(self.observations))
        probabilities = distribution.parameters(outputs, self.masks)
        solution = self.solve(probabilities, self.gamma)

        n_actions, n_states = solution.weights.shape
        entropy_gradient = solution.visits * distribution.entropy_gradient(probabilities)
        gradient = self.regularizer.entropy * entropy_gradient
        for action in range(n_actions):
            scores = distribution.score(probabilities, np.full(n_states, action))
            gradient += solution.weights[action] * scores
        return solution.expected_return, self.regularizer.penalized(backward(gradient), theta)
