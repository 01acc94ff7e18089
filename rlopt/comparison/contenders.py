"""Who takes part: from what the user wrote to labelled optimizers with the values they name."""

import contextlib
import functools
import inspect
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rlopt.comparison import space
from rlopt.comparison.config import MAX_CONTENDERS
from rlopt.errors import UserError
from rlopt.guests.adapting import is_guest
from rlopt.guests.optax_rule import is_transformation
from rlopt.guests.signatures import keywords_of
from rlopt.optimizers import Optimizer
from rlopt.settings import flag
from rlopt.settings.arguments import is_maker, pairs, parameters
from rlopt.settings.config import NAMES, Config
from rlopt.settings.parts import find, label_of, name_of
from rlopt.settings.setup import Setup
from rlopt.settings.sources import overlaid

MAX_LABEL = 120  # characters
OF_THE_TASK = ("env", "env_args", "max_episode_steps", "episodes", "steps", "seed", "opt")
WHOLE_SCALES = {"linear": "whole", "log": "whole-log"}


@dataclass
class Contender:
    label: str
    opt: Any  # a name, or a class, function or object
    named: dict[str, Any]  # arguments and settings, each with a fixed value or a range
    facet: dict[str, Any] = field(default_factory=dict)  # those of them that came from --vary
    family: str = ""  # its label before --vary

    @functools.cached_property
    def takes(self) -> Mapping[str, inspect.Parameter]:
        rule = _rule(self.opt)[1]
        if not is_guest(rule):
            return parameters(rule)
        return {
            name: inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
            for name, default in keywords_of(rule).items()
        }

    @property
    def ranges(self) -> space.Space:
        """Return the ranges among its values, as they were written."""
        spans = {key: space.written(key, value) for key, value in self.named.items()}
        return {key: span for key, span in spans.items() if span}

    def setup(self, task: dict[str, Any], shared: dict[str, Any]) -> Setup:
        """Its own values win over the `shared` ones, and those over what the `task` comes with.

        A range stands at its middle, once both of its ends have been checked.
        """
        spans = self.checked_ranges(task, shared)
        return self._setup_at(space.values_at(spans, [0.5] * len(spans)), task, shared)

    def checked_ranges(self, task: dict[str, Any], shared: dict[str, Any]) -> space.Space:
        """Return its ranges, with a scale of whole numbers for whatever takes no others."""
        spans = self.ranges
        lows = {key: _plain(low) for key, (low, _, _) in spans.items()}
        for key, (low, high, scale) in spans.items():
            for end in low, high:
                self._setup_at(lows | {key: _plain(end)}, task, shared)
            if scale in WHOLE_SCALES and low.is_integer() and high.is_integer():
                default = getattr(self.takes.get(key), "default", None)
                counts_something = type(default) is int and default > 1
                try:
                    self._setup_at(lows | {key: low + 0.5}, task, shared)
                except UserError:
                    counts_something = True
                if counts_something:
                    spans[key] = [low, high, WHOLE_SCALES[scale]]
        return spans

    def _setup_at(
        self, values: Mapping[str, Any], task: dict[str, Any], shared: dict[str, Any]
    ) -> Setup:
        """Return its setup with these values in place of its ranges."""
        named = {**self.named, **values}
        of_a_run = {"lr", *(Config.__dataclass_fields__.keys() - self.takes.keys())}
        run = {key: value for key, value in named.items() if key in of_a_run}
        for key in run.keys() & set(OF_THE_TASK):
            raise UserError(f"{self.label}: {flag(key)} cannot be set for one contender")
        run = {k: None if v == "none" and k not in NAMES else v for k, v in run.items()}
        settings = _stacked(task, shared, run | {"opt": self.opt})
        for key in (key for key in named if key not in run):
            others = {} if key in self.takes else Setup.of(settings, NAMES.keys() - {"opt"}).sources
            owner = next((name for name in others if key in parameters(others[name])), "opt")
            settings = overlaid(settings, {f"{owner}_args": {key: named[key]}})
        if "lr" in self.takes and self.takes["lr"].default is inspect.Parameter.empty:
            settings = {"lr": Optimizer.lr} | settings  # it needs one before tuning finds one
        return Setup.of(settings)


def _plain(number: float) -> float:
    return int(number) if number.is_integer() else number


def _rule(opt: Any) -> tuple[str, Any]:
    """An optimizer's short name, and its class or function."""
    if isinstance(opt, str):
        name, opt = find("opt", opt, {})
        return label_of(name), opt if is_maker(opt) or is_transformation(opt) else type(opt)
    if is_transformation(opt):
        return "transformation", opt
    maker = opt if is_maker(opt) else type(opt)
    return label_of(name_of("opt", getattr(maker, "func", maker))), maker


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
        keywords = dict(getattr(opt, "keywords", {}))
        if is_guest(opt) and "learning_rate" in keywords:  # It is a number, or Optax's schedule.
            rate = keywords.pop("learning_rate")
            keywords |= {} if callable(rate) else {"lr": rate}
        return keywords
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


def matching(name: str, labels: Sequence[str]) -> list[str]:
    """Return the label that is this name, or else those of which it is the first word."""
    if name in labels:
        return [name]
    return [label for label in labels if label.split(" ")[0] == name]


def label_for(name: str, contenders: Sequence[Contender]) -> str:
    """Return the label of the contender that --against names: by its label, or as --opts does."""
    labels = [contender.label for contender in contenders]
    found = matching(name, labels)
    if not found:
        with contextlib.suppress(UserError):
            found = matching(contenders_from([name])[0].label, labels)
    if len(found) != 1:
        raise UserError(f"--against: {name} must be one of the contenders: {', '.join(labels)}")
    return found[0]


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
