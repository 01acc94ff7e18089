"""Any optimizer, with what a run adds to it: a schedule, a clip, checks, and a way back."""

import math
from types import MethodType
from typing import Any, Self

import numpy as np

from agents.interfaces import Shapes
from rlopt.errors import Diverged
from rlopt.inspection.state import restore, snapshot
from rlopt.optimizers import Vector
from rlopt.training.guards import Guard

HUGE = 1e30  # a theta longer than this has diverged: float32 could not hold its logits
F64 = np.dtype(float)
STAYS = (lambda self, theta: theta).__code__.co_code


class Stepper:
    """Each update's steps go inside `with stepper.update(factor)`, and happen wholly or not."""

    def __init__(self, optimizer: Any, shapes: Shapes, clip: float | None) -> None:
        self.optimizer, self.guard, self.clip = optimizer, Guard("opt", optimizer), clip
        optimizer.shapes = list(shapes)
        self.norms: list[float] = []  # of this update's gradients, before clipping
        self.travel: Any = None  # if watched, the sums of their |gradient| and of their |step|

    def update(self, factor: float, watched: bool = False) -> Self:
        optimizer = self.optimizer
        self.saved = snapshot(optimizer, optimizer.shapes)
        self.factor, self.lr = factor, optimizer.lr
        if factor != 1:
            self.base_lr, self.lr = self.lr, self.lr * factor
            optimizer.lr = self.lr
        self.norms, self.travel = [], 0 if watched else None
        self.looked_from: Vector | None = None
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: Any) -> None:
        if failure:
            restore(self.saved)
        elif self.factor != 1:  # an optimizer may have changed its own lr meanwhile
            lr = self.optimizer.lr
            self.optimizer.lr = self.base_lr if lr == self.lr else lr / self.factor

    def lookahead(self, theta: Vector) -> Vector:
        """Asked once for each theta, so that a batch is judged where it was played."""
        if theta is not self.looked_from:
            self.looked_from = self.ahead = theta
            if _moves(getattr(self.optimizer, "lookahead", None)):
                answer = self.guard.call("lookahead", theta.copy())
                self.ahead = self._checked("lookahead", answer, theta)
        return self.ahead

    def step(self, theta: Vector, gradient: Vector) -> Vector:
        self.norms.append(norm := math.sqrt(gradient.dot(gradient)))
        if not math.isfinite(norm):
            raise Diverged("the gradient is not finite")
        if self.clip is not None and norm > self.clip:
            gradient = gradient * (self.clip / norm)
        size = None if self.travel is None else abs(gradient)
        after = self._checked("step", self.guard.call("step", theta.copy(), gradient), theta)
        if size is not None:
            self.travel = self.travel + np.array([size, abs(after - theta)])
        return after

    def _checked(self, method: str, answer: Any, theta: Vector) -> Vector:
        if type(answer) is not np.ndarray or answer.shape != theta.shape or answer.dtype is not F64:
            answer = self.guard.array(answer, method, "theta", theta.shape).astype(float)
        if not answer.dot(answer) < HUGE * HUGE:
            raise Diverged("theta overflowed or became NaN: try a smaller --lr")
        return answer.copy()


def _moves(lookahead: Any) -> bool:
    """False if there is no such method, or if its code is `return theta` and nothing else."""
    code = getattr(lookahead, "__code__", None) if type(lookahead) is MethodType else None
    return lookahead is not None and (code is None or code.co_code != STAYS)
