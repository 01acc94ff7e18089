"""The inputs that tasks are tried on.

They cover what training passes: one episode and many, one step and many, float32 and float64,
padding. They avoid what hides mistakes: constant gradients, a step size of 1, only square shapes.
"""

from typing import Any

import numpy as np

from rlopt.assignment.child.probing import Outcome, Probe, attempt
from rlopt.assignment.choice import DECAYS

WITH_EPS = ("adagrad", "rmsprop", "adam")


def probe(**arguments: Any) -> Probe:
    """Arguments as JSON can hold them."""
    arrays = {k: np.array(v) for k, v in arguments.items() if isinstance(v, list | np.ndarray)}
    plain = {k: v.item() for k, v in arguments.items() if isinstance(v, np.generic)}
    return (
        arguments
        | plain
        | {k: {"dtype": v.dtype.name, "values": v.tolist()} for k, v in arrays.items()}
    )


def record(block: str, version: Any, probes: list[Probe]) -> list[Outcome]:
    outcomes = [attempt(block, version, inputs) for inputs in probes]
    return [Outcome(_rounded(outcome.values), outcome.raised) for outcome in outcomes]


def _rounded(values: Any) -> Any:
    if isinstance(values, list):
        return [_rounded(value) for value in values]
    return values and float(f"{values:.7g}")


def worked(task: str) -> list[Probe]:
    """Inputs small enough to follow with a pencil. They come first, so feedback shows them."""
    if task in DECAYS:
        decays = zip(DECAYS[task], [0.5, 0.75] if task == "adam" else [0.75])
        eps = {"eps": 0.5} if task in WITH_EPS else {}
        return [probe(lr=1.0, **dict(decays), **eps, theta=[0.0], grads=[[4.0], [-1.0], [3.0]])]
    return {
        "returns": [
            probe(rewards=[1.0, 2.0, 5.0], gamma=0.5),
            probe(rewards=[1, 2, 5], gamma=0.5),
        ],
        "softmax": [
            probe(logits=[0.0, np.log(3)]),
            probe(logits=[1000, 1000 + np.log(3)]),
            probe(logits=np.log([[1, 1, 4], [3, 1, 1]])),
        ],
        "score": [
            probe(
                probabilities=[[0.2], [0.3], [0.5]],
                actions=[1],
                features=[[1.0], [2.0]],
                weights=[1.0],
            )
        ],
        "baseline": [probe(returns=[[3.0, 6.0, 9.0], [2.0, 0.0, 4.0]])],
        "estimate": [
            probe(
                returns=[[3.0, 5.0], [4.0, 0.0], [2.0, 0.0]],
                baseline=[[1.0, 2.0], [1.0, 3.0], [0.5, 1.0]],
                alive=[[1.0, 1.0], [1.0, 0.0], [1.0, 0.0]],
                scores=[[[1.0], [2.0]], [[-1.0], [4.0]], [[3.0], [1.0]]],
            )
        ],
        "finite_diff": [probe(f=[1.0, 2.0], theta=[1.0, 3.0], h=0.5)],
        "two_step": [probe(p=0.25, returns=[[0.0, 4.0], [0.0, 8.0]], baseline=2.0)],
        "train_loop": [probe(play=0, optimizer=0.5, theta=np.zeros(6), gamma=0.5, updates=1)],
        "gaussian": [probe(means=[[1.0]], log_stds=[[np.log(2)]], actions=[[4.0]])],
        "gae": [
            probe(
                rewards=[[1.0, 2.0], [3.0, 0.0]],
                values=[[2.0, 1.0], [4.0, 7.0]],
                final_values=[6.0, 10.0],
                alive=[[1.0, 1.0], [1.0, 0.0]],
                gamma=0.5,
                lam=0.25,
            )
        ],
        "natural": [probe(fisher=[[1.0, 0.0], [0.0, 4.0]], gradient=[3.0, 8.0], kl=0.5)],
        "ppo": [
            probe(
                ratios=[1.1, 1.5, 1.5, 0.5, 0.5],
                advantages=[2.0, 2.0, -2.0, 2.0, -2.0],
                epsilon=0.25,
            )
        ],
    }[task]


