"""Make a new part from its source, which is a class, a factory, a function or an object."""

import copy
import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from rlopt.errors import UserError, reraise
from rlopt.guests import adapting
from rlopt.guests.optax_rule import is_transformation
from rlopt.inspection.fingerprints import fingerprint
from rlopt.optimizers import Optimizer, Vector
from rlopt.settings.arguments import is_maker, pairs, parameters, words_of


def make(setting: str, source: Any, arguments: Mapping[str, Any], **offered: Any) -> Any:
    """Return a new part.

    A class or a factory gets its arguments, and those of `offered` that it names. A function that
    needs more than that, such as the observations, is the part itself. An object is copied.
    """
    if not is_maker(source):
        return _copy(setting, source, arguments)
    takes = parameters(source)
    keywords = {name: value for name, value in offered.items() if name in takes}
    if arguments:
        keywords |= copy.deepcopy(arguments)
    if not isinstance(source, type) and _needs_more(source, keywords):
        return functools.partial(source, **keywords)
    try:
        return source(**keywords)
    except (Exception, SystemExit) as error:
        name = getattr(source, "__name__", "the factory")
        came_from_inside = len(inspect.trace(0)) > 1
        if came_from_inside or not isinstance(error, TypeError):
            reraise(f"--{setting}: {name}", error)
        own = [key for key in takes if key not in offered or key == "lr"]
        listed = ", ".join(own) or "no arguments"
        raise UserError(f"--{setting}-args: {error}. {name} takes {listed}.") from error


def make_optimizer(source: Any, arguments: Mapping[str, Any], lr: float | None) -> Optimizer:
    """Return a new optimizer. Without `lr`, it has its own default rate."""
    if guest := adapting.adapted(source, arguments, lr):
        return guest
    if lr is None and isinstance(source, type) and "__init__" not in vars(source):
        lr = vars(source).get("lr")  # An __init__ inherited from a dataclass would not see this.
    takes_lr = any(
        parameter.name == "lr" or parameter.kind is parameter.VAR_KEYWORD
        for parameter in parameters(source).values()
    )
    if takes_lr and lr is not None:
        arguments = {**arguments, "lr": lr}

    optimizer = make("opt", source, arguments)
    if is_transformation(optimizer):
        own = {name: value for name, value in arguments.items() if name != "lr"}
        optimizer = adapting.of_a_factory(source, own, lr)
    if isinstance(optimizer, functools.partial):
        optimizer = Rule(optimizer, lr)
    elif lr is not None and not takes_lr and hasattr(optimizer, "__dict__"):
        optimizer.lr = lr
    if any(getattr(optimizer, name, None) is None for name in ("step", "lr", "__dict__")):
        raise UserError(
            f"--opt: {type(optimizer).__name__} needs step and lr. Subclass rlopt.Optimizer, "
            "and call super().__init__(lr) from any __init__ of your own."
        )
    return optimizer


def arguments_of(part: Any) -> dict[str, Any] | None:
    """Return the arguments that make an object in the same state, or None if none do."""
    try:
        names = [name for name in parameters(type(part)) if hasattr(part, name)]
        arguments = pairs(words_of({name: getattr(part, name) for name in names}))
        again = type(part)(**copy.deepcopy(arguments))
        if "lr" not in arguments and hasattr(part, "lr"):
            again.lr = part.lr
            arguments["lr"] = part.lr
        return arguments if fingerprint(again) == fingerprint(part) else None
    except Exception:
        return None


class Rule(Optimizer):
    """This wraps an optimizer that is one function of `theta`, `grad` and perhaps `lr`."""

    def __init__(self, rule: Callable[..., Vector], lr: float | None) -> None:
        declared = parameters(rule).get("lr")
        if lr is None and declared and declared.default is not declared.empty:
            lr = declared.default
        super().__init__(lr)
        self.rule = rule
        self.takes_lr = declared is not None

    def step(self, theta: Vector, grad: Vector) -> Vector:
        if self.takes_lr:
            return self.rule(theta, grad, lr=self.lr)
        return self.rule(theta, grad)


def _needs_more(function: Any, keywords: Mapping[str, Any]) -> bool:
    """Say whether a function has a positional parameter with no default and no value yet."""
    for name, parameter in parameters(function).items():
        is_positional = parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        if is_positional and parameter.default is parameter.empty and name not in keywords:
            return True
    return False


def _copy(setting: str, original: Any, changes: Mapping[str, Any]) -> Any:
    try:
        part = copy.deepcopy(original)
    except TypeError as error:
        raise UserError(f"{setting}: each run needs its own copy of it, but: {error}") from error
    for name, value in changes.items():
        if not hasattr(part, name):
            raise UserError(f"--{setting}-args: a {type(part).__name__} has no {name}")
        setattr(part, name, value)
    return part
