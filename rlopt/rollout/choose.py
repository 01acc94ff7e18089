"""Choose a collector: the compiled one where it gives what Gymnasium would, else Gymnasium."""

import importlib
from collections.abc import Sequence
from typing import Protocol

from agents.episodes import Array, Episodes
from rlopt.errors import Diverged, UserError, describe
from rlopt.inspection.check_cache import is_unedited
from rlopt.rollout.actor import Actor
from rlopt.rollout.gymnasium_collector import GymnasiumCollector
from rlopt.simulators import classic
from rlopt.simulators.own.simulator import Simulator
from rlopt.simulators.physics import EDITED, NO_KERNEL, OTHER_PHYSICS, UNLIKE_ITS_FORM, NotCompiled
from rlopt.simulators.tables.check import checked_table
from rlopt.simulators.tables.table import Table, has_a_table


class Collector(Protocol):
    engine: str

    def collect(self, theta: Array, first: int) -> Episodes:
        """One batch played at theta. The same theta and `first` give the same episodes."""

    def close(self) -> None: ...


def choose_collector(
    actor: Actor, engine: str, batch: int, seed: int, logged: Sequence[str]
) -> tuple[Collector, str]:
    """The collector, and the reason if it is not the compiled one."""
    try:
        if engine == "gymnasium":
            raise NotCompiled("as asked")
        return _compiled(actor, batch, seed, logged), ""
    except NotCompiled as error:
        reason = str(error)
    if engine == "compiled":
        raise UserError(f"--engine compiled cannot be used: {reason}")
    return GymnasiumCollector(actor, batch, seed, logged), reason


def deserves_a_warning(reason: str) -> bool:
    """Say whether the user has reason to expect that the run would be compiled."""
    is_a_surprise = reason in (EDITED, UNLIKE_ITS_FORM, OTHER_PHYSICS)
    return is_a_surprise or reason.startswith(NO_KERNEL) or ", line " in reason


def _compiled(actor: Actor, batch: int, seed: int, logged: Sequence[str]) -> Collector:
    """Numba is loaded only once all that can be seen without it is in order."""
    environment, env = actor.environment, actor.environment.env
    core = getattr(env, "unwrapped", env)
    is_classic, is_own = type(core) in classic.MODULES, isinstance(core, Simulator)
    is_table = has_a_table(core) and not is_own
    if not (is_classic or is_table or is_own):
        raise NotCompiled(f"{environment.name} has no compiled simulator")
    if env is not core or (is_classic and not environment.is_stock()):
        raise NotCompiled("the environment has a wrapper, or a method of its own")
    if is_own and (environment.borrowed or not _steps_as_usual(env)):
        raise NotCompiled("the simulator has a `step` or `reset` of its own, or cannot be copied")
    if is_classic and not is_unedited(type(env)):
        raise NotCompiled(OTHER_PHYSICS)
    if getattr(env, "render_mode", None) == "human":
        raise NotCompiled("the environment shows its steps")
    if logged or (actor.masked and not is_table):
        raise NotCompiled("`info` is needed")
    table = checked_table(env, environment.observations, actor.masked) if is_table else None
    try:
        return _with_numba(actor, table, is_own, batch, seed)
    except (NotCompiled, UserError, Diverged, NotImplementedError, MemoryError):
        raise
    except Exception as error:
        # The kernel leans on Numba's private names, which any release of it may change.
        raise NotCompiled(f"{NO_KERNEL}: {describe(error):.200}") from error


def _with_numba(
    actor: Actor, table: Table | None, is_a_simulator: bool, batch: int, seed: int
) -> Collector:
    if importlib.import_module("numba").config.DISABLE_JIT:
        raise NotCompiled("NUMBA_DISABLE_JIT is set")
    from rlopt.rollout import proofs

    if table:
        return proofs.for_a_table(actor, table, batch, seed)
    if is_a_simulator:
        return proofs.for_a_simulator(actor, batch, seed)
    return proofs.for_classic_control(actor, batch, seed)


def _steps_as_usual(env: Simulator) -> bool:
    usual = vars(Simulator)
    return all(getattr(getattr(env, k), "__func__", None) is usual[k] for k in ("step", "reset"))
