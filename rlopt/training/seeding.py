"""Make any chance in the user's own parts follow the run's seed."""

from collections.abc import Mapping
from typing import Any

from rlopt.inspection.reach import Reach
from rlopt.inspection.state import GLOBAL_GENERATORS
from rlopt.rollout.streams import generators_in, reseed, stream
from rlopt.settings.config import NAMES
from rlopt.settings.setup import Setup


def users_code(setup: Setup) -> Reach | None:
    """Return the code and variables that the user's parts reach, or None if all are built in."""
    sources = [setup.sources[part] for part in NAMES if setup.is_own(part)]
    return Reach(sources) if sources else None


def seed_the_parts(seed: int, parts: Mapping[str, Any], code: Reach | None) -> None:
    """Seed every random generator that the parts hold, or that their code can reach."""
    variables = [variable.get() for variable in code.data()] if code else []
    generators = generators_in([parts, variables])
    if generators:
        reseed(generators, stream(seed, "optimizer"))


def may_draw(setup: Setup, optimizer: Any) -> bool:
    """Say whether any of the run's parts may draw from `random` or `np.random`."""
    own_parts = {part for part in NAMES if setup.is_own(part)}
    if getattr(optimizer, "is_self_contained", False):
        own_parts.discard("opt")
    return bool(own_parts)


def seed_an_update(seed: int, episodes_played: int) -> None:
    """Seed `random` and `np.random` anew, so that a resumed run draws what an unbroken one does."""
    reseed(GLOBAL_GENERATORS, stream(seed, "update", episodes_played))
