"""Baselines b_t, which lower the gradient's variance.

A baseline leaves the gradient unbiased as long as it knows nothing of the action that it judges.
So each one here is made from other episodes: the rest of the batch, or earlier batches.
"""

import numpy as np

from agents.episodes import Array, Batch, filled
from agents.features import exact_mean
from agents.interfaces import Baseline
from agents.ranges import Decay


def leave_one_out(returns: Array) -> Array:
    """For each episode and step, the mean of the other episodes' returns from that step on.

    returns: (T, B) with B >= 2. An episode that has ended has returns of zero, and these count.
    Returns (T, B).
    """
    batch = returns.shape[1]
    everyone = returns.dot(filled(batch, 1, returns.dtype))  # the sum over episodes, and a fast one
    return (everyone[:, None] - returns) * (1 / (batch - 1))


class NoBaseline(Baseline):
    def __call__(self, batch: Batch) -> Array:
        return np.zeros_like(batch.returns)  # plain REINFORCE


class LeaveOneOut(Baseline):
    """b_t is the mean G_t of the batch's other episodes. A lone episode has no advantage."""

    def __call__(self, batch: Batch) -> Array:
        # Measured from the first episode, returns that tie are all 0, and so are their advantages.
        # Otherwise rounding errors would be left, which Adam blows up into full steps.
        first = batch.returns[:, :1].repeat(len(batch.totals), axis=1)
        return first + leave_one_out(batch.returns - first) if len(batch.totals) > 1 else first


class RunningBaseline(Baseline):
    """b_t is a moving average of G_t over earlier batches. It works with a batch of one."""

    def __init__(self, memory: Decay = 0.9) -> None:
        self.memory = memory  # the share of its weight that an episode keeps when one more comes
        self.average, self.weight = np.zeros(0), 0.0

    def __call__(self, batch: Batch) -> Array:
        if not self.weight:  # a guess of 0 could be wrong by any amount
            return LeaveOneOut()(batch)
        steps, episodes = batch.returns.shape
        average = _padded(self.average, steps)[:steps].astype(batch.returns.dtype)
        return average.repeat(episodes).reshape(steps, episodes)

    def fit(self, batch: Batch) -> None:
        keep, mean = self.memory ** len(batch.totals), exact_mean(batch.returns)
        self.weight = keep * self.weight + (1 - keep)
        before = _padded(self.average, len(mean))
        self.average = before + (1 - keep) / self.weight * (_padded(mean, len(before)) - before)


class ValueBaseline(Baseline):
    """b_t = the running baseline + w . phi(s_t), with w fitted on earlier batches."""

    def __init__(self, n_features: int) -> None:
        self.running, self.w = RunningBaseline(), np.zeros(n_features)

    def __call__(self, batch: Batch) -> Array:
        linear = self.w.astype(batch.returns.dtype) @ batch.features
        return self.running(batch) + linear.reshape(batch.returns.shape)

    def fit(self, batch: Batch) -> None:
        # Go down the gradient of the squared error, half-way to the lowest point along that line.
        # The line search needs no step size, and going half-way averages over batches.
        direction = batch.features @ ((batch.returns - self(batch)) * batch.alive).ravel()
        effect = (direction @ batch.features) * batch.alive.ravel()
        if (curvature := float(effect @ effect)) > 0:
            self.w = self.w + 0.5 * float(direction @ direction) / curvature * direction
        self.running.fit(batch)


def _padded(values: Array, length: int) -> Array:
    return values if len(values) >= length else np.concat([values, np.zeros(length - len(values))])
