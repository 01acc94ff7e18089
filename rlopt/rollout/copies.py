"""Stepping many copies of an environment in turn is quick, if they cannot disturb each other."""

import contextlib
import itertools
from collections import deque
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from rlopt.inspection.entropy import fixed_entropy
from rlopt.inspection.state import contents
from rlopt.rollout.environment import Environment
from rlopt.rollout.lengths import rows_in
from rlopt.rollout.random_play import RandomPlayer, Step

STEPS = 200  # in the trial
NOT_STATE = ("metadata", "__defaults__", "__kwdefaults__", "__dict__")  # The trial covers these.
MANY_ROWS = 50_000  # Copies that each hold more data than this would cost more than they save.


def can_have_copies(environment: Environment) -> bool:
    """Say whether several copies would play the episodes that one would.

    They must share nothing that can change, and an episode must go the same way whether or not
    another copy plays meanwhile. That trial also finds what is shared outside Python.
    """
    if environment.borrowed or environment.habits.has_memory or environment.writes_a_log:
        return False
    if environment.is_stock():
        return True
    maker = environment.maker
    variables = [variable for variable in maker.shared.data() if variable.name not in NOT_STATE]
    if _changeable(tuple(variable.get() for variable in variables)):
        return False
    with environment.rehearsal() as twin, contextlib.ExitStack() as stack:
        try:
            if rows_in(twin.env) > MANY_ROWS:
                return False
            other = twin.make()
            stack.callback(maker.close, other)
            if _changeable(twin.env) & _changeable(other):
                return False
            player = RandomPlayer(maker, twin.env)
            beside = _steps(player, twin.limit, RandomPlayer(maker, other))
            return beside == _steps(player, twin.limit, None)
        except Exception:  # This may be a port that only one copy can open.
            return False


def _changeable(root: Any) -> set[int]:
    """Return the ids of the objects in `root` that an episode could change."""
    found = contents(root)
    settled: list[Any] = [value for value in found if isinstance(value, gym.Space | EnvSpec)]
    settled += [value.metadata for value in found if isinstance(value, gym.Env)]
    kinds = (list, dict, set, deque, np.ndarray, np.random.Generator, np.random.RandomState)
    changeable = {
        id(value) for value in found if isinstance(value, kinds) or hasattr(value, "__dict__")
    }
    return changeable - set(map(id, contents(settled)))


def _steps(player: RandomPlayer, limit: int, other: RandomPlayer | None) -> list[Step]:
    """Play from a fixed seed. After each step, the other copy takes one or starts again."""
    steps = []
    is_over = True
    player.start(0)
    with fixed_entropy(0):
        for number, step in enumerate(itertools.islice(player.steps(limit), STEPS)):
            steps.append(step)
            if other and (is_over or number == 2):
                other.reset(number + 1)
            if other:
                _, is_over = other.step()
    return steps
