"""Drive an Optax `GradientTransformation`."""

import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

from rlopt.guests.guest import Guest, flattened
from rlopt.optimizers import Vector

Maker = Callable[[Any], Any]  # from a rate to a transformation


class OptaxRule(Guest):
    """`maker` takes a rate, and returns the transformation. So a schedule reaches any rule."""

    def __init__(self, name: str, maker: Maker, lr: float) -> None:
        super().__init__(name, maker, lr)
        self.built_at = lr
        self.state: Any = None
        self.compiled = _jax().jit(functools.partial(_update, maker))
        self.can_compile = True

    def build(self, theta: Vector) -> None:
        jax = _jax()
        with jax.enable_x64(True):
            params = [jax.numpy.array(block) for block in self.blocks(theta)]
            state = self.maker(self.built_at).init(params)
            self.state = jax.tree.map(self._seeded, state)

    def descend(self, point: Vector, grad: Vector) -> Vector:
        jax = _jax()
        arguments = float(self.lr), self.blocks(grad), self.state, self.blocks(point)
        with jax.enable_x64(True):
            if self.can_compile:
                try:
                    moved, averaged, self.state = self.compiled(*arguments)
                except jax.errors.JAXTypeError:  # It branches on its numbers, or calls NumPy.
                    self.can_compile = False
            if not self.can_compile:
                moved, averaged, self.state = _update(self.maker, *arguments)
        if averaged is None:
            return flattened(moved)
        self.ahead = flattened(moved)
        return flattened(averaged)

    def _seeded(self, leaf: Any) -> Any:
        """Mix the run's seed into a random key. One of the older kind is two unsigned numbers."""
        jax = _jax()
        if not isinstance(leaf, jax.Array):
            return leaf
        is_a_key = jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key) and leaf.shape == ()
        if is_a_key or (leaf.dtype == "uint32" and leaf.shape == (2,)):
            return jax.random.fold_in(leaf, self.seed)
        return leaf


def is_transformation(value: Any) -> bool:
    """Say whether an object has Optax's two functions. `optax.MultiSteps` has, for one."""
    if "optax" not in sys.modules or isinstance(value, type) or hasattr(value, "step"):
        return False
    return callable(getattr(value, "init", None)) and callable(getattr(value, "update", None))


def scaled(transformation: Any, factor: Any) -> Any:
    """Return a transformation whose steps are multiplied by `factor`, with the same state."""

    def update(grads: Any, state: Any, params: Any) -> tuple[Any, Any]:
        steps, state = transformation.update(grads, state, params)
        return [factor * step for step in steps], state

    return sys.modules["optax"].GradientTransformation(transformation.init, update)


def _jax() -> Any:
    return importlib.import_module("jax")


def _update(maker: Maker, lr: Any, grads: Any, state: Any, params: Any) -> tuple[Any, Any, Any]:
    """Return the next parameters, a schedule-free rule's average of them, and the next state."""
    grads, params = _jax().tree.map(_jax().numpy.asarray, (grads, params))
    steps, state = maker(lr).update(grads, state, params)
    moved = [param + step for param, step in zip(params, steps)]
    contrib = importlib.import_module("optax.contrib")

    def is_schedule_free(part: Any) -> bool:
        return isinstance(part, contrib.ScheduleFreeState)

    for part in filter(is_schedule_free, _jax().tree.leaves(state, is_schedule_free)):
        return moved, contrib.schedule_free_eval_params(part, moved), state
    return moved, None, state
