"""Who takes part: from what the user wrote to labelled optimizers with the values they name."""

import contextlib
import functools
import inspect
import itertools
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rlopt.comparison.config import MAX_CONTENDERS
from rlopt.errors import UserError
from rlopt.optimizers import Optimizer
from rlopt.settings import flag
from rlopt.settings.arguments import is_maker, pairs, parameters
from rlopt.settings.config import NAMES, Config
from rlopt.settings.parts import find, name_of, short_name
from rlopt.settings.setup import Setup
from rlopt.settings.sources import overlaid

MAX_LABEL = 120  # characters
OF_THE_TASK = ("env", "env_args", "max_episode_steps", "episodes", "steps", "seed", "opt")


@dataclass
class Contender:
    label: str
    opt: Any  # a name, or a class, function or object
    named: dict[str, Any]  # arguments and settings, all of which are fixed
    facet: dict[str, Any] = field(default_factory=dict)  # those of them that came from --vary
    family: str = ""  # its label before --vary

    @functools.cached_property
    def takes(self) -> Mapping[str, inspect.Parameter]:
        return parameters(_rule(self.opt)[1])

    def setup(self, task: dict[str, Any], shared: dict[str, Any]) -> Setup:
        """Its own values win over the `shared` ones, and those over what the `task` comes with."""
        of_a_run = {"lr", *(Config.__dataclass_fields__.keys() - self.takes.keys())}
        run = {key: value for key, value in self.named.items() if key in of_a_run}
        for key in run.keys() & set(OF_THE_TASK):
            raise UserError(f"{self.label}: {flag(key)} cannot be set for one contender")
        run = {k: None if v == "none" and k not in NAMES else v for k, v in run.items()}
        settings = _stacked(task, shared, run | {"opt": self.opt})
        for key in (key for key in self.named if key not in run):
            others = {} if key in self.takes else Setup.of(settings, NAMES.keys() - {"opt"}).sources
            owner = next((name for name in others if key in parameters(others[name])), "opt")
            settings = overlaid(settings, {f"{owner}_args": {key: self.named[key]}})
        if "lr" in self.takes and self.takes["lr"].default is inspect.Parameter.empty:
            settings = {"lr": Optimizer.lr} | settings  # it needs one before tuning finds one
        return Setup.of(settings)


def _rule(opt: Any) -> tuple[str, Any]:
    """An optimizer's short name, and its class or function."""
    if isinstance(opt, str):
        name, opt = find("opt", opt, {})
        return short_name(name), opt if is_maker(opt) else type(opt)
    maker = opt if is_maker(opt) else type(opt)
    return short_name(name_of("opt", getattr(maker, "func", maker))), maker


def _stacked(task: dict[str, Any], shared: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """A rate and arguments that were given for everyone hold for any optimizer."""
    kept = {key: shared[key] for key in ("lr", "opt_args") if key in shared.keys() - own.keys()}
    return overlaid(overlaid(task, shared), kept | own)


def contenders_from(opts: Any, one_rate: bool = False) -> list[Contender]:
    """With `one_rate` for everyone, the rate that an object was made with does not count."""
    contenders = []
    for label, opt in opts.items() if isinstance(opts, Mapping) else ((None, opt) for opt in opts):
        if isinstance(opt, str | Path):
            opt, *words = re.split(r"[,:\s]\s*(?=[\w-]+=)", str(opt).strip())
            labels = [word[6:] for word in words if word.startswith("label=")]
            label = labels[-1] if labels and label is None else label
            try:
                named = pairs([word for word in words if not word.startswith("label=")])
            except ValueError as needed:
                raise UserError(f"--opts: {opt} must be followed by {needed}") from None
        else:
            named = {
                k: v for k, v in _non_default_values(opt).items() if not (one_rate and k == "lr")
            }
        label = _with(_rule(opt)[0], named)[:MAX_LABEL] if label in (None, "") else str(label)
        if len(label) > MAX_LABEL or not label.isprintable():
            raise UserError(
                f"a label must be one line of at most {MAX_LABEL} characters: {label!r}"
            )
        contenders.append(Contender(label, opt, named))
    return _with_unique_labels(contenders)


def _non_default_values(opt: Any) -> dict[str, Any]:
    """The values in which an object differs from one made without arguments."""
    if is_maker(opt):
        return dict(getattr(opt, "keywords", {}))
    usual = {
        key: parameter.default
        for key, parameter in parameters(type(opt)).items()
        if hasattr(opt, key)
    }
    with contextlib.suppress(Exception):
        plain = type(opt)()
        usual = {key: getattr(plain, key) for key in ["lr", *usual]}
    values = {key: getattr(opt, key) for key in usual}
    return {k: v for k, v in values.items() if isinstance(v, int | float | str) and v != usual[k]}


def combined(families: list[Contender], vary: dict[str, list[Any]]) -> list[Contender]:
    """Each contender under each combination of the varied values."""
    if (count := len(families) * math.prod(map(len, vary.values()))) > MAX_CONTENDERS:
        raise UserError(f"--opts, --vary: {count:,} contenders; the limit is {MAX_CONTENDERS}")
    for contender in families:
        for key in vary.keys() & contender.named.keys():
            raise UserError(f"{contender.label} fixes {key}, which --vary is to vary")
    facets = [dict(zip(vary, values)) for values in itertools.product(*vary.values())]
    return _with_unique_labels(
        [
            Contender(
                _with(contender.label, facet),
                contender.opt,
                contender.named | facet,
                facet,
                contender.label,
            )
            for contender in families
            for facet in facets
        ]
    )


def words(values: Mapping[str, Any]) -> str:
    return " ".join(f"{key}={shown(value)}" for key, value in values.items())


def shown(value: Any) -> str:
    if callable(value):
        return getattr(value, "__name__", type(value).__name__)
    return str(value).rpartition(".py:")[2].replace(", ", ",")


def _with(name: str, values: Mapping[str, Any]) -> str:
    return f"{name} {words(values)}" if values else name


def _with_unique_labels(contenders: list[Contender]) -> list[Contender]:
    result: dict[str, Contender] = {}
    for contender in contenders:
        label, number = contender.label, 1
        while label in result:
            label = f"{contender.label} ({(number := number + 1)})"
        result[label] = replace(contender, label=label)
    return list(result.values())
