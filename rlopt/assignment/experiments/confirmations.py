"""These experiments hold two of the student's functions against each other."""

import numpy as np

from agents import policies, reinforce
from agents.episodes import Array
from rlopt.assignment.experiments.design import (
    FIRST,
    Axis,
    Experiment,
    Measures,
    Panel,
    Sketch,
    Summary,
    Trial,
    student_function,
)

ERROR = "largest gap from the finite difference"
SPACINGS = Axis("h", np.geomspace(1e-13, 1, 27), log=True)
ROUNDING = 1e-16  # A gap may be 0, which a logarithmic axis cannot show.


def against_differences(slip: float) -> Trial:
    """Return the trial that checks the student's score, after multiplying it by `slip`."""

    def trial(seed: int) -> Measures:
        finite_difference = student_function("finite_diff")
        rng = np.random.default_rng(seed)
        weights = rng.normal(0, 0.5, (3, 4))
        features = rng.normal(size=(4, 1))
        action = rng.integers(3, size=1)

        def log_pi(weights: Array) -> float:
            return np.log(policies.softmax(weights @ features)[action[0], 0])

        probabilities = policies.softmax(weights @ features)
        score = slip * policies.score(probabilities, action, features, np.ones(1))
        gaps = [abs(finite_difference(log_pi, weights, h) - score).max() for h in SPACINGS.values]
        return {ERROR: np.maximum(gaps, ROUNDING)}

    return trial


def score_check() -> Experiment:
    trials = {
        "your score": against_differences(1),
        "your score × 1.001": against_differences(1.001),
    }
    usual = int(np.argmin(abs(SPACINGS.values - 1e-5)))
    summary = Summary("at h = 1e-5", lambda curves: curves[:, usual])
    panel = Panel("log π of random policies", ERROR, SPACINGS, trials, summary, log=True)
    return Experiment(10, [[panel]])


TWO_STEP_RETURNS = np.array([[1.0, 2.0], [2.0, 5.0]])  # by the first action and the second
BASELINES = Axis("the baseline b", np.arange(0, 6.1, 0.5))
EPISODES = 5000  # for each seed
MEAN_OF_G = "the mean of g"
VARIANCE_OF_G = "the variance of g"


def exact_moments(_: int) -> Measures:
    moments = student_function("two_step")
    means, variances = np.transpose([moments(0.5, TWO_STEP_RETURNS, b) for b in BASELINES.values])
    return {MEAN_OF_G: means, VARIANCE_OF_G: variances}


def sampled_moments(seed: int) -> Measures:
    """Play episodes, and estimate the gradient from each with the student's own functions."""
    episodes = np.random.default_rng(seed).integers(2, size=(EPISODES, 2))
    kinds, counts = np.unique(episodes, axis=0, return_counts=True)
    of_each_kind = [[_estimate(actions, b) for b in BASELINES.values] for actions in kinds]
    estimates = np.repeat(of_each_kind, counts, axis=0)
    return {MEAN_OF_G: estimates.mean(axis=0), VARIANCE_OF_G: estimates.var(axis=0, ddof=1)}


def _estimate(actions: Array, baseline: float) -> float:
    """Return g for one episode. The policy is a softmax of (0, theta), with one feature of 1."""
    ones = np.ones((2, 1))
    probabilities = policies.softmax(np.zeros((2, 2)))

    def score(weights: Array) -> Array:
        return policies.score(probabilities, actions, ones.T, weights.ravel())

    returns = TWO_STEP_RETURNS[tuple(actions)] * ones
    return float(reinforce.estimate(returns, baseline * ones, ones, score)[1, 0])


def two_step_check() -> Experiment:
    trials = {"your two_step_moments": exact_moments, "sampled episodes": sampled_moments}
    at_0 = FIRST._replace(words="at b = 0")
    at_3 = Summary("at b = 3", lambda curves: curves[:, BASELINES.values.tolist().index(3)])
    row: list[Panel | Sketch] = [
        Panel("What the baseline leaves", MEAN_OF_G, BASELINES, trials, at_0, limits=(0, 2)),
        Panel("What it changes", VARIANCE_OF_G, BASELINES, trials, at_3, limits=(0, 6)),
    ]
    return Experiment(20, [row])


EXPERIMENTS = {"score_check": score_check(), "two_step_check": two_step_check()}
