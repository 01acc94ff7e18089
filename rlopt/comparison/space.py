"""What tuning may vary in a contender, and the quasi-random points at which it does."""

import contextlib
import math
import re
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from agents.episodes import Array
from rlopt.errors import UserError
from rlopt.guests import signatures
from rlopt.guests.guest import Guest
from rlopt.inspection.state import global_generators_kept
from rlopt.settings.arguments import is_maker, parameters, typed
from rlopt.settings.config import NAMES, Config
from rlopt.settings.making import make_optimizer

Space = dict[str, list[Any]]  # for each argument, its lowest and highest value and its scale

# Values are spread evenly over the first function of them. The second is its inverse.
SCALES: dict[str, tuple[Any, Any]] = {
    "linear": (float, float),
    "log": (math.log, math.exp),
    "decay": (lambda x: -math.log(1 - x), lambda y: 1 - math.exp(-y)),
    "whole": (float, float),
    "whole-log": (math.log, math.exp),
}
NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
RANGE = re.compile(rf"({NUMBER})\.\.({NUMBER})(?::(.*))?")
NEARLY_ZERO = 0.01  # This is the least momentum that is tried in a rule that refuses 0.

# For each tuned name that is not the optimizer's own argument, this has the setting that holds it:
# "gamma" for gamma, and "agent_args" for PPO's epochs.
Owners = Mapping[str, str]


def written(name: str, value: Any) -> list[Any] | None:
    """Read a range such as `1e-10..0.1:log`, or return None if the value is not one."""
    found = RANGE.fullmatch(value) if isinstance(value, str) else None
    if not found:
        return None
    low = float(found[1])
    high = float(found[2])
    scale = found[3] or ("log" if name == "lr" else "linear")
    if not _is_valid(low, high, scale):
        raise UserError(
            f"{name}={value}: a range is LOW..HIGH or LOW..HIGH:SCALE, with LOW below HIGH, and a "
            "scale of linear, log (above 0), decay (below 1) or whole. A rate's is log by default."
        )
    return [low, high, scale]


def declared(
    source: Any, fixed: Collection[str], arguments: Mapping[str, Any] | None = None
) -> Space:
    """Return a rule's `search`, less what is fixed, and what a subclass no longer takes.

    A guest that declares none gets the ranges of rlopt's own rules. `arguments` are its fixed ones.
    """
    rule = getattr(source, "func", source)
    search = getattr(rule, "search", {})
    takes: Collection[str] = parameters(rule)
    if _makes_a_guest(source, arguments or {}):
        takes = signatures.keywords_of(source)
        search = search or _usual_ranges(source, arguments or {})
        fixed = [*fixed, *signatures.BETAS] if "betas" in fixed else fixed
    is_open = not is_maker(rule) or any(
        parameter.kind is parameter.VAR_KEYWORD for parameter in parameters(rule).values()
    )
    is_own = "search" in getattr(rule, "__dict__", ())
    space: Space = {}
    for name, span in (search if isinstance(search, dict) else {}).items():
        if name in fixed or name == "lr" or not (is_own or is_open or name in takes):
            continue
        try:
            low, high, scale = span if len(span) == 3 else (*span, "linear")
            if not _is_valid(low, high, scale):
                raise ValueError
        except (ValueError, TypeError):
            raise UserError(
                f"search[{name!r}] must be (low, high, scale) with a scale of {', '.join(SCALES)} "
                f"that suits those ends, not {span!r}"
            ) from None
        if not (is_open or name in takes):
            raise UserError(f"search names {name}, which {rule.__name__} does not take")
        for end in low, high:
            typed(rule, {name: end}, "in search,")
        space[name] = [float(low), float(high), scale]
    return space


def _is_valid(low: Any, high: Any, scale: str) -> bool:
    with contextlib.suppress(ValueError, KeyError):
        forward, _ = SCALES[scale]
        return bool(-math.inf < forward(low) < forward(high) < math.inf)
    return False


def _makes_a_guest(source: Any, arguments: Mapping[str, Any]) -> bool:
    with contextlib.suppress(UserError), global_generators_kept():
        return isinstance(make_optimizer(source, arguments, None), Guest)
    return False


def _usual_ranges(source: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
    ranges = signatures.usual_ranges(source)
    for name, (low, high, scale) in ranges.items():
        if low == 0:
            try:
                with global_generators_kept():
                    guest: Any = make_optimizer(source, {**arguments, name: 0.0}, None)
                    guest.shapes = [(2, 2)]  # This builds the rule, which checks its arguments.
            except UserError:
                ranges[name] = NEARLY_ZERO, high, scale
    return ranges


def owners_of(names: Iterable[str], config: Config, source: Any) -> dict[str, str]:
    """Return where each tuned name belongs, unless that is with the optimizer, `source`."""
    search = getattr(getattr(source, "func", source), "search", {})
    of_the_rule = {"lr", *config.opt_args, *signatures.keywords_of(source)}
    of_the_rule |= set(search if isinstance(search, dict) else ())
    owners = {}
    for name in (name for name in names if name not in of_the_rule):
        holders = [f"{part}_args" for part in NAMES if name in config.arguments(part)]
        if name in Config.__dataclass_fields__:
            owners[name] = name
        elif holders:
            owners[name] = holders[0]
    return owners


def with_values(config: Config, values: Mapping[str, Any], owners: Owners) -> Config:
    """Return a run's settings with a trial's values, each in its place."""
    config = config.with_()
    for name, value in values.items():
        owner = "lr" if name == "lr" else owners.get(name, "opt_args")
        if owner == "lr":
            config.lr = value
        elif owner == name:  # Reading it as a flag makes a list of it, if the setting is one.
            setattr(config, name, getattr(Config.of({name: value}), name))
        else:
            setattr(config, owner, getattr(config, owner) | {name: value})
    if "batch" in owners:
        config.round_the_budget()
    return config


def points(count: int, dimensions: int, task: str, seed: int) -> Array:
    """Scrambled Sobol points in the unit cube. Every contender gets the same ones."""
    from scipy.stats import qmc

    sobol = qmc.Sobol(max(dimensions, 8), rng=seed * 2**32 + zlib.crc32(task.encode()))
    return sobol.random_base2((count - 1).bit_length())[:count, :dimensions]


def values_at(space: Space, point: Sequence[float]) -> dict[str, float]:
    values: dict[str, float] = {}
    for (name, (low, high, scale)), share in zip(space.items(), point):
        forward, back = SCALES[scale]
        value = back(forward(low) + share * (forward(high) - forward(low)))
        if scale == "whole":
            values[name] = math.floor(low + share * (high + 1 - low))
        elif scale == "whole-log":
            values[name] = round(value)
        elif scale == "decay":
            value = round(1 - rounded(1 - value, _digits(1 - high, 1 - low)), 12)
            values[name] = min(max(value, low), high)
        else:
            values[name] = min(max(rounded(value, _digits(low, high)), low), high)
    return values


def _digits(low: float, high: float) -> int:
    """Return how many digits a value keeps: two, or more in a narrow range."""
    narrowness = max(abs(low), abs(high)) / (high - low)
    return 2 + max(0, math.floor(math.log10(narrowness)))


def rounded(value: float, digits: int = 3) -> float:
    """So that it can be read and typed."""
    return float(f"{value:.{digits}g}")
