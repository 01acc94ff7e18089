"""A stepper drives any optimizer, and adds what a run needs: a schedule, a clip, and checks."""

import math
from typing import Any, Self

import numpy as np

from agents.interfaces import Shapes
from rlopt.errors import Diverged
from rlopt.optimizers import Optimizer, Vector
from rlopt.training.guards import Guard
from rlopt.training.rollback import rollback_for

HUGE = 1e30  # A theta longer than this has diverged: float32 could not hold its logits.
STAYS_AT_THETA = Optimizer.lookahead  # A rule that inherits this method need not be asked.


class Stepper:
    """An update's steps go inside `with stepper.update(factor):`.

    If anything in that block fails, the optimizer is put back as it was before the block.
    """

    def __init__(self, optimizer: Any, shapes: Shapes, clip: float | None) -> None:
        self.optimizer = optimizer
        self.optimizer.shapes = list(shapes)
        self.guard = Guard("opt", optimizer)
        self.rollback = rollback_for(optimizer)
        self.clip = clip
        self.norms: list[float] = []  # of the latest update's gradients, before clipping

    def update(self, factor: float, watched: bool = False) -> Self:
        """Begin an update at `factor` times the rate. A watched one records its effective step."""
        self.rollback.begin_an_update()
        self.factor = factor
        self.unscheduled_lr = self.optimizer.lr
        self.lr = self.unscheduled_lr * factor
        if factor != 1:
            self.optimizer.lr = self.lr
        self.norms = []
        self.watched = watched
        self.sum_of_gradients: Vector | float = 0.0  # of their absolute values, if it is watched
        self.sum_of_steps: Vector | float = 0.0
        self.looked_from: Vector | None = None
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:
            self.rollback.undo_the_update()
        elif self.factor != 1:
            self._undo_the_schedule()

    def lookahead(self, theta: Vector) -> Vector:
        """Return the point at which the optimizer wants the next gradient.

        It is asked only once for each theta, so that a batch is judged where it was played even if
        the answer is random.
        """
        if theta is not self.looked_from:
            self.looked_from = theta
            self.ahead = theta
            method = getattr(self.optimizer, "lookahead", None)
            if method is not None and getattr(method, "__func__", None) is not STAYS_AT_THETA:
                answer = self.guard.call("lookahead", theta.copy())
                self.ahead = self._checked("lookahead", answer, theta)
        return self.ahead

    def step(self, theta: Vector, gradient: Vector) -> Vector:
        """Return the next theta."""
        norm = math.sqrt(gradient.dot(gradient))
        self.norms.append(norm)
        if not math.isfinite(norm):
            raise Diverged("the gradient is not finite")
        if self.clip is not None and norm > self.clip:
            gradient = gradient * (self.clip / norm)
        if self.watched:
            self.sum_of_gradients = self.sum_of_gradients + abs(gradient)

        self.rollback.note(theta, gradient)
        answer = self.guard.call("step", theta.copy(), gradient)
        new_theta = self._checked("step", answer, theta)
        if self.watched:
            self.sum_of_steps = self.sum_of_steps + abs(new_theta - theta)
        return new_theta

    def effective_step(self, size: int) -> Vector:
        """Return each parameter's step over its gradient, or NaN where that gradient was 0."""
        gradients = np.broadcast_to(self.sum_of_gradients, size)
        return self.sum_of_steps / np.where(gradients > 0, gradients, np.nan)

    def _undo_the_schedule(self) -> None:
        if self.optimizer.lr == self.lr:
            self.optimizer.lr = self.unscheduled_lr
        else:  # The optimizer has changed its own rate meanwhile, and that change is kept.
            self.optimizer.lr /= self.factor

    def _checked(self, method: str, answer: Any, theta: Vector) -> Vector:
        """Return a copy of the optimizer's answer, which it may go on to change in place."""
        is_like_theta = type(answer) is np.ndarray and answer.shape == theta.shape
        if not (is_like_theta and answer.dtype == theta.dtype):
            answer = self.guard.array(answer, method, "theta", theta.shape).astype(float)
        if not answer.dot(answer) < HUGE**2:
            raise Diverged("theta overflowed or became NaN: try a smaller --lr")
        return answer.copy()
