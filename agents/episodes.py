"""A batch of episodes, as a collector hands it to the agent.

The shapes used throughout `agents/`:

    B  episodes in the batch        D  numbers in an observation
    T  steps in the longest one     F  features
    N  T * B                        A  actions to choose from, or numbers in one action

Shorter episodes are padded to T steps. An array with an axis of N has one column a step: step t
of episode b is column `t * B + b`, which is where `.ravel()` puts it from a (T, B) array.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
filled = lru_cache(16)(np.full)  # np.full, made once: read it, and never write to it


@dataclass
class Episodes:
    """The arrays may be the collector's own buffers: copy what must outlive the next batch."""

    observations: Array  # (D, N); the padding repeats observations that did occur
    actions: Array  # (N,) integers for one choice, or (A, N) for several numbers
    distribution: Any  # the family in distributions.py that the actions were drawn from,
    parameters: Array  # and its parameters at each step: for a softmax, (A, N) probabilities
    rewards: Array  # (T, B), zero in the padding
    alive: Array  # (T, B), one for a real step and zero for padding
    totals: Array  # (B,), each episode's undiscounted return
    lengths: Array  # (B,), each episode's number of steps
    terminated: Array  # (B,), true where the task ended, and false where it was only truncated
    final_observations: Array  # (D, B), what followed each episode's last step
    masks: Array | None  # (A, N), true for the actions that were allowed
    info: dict[str, float]  # the mean of each number that was asked of the environment's `info`

    @property
    def log_probabilities(self) -> Array:  # (N,) log pi(a_n | s_n) of the policy that played
        return self.distribution.log_probabilities(self.parameters, self.actions)

    @property
    def real(self) -> Array:  # the columns that are not padding
        return np.flatnonzero(self.alive > 0)


@dataclass
class Batch(Episodes):
    """Episodes, with what the gradient and the baseline both need of them."""

    returns: Array  # (T, B), G_t
    feature_map: Any
    _features = None

    @property
    def features(self) -> Array:  # (F, N), worked out once, and only if they are needed
        if self._features is None:
            self._features = self.feature_map(self.observations)
        return self._features