def drawn(task: str, seed: int) -> list[Probe]:
    """Every seed gives the same kinds of input, so the grader asks nothing new of honest code."""
    draw = Draw(seed)
    return draw.optimizer(task) if task in DECAYS else getattr(draw, task)()


class Draw:
    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def numbers(self, *shape: int, dtype: Any = float, low: float = -3, high: float = 3) -> Any:
        return self.rng.uniform(low, high, shape).round(2).astype(dtype)

    def between(self, low: float, high: float) -> float:
        return float(self.numbers(1, low=low, high=high)[0])

    def alive(self, steps: int, batch: int, dtype: Any) -> Any:
        """Episodes of unequal length, of which one takes all the steps."""
        lengths = self.rng.permutation(np.linspace(steps, 1, batch).round())
        return (np.arange(steps)[:, None] < lengths).astype(dtype)

    def padded(self, steps: int, batch: int, dtype: Any = float) -> Any:
        return np.where(self.alive(steps, batch, bool), self.numbers(steps, batch, dtype=dtype), 0)

    def returns(self) -> list[Probe]:
        gaps = self.numbers(5, 2)
        gaps[1::2] = 0  # a reward of zero does not end an episode
        rewards = [
            self.padded(4, 3),
            gaps,
            self.padded(3, 3),
            self.padded(1, 2),
            self.padded(5, 1),
            self.padded(7, 16, np.float32),
            self.rng.integers(1, 9, 4),
            self.numbers(500, dtype=np.float32, low=0.5),
        ]
        edges = [probe(rewards=self.padded(3, 2), gamma=gamma) for gamma in (0.0, 1.0)]
        edges.append(probe(rewards=self.numbers(400), gamma=0.1))  # gamma^t underflows to zero
        return [probe(rewards=r, gamma=self.between(0.91, 0.99)) for r in rewards] + edges

    def softmax(self) -> list[Probe]:
        logits = [
            self.numbers(3, 3),
            self.numbers(3, 4),
            self.numbers(4, 1),
            self.numbers(2, 16, dtype=np.float32),
            self.numbers(3) - 800,
            self.numbers(2) + [800, -800],
            self.numbers(2, 3) + [1000, 0, -1000],
        ]
        return [probe(logits=array) for array in logits]

    def score(self) -> list[Probe]:
        probes = []
        for a, f, n, dtype in (3, 2, 4, float), (3, 3, 3, float), (2, 5, 12, np.float32):
            probabilities = self.rng.dirichlet(np.full(a, 3), n).T.astype(dtype)
            actions = self.rng.permutation(n) % a
            if a == n:
                actions = actions.clip(0, a - 2)  # an action that nobody took still has its row
            probes.append(
                probe(
                    probabilities=probabilities,
                    actions=actions.astype(np.int64 if dtype is float else np.int32),
                    features=self.numbers(f, n, dtype=dtype),
                    weights=self.numbers(n, dtype=dtype),
                )
            )
        return probes

    def baseline(self) -> list[Probe]:
        ties = self.numbers(2, 2).repeat(2, axis=1)  # another episode may have the same return
        returns = [self.padded(4, 2), self.padded(3, 3), self.padded(1, 4), ties]
        return [probe(returns=array) for array in [*returns, self.padded(5, 16, np.float32)]]

    def estimate(self) -> list[Probe]:
        probes = []
        for steps, batch, dtype in (3, 3, float), (4, 1, float), (1, 4, float), (6, 5, np.float32):
            alive = self.alive(steps, batch, dtype)
            returns, baseline = self.numbers(2, steps, batch, dtype=dtype)
            returns[0, 0] = 0  # a real step too can have a return of zero
            scores = self.numbers(steps, batch, 2, dtype=dtype)
            returns = np.where(alive, returns, 0)
            probes.append(probe(returns=returns, baseline=baseline, alive=alive, scores=scores))
        return probes

    def finite_diff(self) -> list[Probe]:
        return [
            probe(f=self.numbers(*shape), theta=self.numbers(*shape), h=self.between(0.1, 0.6))
            for shape in ((3,), (1,), (2, 3), (2, 2))
        ]

    def two_step(self) -> list[Probe]:
        return [
            probe(p=self.between(*chances), returns=self.numbers(2, 2), baseline=self.between(1, 3))
            for chances in ((0.1, 0.4), (0.6, 0.9), (0.1, 0.9))
        ]

    def train_loop(self) -> list[Probe]:
        return [
            probe(
                play=self.rng.integers(1, 1000),
                optimizer=self.between(0.2, 0.4),
                theta=self.numbers(6, low=-1, high=1),
                gamma=self.between(0.6, 0.9),
                updates=updates,
            )
            for updates in (2, 5, 3)
        ]

    def gaussian(self) -> list[Probe]:
        return [
            probe(
                means=self.numbers(a, n, dtype=dtype),
                log_stds=self.numbers(a, n, dtype=dtype, low=-1, high=1),
                actions=self.numbers(a, n, dtype=dtype),
            )
            for a, n, dtype in ((1, 3, float), (2, 2, float), (3, 1, float), (2, 9, np.float32))
        ]

    def gae(self) -> list[Probe]:
        probes = []
        sizes = (3, 2, float), (3, 3, float), (4, 1, float), (1, 3, float), (9, 5, np.float32)
        for steps, batch, dtype in (*sizes, sizes[1], sizes[1]):
            alive = self.alive(steps, batch, dtype)
            rewards, values = self.numbers(2, steps, batch, dtype=dtype)
            rewards[0, 0] = 0  # a reward of zero does not end an episode
            final = self.numbers(batch, dtype=dtype) * (np.arange(batch) % 3 < 2)
            probes.append(
                probe(
                    rewards=rewards * alive + 0,
                    values=values,  # those in the padding mean nothing
                    final_values=final + 0,
                    alive=alive,
                    gamma=self.between(0.8, 0.89),
                    lam=self.between(0.55, 0.75),
                )
            )
        return [*probes[:-2], probes[-2] | {"lam": 0.0}, probes[-1] | {"gamma": 1.0, "lam": 1.0}]

    def natural(self) -> list[Probe]:
        probes = []
        for size, length in (2, 1), (1, 1), (3, 30), (5, 0.1), (3, 0):
            root = self.numbers(size, size, low=-1, high=1)
            fisher = (root @ root.T + 0.5 * np.eye(size)).round(2)
            gradient = length * self.numbers(size, low=0.5) * (-1) ** np.arange(size) + 0
            probes.append(probe(fisher=fisher, gradient=gradient, kl=self.between(0.02, 0.3)))
        return probes

    def ppo(self) -> list[Probe]:
        probes = []
        for size, dtype in (8, float), (1, float), (40, np.float32), (12, float):
            epsilon = self.between(0.05, 0.15) if size < 12 else self.between(0.25, 0.4)
            # Each side of the range, with each sign; never its edge, where there is no slope.
            places = np.resize([-2, -0.7, 0.7, 2], size) + self.numbers(size, low=-0.25, high=0.25)
            advantages = self.numbers(size, low=0.3) * np.resize([1] * 4 + [-1] * 4, size)
            advantages[9::10] = 0
            ratios = (1 + epsilon * places).round(3)
            ratios[10:11], ratios[30:31] = 1, 12
            probes.append(
                probe(
                    ratios=ratios.astype(dtype),
                    advantages=advantages.astype(dtype),
                    epsilon=epsilon,
                )
            )
        return probes

    def optimizer(self, task: str) -> list[Probe]:
        probes = []
        for size, steps in (2, 3), (3, 12), (1, 4):
            decays = dict(zip(DECAYS[task], [self.between(0.55, 0.68), self.between(0.72, 0.85)]))
            eps = {"eps": self.between(0.2, 0.4)} if task in WITH_EPS else {}
            start = {"theta": self.numbers(size), "grads": self.numbers(steps, size)}
            probes.append(probe(lr=self.between(0.2, 0.4), **decays, **eps, **start))
        grads = self.numbers(3, 2, low=1, high=30)
        grads[0] = 0  # as when all the episodes of a first batch tie; the settings are the defaults
        return [*probes, probe(lr=self.between(0.1, 0.2), theta=self.numbers(2), grads=grads)]
