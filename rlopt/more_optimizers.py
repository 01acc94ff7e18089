"""Nine later rules, in the style of optimizers.py. Like those, they ascend."""

import math
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from agents.ranges import Decay, NonNegative, Positive
from rlopt.optimizers import Adam, Optimizer, Vector


@dataclass
class AdamW(Adam):
    """Adam with decoupled weight decay (Loshchilov and Hutter, 2019).

        theta <- (1 - lr * weight_decay) * theta + Adam's step

    `--l2` adds its penalty to the gradient, where Adam rescales it with everything else. This
    decay never enters m or v, so every parameter loses the same share.
    """

    search: ClassVar = Adam.search | {"weight_decay": (1e-4, 0.1, "log")}
    weight_decay: NonNegative = 0.01

    def step(self, theta: Vector, grad: Vector) -> Vector:
        return super().step((1 - self.lr * self.weight_decay) * theta, grad)


@dataclass
class AMSGrad(Adam):
    """Adam that divides by the largest v_hat so far (Reddi et al., 2018).

        v_max <- max(v_max, v_hat)
        theta <- theta + lr * m_hat / (sqrt(v_max) + eps)

    As in Optax, the maximum is taken after the bias correction. PyTorch takes it before.
    """

    v_max: Vector | float = field(default=0.0, init=False)

    def step(self, theta: Vector, grad: Vector) -> Vector:
        m_hat, v_hat = _moments(self, grad)
        self.v_max = np.maximum(self.v_max, v_hat)
        return theta + self.lr * m_hat / (np.sqrt(self.v_max) + self.eps)


@dataclass
class NAdam(Adam):
    """Adam with Nesterov's momentum: m is carried one step further (Dozat, 2016).

        ahead = beta1 * m / (1 - beta1^(t+1)) + (1 - beta1) * grad / (1 - beta1^t)
        theta <- theta + lr * ahead / (sqrt(v_hat) + eps)

    beta1 is constant, as in Optax. PyTorch gives it a schedule.
    """

    def step(self, theta: Vector, grad: Vector) -> Vector:
        _, v_hat = _moments(self, grad)
        ahead = self.beta1 * self.m / (1 - self.beta1 ** (self.t + 1))
        ahead = ahead + (1 - self.beta1) * grad / (1 - self.beta1**self.t)
        return theta + self.lr * ahead / (np.sqrt(v_hat) + self.eps)


@dataclass
class AdaDelta(Optimizer):
    """RMSProp whose steps take their size from the earlier steps (Zeiler, 2012).

    s     <- beta * s + (1 - beta) * grad^2
    delta =  grad * sqrt(u + eps) / sqrt(s + eps)
    u     <- beta * u + (1 - beta) * delta^2
    theta <- theta + lr * delta
    """

    step_kind: ClassVar = "normalized"
    search: ClassVar = {"beta": (0.8, 0.999, "decay"), "eps": (1e-10, 0.01, "log")}
    lr: float = 30.0
    beta: Decay = 0.9
    eps: Positive = 1e-6
    s: Vector | float = field(default=0.0, init=False)
    u: Vector | float = field(default=0.0, init=False)

    def step(self, theta: Vector, grad: Vector) -> Vector:
        self.s = self.beta * self.s + (1 - self.beta) * grad**2
        delta = grad * np.sqrt((self.u + self.eps) / (self.s + self.eps))
        self.u = self.beta * self.u + (1 - self.beta) * delta**2
        return theta + self.lr * delta


@dataclass
class Lion(Optimizer):
    """Move every parameter by lr, in the direction of its momentum (Chen et al., 2023).

    theta <- theta + lr * (sign(beta1 * m + (1 - beta1) * grad) - weight_decay * theta)
    m     <- beta2 * m + (1 - beta2) * grad
    """

    step_kind: ClassVar = "normalized"
    search: ClassVar = {"beta1": (0, 0.98, "decay"), "beta2": (0.5, 0.999, "decay")}
    lr: float = 0.1
    beta1: Decay = 0.9
    beta2: Decay = 0.99
    weight_decay: NonNegative = 0.0
    m: Vector | float = field(default=0.0, init=False)

    def step(self, theta: Vector, grad: Vector) -> Vector:
        direction = np.sign(self.beta1 * self.m + (1 - self.beta1) * grad)
        self.m = self.beta2 * self.m + (1 - self.beta2) * grad
        return theta + self.lr * (direction - self.weight_decay * theta)


