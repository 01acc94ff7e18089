"""Feature maps phi(s): what the policy sees of an observation."""

from functools import lru_cache
from typing import Any

import numpy as np

from agents.episodes import Array, Episodes, filled
from agents.interfaces import Features

SETTLED = 16  # episodes, after which the centre moves no more
_one_hots = lru_cache(4)(lambda n, kind: np.column_stack([np.eye(n), np.ones(n)]).astype(kind))


class RawFeatures(Features):
    """The observation as it is, and a constant 1 that gives the policy a bias."""

    def __call__(self, observations: Array) -> Array:
        return np.vstack([observations, np.ones_like(observations[:1])])


class ScaledFeatures(Features):
    """(x - centre) / scale, and a constant 1: a measurement's origin and units do not matter.

    The centre is 0, unless the first episodes' mean is further from 0 than their spread. The scale
    is the root mean square about the centre so far.
    """

    def __init__(self, continuous: Array) -> None:
        """`continuous` is (D,): true for a component that is a measurement, false for a one-hot."""
        self.continuous = continuous
        self.centre, self.scale = np.zeros(len(continuous)), np.ones(len(continuous))
        self.sums = self.squares = np.zeros(len(continuous))  # of x - centre
        self.steps = self.episodes = 0

    def __call__(self, observations: Array) -> Array:
        features = np.empty((len(observations) + 1, observations.shape[1]), observations.dtype)
        gain = np.reciprocal(self.scale).astype(features.dtype)
        np.multiply(self._offsets(observations), gain[:, None], out=features[:-1])
        features[-1] = 1
        return features

    def calibrate(self, episodes: Episodes) -> None:
        trial = ScaledFeatures(self.continuous)
        trial.centre = exact_mean(episodes.observations[:, episodes.real]) * self.continuous
        trial.fit(episodes)
        self.centre, self.scale = trial.centre, trial.scale

    def fit(self, episodes: Episodes) -> None:
        offsets, steps = self._offsets(episodes.observations), int(sum(episodes.lengths.tolist()))
        real = offsets if steps == offsets.shape[1] else offsets * episodes.alive.ravel()
        self.squares, self.steps = self.squares + np.vecdot(real, offsets), self.steps + steps
        if self.episodes < SETTLED:
            self.episodes += len(episodes.lengths)
            self._recentre(self.sums + real.sum(axis=1))
        self.scale = scale = np.sqrt(self.squares / float(self.steps))
        if 0 in scale.tolist() + self.continuous.tolist():  # until it varies, a feature is 0
            self.scale = np.where(self.continuous, np.where(scale, scale, np.inf), 1.0)

    def _offsets(self, observations: Array) -> Array:
        x, centre = observations, self.centre
        return x - centre[:, None].astype(x.dtype) if any(centre.tolist()) else x

    def _recentre(self, sums: Array) -> None:
        mean = self.centre + sums / self.steps
        variance = np.maximum(0, self.squares / self.steps - (sums / self.steps) ** 2)
        doubt = max(1, SETTLED / self.episodes) ** 4  # a few episodes may lie off 0 by chance
        self.centre = np.where(self.continuous & (mean**2 > doubt * variance), mean, 0)
        self.sums = self.steps * (mean - self.centre)
        self.squares = self.steps * (variance + (mean - self.centre) ** 2)


class StateFeatures(Features):
    """For an observation that is the number of a state: its one-hot, and a constant 1."""

    def __init__(self, n_states: int) -> None:
        self.n_states = n_states

    def __call__(self, observations: Array) -> Any:
        states, n, kind = observations[0].astype(int), self.n_states, observations.dtype
        if n * max(2000, len(states)) <= 200_000:  # beyond that, a sparse matrix is faster
            return _one_hots(n, kind).take(states, axis=0).T
        return few_active(np.column_stack([states, 0 * states + n]), n + 1, kind.type(1))


def few_active(active: Array, size: int, value: np.floating[Any]) -> Any:
    """Sparse (size, N) features that are `value` at the (N, k) indices `active`, and else 0."""
    from scipy.sparse import csc_array

    starts = np.arange(0, active.size + 1, active.shape[1], dtype=active.dtype)
    return csc_array((np.full(active.size, value), active.ravel(), starts), (size, len(active)))


def exact_mean(rows: Array) -> Array:
    """Each row's mean, without any rounding error where all its entries are equal."""
    first, count = rows[:, 0], rows.shape[1]
    shares = filled(count, 1 / count, rows.dtype)
    return first + (rows - first[:, None]).dot(shares) if count > 1 else first
