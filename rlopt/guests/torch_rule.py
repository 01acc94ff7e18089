"""Drive a `torch.optim.Optimizer`."""

import functools
import importlib
import inspect
import random
import re
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from rlopt.errors import UserError
from rlopt.guests import signatures
from rlopt.guests.guest import Guest, flattened, needs_more
from rlopt.optimizers import Vector

LARGE = 1000  # PyTorch gives no second thread to work on fewer parameters than this.
# Muon's authors take groups that say whether to orthogonalize. These words show that a rule looked.
WANTS_GROUPS = ("use_muon", "Tensor.__contains__", "too many indices for tensor")
MOST_IDLE_STEPS = 10
VISIBLE_STEP = 1e-8  # A shorter one might be lost in rounding.
MIXED_PRECISION = re.compile("double|float64", re.IGNORECASE)


class TorchRule(Guest):
    """`maker` takes the parameters, and returns the optimizer at the rate `built_at`."""

    def __init__(self, name: str, maker: Callable[..., Any], built_at: float, lr: float) -> None:
        super().__init__(name, maker, lr)
        self.built_at = built_at
        self.precision = "float64"
        self.idle_steps = 0
        self.params: list[Any] = []
        self.rule: Any = None

    @property
    def is_self_contained(self) -> bool:
        """PyTorch's own rules draw no random numbers, and change nothing outside themselves."""
        maker = signatures.unwrapped(self.maker)
        return isinstance(maker, type) and maker.__module__.startswith("torch.optim.")

    def build(self, theta: Vector) -> None:
        stand_in = self.rule
        with _TorchSettings(self.seed, self.precision, len(theta)):
            self._make(theta)
            self._refuse_other_needs()
            if stand_in is not None:
                self._seed_its_generators(stand_in)
            if has_modes(self.rule):
                self.rule.train()

    def descend(self, point: Vector, grad: Vector) -> Vector:
        try:
            return self._descend(point, grad)
        except RuntimeError as error:
            if self.steps > 1 or not MIXED_PRECISION.search(str(error)):
                raise
        self.precision = "float32"  # The rule has this written into it.
        self.build(point)
        return self._descend(point, grad)

    def _descend(self, point: Vector, grad: Vector) -> Vector:
        seed = None if self.is_self_contained else self.seed + self.steps
        with _TorchSettings(seed, self.precision, len(point)) as torch:
            self._write(point)
            for param, block in zip(self.params, self.blocks(grad.astype(self.precision))):
                is_a_row_now = param.ndim > block.ndim
                param.grad = torch.from_numpy(block[None] if is_a_row_now else block)
            factor = self.lr / self.built_at if self.built_at else 1
            theta = self._stepped(point, factor)
            if self.idle_steps == self.steps - 1:
                self._refuse_if_idle(point, grad, theta)
            if has_modes(self.rule):  # It trains at one point, and is judged at another.
                self.ahead = theta
                self.rule.eval()
                theta = self._read()
                self.rule.train()
        return theta

    def _make(self, theta: Vector) -> None:
        """Offer the parameters as they are, and then in the form that a refusal calls for."""
        torch = sys.modules["torch"]
        blocks = self.blocks(theta.astype(self.precision))
        self.params = [torch.nn.Parameter(torch.tensor(block)) for block in blocks]
        try:
            self.rule = self.maker(list(self.params))
        except Exception as refusal:
            for param in self.params:  # A vector becomes one row, as in rlopt's own Muon.
                param.data = torch.atleast_2d(param.data)
            if any(words in str(refusal) for words in WANTS_GROUPS):
                self.rule = self.maker([{"params": list(self.params), "use_muon": True}])
            else:
                self.rule = self.maker(list(self.params))

    def _refuse_other_needs(self) -> None:
        if not hasattr(self.rule, "param_groups"):
            got = type(self.rule).__name__
            raise UserError(f"--opt: {self.__name__} must return a PyTorch optimizer, not {got}")
        for name, parameter in inspect.signature(self.rule.step).parameters.items():
            is_named = parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            if name == "hessian" or (is_named and parameter.default is parameter.empty):
                raise needs_more(self.__name__, f"a {name} in each step")

    def _refuse_if_idle(self, point: Vector, grad: Vector, theta: Vector) -> None:
        """A rule for one kind of layer, such as LoRA's pairs, passes over any other in silence."""
        should_move = self.lr * abs(grad).max() > VISIBLE_STEP
        keeps_state = any(getattr(self.rule, "state", {}).values())
        if should_move and not keeps_state and np.array_equal(point, theta):
            self.idle_steps += 1
        if self.idle_steps == MOST_IDLE_STEPS:
            raise UserError(
                f"--opt: {self.__name__} ignores parameters of the shapes {self.shapes}: in "
                f"{MOST_IDLE_STEPS} steps it has neither moved them nor kept any state for them"
            )

    def _seed_its_generators(self, stand_in: Any) -> None:
        """The run has seeded the stand-in's NumPy and Python generators, so those are kept."""
        for name, value in vars(self.rule).items():
            if isinstance(value, np.random.Generator | np.random.RandomState | random.Random):
                setattr(self.rule, name, getattr(stand_in, name, value))
            elif isinstance(value, sys.modules["torch"].Generator):
                value.manual_seed(int(self.rng.integers(2**31)))

    def _stepped(self, point: Vector, factor: float) -> Vector:
        """Take the rule's step, with each of its rates multiplied by `factor` meanwhile."""
        if factor == 1:
            self.rule.step()
            return self._read()
        groups = [group for group in self.rule.param_groups if group.get("lr") is not None]
        rates = [group["lr"] for group in groups]
        for group, rate in zip(groups, rates):
            group["lr"] = rate * factor
        self.rule.step()
        for group, rate in zip(groups, rates):
            if group["lr"] == rate * factor or not factor:
                group["lr"] = rate
            else:  # The rule has changed its own rate, and that change is kept.
                group["lr"] = group["lr"] / factor
        if not groups:  # It has no rate, so its whole step is scaled.
            return point + factor * (self._read() - point)
        return self._read()

    def _write(self, theta: Vector) -> None:
        for param, block in zip(self.params, self.blocks(theta)):
            param.data.numpy()[...] = block

    def _read(self) -> Vector:
        return flattened([param.data.numpy() for param in self.params])


