"""A feature map phi(s) gives what the policy sees of an observation."""

import numpy as np

from agents import shortcuts
from agents.compiled_forms import Affine, OneHot
from agents.episodes import Array, Episodes
from agents.interfaces import Features
from agents.rounding import exact_mean, rounding_noise

SETTLED = 16  # After this many episodes, the centre of scaled features moves no more.


class RawFeatures(Features):
    """These are the observation as it is, and a constant 1 that gives the policy a bias."""

    def __call__(self, observations: Array) -> Array:
        ones = np.ones_like(observations[:1])
        return np.vstack([observations, ones])

    def compiled_form(self) -> Affine:
        return Affine(centre=0.0, scale=1.0)


class ScaledFeatures(Features):
    """These are (x - centre) / scale and a constant 1, so that a measurement's units do not matter.

    The centre is 0, unless the first episodes' mean is further from 0 than their spread. The scale
    is the root mean square of x - centre over all steps so far.
    """

    def __init__(self, continuous: Array) -> None:
        """`continuous` is (D,): true for a measurement, and false for an entry of a one-hot."""
        size = len(continuous)
        self.continuous = continuous
        self.centre = np.zeros(size)
        self.scale = np.ones(size)
        self.noise = np.zeros(size)  # A scale up to this comes from rounding errors alone.
        self.sums = np.zeros(size)  # of x - centre, until the centre has settled
        self.squares = np.zeros(size)  # the sum of (x - centre)^2
        self.steps = 0  # behind those sums
        self.episodes = 0  # counted until the centre has settled

    def __call__(self, observations: Array) -> Array:
        offsets = shortcuts.centred(observations, self.centre)
        factors = (1 / self.scale[:, None]).astype(observations.dtype)
        size, n_columns = observations.shape
        features = np.empty((size + 1, n_columns), observations.dtype)
        np.multiply(offsets, factors, out=features[:-1])  # Writing in place saves a copy.
        features[-1] = 1
        return features

    def calibrate(self, episodes: Episodes) -> None:
        """Take the first centre and scale from these episodes.

        The sums are made in a spare copy, because `fit` will count the same episodes later.
        """
        observations = episodes.observations[:, episodes.real]
        self.noise = rounding_noise(observations)
        spare = ScaledFeatures(self.continuous)
        spare.noise = self.noise
        spare.centre = np.where(self.continuous, exact_mean(observations), 0)
        spare.fit(episodes)  # Its sums are taken about the mean, so they lose no digits.
        self.centre = spare.centre
        self.scale = spare.scale

    def fit(self, episodes: Episodes) -> None:
        """Add these episodes to the sums, and work the scale out again."""
        offsets = shortcuts.centred(episodes.observations, self.centre)
        offsets = shortcuts.zero_the_padding(offsets, episodes)
        self.squares = self.squares + np.vecdot(offsets, offsets)  # each row's sum of squares
        self.steps += episodes.steps
        if self.episodes < SETTLED:
            self.episodes += len(episodes.lengths)
            self.sums = self.sums + offsets.sum(axis=1)
            self._choose_centre()

        scale = np.sqrt(self.squares / self.steps)
        scale[scale <= self.noise] = np.inf  # What has never varied gets a feature of 0.
        self.scale = np.where(self.continuous, scale, 1.0)

    def compiled_form(self) -> Affine:
        return Affine(self.centre, self.scale)

    def _choose_centre(self) -> None:
        """Put the centre at the mean if that is far from 0, and at 0 otherwise."""
        mean_offset = self.sums / self.steps
        mean = self.centre + mean_offset
        variance = np.maximum(0, self.squares / self.steps - mean_offset**2)

        # A few episodes may lie off 0 by chance, so then the mean has to lie further out.
        stds_needed = max(1, SETTLED / self.episodes) ** 2
        is_far = abs(mean) > stds_needed * np.sqrt(variance)
        self.centre = np.where(self.continuous & is_far, mean, 0)

        # These are the sums as they would be if they had been taken about the new centre.
        self.sums = self.steps * (mean - self.centre)
        self.squares = self.steps * (variance + (mean - self.centre) ** 2)


class TrackingFeatures(ScaledFeatures):
    """These are scaled features whose centre goes on following the mean of all steps so far.

    So it moves to the states that a better policy leads to, where small differences matter most.
    It stays at 0 while the mean lies within a standard deviation of that.
    """

    def __init__(self, continuous: Array) -> None:
        super().__init__(continuous)
        self.mean = np.zeros(len(continuous))  # Here `squares` is taken about this.

    def calibrate(self, episodes: Episodes) -> None:
        observations = episodes.observations[:, episodes.real]
        self.noise = rounding_noise(observations)
        self.mean = exact_mean(observations).astype(float)
        self._set_units((observations - self.mean[:, None]).var(axis=1))

    def fit(self, episodes: Episodes) -> None:
        offsets = shortcuts.centred(episodes.observations, self.mean)
        offsets = shortcuts.zero_the_padding(offsets, episodes)
        self.steps += episodes.steps
        shift = offsets.sum(axis=1) / self.steps  # The earlier steps' offsets add up to 0.
        self.mean = self.mean + shift
        squares = self.squares + np.vecdot(offsets, offsets)
        self.squares = np.maximum(0, squares - self.steps * shift**2)  # about the new mean
        self._set_units(self.squares / self.steps)

    def _set_units(self, variances: Array) -> None:
        """Move the centre smoothly from 0 to the mean, since a jump would change the policy."""
        is_far = self.continuous & (self.mean**2 > variances)
        self.centre = np.zeros(len(variances))
        self.centre[is_far] = self.mean[is_far] - variances[is_far] / self.mean[is_far]
        scale = np.sqrt(variances + (self.mean - self.centre) ** 2)
        scale[scale <= self.noise] = np.inf  # What has never varied gets a feature of 0.
        self.scale = np.where(self.continuous, scale, 1.0)


class StateFeatures(Features):
    """Where the observation is the number of a state, these are its one-hot and a constant 1."""

    def __init__(self, n_states: int) -> None:
        self.n_states = n_states

    def __call__(self, observations: Array) -> Array:
        states = observations[0].astype(int)
        last_row = np.full(len(states), self.n_states)  # the row of the constant 1
        active_rows = np.column_stack([states, last_row])
        return few_active(active_rows, self.n_states + 1, 1.0, observations.dtype)

    def compiled_form(self) -> OneHot:
        return OneHot(self.n_states)


def few_active(active_rows: Array, n_features: int, value: float, dtype: np.dtype) -> Array:
    """Return (F, N) features that are 0, except for `value` in a few rows of each column.

    active_rows: (N, k), the k rows that are not 0 in each of the N columns.
    """
    n_columns = len(active_rows)
    if shortcuts.sparse_is_quicker(n_features, n_columns):
        return shortcuts.sparse_columns(active_rows, n_features, value, dtype)
    features = np.zeros((n_features, n_columns), dtype)
    features[active_rows.T, np.arange(n_columns)] = value
    return features
