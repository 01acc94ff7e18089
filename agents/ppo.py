"""Proximal policy optimization (Schulman et al., 2017) takes many small steps on each batch."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

import numpy as np

from agents import minibatches
from agents.episodes import Array, Batch
from agents.interfaces import GradientAt
from agents.ranges import Count, NonNegative, Positive
from agents.reinforce import Reinforce
from agents.shortcuts import quick_to_sample, take_columns

LARGEST_LOG_RATIO = 20  # A ratio of exp(20) is far past any clip, and well short of overflow.


def clipped_weights(ratios: Array, advantages: Array, epsilon: float) -> Array:
    """Return each step's weight on grad log pi, for the objective min(r A, clip(r, 1 +- eps) A).

    ratios: (n,), r = pi(a | s) now over pi(a | s) when the step was played.  advantages: (n,).
    The result is (n,).
    """
    # grad r = r grad log pi. Once r has gone far enough the way that A asks, the objective is flat.
    has_risen_enough = (advantages > 0) & (ratios - 1 > epsilon)
    has_fallen_enough = (advantages < 0) & (1 - ratios > epsilon)
    return np.where(has_risen_enough | has_fallen_enough, 0, ratios * advantages)


@dataclass
class Minibatch:
    """These are n real steps of a batch, with one column each."""

    batch: Batch
    columns: Array  # (n,), where the steps stand in that batch
    features: Array  # (F, n)
    actions: Array
    masks: Array | None
    log_probabilities: Array  # (n,), log pi(a | s) for the policy that played
    advantages: Array  # (n,)

    @property
    def observations(self) -> Array:
        """Return the (D, n) observations. PPO does not need them, but a subclass's own term may."""
        return take_columns(self.batch.observations, self.columns)


@dataclass
class PPO(Reinforce):
    """This learner climbs the clipped objective, as a mean over the steps of each minibatch."""

    # rlopt uses these without --baseline and --features. Many steps on one batch would soon fit its
    # noise, so this learner needs the baseline with the least variance.
    default_baseline: ClassVar = "critic"
    default_features: ClassVar = "tracking"
    fewest_episodes: ClassVar = 2  # With a critic, it is a batch's steps that count.
    gradient_scale: ClassVar = "advantages"  # They are scaled, so the rewards' units do not matter.
    figure_group: ClassVar = "policy"  # the heading in TensorBoard for what `figures` reports

    # A mean of scaled advantages is a much shorter gradient than REINFORCE's sum, so SGD needs a
    # larger rate. A normalized rule ignores that, and needs a smaller one for its many steps: so
    # small that it suits a Gaussian too. SGD's is lowered for a Gaussian, as in REINFORCE.
    rate_factors: ClassVar = {
        "gradient": {"discrete": 30, "continuous": 3},
        "normalized": {"discrete": 0.05, "continuous": 0.05},
    }

    epochs: Count = 4  # passes over each batch
    minibatch: Count = 256  # steps behind one gradient, at most
    epsilon: Positive = 0.2  # how far from 1 a ratio may go before it is clipped
    kl_weight: NonNegative = 0.3  # of a penalty on the divergence from the policy that played
    pull: NonNegative = 0.3  # how hard a mean is pulled back once its actions are all clipped
    batches: int = field(default=0, init=False)  # how many have been used so far

    def gradients(self, batch: Batch) -> Iterator[GradientAt]:
        """Give the optimizer one step to take on each minibatch."""
        advantages = self.advantages(batch)
        log_probabilities = batch.log_probabilities
        features = quick_to_sample(batch.features)
        for columns in self.shuffled_columns(batch):
            minibatch = Minibatch(
                batch=batch,
                columns=columns,
                features=take_columns(features, columns),
                actions=take_columns(batch.actions, columns),
                masks=None if batch.masks is None else take_columns(batch.masks, columns),
                log_probabilities=log_probabilities[columns],
                advantages=advantages[columns],
            )
            yield partial(self.minibatch_gradient, minibatch=minibatch)

    def advantages(self, batch: Batch) -> Array:
        """Return the (N,) advantages, divided by their root mean square over the real steps."""
        unscaled = (batch.returns - self.baseline(batch)) * batch.alive
        unscaled = self.discounted(unscaled).ravel()
        root_mean_square = np.sqrt(unscaled @ unscaled / batch.steps)
        if root_mean_square == 0:
            return unscaled
        return unscaled / root_mean_square

    def shuffled_columns(self, batch: Batch) -> Iterator[Array]:
        """Give each minibatch's columns. Every epoch uses each real step once, in a new order."""
        # The count of batches is the seed, so that a resumed run shuffles in the same way.
        return minibatches.shuffled(batch.real, self.epochs, self.minibatch, seed=self.batches)

    def minibatch_gradient(self, theta: Array, minibatch: Minibatch) -> Array:
        """Return the gradient at theta of the objective's mean over the minibatch."""
        outputs, backward = self.policy.network.forward(theta, minibatch.features)
        parameters = self.policy.distribution.parameters(outputs, minibatch.masks)
        n_steps = len(minibatch.advantages)
        gradient = backward(self.objective_gradient(parameters, minibatch)) / n_steps
        return self.regularizer.penalized(gradient, theta)

    def objective_gradient(self, parameters: Array, minibatch: Minibatch) -> Array:
        """Return the (K, n) gradient of each step's objective with respect to the outputs.

        `parameters` are the distribution's at the present theta. To add a term to the objective,
        override this method and add that term's gradient, as examples/grpo.py does.
        """
        distribution = self.policy.distribution
        log_probabilities = distribution.log_probabilities(parameters, minibatch.actions)
        log_ratios = log_probabilities - minibatch.log_probabilities
        ratios = np.exp(np.minimum(log_ratios, LARGEST_LOG_RATIO))
        weights = clipped_weights(ratios, minibatch.advantages, self.epsilon)
        # The clip only stops pushing. As sigma shrinks, one step can carry a ratio far past it, and
        # this penalty brings it back. The mean of (log r)^2 / 2 is about the KL divergence.
        weights -= self.kl_weight * log_ratios
        gradient = weights * distribution.score(parameters, minibatch.actions)
        if self.pull:  # Where every action is clipped to a bound, no advantage shows the way back.
            gradient -= self.pull * distribution.overshoot(parameters)
        if self.regularizer.entropy:
            gradient += self.regularizer.entropy * distribution.entropy_gradient(parameters)
        return gradient

    def figures(self, batch: Batch) -> dict[str, float]:
        """Report the share of steps whose ratio has ended up outside 1 +- epsilon."""
        parameters = self.policy.parameters(batch.new_theta, batch.features, batch.masks)
        log_probabilities = self.policy.distribution.log_probabilities(parameters, batch.actions)
        ratios = np.exp(log_probabilities - batch.log_probabilities)
        is_outside = abs(ratios[batch.real] - 1) > self.epsilon
        return {"clipped_share": is_outside.mean()}

    def fit(self, batch: Batch) -> None:
        super().fit(batch)
        self.batches += 1