@dataclass
class AdEMAMix(Adam):
    """Adam with a second, much slower momentum (Pagliardini et al., 2024).

        slow  <- beta3 * slow + (1 - beta3) * grad
        theta <- theta + lr * ((m_hat + alpha * slow) / (sqrt(v_hat) + eps) - weight_decay * theta)

    alpha and beta3 are constant. The paper warms them up over a run.
    """

    search: ClassVar = Adam.search | {"beta3": (0.99, 0.9999, "decay"), "alpha": (1, 10, "log")}
    beta3: Decay = 0.9999
    alpha: NonNegative = 5.0
    weight_decay: NonNegative = 0.0
    slow: Vector | float = field(default=0.0, init=False)

    def step(self, theta: Vector, grad: Vector) -> Vector:
        m_hat, v_hat = _moments(self, grad)
        self.slow = self.beta3 * self.slow + (1 - self.beta3) * grad
        direction = (m_hat + self.alpha * self.slow) / (np.sqrt(v_hat) + self.eps)
        return theta + self.lr * (direction - self.weight_decay * theta)


@dataclass
class ScheduleFree(Optimizer):
    """Schedule-Free AdamW (Defazio et al., 2024): theta is the average of a faster sequence, z.

        grad is taken at y = beta1 * theta + (1 - beta1) * z
        v     <- beta2 * v + (1 - beta2) * grad^2      v_hat = v / (1 - beta2^t)
        z     <- z + lr * (grad / (sqrt(v_hat) + eps) - weight_decay * y)
        theta <- (1 - c) * theta + c * z               c = 1 / t at a constant rate

    So episodes are played at y, and what is saved and evaluated is the average. Each z counts in
    it by the square of the largest rate so far.
    """

    step_kind: ClassVar = "normalized"
    search: ClassVar = Adam.search | {"beta1": (0.5, 0.98, "decay")}
    lr: float = 0.5
    beta1: Decay = 0.9
    beta2: Decay = 0.999
    eps: Positive = 1e-8
    weight_decay: NonNegative = 0.0
    z: Vector | None = field(default=None, init=False)
    v: Vector | float = field(default=0.0, init=False)
    t: int = field(default=0, init=False)
    weight: float = field(default=0.0, init=False)
    weights: float = field(default=0.0, init=False)

    def lookahead(self, theta: Vector) -> Vector:
        return theta if self.z is None else self.beta1 * theta + (1 - self.beta1) * self.z

    def step(self, theta: Vector, grad: Vector) -> Vector:
        self.t += 1
        self.v = self.beta2 * self.v + (1 - self.beta2) * grad**2
        direction = grad / (np.sqrt(self.v / (1 - self.beta2**self.t)) + self.eps)
        direction = direction - self.weight_decay * self.lookahead(theta)
        self.z = (theta if self.z is None else self.z) + self.lr * direction
        self.weight = max(self.weight, self.lr * self.lr)
        self.weights += self.weight
        return theta + self.weight / (self.weights or 1) * (self.z - theta)


