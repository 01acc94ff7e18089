"""A run's settings with nothing left open, and the code that they name."""

import contextlib
import copy
import functools
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from rlopt.errors import UserError
from rlopt.inspection.state import ATOMS, global_generators_kept
from rlopt.optimizers import Optimizer
from rlopt.settings import parts
from rlopt.settings.arguments import is_maker, parameters, typed
from rlopt.settings.config import NAMES, PARTS, Config


@dataclass
class Setup:
    config: Config
    sources: dict[str, Any]  # for each part, the class, function or object that it is made from

    @classmethod
    def of(cls, settings: Mapping[str, Any], wanted: Collection[str] = PARTS) -> Self:
        """A part may be given as an object. Only the code of the `wanted` parts is loaded."""
        objects = {
            name: value
            for name in PARTS
            if not isinstance(value := settings.get(name), str | Path | None)
        }
        setup = cls(Config.of({**settings, **dict.fromkeys(objects)}), {})
        loaded: dict[str, Any] = {}
        for name in PARTS:
            if name in wanted:
                setup._resolve(name, objects.get(name), loaded)
        if "opt" in wanted:
            with global_generators_kept() if setup.is_own("opt") else contextlib.nullcontext():
                setup.config.lr = setup.optimizer().lr
        return setup

    def with_(self, **changes: Any) -> Self:
        """For values that need no checking, such as another seed."""
        config = object.__new__(Config)
        vars(config).update(vars(self.config), **changes)
        return type(self)(config, self.sources)

    def is_own(self, name: str) -> bool:
        """Whether this part is the user's, and not one of rlopt's."""
        return getattr(self.config, name) not in NAMES[name]

    def make(self, name: str, **offered: Any) -> Any:
        """A new part. It is also offered every setting of the run that it names."""
        arguments = getattr(self.config, f"{name}_args")
        taken = *PARTS, "batch", "episodes"  # which are what a part's own arguments are called
        settings = {key: value for key, value in vars(self.config).items() if key not in taken}
        return parts.make(name, self.sources[name], arguments, **settings | offered)

    def optimizer(self) -> Any:
        source, lr = self.sources["opt"], self.config.lr
        if lr is None and isinstance(source, type) and "__init__" not in vars(source):
            lr = vars(source).get("lr")  # which an __init__ from a dataclass would not look at
        takes = parameters(source).values()
        takes_lr = any(one.name == "lr" or one.kind is one.VAR_KEYWORD for one in takes)
        rate = {"lr": lr} if takes_lr and lr is not None else {}
        optimizer = parts.make("opt", source, self.config.opt_args | rate)
        if isinstance(optimizer, functools.partial):
            optimizer = Rule(optimizer, lr)
        elif lr is not None and not takes_lr:
            optimizer.lr = lr
        if any(getattr(optimizer, name, None) is None for name in ("step", "lr", "__dict__")):
            raise UserError(
                f"--opt: {type(optimizer).__name__} needs step and lr. Subclass rlopt.Optimizer, "
                "and call super().__init__(lr) from any __init__ of your own."
            )
        return optimizer

    def _resolve(self, setting: str, source: Any, loaded: dict[str, Any]) -> None:
        config, arguments = self.config, getattr(self.config, f"{setting}_args")
        if setting == "opt" and "lr" in arguments:
            raise UserError("--opt-args cannot set lr: use --lr")
        if source is None:
            name, source = parts.find(setting, getattr(config, setting) or self._baseline(), loaded)
        else:
            if setting != "env" and not is_maker(source):
                source, arguments = self._as_class(source, arguments)
            name = parts.name_of(setting, source)
        if name in NAMES.get(setting, ()):  # saved in full, so that they outlast a new default
            arguments = _defaults(source) | arguments
            if setting == "opt" and config.lr is None:
                factors = getattr(self.sources.get("agent"), "rate_factors", {})
                factor = factors.get(source.step_kind, (1, 1))[self._is_continuous()]
                config.lr = float(f"{source.lr * factor:.3g}")
        maker = getattr(source, "entry_point", source)
        vars(config)[f"{setting}_args"] = typed(maker, arguments, f"--{setting}-args")
        vars(config)[setting], self.sources[setting] = name, source

    def _as_class(self, part: Any, changes: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """An object that flags could make again is treated as those flags."""
        arguments = parts.arguments_of(part)
        if arguments is None:
            return part, changes
        if hasattr(part, "step"):
            lr = arguments.pop("lr", None)
            self.config.lr = lr if self.config.lr is None else self.config.lr
        return type(part), arguments | changes

    def _is_continuous(self) -> bool:
        """Whether the actions are a Box. If the environment cannot say, the run explains why."""
        source = self.sources.get("env")
        maker = getattr(source, "entry_point", source)
        arguments = getattr(source, "kwargs", {}) | self.config.env_args
        with contextlib.suppress(Exception):
            if hasattr(space := getattr(maker, "action_space", None), "shape"):
                return hasattr(space, "low")
            is_stock = maker.__module__.startswith("gymnasium.envs.")
            is_stock &= ATOMS.issuperset(map(type, arguments.values()))
            return (_stock_has_a_box if is_stock else _has_a_box)(maker, **arguments)
        return False

    def _baseline(self) -> str:
        usual = "leave-one-out" if self.config.batch > 1 else "running"
        return getattr(self.sources["agent"], "default_baseline", usual)


def _has_a_box(maker: Any, **arguments: Any) -> bool:
    with global_generators_kept():
        env = maker(**copy.deepcopy(arguments))
        env.close()
    return hasattr(env.action_space, "low")


_stock_has_a_box = functools.lru_cache(_has_a_box)


def _defaults(maker: Any) -> dict[str, Any]:
    return {
        name: one.default
        for name, one in parameters(maker).items()
        if isinstance(one.default, int | float | str) and name not in Config.__dataclass_fields__
    }


class Rule(Optimizer):
    """An optimizer written as one function: `rule(theta, grad)` or `rule(theta, grad, lr)`."""

    def __init__(self, rule: Any, lr: float | None) -> None:
        rate = parameters(rule).get("lr")
        super().__init__(
            lr if lr is not None or not rate or rate.default is rate.empty else rate.default
        )
        self.rule, self.takes_lr = rule, bool(rate)

    def step(self, theta: Any, grad: Any) -> Any:
        return self.rule(theta, grad, **{"lr": self.lr} if self.takes_lr else {})
