"""This is how the kernel asks for a simulator's steps, from its compiled copy or from Python.

Either copy has two functions, `start` and `step`, which serve up to 16 episodes in one call. Their
actions and results pass through a small array, the *exchange*, with one column for each episode.
"""

import ctypes
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from rlopt.simulators.own.simulator import Simulator
from rlopt.simulators.physics import NotCompiled

# These are the exchange's first rows. The observation's rows follow, and then the action's.
ALIVE, REWARD, OVER, OBSERVATION = range(4)

# A function is given five addresses, the number of its first episode, and how many there are.
PARAMETERS = (
    "double* noalias %memory, double* noalias %states, double* noalias %exchange, "
    "i8* %rng, i8* %spare_rng, i64 %first, i64 %count"
)
Signature = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * 7)


@dataclass(frozen=True)
class Spaces:
    """This is what both copies need to know of a simulator's spaces."""

    observations: Any
    actions: Any

    @classmethod
    def of(cls, simulator: Simulator) -> "Spaces":
        seen = simulator.observation_space
        actions = simulator.action_space
        has_halves = np.float16 in (seen.dtype, actions.dtype)
        if not isinstance(seen, spaces.Box | spaces.Discrete) or has_halves:
            raise NotCompiled("only observations in a Box or a Discrete space are compiled")
        if isinstance(seen, spaces.Discrete) and isinstance(actions, spaces.Box):
            raise NotCompiled("Box actions are compiled only with Box observations")
        return cls(seen, actions)

    @property
    def is_numbered(self) -> bool:
        return isinstance(self.observations, spaces.Discrete)

    @property
    def n_observed(self) -> int:
        return math.prod(self.observations.shape)

    @property
    def first_action_row(self) -> int:
        return OBSERVATION + self.n_observed

    @property
    def action_starts(self) -> list[int]:
        """Return what to add to each of the kernel's actions, whose choices count from 0."""
        return (
            np.broadcast_to(getattr(self.actions, "start", 0), self.actions.shape).ravel().tolist()
        )
