"""A baseline b_t is subtracted from the return G_t, to lower the gradient's variance.

It leaves the gradient unbiased as long as it knows nothing of the action that it judges. So each
baseline here is made from other episodes: from the rest of the batch, or from earlier batches.
"""

import numpy as np

from agents import shortcuts
from agents.episodes import Array, Batch
from agents.interfaces import Baseline
from agents.ranges import Decay
from agents.rounding import exact_mean


def leave_one_out(returns: Array) -> Array:
    """Return, for each episode and step, the mean of the other episodes' returns at that step.

    returns: (T, B) with B >= 2. An episode that has ended has returns of zero, and these count.
    The result is (T, B).
    """
    n_episodes = returns.shape[1]
    sum_of_all = returns.sum(axis=1, keepdims=True)
    return (sum_of_all - returns) / (n_episodes - 1)


class NoBaseline(Baseline):
    """With b_t = 0, the learner is plain REINFORCE."""

    def __call__(self, batch: Batch) -> Array:
        return np.zeros_like(batch.returns)


class LeaveOneOut(Baseline):
    """Here b_t is the mean G_t of the batch's other episodes."""

    def __call__(self, batch: Batch) -> Array:
        # If all episodes tie, the others' mean is the episode's own return. A lone episode counts
        # as a tie too, and gets an advantage of 0.
        if shortcuts.episodes_tie(batch.returns):
            return batch.returns.copy()
        # Averaging the differences from one episode loses fewer digits than averaging large
        # returns. That matters, because Adam would blow a rounding error up into a full step.
        first_episode = batch.returns[:, :1]
        return first_episode + leave_one_out(batch.returns - first_episode)


class RunningBaseline(Baseline):
    """Here b_t is a moving average of G_t over earlier batches. It works with a batch of one."""

    def __init__(self, memory: Decay = 0.9) -> None:
        self.memory = memory  # Each new episode multiplies the weight of the older ones by this.
        self.average = np.zeros(0)  # one entry for each step t
        self.weight = 0.0  # the sum of the weights of all batches so far, which grows towards 1

    def __call__(self, batch: Batch) -> Array:
        if self.weight == 0:  # There is no earlier batch yet.
            return LeaveOneOut()(batch)
        steps, n_episodes = batch.returns.shape
        average = _padded(self.average, steps)[:steps].astype(batch.returns.dtype)
        return average[:, None].repeat(n_episodes, axis=1)

    def fit(self, batch: Batch) -> None:
        steps, n_episodes = batch.returns.shape
        longest = max(steps, len(self.average))
        old = _padded(self.average, longest)
        new = _padded(exact_mean(batch.returns), longest)

        # The earlier batches keep a part of their weight, and this batch gets the rest.
        kept = self.memory**n_episodes
        self.weight = kept * self.weight + (1 - kept)
        share_of_this_batch = (1 - kept) / self.weight
        self.average = old + share_of_this_batch * (new - old)


class ValueBaseline(Baseline):
    """Here b_t is the running baseline plus w . phi(s_t), with w fitted on earlier batches."""

    def __init__(self, n_features: int) -> None:
        self.running = RunningBaseline()
        self.w = np.zeros(n_features)

    def __call__(self, batch: Batch) -> Array:
        linear = self.w.astype(batch.returns.dtype) @ batch.features
        return self.running(batch) + linear.reshape(batch.returns.shape)

    def fit(self, batch: Batch) -> None:
        """Take one step down the squared error, half-way to the lowest point along its line.

        Finding the lowest point needs no step size, and going half-way averages over batches.
        """
        errors = (batch.returns - self(batch)) * batch.alive
        direction = batch.features @ errors.ravel()
        change_in_values = (direction @ batch.features) * batch.alive.ravel()
        curvature = float(change_in_values @ change_in_values)
        if curvature > 0:
            distance_to_lowest = float(direction @ direction) / curvature
            self.w = self.w + 0.5 * distance_to_lowest * direction
        self.running.fit(batch)


def _padded(values: Array, length: int) -> Array:
    """Add zeros at the end, as far as is needed to reach that length."""
    if len(values) >= length:
        return values
    return np.concatenate([values, np.zeros(length - len(values))])
