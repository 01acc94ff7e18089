"""Read from a guest's signature what it takes, and what a comparison should tune."""

import contextlib
import functools
import inspect
import numbers
import sys
from collections.abc import Mapping
from typing import Any

from rlopt.errors import UserError
from rlopt.guests.torch_rule import has_modes, is_torch_class
from rlopt.optimizers import Adam, Momentum, Optimizer

REQUIRED = inspect.Parameter.empty
RATES = ("lr", "learning_rate")
BETAS = ("beta1", "beta2", "beta3")  # Each of these stands for one number of a rule's `betas`.

# A guest's argument is tuned over the range of this argument of this rule of rlopt's.
COUNTERPARTS: dict[str, tuple[type[Optimizer], str]] = {
    "beta1": (Adam, "beta1"),
    "beta2": (Adam, "beta2"),
    "b1": (Adam, "beta1"),
    "b2": (Adam, "beta2"),
    "momentum": (Momentum, "beta"),
    "eps": (Adam, "eps"),
}
SCHEDULE_FREE_BETA1 = (0.5, 0.98, "decay")  # These rules divide by it.


def defaults_of(maker: Any) -> dict[str, Any]:
    """Return each keyword's default, or REQUIRED. A class's `**kwargs` lead on to its parent's."""
    if isinstance(maker, functools.partial):
        unbound = list(defaults_of(maker.func).items())[len(maker.args) :]
        return dict(unbound) | maker.keywords
    functions = [maker]
    if isinstance(maker, type):
        parents = [kind for kind in maker.__mro__[1:] if "__init__" in vars(kind)]
        functions += [kind for kind in parents if kind.__name__ not in ("Optimizer", "object")]
    defaults: dict[str, Any] = {}
    for function in functions:
        parameters = _parameters(function)
        for parameter in parameters:
            is_named = parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            is_passed_on = function is maker or parameter.default is not REQUIRED
            if is_named and is_passed_on:
                defaults.setdefault(parameter.name, parameter.default)
        if not _is_open(function):
            break
    return defaults


def takes_parameters(source: Any) -> bool:
    """Say whether this is a PyTorch rule: a class, or a function of the parameters alone."""
    if is_torch_class(source):
        return True
    defaults = defaults_of(source)
    needed = [name for name in defaults if defaults[name] is REQUIRED and name not in RATES]
    if len(needed) != 1 or needed[0] != next(iter(defaults)):
        return False
    if isinstance(source, type):  # Some wrappers do not inherit from PyTorch's class.
        return "torch" in sys.modules and hasattr(source, "zero_grad")
    may_be_torchs = "torch" in sys.modules and not takes_a_learning_rate(source)
    return needed == ["params"] or (may_be_torchs and needed != ["theta"])


def takes_a_learning_rate(source: Any) -> bool:
    """Say whether this is a function that names its rate as Optax's factories do."""
    is_optaxs = str(getattr(unwrapped(source), "__module__", "")).startswith("optax.")
    defaults = defaults_of(source)
    if "learning_rate" not in defaults or isinstance(source, type):
        return is_optaxs
    return "optax" in sys.modules or defaults["learning_rate"] is REQUIRED


def keywords_of(source: Any) -> dict[str, Any]:
    """Return the defaults of all that --opt-args can set, with `betas` also number by number."""
    defaults = defaults_of(source) if callable(source) else {}
    if defaults and takes_parameters(source):
        defaults.pop(next(iter(defaults), ""), None)
    if isinstance(defaults.get("betas"), tuple | list):
        defaults = dict(zip(BETAS, defaults["betas"])) | defaults
    return {name: default for name, default in defaults.items() if name not in RATES}


def checked(source: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments as the rule takes them, or refuse those that it would not."""
    keywords = keywords_of(source)
    name = name_of(source)
    for key in arguments:
        if key in RATES:
            raise UserError(f"--opt-args cannot set {key}: use --lr")
        if key not in keywords and not _reads(source, key):
            listed = ", ".join(keywords) or "no arguments"
            raise UserError(f"--opt-args: {name} has no {key}. It takes {listed}.")
    missing = [key for key in keywords if keywords[key] is REQUIRED and key not in arguments]
    if missing:
        raise UserError(f"--opt: {name} needs a value for {', '.join(missing)}, in --opt-args")

    passed = {
        key: tuple(value) if isinstance(value, list) and type(keywords.get(key)) is tuple else value
        for key, value in arguments.items()
    }
    own = defaults_of(source)
    for index, key in enumerate(BETAS):
        if key in passed and key in keywords and key not in own:
            betas = list(passed.get("betas", own["betas"]))
            betas[index] = passed.pop(key)
            passed["betas"] = tuple(betas)
    return passed


def usual_ranges(source: Any) -> dict[str, Any]:
    """Return the ranges of rlopt's own rules, for those of a guest's arguments that they share."""
    keywords = keywords_of(source)
    rule = unwrapped(source)
    is_schedule_free = has_modes(rule) or "schedule_free" in name_of(source)
    ranges = {}
    for name, (ours, our_name) in COUNTERPARTS.items():
        span = ours.search[our_name]
        default = keywords.get(name, REQUIRED)
        is_a_number = isinstance(default, numbers.Real) and not isinstance(default, bool)
        if is_a_number or (default is None and name == "momentum"):
            is_first = name in ("beta1", "b1", "momentum")
            ranges[name] = SCHEDULE_FREE_BETA1 if is_first and is_schedule_free else span
    return ranges


def unwrapped(source: Any) -> Any:
    return source.func if isinstance(source, functools.partial) else source


def name_of(source: Any) -> str:
    return getattr(unwrapped(source), "__name__", type(source).__name__)


def _parameters(function: Any) -> list[inspect.Parameter]:
    with contextlib.suppress(TypeError, ValueError):
        return list(_signature(function).parameters.values())
    return []


@functools.lru_cache(64)
def _signature(function: Any) -> inspect.Signature:
    return inspect.signature(function)


def _is_open(function: Any) -> bool:
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in _parameters(function))


def _reads(source: Any, key: str) -> bool:
    """Say whether a rule may find a use for this among its `**kwargs`.

    Many classes take any keyword and drop it, so a misspelt one would pass in silence.
    """
    rule = unwrapped(source)
    if not (_is_open(rule) and isinstance(rule, type)):
        return _is_open(rule)
    for kind in rule.__mro__[:-1]:
        try:
            text = inspect.getsource(kind)
        except (OSError, TypeError):
            return True
        if f"'{key}'" in text or f'"{key}"' in text:
            return True
    return False
