"""These are the critic's two ways to estimate a value from examples.

Both are fitted in closed form, so neither needs an optimizer or a step size. Both take (D + 2, n)
inputs, which are an observation and two numbers about the time, as critic.py lays them out. `fit`
also takes the (n,) values to learn, and (n,) weights that say how much each of them counts.
"""

import numpy as np

from agents.episodes import Array
from agents.rounding import FLOAT64_NOISE
from agents.shortcuts import pieces

# A table counts this much of a visit at the overall mean, so that it never divides by 0.
IMAGINED_VISITS = 0.01

# The random waves go through this many radians for one standard deviation of the inputs.
# The slowest follow broad trends, and faster ones than these would mostly fit noise.
LOWEST_FREQUENCY = 0.5
HIGHEST_FREQUENCY = 3

FURTHEST = 5  # An input is clipped at this many standard deviations, so x^2 stays tame.

# A wide observation is cut down to the entries that say most about the value. The others would
# only blur the waves, and make the solve slow.
MOST_LINEAR = 48  # entries that enter as x
MOST_CURVED = 20  # entries that enter as x^2 too, and inside the waves
SCREENING_STEPS = 1024  # The latest steps, up to this many, decide which entries those are.

# The ridge penalty has a fixed part, which keeps a fit to a few steps smooth. Its other part grows
# with the data, so that float32's rounding errors never outweigh it.
RIDGE = 0.1
RIDGE_PER_STEP = 1e-4


class ValueTable:
    """Where the states are numbered, each has a value of its own. They share a trend in time."""

    def __init__(self, n_states: int) -> None:
        self.mean = 0.0  # of all values
        self.slope = 0.0  # with respect to the last input
        self.w = np.zeros(n_states)  # how far each state's value lies above those two

    def __call__(self, inputs: Array) -> Array:
        states = inputs[0].astype(int)
        return self.mean + self.slope * inputs[-1] + self.w[states]

    def fit(self, inputs: Array, targets: Array, weights: Array) -> None:
        states = inputs[0].astype(int)
        # np.bincount(states, x) adds up x for each state.
        visits = np.bincount(states, weights, minlength=len(self.w))

        def state_means(x: Array) -> Array:
            return np.bincount(states, weights * x, len(self.w)) / (visits + IMAGINED_VISITS)

        # The slope comes from visits to the same state at different times.
        trend = inputs[-1] - np.average(inputs[-1], weights=weights)
        trend -= state_means(trend)[states]
        centred = targets - np.average(targets, weights=weights)
        centred -= state_means(centred)[states]
        variation = (weights * trend) @ trend
        self.slope = float((weights * trend) @ centred / variation) if variation > 0 else 0.0

        rest = targets - self.slope * inputs[-1]
        self.mean = float(np.average(rest, weights=weights))
        self.w = state_means(rest - self.mean)


