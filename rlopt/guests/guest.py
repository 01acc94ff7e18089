"""This is what the adapters for PyTorch and Optax have in common."""

import functools
import math
import re
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from agents.episodes import Array
from agents.interfaces import Shapes
from rlopt.errors import Diverged, UserError, reraise
from rlopt.optimizers import Optimizer, Vector

# A rule that wants more than a gradient fails with a message that has one of these words.
WANTS_MORE = re.compile(
    r"closure|hessian|create_graph|grad_fn|\bloss\b|value_fn|obj_fn|'value'",
    re.IGNORECASE,
)


class Guest(Optimizer):
    """This drives another library's rule, which descends, and takes theta's blocks one by one.

    A subclass writes `build` and `descend`.
    """

    def __init__(self, name: str, maker: Callable[..., Any], lr: float) -> None:
        super().__init__(lr)
        self.__name__ = name  # Messages name the rule, and not its adapter.
        self.maker = functools.partial(maker)
        self.rng = np.random.default_rng(0)  # A run seeds this, as it does any part's generator.
        self.seed = 0  # This is drawn in the first step, for the library's own random numbers.
        self.steps = 0
        self.ahead: Vector | None = None  # where the gradient is wanted, if that is not at theta
        vars(self)["shapes"] = []

    @property  # type: ignore[override]
    def shapes(self) -> Shapes:
        return vars(self)["shapes"]

    @shapes.setter
    def shapes(self, shapes: Shapes) -> None:
        """Build the rule on a stand-in for theta, so that a checkpoint has something to fill in."""
        is_new = list(shapes) != self.shapes
        vars(self)["shapes"] = shapes
        if is_new and shapes:
            size = sum(math.prod(shape) for shape in shapes)
            try:
                self.build(np.linspace(-1, 1, size))
            except Exception as error:
                self.explain(error)

    def build(self, theta: Vector) -> None:
        """Make the library's rule anew, for parameters that start at theta."""
        raise NotImplementedError

    def descend(self, point: Vector, grad: Vector) -> Vector:
        """Take a step from `point` against a loss's gradient, and return the next theta."""
        raise NotImplementedError

    def lookahead(self, theta: Vector) -> Vector:
        return theta if self.ahead is None else self.ahead

    def step(self, theta: Vector, grad: Vector) -> Vector:
        try:
            if not self.steps:  # A rule may note where it starts, so it is built on the real theta.
                vars(self)["shapes"] = self.shapes or [theta.shape]
                self.seed = int(self.rng.integers(2**31))
                self.build(theta)
            self.steps += 1
            return self.descend(self.lookahead(theta), -grad)
        except Exception as error:
            self.explain(error)

    def blocks(self, flat: Vector) -> list[Array]:
        """Return views of a flat array in the shapes of theta's blocks."""
        blocks = []
        start = 0
        for shape in self.shapes:
            end = start + math.prod(shape)
            blocks.append(flat[start:end].reshape(shape))
            start = end
        return blocks

    def explain(self, error: Exception) -> NoReturn:
        """Raise a rule's failure again, as one line."""
        message = " ".join(str(error).split())
        if isinstance(error, UserError):
            raise error
        if self.steps <= 1 and WANTS_MORE.search(message):
            raise needs_more(
                self.__name__, f"a closure, a loss or a Hessian ({message})"
            ) from error
        if isinstance(error, OverflowError) or type(error).__name__ == "_LinAlgError":
            raise Diverged(f"{self.__name__} failed ({message}): try a smaller --lr") from error
        reraise(f"--opt: {self.__name__}", error)


def needs_more(name: str, what: str) -> UserError:
    return UserError(f"--opt: rlopt gives a rule only gradients, but {name} needs {what}")


def flattened(blocks: Sequence[Any]) -> Vector:
    return np.concatenate(blocks, axis=None, dtype=float)
