"""What the kernel needs of a task."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

EDITED = "the policy or the features in agents/ differ from the compiled copy"
UNLIKE_ITS_FORM = "the policy or the features differ from the compiled form that they declare"
NO_KERNEL = "the compiled collector could not be built with the installed Numba"
OTHER_PHYSICS = "the environment's physics differs from the compiled copy"


class NotCompiled(Exception):
    """Why a compiled copy might not give what Gymnasium would."""


@dataclass
class Physics:
    """Two compiled functions that serve the 16 episodes in columns `b` onwards of two arrays.

        start(constants, states, seen, b, alive, counter)
        step(constants, states, seen, b, alive, counter, actions) -> rewards, terminated

    They change `states` and `seen` only where the mask `alive` holds. The policy acts on the first
    D rows of `seen`, and the last D rows are the final observations: these may be the same rows.
    `actions` is (K, 16), and `counter` is a place in each episode's stream of random numbers.
    """

    name: str  # stands for all the code that is compiled in, apart from rlopt's own files
    start: Callable[..., None]
    step: Callable[..., Any]
    constants: Any
    state_rows: int
    seen_rows: int
    dtype: Any = np.float32  # of what the agent sees. States are float64.
    reward_dtype: Any = np.float32  # Only float64 keeps a small signal beside a large offset.
