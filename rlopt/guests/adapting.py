"""Recognize another library's optimizer, and put it behind rlopt's interface."""

import contextlib
import functools
import inspect
import numbers
import sys
from collections.abc import Callable, Mapping
from typing import Any

from rlopt.errors import UserError, is_users, reraise
from rlopt.guests import signatures
from rlopt.guests.guest import Guest, needs_more
from rlopt.guests.optax_rule import OptaxRule, is_transformation, scaled
from rlopt.guests.torch_rule import TorchRule, is_torch_class
from rlopt.optimizers import Optimizer

WRAPPED = ("optimizer", "base_optimizer", "inner", "opt")  # what wrappers call the rule inside


def adapted(source: Any, arguments: Mapping[str, Any], lr: float | None) -> Guest | None:
    """Return a new adapter, or None if the source does not look like a guest.

    A factory that takes `lr` may return anything, so `of_a_factory` is for when that is known.
    """
    if is_torch_class(type(source)):
        name = type(source).__name__
        raise UserError(
            f"opt: this {name} is tied to other parameters: pass its class or a factory"
        )
    if is_transformation(source):
        if arguments:
            raise UserError("--opt-args: a transformation that is already built takes none")
        return _scaled_by_lr("the transformation", source, lr)
    if _is_torchs(source) and next(iter(signatures.defaults_of(source)), "") not in arguments:
        return _of_torch(source, arguments, lr)
    if _is_a_factory(source):
        return of_a_factory(source, arguments, lr)
    return None


def of_a_factory(factory: Any, arguments: Mapping[str, Any], lr: float | None) -> Guest | None:
    """Return an adapter for what an Optax factory makes, or None if it makes something else."""
    name = signatures.name_of(factory)
    _refuse_a_wrapper(factory, arguments)
    maker = functools.partial(factory, **signatures.checked(factory, arguments))
    keyword, rate = _rate(factory, lr)
    try:
        made = _at_rate(maker, keyword, rate) if keyword else maker()
    except Exception as error:
        reraise(f"--opt: {name}", error)
    if not is_transformation(made):
        return None
    if not keyword and name.startswith("scale_by_"):
        raise UserError(
            f"--opt: {name} is only part of a rule, and would step the wrong way: write a function "
            "that chains it with optax.scale_by_learning_rate, and name that"
        )
    if not keyword:
        return _scaled_by_lr(name, made, lr)
    return OptaxRule(name, functools.partial(_at_rate, maker, keyword), rate)


def is_guest(source: Any) -> bool:
    """Say whether a source is, or looks like the maker of, another library's rule."""
    return is_transformation(source) or _is_torchs(source) or _is_a_factory(source)


def is_a_librarys_rule(source: Any) -> bool:
    """Say whether this is a guest that comes from an installed package, and not a user's file."""
    module = sys.modules.get(getattr(source, "__module__", None) or "")
    file = getattr(module, "__file__", None)
    return file is not None and not is_users(file) and is_guest(source)


def _is_torchs(source: Any) -> bool:
    return _is_a_maker(source) and signatures.takes_parameters(source)


def _is_a_factory(source: Any) -> bool:
    is_like_optaxs = _is_a_maker(source) and signatures.takes_a_learning_rate(source)
    return is_like_optaxs and not _is_a_step(source)


def _is_a_maker(source: Any) -> bool:
    """Say whether this is a class or a function that may make a guest, as ours never do."""
    maker = signatures.unwrapped(source)
    if isinstance(maker, type):
        return not issubclass(maker, Optimizer)
    return inspect.isroutine(maker)


def _of_torch(source: Any, arguments: Mapping[str, Any], lr: float | None) -> Guest:
    name = signatures.name_of(source)
    _refuse_a_wrapper(source, arguments)
    if "model" in signatures.defaults_of(source):
        raise needs_more(name, "a torch.nn.Module")
    keywords = signatures.checked(source, arguments)
    keyword, rate = _rate(source, lr)
    if keyword:
        keywords[keyword] = rate
    maker = functools.partial(source, **keywords)
    built_at = rate if keyword else 1.0
    if is_torch_class(source) and not hasattr(signatures.unwrapped(source).step, "hooked"):
        # PyTorch wraps a class's `step` on first use. Later on, that would look like an edit.
        with contextlib.suppress(UserError):
            TorchRule(name, maker, built_at, rate).shapes = [(2, 2)]
    return TorchRule(name, maker, built_at, rate)


def _rate(source: Any, lr: float | None) -> tuple[str | None, float]:
    """Return the keyword by which a rule takes its rate, and that rate.

    If it takes none, or has a schedule of its own, `lr` is a factor on its steps.
    """
    defaults = signatures.defaults_of(source)
    keyword = next((name for name in signatures.RATES if name in defaults), None)
    default = defaults.get(keyword or "")
    has_a_schedule = callable(default) and default is not signatures.REQUIRED
    if keyword is None or has_a_schedule:
        return None, 1.0 if lr is None else lr
    if lr is None:
        lr = float(default) if isinstance(default, numbers.Real) else Optimizer.lr
    return keyword, lr


def _at_rate(maker: Callable[..., Any], keyword: str, rate: Any) -> Any:
    return maker(**{keyword: rate})


def _scaled_by_lr(name: str, transformation: Any, lr: float | None) -> Guest:
    return OptaxRule(name, functools.partial(scaled, transformation), 1.0 if lr is None else lr)


def _is_a_step(function: Any) -> bool:
    """Say whether a function begins with two required arguments, as `rule(theta, grad)` does."""
    first_two = list(signatures.defaults_of(function).items())[:2]
    needed = [name for name, default in first_two if default is signatures.REQUIRED]
    return len(needed) == 2 and not {*signatures.RATES, *WRAPPED} & set(needed)


def _refuse_a_wrapper(source: Any, arguments: Mapping[str, Any]) -> None:
    for key, default in signatures.defaults_of(source).items():
        if key in WRAPPED and default is signatures.REQUIRED and key not in arguments:
            raise UserError(
                f"--opt: {signatures.name_of(source)} wraps another optimizer: write a function "
                "that builds the two, and name that"
            )