def has_modes(rule: Any) -> bool:
    """Say whether a rule, or its class, has `train()` and `eval()`, as schedule-free ones do."""
    return callable(getattr(rule, "train", None)) and callable(getattr(rule, "eval", None))


def is_torch_class(source: Any) -> bool:
    kind = source.func if isinstance(source, functools.partial) else source
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(kind, type) and issubclass(kind, torch.optim.Optimizer)


class _TorchSettings:
    """In this context PyTorch is seeded, makes tensors of one precision, and adds up in one order.

    Afterwards the caller has their own settings back. Without a seed, the generator is left alone.
    """

    def __init__(self, seed: int | None, precision: str, size: int) -> None:
        self.torch: Any = sys.modules.get("torch") or importlib.import_module("torch")
        self.seed = seed
        self.precision = precision
        self.threads = self.torch.get_num_threads() if size >= LARGE else 1

    def __enter__(self) -> Any:
        torch = self.torch
        self.dtype = torch.get_default_dtype()
        torch.set_default_dtype(getattr(torch, self.precision))
        if self.seed is not None:
            self.generator_state = torch.default_generator.get_state()
            torch.default_generator.manual_seed(self.seed)
        if self.threads > 1:
            torch.set_num_threads(1)
        return torch

    def __exit__(self, *_: object) -> None:
        self.torch.set_default_dtype(self.dtype)
        if self.seed is not None:
            self.torch.default_generator.set_state(self.generator_state)
        if self.threads > 1:
            self.torch.set_num_threads(self.threads)
