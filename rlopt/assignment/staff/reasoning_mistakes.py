"""Wrong versions of the training loop, the finite difference and the two-step problem."""

from collections.abc import Callable
from functools import partial

import numpy as np

from agents.baselines import leave_one_out
from agents.episodes import Array
from agents.policies import score, softmax
from agents.reinforce import estimate
from agents.returns import returns_to_go
from rlopt.assignment.staff.agent_mistakes import Mistakes, each
from rlopt.assignment.staff.solutions.gradient_check import finite_difference
from rlopt.assignment.staff.solutions.two_step import two_step_moments
from rlopt.optimizers import Optimizer

LOOP_FLAWS = {
    "no lookahead": "the episodes are played at theta, and not at the optimizer's look-ahead point",
    "from ahead": "the step starts from the look-ahead point, and not from theta",
    "one batch": "only one batch is played, but each update needs a new one",
    "one update": "it returns after the first update",
    "forgets": "each step starts from the first theta: the new one is not kept",
    "logits": "`score` gets the logits, and not the probabilities",
    "rewards": "`estimate` gets the rewards, and not the returns",
    "baseline of rewards": "the baseline is made from the rewards, and not from the returns",
    "no baseline": "there is no baseline",
}


def _flawed_loop(
    flaw: str, play: Callable, optimizer: Optimizer, theta: Array, gamma: float, updates: int
) -> Array:
    def gradient_of(batch: tuple[Array, ...]) -> Array:
        logits, features, actions, rewards, alive = batch
        probabilities = logits if flaw == "logits" else softmax(logits)
        returns = rewards if flaw == "rewards" else returns_to_go(rewards, gamma)
        baseline = leave_one_out(rewards if flaw == "baseline of rewards" else returns)
        if flaw == "no baseline":
            baseline = np.zeros_like(returns)

        def weighted_score(weights: Array) -> Array:
            return score(probabilities, actions, features, weights.ravel())

        return estimate(returns, baseline, alive, weighted_score).ravel()

    first_theta = theta
    result = theta
    for update in range(1 if flaw == "one update" else updates):
        theta = first_theta if flaw == "forgets" else result
        ahead = theta if flaw == "no lookahead" else optimizer.lookahead(theta)
        if update == 0 or flaw != "one batch":
            batch = play(ahead)
        result = optimizer.step(ahead if flaw == "from ahead" else theta, gradient_of(batch))
    return result


def loop_mistakes() -> Mistakes:
    return ((mistake, partial(_flawed_loop, flaw)) for flaw, mistake in LOOP_FLAWS.items())


def difference_mistakes() -> Mistakes:
    right = finite_difference

    def one_sided(f: Callable[[Array], float], theta: Array, h: float) -> Array:
        nudges = h * np.eye(theta.size).reshape(-1, *theta.shape)
        return np.reshape([(f(theta + nudge) - f(theta)) / h for nudge in nudges], theta.shape)

    return each(
        {
            "it looks to one side only": [one_sided, lambda f, x, h: one_sided(f, x, -h)],
            "it divides by h, but the two points are 2 h apart": [
                lambda f, x, h: 2 * right(f, x, h)
            ],
            "`/ 2 * h` multiplies by h: mind the brackets": [lambda f, x, h: h**2 * right(f, x, h)],
            "it moves all the parameters at once, and not one at a time": [
                lambda f, x, h: np.full(x.shape, (f(x + h) - f(x - h)) / (2 * h)),
                lambda f, x, h: (f(x + h) - f(x - h)) / (2 * h),
            ],
        }
    )


def two_step_mistakes() -> Mistakes:
    right = two_step_moments

    def with_spread(spread: Callable[[float, float], float]) -> Callable[..., Array]:
        def moments(p: float, returns: Array, baseline: float) -> Array:
            mean, variance = right(p, returns, baseline)
            return np.array([mean, spread(mean, variance)])

        return moments

    def equally_likely(p: float, returns: Array, baseline: float) -> Array:
        estimates = (returns - baseline) * (np.indices((2, 2)).sum(axis=0) - 2 * p)
        return np.array([estimates.mean(), estimates.var()])

    return each(
        {
            "this is the mean of g squared, and not the variance": [
                with_spread(lambda mean, variance: variance + mean**2)
            ],
            "this is the standard deviation, and not the variance": [
                with_spread(lambda _, variance: variance**0.5)
            ],
            "the four episodes are weighted alike, and not by their chances": [equally_likely],
            "the baseline is ignored": [lambda p, returns, _: right(p, returns, 0)],
        }
    )


MISTAKES = {
    "train_loop": loop_mistakes,
    "finite_diff": difference_mistakes,
    "two_step": two_step_mistakes,
}
