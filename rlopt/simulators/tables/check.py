"""An environment's table, once it is known that the environment follows it."""

import sys
from typing import Any

import gymnasium as gym
import numpy as np

from rlopt.errors import failure_of, is_users
from rlopt.inspection.check_cache import checks_on, is_unedited
from rlopt.inspection.fingerprints import program_fingerprint
from rlopt.inspection.reach import Reach
from rlopt.inspection.state import ATOMS
from rlopt.simulators.physics import NotCompiled
from rlopt.simulators.tables.table import Table, has_a_table, read
from rlopt.simulators.tables.verifier import Flatten, TableVerifier


def checked_table(env: Any, flatten: Flatten, masked: bool) -> Table:
    """`flatten` turns a list of observations into a (D, len) array."""
    if not (isinstance(env, gym.Env) and has_a_table(env.unwrapped)):
        raise NotCompiled("it has no transition table P[state][action]")
    if env is not env.unwrapped or any(map(callable, vars(env).values())):
        raise NotCompiled("the environment has a wrapper, or a method of its own")
    kind, outcomes = type(env), read(env)
    S, space = len(outcomes.states), env.observation_space
    numbered = space == gym.spaces.Discrete(S) and outcomes.states == list(range(S))
    is_stock = is_unedited(kind)
    is_usual = is_stock and numbered and not masked and np.diff(outcomes.offsets).all()

    def check() -> Table | str:
        try:
            verifier = TableVerifier(env, outcomes, masked, deep=not is_usual)
            return verifier.sampled() if is_usual else verifier.in_full(flatten)
        except NotCompiled as error:
            return str(error)
        except Exception as error:
            return failure_of("checking it against P", error)

    checks = checks_on(next(c for c in kind.__mro__ if c.__module__.startswith("gymnasium.")))
    if is_usual:
        arrays = *list(vars(outcomes).values())[2:], np.asarray(vars(env)["initial_state_distrib"])
        settings = [(k, v) for k, v in vars(env).items() if isinstance(v, (*ATOMS, np.generic))]
        found = checks.result((*settings, *(hash(array.tobytes()) for array in arrays)), check)
    elif is_stock or is_users(getattr(sys.modules.get(kind.__module__), "__file__", "") or "<>"):
        # Gymnasium's own code finds no more in P than `outcomes` has, which is quicker to describe.
        root = [kind, vars(env) | {"P": outcomes} if is_stock else vars(env)]
        found = checks.result((program_fingerprint(root, Reach(root)), masked), check)
    else:
        found = check()
    if isinstance(found, str):
        raise NotCompiled(found)
    return found