class RidgeRegression:
    """This regresses values on 1, x, x^2 and random cosines of the standardized inputs x.

    A weighted sum of enough random waves can follow any smooth function (Rahimi and Recht, 2007).
    """

    def __init__(self, n_inputs: int, n_cosines: int) -> None:
        rng = np.random.default_rng(0)
        lengths = np.geomspace(LOWEST_FREQUENCY, HIGHEST_FREQUENCY, n_cosines)
        n_curved = min(n_inputs, MOST_CURVED)
        self.waves = rng.normal(0, lengths[:, None], (n_cosines, n_curved)).astype(np.float32)
        self.phases = rng.uniform(0, 2 * np.pi, (n_cosines, 1)).astype(np.float32)

        # `fit` sets all of these.
        self.rows = np.zeros(0, int)  # the inputs that are used, with the most telling first
        self.centre = np.zeros(0)  # of those inputs
        self.scale = np.zeros(0)
        self.frequencies: Array = np.zeros(0)
        self.mean = 0.0  # of the values
        self.lowest = 0.0
        self.highest = 0.0
        self.w: Array = np.zeros(0)

    def __call__(self, inputs: Array) -> Array:
        values = np.empty(inputs.shape[1])
        for piece in pieces(len(values)):
            values[piece] = self.w @ self._basis(inputs[:, piece])
        # It never guesses past what it has seen.
        return np.clip(self.mean + values, self.lowest, self.highest)

    def fit(self, inputs: Array, targets: Array, weights: Array) -> None:
        """Solve (X W X^T + ridge I) w = X W (targets - mean), for basis X and weights W."""
        self.mean = float(np.average(targets, weights=weights))
        self.lowest = float(targets.min())
        self.highest = float(targets.max())
        self._choose_inputs(inputs, targets)

        roots = np.sqrt(weights).astype(np.float32)
        weighted_targets = roots * (targets - self.mean).astype(np.float32)
        size = len(self._basis(inputs[:, :1]))
        left_side = (RIDGE + RIDGE_PER_STEP * weights.sum()) * np.eye(size)
        right_side = np.zeros(size)
        for piece in pieces(len(targets)):
            basis = self._basis(inputs[:, piece])
            basis *= roots[piece]  # Now basis @ basis.T is X W X^T.
            left_side += basis @ basis.T
            right_side += basis @ weighted_targets[piece]
        self.w = np.linalg.solve(left_side, right_side).astype(np.float32)

    def _choose_inputs(self, inputs: Array, targets: Array) -> None:
        """Rank the inputs by what they say about the targets, and take their units."""
        shares = relevance(inputs[:, -SCREENING_STEPS:], targets[-SCREENING_STEPS:])
        self.rows = np.argsort(-shares, kind="stable")[:MOST_LINEAR]
        self.centre, self.scale = units_of(inputs[self.rows])

        # The waves run faster along the inputs that matter more. The fourth root leaves room for
        # an input that says little alone, and much together with others.
        if len(inputs) > MOST_CURVED:  # Of so many, some would explain this much by chance.
            by_chance = 2 * np.log(len(inputs)) / min(len(targets), SCREENING_STEPS)
            shares = np.maximum(0, shares - by_chance)
        importance = (shares[self.rows[:MOST_CURVED]] + 1e-12) ** 0.25
        importance /= np.linalg.norm(importance)  # So each wave keeps about its frequency.
        self.frequencies = self.waves * importance.astype(np.float32)

    def _basis(self, inputs: Array) -> Array:
        """Return the functions that are regressed on, one in each row, as quick float32."""
        x = standardized(inputs[self.rows], self.centre, self.scale)
        ones = np.ones_like(x[:1])
        curved = x[:MOST_CURVED]
        squares = curved**2 / 2  # Halved, they usually vary about as much as x does.
        angles = np.dot(self.frequencies, curved)
        angles += self.phases
        return np.vstack([ones, x, squares, np.cos(angles, out=angles)])


def relevance(inputs: Array, targets: Array) -> Array:
    """Return about what share of the targets' variance each input explains, by x and x^2 alone."""
    x = standardized(inputs, *units_of(inputs))
    y = standardized(targets, *units_of(targets))
    squares = x * x
    by_line = x @ y / len(y)
    by_parabola = squares @ y / len(y) / np.maximum(squares.std(axis=1), 1)
    return by_line**2 + by_parabola**2


def units_of(rows: Array) -> tuple[Array, Array]:
    """Return each row's mean and standard deviation. A constant row is to be scaled to 0."""
    means = rows.mean(axis=-1, keepdims=True)
    offsets = rows - means
    stds = np.sqrt(np.vecdot(offsets, offsets)[..., None] / rows.shape[-1])
    return means, np.where(stds > FLOAT64_NOISE * abs(means), stds, np.inf)


def standardized(rows: Array, means: Array, stds: Array) -> Array:
    """Return how many standard deviations each entry lies from its mean, within FURTHEST."""
    x = rows - means
    x /= stds
    return np.clip(x, -FURTHEST, FURTHEST, out=x).astype(np.float32, copy=False)
