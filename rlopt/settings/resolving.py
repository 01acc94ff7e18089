"""Find the code that the user's settings name, and choose the settings that they left open."""

import contextlib
import copy
import functools
from collections.abc import Collection, Mapping
from types import ModuleType
from typing import Any

from rlopt.errors import UserError
from rlopt.inspection.state import ATOMS, global_generators_kept
from rlopt.settings import making, parts
from rlopt.settings.arguments import is_maker, parameters, typed
from rlopt.settings.config import NAMES, PARTS, Config

PATIENCE_EPISODES = 320  # A stopping rule must hold for this many episodes' worth of updates,
LEAST_PATIENCE = 10  # and for at least this many updates.


def resolve(
    asked: Config, objects: Mapping[str, Any], wanted: Collection[str]
) -> tuple[Config, dict[str, Any]]:
    """Return the resolved settings, and the source of each `wanted` part. `asked` stays as it is.

    `objects` holds the parts that were given from Python, and not by a name.
    """
    config = asked.with_(patience=asked.patience or usual_patience(asked.batch))
    sources: dict[str, Any] = {}
    loaded: dict[str, ModuleType] = {}
    if "lr" in asked.opt_args:
        raise UserError("--opt-args cannot set lr: use --lr")

    for part in (part for part in PARTS if part in wanted):
        arguments = asked.arguments(part)
        if part in objects:
            source = objects[part]
            own_arguments = _arguments_that_remake(part, source)
            if own_arguments is not None:  # Such an object is treated as those flags would be.
                if part == "opt":
                    own_lr = own_arguments.pop("lr", None)
                    config.lr = own_lr if asked.lr is None else asked.lr
                source = type(source)
                arguments = own_arguments | arguments
            name = parts.name_of(part, source)
        else:
            name = getattr(asked, part) or usual_baseline(sources["agent"], asked.batch)
            name, source = parts.find(part, name, loaded)

        if name in NAMES.get(part, ()):  # These are saved in full, to outlast a new default.
            arguments = default_arguments(source) | arguments
        maker = getattr(source, "entry_point", source)
        setattr(config, part, name)
        setattr(config, f"{part}_args", typed(maker, arguments, f"--{part}-args"))
        sources[part] = source

    if "opt" in wanted:
        config.lr = _rate(config, sources)
    return config, sources


def usual_patience(batch: int) -> int:
    return max(LEAST_PATIENCE, PATIENCE_EPISODES // batch)


def usual_baseline(agent: Any, batch: int) -> str:
    """Return the learner's own default, or else one that works with a batch of this size."""
    return getattr(agent, "default_baseline", "leave-one-out" if batch > 1 else "running")


def default_arguments(maker: Any) -> dict[str, Any]:
    """Return the defaults of a part's own arguments, apart from those that are a run's settings."""
    return {
        name: parameter.default
        for name, parameter in parameters(maker).items()
        if isinstance(parameter.default, int | float | str)
        and name not in Config.__dataclass_fields__
    }


def _arguments_that_remake(part: str, source: Any) -> dict[str, Any] | None:
    """An environment is never remade: its constructor may draw a problem or open a file."""
    if part == "env" or is_maker(source):
        return None
    return making.arguments_of(source)


def _rate(config: Config, sources: Mapping[str, Any]) -> float:
    """Return the step size. Making the optimizer also shows any mistake in its arguments."""
    source = sources["opt"]
    if config.opt not in NAMES["opt"]:
        with global_generators_kept():
            return making.make_optimizer(source, config.opt_args, config.lr).lr
    lr = config.lr
    if lr is None:
        lr = float(f"{source.lr * _rate_factor(config, sources):.3g}")
    return making.make_optimizer(source, config.opt_args, lr).lr


def _rate_factor(config: Config, sources: Mapping[str, Any]) -> float:
    """Return what the learner multiplies a built-in optimizer's default rate by."""
    factors = getattr(sources.get("agent"), "rate_factors", {})
    step_kind = sources["opt"].step_kind
    if step_kind not in factors:
        return 1
    is_continuous = _has_continuous_actions(sources.get("env"), config.env_args)
    return factors[step_kind]["continuous" if is_continuous else "discrete"]


def _has_continuous_actions(source: Any, env_args: dict[str, Any]) -> bool:
    """Say whether the actions are a Box. If the environment cannot be made, the run says why."""
    maker = getattr(source, "entry_point", source)
    arguments = getattr(source, "kwargs", {}) | env_args
    with contextlib.suppress(Exception):
        declared = getattr(maker, "action_space", None)
        if hasattr(declared, "shape"):
            return hasattr(declared, "low")
        is_gymnasiums = maker.__module__.startswith("gymnasium.envs.")
        if is_gymnasiums and all(type(value) in ATOMS for value in arguments.values()):
            return _remembered_has_a_box(maker, **arguments)
        return _has_a_box(maker, **arguments)
    return False


def _has_a_box(maker: Any, **arguments: Any) -> bool:
    with global_generators_kept():
        env = maker(**copy.deepcopy(arguments))
        env.close()
    return hasattr(env.action_space, "low")


_remembered_has_a_box = functools.lru_cache(_has_a_box)
