"""The open task: send each job to the best of four machines. Each seed makes another such task.

An episode is one job. Its features say, in units that differ widely, which machine will pay most.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax

from agents.episodes import Array
from rlopt.assignment.choice import BUDGET, Choice
from rlopt.optimizers import OPTIMIZERS

MACHINES = 4
FEATURES = 6
RUNS = 8  # The score is a mean over this many.
TEST_JOBS = 500
TINY = 1e-30  # With this eps, it makes no difference on which side of the root a student adds it.
SHARE_OF_WILD_PAYS = 0.02

# A machine's pay is its row times the job's features, before those are put into their units.
SKILLS = np.tile([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]], 2) / np.sqrt(FEATURES)

Loop = Callable[..., Array]  # the function `training_loop` of the assignment


class Dispatch:
    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.seed = seed
        self.unit_of_pay = 10 ** rng.uniform(-2, 2)
        has_unequal_units = rng.random() < 0.5  # If not, some of the pays are wild.
        spread = 30 if has_unequal_units else 1.5
        self.wild_pay = 0 if has_unequal_units else 12
        # Features are only shuffled, flipped and scaled, so no student's task is the harder one.
        order = rng.permutation(FEATURES)
        self.units = 10 ** rng.uniform(-2, 2) * np.geomspace(1, spread, FEATURES)[order]
        self.skills = SKILLS[:, order] * rng.choice([-1, 1], FEATURES)
        self.test_jobs = rng.normal(size=(FEATURES, TEST_JOBS))

    def play(self, theta: Array, size: int, rng: np.random.Generator) -> tuple[Array, ...]:
        """Dispatch so many jobs, and return the five arrays that the training loop expects."""
        jobs = rng.normal(size=(FEATURES, size))
        features = self.units[:, None] * jobs
        logits = theta.reshape(MACHINES, FEATURES) @ features
        actions = (logits + rng.gumbel(size=logits.shape)).argmax(axis=0)  # a softmax's draw
        is_wild = rng.random(size) < SHARE_OF_WILD_PAYS
        noise = rng.normal(size=size) * (0.5 + self.wild_pay * is_wild)
        usual_pays = (self.skills @ jobs)[actions, np.arange(size)]
        pays = self.unit_of_pay * (usual_pays + noise)
        return logits, features, actions, pays[None], np.ones((1, size))

    def random_play(self) -> tuple[Array, Array]:
        """Return the features and the pays of a budget's worth of random choices."""
        rng = np.random.default_rng(self.seed)
        _, features, _, pays, _ = self.play(np.zeros(MACHINES * FEATURES), BUDGET, rng)
        return features, pays[0]

    def run(self, train: Loop, choice: Choice, number: int) -> Array:
        """Spend the budget once. Return each theta at which a batch was played, and the last."""
        rng = np.random.default_rng([self.seed, number])
        thetas = []

        def play(theta: Array) -> tuple[Array, ...]:
            thetas.append(theta.copy())
            return self.play(theta, choice.batch, rng)

        optimizer = OPTIMIZERS[choice.optimizer](lr=choice.lr, **choice.decays)
        if hasattr(optimizer, "eps"):
            optimizer.eps = TINY
        start = np.zeros(MACHINES * FEATURES)
        with np.errstate(all="ignore"):
            end = train(play, optimizer, start, 1.0, BUDGET // choice.batch)
        return np.array([*thetas, end])

    def probabilities(self, theta: Array) -> Array:
        """Return the policy for each test job. One that has diverged picks at random."""
        logits = theta.reshape(MACHINES, FEATURES) @ (self.units[:, None] * self.test_jobs)
        return softmax(logits if np.isfinite(logits).all() else np.zeros_like(logits), axis=0)

    def score(self, theta: Array) -> float:
        """Return the policy's expected pay, from 0 for random choices to 100 for the best."""
        pays = self.skills @ self.test_jobs
        expected = (self.probabilities(theta) * pays).sum(axis=0).mean()
        return float(100 * (expected - pays.mean()) / (pays.max(axis=0).mean() - pays.mean()))

    def runs(self, train: Loop, choice: Choice) -> list[Array]:
        return [self.run(train, choice, number) for number in range(RUNS)]

    def mean_score(self, runs: list[Array]) -> float:
        return float(np.mean([self.score(thetas[-1]) for thetas in runs]))
