"""These are the critic's two ways to estimate a value V(s) from examples.

Both are fitted in closed form, so neither needs an optimizer or a step size. Both take (D, n)
observations, the (n,) returns that followed them, and (n,) weights that say how much each counts.
"""

import numpy as np

from agents.episodes import Array

# A table counts this much of a visit at the overall mean, so that it never divides by 0.
IMAGINED_VISITS = 0.01

# The random waves go through this many radians for one standard deviation of the observations.
# The slowest follow broad trends, and faster ones than these would mostly fit noise.
LOWEST_FREQUENCY = 0.5
HIGHEST_FREQUENCY = 3

FURTHEST = 5  # An observation is clipped at this many standard deviations, so x^2 stays tame.
MOST_POWERS = 256  # Only this many entries of x enter as x and x^2, to keep the solve quick.

# The ridge penalty has a fixed part, which keeps a fit to a few steps smooth. Its other part grows
# with the data, so that float32's rounding errors never outweigh it.
RIDGE = 0.1
RIDGE_PER_STEP = 1e-4


class ValueTable:
    """Where the states are numbered, each state's value is the mean of its own returns."""

    def __init__(self, n_states: int) -> None:
        self.mean = 0.0  # of all returns
        self.w = np.zeros(n_states)  # how far each state's value lies above that mean

    def __call__(self, observations: Array) -> Array:
        states = observations[0].astype(int)
        return self.mean + self.w[states]

    def fit(self, observations: Array, targets: Array, weights: Array) -> None:
        self.mean = float(np.average(targets, weights=weights))
        states = observations[0].astype(int)
        # np.bincount(states, x) adds up x for each state.
        visits = np.bincount(states, weights, minlength=len(self.w))
        excess = np.bincount(states, weights * (targets - self.mean), minlength=len(self.w))
        self.w = excess / (visits + IMAGINED_VISITS)


class RidgeRegression:
    """This regresses returns on 1, x, x^2 and random cosines of the standardized observation x.

    A weighted sum of enough random waves can follow any smooth function (Rahimi and Recht, 2007).
    """

    def __init__(self, n_observations: int, n_cosines: int) -> None:
        rng = np.random.default_rng(0)
        lengths = np.geomspace(LOWEST_FREQUENCY, HIGHEST_FREQUENCY, n_cosines)
        stds = lengths[:, None] / np.sqrt(n_observations)  # A row then has about that length.
        self.frequencies = rng.normal(0, stds, (n_cosines, n_observations)).astype(np.float32)
        self.phases = rng.uniform(0, 2 * np.pi, (n_cosines, 1)).astype(np.float32)

        # `fit` sets all of these.
        self.centre = np.zeros(0)  # of the observations
        self.scale = np.zeros(0)
        self.mean = 0.0  # of the returns
        self.lowest = 0.0
        self.highest = 0.0
        self.w = np.zeros(0)

    def __call__(self, observations: Array) -> Array:
        values = self.mean + self.w @ self._basis(observations)
        return np.clip(values, self.lowest, self.highest)  # It never guesses past what it has seen.

    def fit(self, observations: Array, targets: Array, weights: Array) -> None:
        """Solve (X W X^T + ridge I) w = X W (targets - mean), for basis X and weights W."""
        self.mean = float(np.average(targets, weights=weights))
        self.lowest = float(targets.min())
        self.highest = float(targets.max())
        self.centre = observations.mean(axis=1, keepdims=True)
        # An entry that is constant must not be divided by 0, or by float64's rounding error.
        least_scale = 1e-9 * abs(self.centre) + 1e-30
        self.scale = observations.std(axis=1, keepdims=True) + least_scale

        basis = self._basis(observations)
        right_side = basis @ (weights * (targets - self.mean)).astype(np.float32)
        basis *= np.sqrt(weights).astype(np.float32)  # Now basis @ basis.T is X W X^T.
        ridge = RIDGE + RIDGE_PER_STEP * weights.sum()
        left_side = basis @ basis.T + ridge * np.eye(len(basis))
        self.w = np.linalg.solve(left_side, right_side).astype(np.float32)

    def _basis(self, observations: Array) -> Array:
        """Return the functions that are regressed on, one in each row, as quick float32."""
        x = (observations - self.centre) / self.scale
        x = np.clip(x, -FURTHEST, FURTHEST).astype(np.float32)
        ones = np.ones_like(x[:1])
        linear = x[:MOST_POWERS]
        squares = linear**2 / 2  # Halved, they usually vary about as much as x does.
        cosines = np.cos(np.dot(self.frequencies, x) + self.phases)
        return np.vstack([ones, linear, squares, cosines])
