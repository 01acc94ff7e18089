"""These seven rules turn a gradient into a step. They all ascend: to minimize f, pass -grad f.

theta and grad are flat float64 arrays, and every operation is element by element. An optimizer's
state is its plain attributes, which checkpoints save. Buffers start as the number 0, which NumPy
broadcasts to the shape of the first gradient. `field(init=False)` marks such a buffer: it is state,
and not a setting that the constructor takes. A tiny `eps` keeps a rule from dividing by zero.
"""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from agents.ranges import Decay, Positive

Vector = NDArray[np.float64]


# As a dataclass, this hands the field `lr` down to subclasses, for which @dataclass writes an
# __init__. The __init__ below is for a user's subclass that is no dataclass.
@dataclass(init=False)
class Optimizer:
    """A new optimizer subclasses this and writes `step`, in which it can use `self.lr`."""

    lr: float = 0.01

    # A ClassVar belongs to the class, and is not an argument of the constructor.
    # rlopt sets `shapes` before the first step: they are those of the matrices that make up theta.
    # The seven rules here ignore them, but a rule that works on whole matrices needs them.
    shapes: ClassVar = ()
    # This is "gradient" if a rule's steps grow with the gradient, and "normalized" if they do not.
    # It decides how a learner scales the default rate.
    step_kind: ClassVar = "gradient"
    # A comparison tunes lr and these settings, each given as name: (lowest, highest, spacing).
    # The values that it tries are evenly spaced in log(x) for "log", or in log(1 - x) for "decay".
    search: ClassVar[dict] = {}

    def __init__(self, lr: float | None = None) -> None:
        """Without a rate, take the default that the subclass declares."""
        self.lr = type(self).lr if lr is None else lr

    def lookahead(self, theta: Vector) -> Vector:
        """Return the point at which the next gradient is to be measured."""
        return theta

    def step(self, theta: Vector, grad: Vector) -> Vector:
        """Return the next theta, as a new array."""
        raise NotImplementedError(f"{type(self).__name__} needs a method step(theta, grad)")


@dataclass
class SGD(Optimizer):
    """Stochastic gradient ascent (Robbins and Monro, 1951).

        theta <- theta + lr * grad

    >>> SGD(lr=0.5).step(np.zeros(2), np.array([4.0, -1.0]))
    array([ 2. , -0.5])
    """

    lr: float = 0.003

    def step(self, theta: Vector, grad: Vector) -> Vector:
        return theta + self.lr * grad


@dataclass
class Momentum(Optimizer):
    """Heavy ball (Polyak, 1964): keep part of the previous step.

        delta <- beta * delta + lr * grad
        theta <- theta + delta

    PyTorch applies lr after the sum. That is the same rule only while lr is constant.
    """

    search: ClassVar = {"beta": (0, 0.98, "decay")}
    lr: float = 0.0005
    beta: Decay = 0.9
    delta: Vector | float = field(default=0.0, init=False)

    def step(self, theta: Vector, grad: Vector) -> Vector:
        self.delta = self.beta * self.delta + self.lr * grad
        return theta + self.delta


@dataclass
class EMAMomentum(Optimizer):
    """Step along an exponential moving average of the gradients.

        v     <- beta * v + (1 - beta) * grad
        theta <- theta + lr * v

    At a constant lr this is heavy ball with its lr multiplied by 1 - beta.
    """

    search: ClassVar = {"beta": (0, 0.98, "decay")}
    lr: float = 0.005
    beta: Decay = 0.9
    v: Vector | float = field(default=0.0, init=False)

    def step(self, theta: Vector, grad: Vector) -> Vector:
        self.v = self.beta * self.v + (1 - self.beta) * grad
        return theta + self.lr * self.v


@dataclass
class Nesterov(Momentum):
    """Heavy ball, with the gradient measured where the momentum is about to carry theta.

        grad is taken at theta + beta * delta      (Nesterov, 1983; Sutskever et al., 2013)

    The episodes really are played there. PyTorch and Optax store that point in place of theta.
    """

    def lookahead(self, theta: Vector) -> Vector:
        return theta + self.beta * self.delta


@dataclass
class AdaGrad(Optimizer):
    """Give each parameter its own rate, which shrinks as its gradients add up (Duchi et al., 2011).

        s     <- s + grad^2
        theta <- theta + lr * grad / sqrt(s + eps)

    PyTorch adds eps outside the root.
    """

    step_kind: ClassVar = "normalized"
    search: ClassVar = {"eps": (1e-10, 0.1, "log")}
    lr: float = 0.3
    eps: Positive = 1e-8
    s: Vector | float = field(default=0.0, init=False)

    def step(self, theta: Vector, grad: Vector) -> Vector:
        self.s = self.s + grad**2
        return theta + self.lr * grad / np.sqrt(self.s + self.eps)


@dataclass
class RMSProp(Optimizer):
    """AdaGrad that forgets, so that its rates can grow again (Tieleman and Hinton, 2012).

        s     <- beta * s + (1 - beta) * grad^2
        theta <- theta + lr * grad / sqrt(s + eps)

    PyTorch adds eps outside the root.
    """

    step_kind: ClassVar = "normalized"
    search: ClassVar = {"beta": (0.8, 0.999, "decay"), "eps": (1e-10, 0.1, "log")}
    lr: float = 0.1
    beta: Decay = 0.9
    eps: Positive = 1e-8
    s: Vector | float = field(default=0.0, init=False)

    def step(self, theta: Vector, grad: Vector) -> Vector:
        self.s = self.beta * self.s + (1 - self.beta) * grad**2
        return theta + self.lr * grad / np.sqrt(self.s + self.eps)


@dataclass
class Adam(Optimizer):
    """Momentum and RMSProp together, corrected for starting at zero (Kingma and Ba, 2015).

        m     <- beta1 * m + (1 - beta1) * grad        m_hat = m / (1 - beta1^t)
        v     <- beta2 * v + (1 - beta2) * grad^2      v_hat = v / (1 - beta2^t)
        theta <- theta + lr * m_hat / (sqrt(v_hat) + eps)

    t is 1 in the first step. The attribute `t` counts the steps taken, so it starts at 0.
    """

    step_kind: ClassVar = "normalized"
    search: ClassVar = {
        "beta1": (0, 0.98, "decay"),
        "beta2": (0.8, 0.999, "decay"),
        "eps": (1e-10, 0.1, "log"),
    }
    lr: float = 0.2
    beta1: Decay = 0.9
    beta2: Decay = 0.999
    eps: Positive = 1e-8
    m: Vector | float = field(default=0.0, init=False)
    v: Vector | float = field(default=0.0, init=False)
    t: int = field(default=0, init=False)

    def step(self, theta: Vector, grad: Vector) -> Vector:
        self.t += 1
        self.m = self.beta1 * self.m + (1 - self.beta1) * grad
        self.v = self.beta2 * self.v + (1 - self.beta2) * grad**2
        m_hat = self.m / (1 - self.beta1**self.t)
        v_hat = self.v / (1 - self.beta2**self.t)
        return theta + self.lr * m_hat / (np.sqrt(v_hat) + self.eps)


OPTIMIZERS: dict[str, type[Optimizer]] = {
    "sgd": SGD,
    "momentum": Momentum,
    "ema": EMAMomentum,
    "nesterov": Nesterov,
    "adagrad": AdaGrad,
    "rmsprop": RMSProp,
    "adam": Adam,
}
