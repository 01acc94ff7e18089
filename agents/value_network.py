"""A value network is the critic of the usual PPO: it learns V(s) by gradient steps.

It only works out the gradients. The training loop hands them to a second copy of the optimizer.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from agents import minibatches, shortcuts
from agents.critic import Horizon, baseline_that_leaves, explained_variance, gae, nearness
from agents.episodes import Array, Batch
from agents.interfaces import GradientAt, Shapes
from agents.networks import MLP
from agents.ranges import Count, Positive
from agents.shortcuts import take_columns


@dataclass(frozen=True)
class Moments:
    """These are the mean and the variance of so many numbers."""

    count: int = 0
    mean: float = 0.0
    variance: float = 0.0

    @property
    def scale(self) -> float:
        """Return the standard deviation, or 1 if the numbers do not vary."""
        return math.sqrt(self.variance) or 1.0

    def including(self, numbers: Array) -> "Moments":
        """Return the moments of the earlier numbers and these together."""
        count = self.count + len(numbers)
        share = len(numbers) / count
        gap = float(numbers.mean(dtype=float)) - self.mean
        within = (1 - share) * self.variance + share * float(numbers.var(dtype=float))
        between = share * (1 - share) * gap * gap
        return Moments(count, self.mean + share * gap, within + between)


class ValueNetwork:
    """This baseline judges actions by GAE, with V = mean + scale * network(features).

    The mean and the scale are those of all returns so far. So the network's outputs stay near 1
    in size, and the rate that suits the policy suits it too, whatever the rewards' units.
    """

    figure_group = "critic"

    def __init__(
        self,
        n_features: int,
        hidden: Sequence[int],
        gamma: float,
        gae_lambda: float,
        epochs: Count,  # passes over each batch
        minibatch: Count,  # steps behind one gradient, at most
        lr_factor: Positive,  # its optimizer's rate, over that of the policy's
        activation: str = "tanh",
        orthogonal: bool = False,
        endless: bool = False,  # whether the task goes on after an episode is cut off
        standardized: bool = True,  # If it is not, the mean stays 0 and the scale 1.
    ) -> None:
        n_inputs = n_features if endless else n_features + 1  # `inputs` says why.
        self.network = MLP(n_inputs, 1, hidden, activation, orthogonal=orthogonal)
        self.shapes: Shapes = self.network.shapes
        self.theta = np.zeros(0)  # The training loop sets this, first to what `start` returns.
        self.gamma = gamma
        self.lam = gae_lambda
        self.epochs = epochs
        self.minibatch = minibatch
        self.endless = endless
        self.standardized = standardized
        self.lr_factor = lr_factor
        self.units = Moments()
        self.horizon = Horizon()
        self.batches = 0  # how many have been used so far

    def start(self, rng: np.random.Generator) -> Array:
        """Return the first theta, under which every state has the same value."""
        return self.network.start(rng)

    def __call__(self, batch: Batch) -> Array:
        """Return the baseline that leaves the generalized advantages, with a mean of 0."""
        values, advantages = self.values_and_advantages(batch, self.inputs(batch))
        return baseline_that_leaves(advantages, values, batch)

    def inputs(self, batch: Batch) -> Array:
        """Return the real steps' features. Where the limit is an end, add how near that is."""
        real = batch.real
        features = take_columns(batch.features, real)
        if not self.endless:
            times = real // len(batch.totals)
            steps_left = np.maximum(len(self.horizon.mean_returns) - 1 - times, 0)
            row = nearness(steps_left, self.gamma) * self.horizon.is_known
            features = shortcuts.below_a_row(row, features)
        return shortcuts.quick_to_sample(features)

    def values_and_advantages(self, batch: Batch, inputs: Array) -> tuple[Array, Array]:
        """Return V and GAE's A, each (T, B), from the inputs of the batch's real steps."""
        values = np.zeros_like(batch.rewards)
        values.flat[batch.real] = self._values(inputs)
        final_values = np.zeros_like(batch.rewards[0])
        if self.endless:
            final_features = batch.feature_map(batch.final_observations)
            final_values[:] = np.where(batch.terminated, 0, self._values(final_features))
        return values, gae(batch.rewards, values, final_values, batch.alive, self.gamma, self.lam)

    def gradients(self, batch: Batch) -> Iterator[GradientAt]:
        """Give the optimizer one step to take on each minibatch, towards the targets V + A."""
        inputs = self.inputs(batch)
        values, advantages = self.values_and_advantages(batch, inputs)
        units = self._units_after(batch)
        targets = (values + advantages).ravel()[batch.real]
        targets = (targets - units.mean) / units.scale
        steps = np.arange(len(targets))
        for some in minibatches.shuffled(steps, self.epochs, self.minibatch, seed=self.batches):
            yield partial(self.gradient, inputs=take_columns(inputs, some), targets=targets[some])

    def gradient(self, theta: Array, inputs: Array, targets: Array) -> Array:
        """Return the gradient of -(output - target)^2 / 2, as a mean. Optimizers ascend."""
        outputs, backward = self.network.forward(theta, inputs)
        errors = targets - outputs
        return backward(errors / len(targets)).astype(float)

    def fit(self, batch: Batch) -> None:
        """Take over the units in which the network has just been trained."""
        self.units = self._units_after(batch)
        if not self.endless:
            self.horizon.fit(batch)
        self.batches += 1

    def figures(self, batch: Batch) -> dict[str, float]:
        """Report the share of the variance in this batch's targets that V predicted."""
        values, advantages = self.values_and_advantages(batch, self.inputs(batch))
        predictions = values.ravel()[batch.real]
        targets = predictions + advantages.ravel()[batch.real]
        return {"explained_variance": explained_variance(predictions, targets)}

    def _values(self, inputs: Array) -> Array:
        outputs = shortcuts.outputs_of(self.network, self.theta, inputs)
        return self.units.mean + self.units.scale * outputs[0].astype(float)

    def _units_after(self, batch: Batch) -> Moments:
        if not self.standardized:
            return self.units
        return self.units.including(batch.returns.ravel()[batch.real])
