"""Find the code that the user's settings name, and choose the parts that they left open."""

from collections.abc import Collection, Mapping
from types import ModuleType
from typing import Any

from rlopt.errors import UserError
from rlopt.inspection.state import global_generators_kept
from rlopt.settings import making, parts
from rlopt.settings.arguments import is_maker, parameters, typed
from rlopt.settings.config import NAMES, PARTS, Config


def resolve(
    asked: Config, objects: Mapping[str, Any], wanted: Collection[str]
) -> tuple[Config, dict[str, Any]]:
    """Return the resolved settings, and the source of each `wanted` part. `asked` stays as it is.

    `objects` holds the parts that were given from Python, and not by a name.
    """
    config = asked.with_()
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
            name = getattr(asked, part) or usual_part(part, sources.get("agent"), asked.batch)
            name, source = parts.find(part, name, loaded)

        if name in NAMES.get(part, ()):  # These are saved in full, to outlast a new default.
            arguments = default_arguments(source) | arguments
        maker = getattr(source, "entry_point", source)
        setattr(config, part, name)
        setattr(config, f"{part}_args", typed(maker, arguments, f"--{part}-args"))
        sources[part] = source

    if "opt" in wanted:
        config.lr = _rate(config, sources["opt"])
    return config, sources


def usual_part(part: str, agent: Any, batch: int | None) -> str:
    """Return the learner's own choice of features or baseline, or else one that suits the batch."""
    usual = {"features": "scaled", "baseline": "running" if batch == 1 else "leave-one-out"}
    return getattr(agent, f"default_{part}", usual[part])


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


def _rate(config: Config, source: Any) -> float | None:
    """Return the step size, or None if it is to suit the task.

    Making the optimizer also shows any mistake in its arguments.
    """
    if config.opt not in NAMES["opt"]:
        with global_generators_kept():
            return making.make_optimizer(source, config.opt_args, config.lr).lr
    making.make_optimizer(source, config.opt_args, config.lr)
    return config.lr