@dataclass
class Prodigy(Optimizer):
    """Adam that finds its own step size, d: an estimate of how far it is from the start to the
    solution (Mishchenko and Defazio, 2024). d starts at d0. With beta3 = sqrt(beta2):

        rate  =  lr * d * sqrt(1 - beta2^t) / (1 - beta1^t)
        m, v  <- as in Adam, from d * grad
        r     <- beta3 * r + rate * d * grad . (theta - start)
        s     <- beta3 * s + rate * d * grad
        d     <- max(d, r / sum |s|)
        theta <- theta + rate * (m / (sqrt(v) + d * eps) - weight_decay * theta)
    """

    step_kind: ClassVar = "own"
    search: ClassVar = Adam.search | {"d0": (1e-6, 1, "log")}
    lr: float = 1.0
    beta1: Decay = 0.9
    beta2: Decay = 0.999
    eps: Positive = 1e-8
    weight_decay: NonNegative = 0.0
    d0: Positive = 1e-6
    d: float = field(default=0.0, init=False)
    start: Vector | None = field(default=None, init=False)
    m: Vector | float = field(default=0.0, init=False)
    v: Vector | float = field(default=0.0, init=False)
    s: Vector | float = field(default=0.0, init=False)
    r: float = field(default=0.0, init=False)
    t: int = field(default=0, init=False)

    def step(self, theta: Vector, grad: Vector) -> Vector:
        self.start = theta.copy() if self.start is None else self.start
        self.d = self.d or self.d0
        self.t += 1
        rate = self.lr * self.d * math.sqrt(1 - self.beta2**self.t) / (1 - self.beta1**self.t)
        scaled, beta3 = self.d * grad, math.sqrt(self.beta2)
        self.m = self.beta1 * self.m + (1 - self.beta1) * scaled
        self.v = self.beta2 * self.v + (1 - self.beta2) * scaled**2
        self.r = beta3 * self.r + rate * float(scaled @ (theta - self.start))
        self.s = beta3 * self.s + rate * scaled
        self.d = max(self.d, self.r / (float(np.abs(self.s).sum()) or math.inf))
        direction = self.m / (np.sqrt(self.v) + self.d * self.eps)
        return theta + rate * (direction - self.weight_decay * theta)


@dataclass
class Muon(Optimizer):
    """Momentum, with each matrix's singular values all brought near 1 (Jordan et al., 2024).

        m     <- beta * m + (1 - beta) * grad
        ahead =  beta * m / (1 - beta^(t+1)) + (1 - beta) * grad / (1 - beta^t)
        theta <- theta + lr * (orthogonalized(ahead) - weight_decay * theta)

    It is the one rule that is not element by element. A block that is a vector counts as a matrix
    of one row, where Optax hands it to Adam.
    """

    step_kind: ClassVar = "normalized"
    search: ClassVar = {"beta": (0, 0.98, "decay")}
    lr: float = 0.5
    beta: Decay = 0.95
    eps: Positive = 1e-8
    weight_decay: NonNegative = 0.0
    m: Vector | float = field(default=0.0, init=False)
    t: int = field(default=0, init=False)

    def step(self, theta: Vector, grad: Vector) -> Vector:
        self.t += 1
        self.m = self.beta * self.m + (1 - self.beta) * grad
        ahead = self.beta * self.m / (1 - self.beta ** (self.t + 1))
        ahead = ahead + (1 - self.beta) * grad / (1 - self.beta**self.t)
        shapes = self.shapes or [theta.shape]
        blocks = np.split(ahead, np.cumsum([math.prod(shape) for shape in shapes])[:-1])
        matrices = [block.reshape(-1, shape[-1]) for block, shape in zip(blocks, shapes)]
        direction = np.concatenate([self.orthogonalized(matrix) for matrix in matrices], axis=None)
        return theta + self.lr * (direction - self.weight_decay * theta)

    def orthogonalized(self, matrix: Vector) -> Vector:
        """Five Newton-Schulz steps. A matrix of more outputs than inputs gets a longer step."""
        outputs, inputs = matrix.shape
        x = (matrix.T if outputs > inputs else matrix) / (np.linalg.norm(matrix) + self.eps)
        for _ in range(5):
            gram = x @ x.T
            x = 3.4445 * x + (-4.7750 * gram + 2.0315 * gram @ gram) @ x
        return x.T * math.sqrt(outputs / inputs) if outputs > inputs else x


def _moments(adam: Adam, grad: Vector) -> tuple[Vector, Vector]:
    """Move Adam's m, v and t on by a step, and return m_hat and v_hat."""
    Adam.step(adam, grad, grad)
    m, v = np.asarray(adam.m), np.asarray(adam.v)
    return m / (1 - adam.beta1**adam.t), v / (1 - adam.beta2**adam.t)
