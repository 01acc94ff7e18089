"""JSON cannot carry a function, so a probe holds numbers from which a stand-in for it is made."""

from collections.abc import Callable

import numpy as np

Array = np.ndarray
ACTIONS = 3  # These are the sizes of the batches that the stand-in for `play` returns.
FEATURES = 2
STEPS = 4
EPISODES = 5


def weighted_score(scores: Array) -> Callable[[Array], Array]:
    return lambda weights: weights.ravel() @ scores.reshape(-1, scores.shape[-1])


def matrix_product(matrix: Array) -> Callable[[Array], Array]:
    return lambda v: matrix @ v


def cubic(factors: Array) -> Callable[[Array], float]:
    """Return a function on which each way of taking differences gives another result."""
    return lambda x: float((factors * x**3).sum() + np.prod(x))


def player(seed: int) -> Callable[[Array], tuple[Array, ...]]:
    """Return a `play` whose logits depend on theta. All else is drawn anew at each call."""
    rng = np.random.default_rng(seed)

    def play(theta: Array) -> tuple[Array, ...]:
        features = 2 * rng.random((FEATURES, STEPS * EPISODES)) - 1
        actions = (ACTIONS * rng.random(STEPS * EPISODES)).astype(int)
        alive = 1.0 * (np.arange(STEPS)[:, None] <= np.arange(EPISODES))
        rewards = alive * 3 * rng.random((STEPS, EPISODES))
        return theta.reshape(ACTIONS, FEATURES) @ features, features, actions, rewards, alive

    return play


class Wanderer:
    """This optimizer is no use for learning, but any wrong use of it shows in theta."""

    def __init__(self, lr: float) -> None:
        self.lr = lr
        self.steps = 0

    def lookahead(self, theta: Array) -> Array:
        return theta + np.cos(self.steps + np.arange(theta.size))

    def step(self, theta: Array, grad: Array) -> Array:
        if np.shape(grad) != np.shape(theta):
            raise ValueError(f"`step` needs a flat gradient, not one of shape {np.shape(grad)}")
        self.steps += 1
        return theta + self.lr * grad / self.steps


# For a function's argument, this says how to make it from the probe's numbers.
ARGUMENTS: dict[tuple[str, str], Callable] = {
    ("estimate", "scores"): weighted_score,
    ("natural_direction", "fisher"): matrix_product,
    ("finite_difference", "f"): cubic,
    ("training_loop", "play"): player,
    ("training_loop", "optimizer"): Wanderer,
}


# These have the shapes of the functions that the training loop calls, and none of their meaning.
# With them the loop can be marked while those tasks are wrong, and the handout holds no solution.


def softmax(logits: Array) -> Array:
    return np.cos(logits)


def returns_to_go(rewards: Array, gamma: float) -> Array:
    return 1 + gamma * rewards


def leave_one_out(returns: Array) -> Array:
    return returns[::-1] / 3


def score(probabilities: Array, actions: Array, features: Array, weights: Array) -> Array:
    return (probabilities + actions) * weights @ features.T / 10


def estimate(returns: Array, baseline: Array, alive: Array, score: Callable) -> Array:
    return score(alive + returns * baseline)


HELPERS = {f.__name__: f for f in (softmax, returns_to_go, leave_one_out, score, estimate)}
