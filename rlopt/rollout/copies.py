"""Stepping many copies of an environment in turn is quick, if they cannot disturb each other."""

import contextlib
import copy
from collections import deque
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from rlopt.inspection.state import GLOBAL_GENERATORS, contents
from rlopt.rollout.environment import Environment, random_action
from rlopt.rollout.streams import reseed, seed_spaces

STEPS = 200  # in the trial
NOT_STATE = ("metadata", "__defaults__", "__kwdefaults__", "__dict__")  # The trial covers these.


def are_independent(environment: Environment) -> bool:
    """Whether they share nothing that can change, and an episode goes the same way whether or not
    another copy plays meanwhile. The trial also finds what is shared outside Python."""
    if environment.borrowed or environment.is_stock():
        return not environment.borrowed
    shared = environment.shared
    variables = [variable for variable in shared.data() if variable.name not in NOT_STATE]
    if _changeable(tuple(variable.get() for variable in variables)):
        return False
    with shared.restored_afterwards(), contextlib.ExitStack() as stack:
        stack.callback(environment.renew)
        try:
            stack.callback((other := environment.make()).close)
            if _changeable(environment.env) & _changeable(other):
                return False
            return _episode(environment, None) == _episode(environment, other)
        except Exception:  # such as a port that only one copy can open
            return False


def _changeable(root: Any) -> set[int]:
    found = contents(root)
    settled: list[Any] = [value for value in found if isinstance(value, gym.Space | EnvSpec)]
    settled += [value.metadata for value in found if isinstance(value, gym.Env)]
    kinds = (list, dict, set, deque, np.ndarray, np.random.Generator, np.random.RandomState)
    changeable = {
        id(value) for value in found if isinstance(value, kinds) or hasattr(value, "__dict__")
    }
    return changeable - set(map(id, contents(settled)))


def _episode(environment: Environment, other: Any) -> list[Any]:
    env, actions, trace = environment.env, copy.deepcopy(environment.action_space), []
    others_actions = copy.deepcopy(actions)
    actions.seed(0)
    others_actions.seed(1)
    generators, spaces = environment.sources_of_chance(env)
    reseed([*GLOBAL_GENERATORS, *generators], np.random.default_rng(0))
    seed_spaces(spaces, np.random.default_rng(1))
    info, others_info = env.reset(seed=0)[1], None
    for step in range(min(STEPS, environment.limit)):
        if other is not None and (others_info is None or step == 2):
            others_info = other.reset(seed=step + 1)[1]
        if other is not None:
            *_, ended, cut, others_info = other.step(random_action(others_actions, others_info))
            others_info = None if ended or cut else others_info
        observation, reward, ended, cut, info = env.step(random_action(actions, info))
        trace.append((environment.observations([observation]).tobytes(), repr(reward), ended, cut))
        if ended or cut:
            break
    return trace
