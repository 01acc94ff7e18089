"""Read from any optimizer what the page shows of it: its β, its state and its equations."""

import functools
import inspect
import numbers
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from agents.episodes import Array
from rlopt.guests.guest import Guest
from rlopt.guests.optax_rule import OptaxRule
from rlopt.guests.signatures import keywords_of, unwrapped
from rlopt.guests.torch_rule import TorchRule
from rlopt.optimizers import Adam, Momentum, Nesterov, Optimizer
from rlopt.settings.arguments import parameters
from rlopt.settings.making import Rule
from rlopt.settings.setup import Setup

State = dict[str, Array]  # each variable's numbers, flat

NAMES_FOR_BETA = ("beta1", "b1", "momentum", "beta")  # The first that a rule takes is its β.
SIGNS = {
    "<-": "←",
    "theta": "θ",
    "beta1": "β₁",
    "beta2": "β₂",
    "beta3": "β₃",
    "beta": "β",
    "delta": "δ",
    "grad": "g",
    "eps": "ε",
    "m_hat": "m\u0302",
    "v_hat": "v\u0302",
    "sqrt": "√",
}


@dataclass
class UncorrectedAdam(Adam):
    """This is Adam without its bias correction.

        m     <- beta1 * m + (1 - beta1) * grad
        v     <- beta2 * v + (1 - beta2) * grad^2
        theta <- theta + lr * m / (sqrt(v) + eps)

    It is Adam's own code, with a count of steps so high that 1 - beta^t is exactly 1.
    """

    t: int = field(default=10**9, init=False)


class Beta(NamedTuple):
    name: str  # as the rule's constructor knows it
    default: float


@functools.cache
def beta_of(opt: str) -> Beta | None:
    """Return the argument that sets how long this rule's memory is, if it has one."""
    setup = Setup.of({"opt": opt}, ["opt"])
    source = setup.sources["opt"]
    optimizer = setup.optimizer()
    if isinstance(optimizer, Guest):
        defaults = keywords_of(source)
    else:
        takes = parameters(source)
        defaults = {name: getattr(optimizer, name, takes[name].default) for name in takes}
    for name in NAMES_FOR_BETA:
        default = defaults.get(name, "")
        if default is None:  # Optax writes "no momentum" so.
            return Beta(name, 0.0)
        if isinstance(default, numbers.Real) and not isinstance(default, bool):
            return Beta(name, float(default))
    return None


def state_of(optimizer: Optimizer) -> State:
    """Return a copy of all the numbers that a rule carries from one step to the next."""
    if isinstance(optimizer, TorchRule):
        held = optimizer.rule.state.get(optimizer.params[0], {})
    elif isinstance(optimizer, OptaxRule):
        held = optimizer.state
    else:
        settings = _settings_of(type(optimizer))
        held = {name: value for name, value in vars(optimizer).items() if name not in settings}
    state: State = {}
    for name, values in _variables("state", held):
        while name in state:
            name += "′"
        state[name] = values
    return state


def equations_of(optimizer: Optimizer) -> list[str]:
    """Return the equations in a rule's docstring, or else its first line."""
    if isinstance(optimizer, Guest):
        return ["as its own library defines it"]
    author = unwrapped(optimizer.rule) if isinstance(optimizer, Rule) else type(optimizer)
    lines = inspect.cleandoc(author.__doc__ or "").splitlines()
    if author is Nesterov:  # Its docstring has only what it adds to momentum.
        lines += inspect.cleandoc(Momentum.__doc__ or "").splitlines()
    equations = []
    for line in lines:
        if "<-" in line or "taken at" in line:
            # A wide gap comes before a second equation, or before a remark in brackets.
            parts = re.split(r" {3,}(?=[\w(])", line.strip())
            equations += [in_signs(part) for part in parts if not part.startswith("(")]
    return equations or lines[:1]


def in_signs(text: str) -> str:
    """Return code as mathematics, such as "β·δ" for "beta * delta"."""
    text = " ".join(text.split())
    text = re.sub(r"<-|\w+", lambda word: SIGNS.get(word[0], word[0]), text)
    return text.replace("^2", "²").replace("^t", "ᵗ").replace(" * ", "·").replace(" - ", " − ")


def _settings_of(kind: type) -> set[str]:
    """Return the names of the attributes that are a rule's settings, and not its state."""
    unused = ["t"] if kind is UncorrectedAdam else []
    return {"lr", "shapes", *parameters(kind), *unused}


def _variables(name: str, held: Any) -> Iterator[tuple[str, Array]]:
    """Find the numbers and the arrays in a nest of containers, each with the nearest name."""
    if isinstance(held, np.ndarray):
        if held.dtype.kind in "iuf":
            yield name, held.astype(float).ravel()
    elif hasattr(held, "_asdict"):
        yield from _variables(name, held._asdict())
    elif isinstance(held, Mapping):
        for key, value in held.items():
            yield from _variables(str(key), value)
    elif isinstance(held, list | tuple):
        for value in held:
            yield from _variables(name, value)
    elif isinstance(held, numbers.Real) and not isinstance(held, bool):
        yield name, np.array([held], float)
    elif re.search("int|float", str(getattr(held, "dtype", ""))):  # another library's array
        yield name, np.array(held.tolist(), float).ravel()
