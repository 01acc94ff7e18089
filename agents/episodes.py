"""A batch of episodes, as the learner gets it once they have been played.

These letters stand for the same sizes throughout `agents/`:

    B  episodes in the batch        D  numbers in an observation
    T  steps in the longest one     F  features
    N  T * B                        A  actions to choose from, or numbers in one action
                                    K  outputs of the policy's network

Shorter episodes are padded to T steps. An array with an axis of N has one column for each step.
Step t of episode b is column `t * B + b`, which is where `.ravel()` puts it from a (T, B) array.

Theta is float64, but a batch that was played in compiled code is float32, which is twice as quick
to work on. NumPy turns any mix of the two into float64. So where theta or a part's own numbers
meet a batch, they are usually cast to its type first, as in `theta.astype(features.dtype)`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:  # This import is only for the type checker: interfaces.py imports this file.
    from agents.interfaces import Distribution

Array = NDArray[Any]
FeatureMap = Callable[[Array], Array]  # This takes observations, and returns their features.


@dataclass
class Episodes:
    """These are B episodes of one policy.

    The next batch may be written over these arrays, so copy any that you want to keep.
    """

    theta: Array  # the parameters of the policy that played
    observations: Array  # (D, N); the padding repeats observations that did occur
    actions: Array  # (N,) integers for one choice, or (A, N) for an action of several numbers
    distribution: "Distribution"  # the kind of distribution that the actions were drawn from
    parameters: Array  # that distribution's parameters at each step, such as (A, N) probabilities
    rewards: Array  # (T, B), zero in the padding
    alive: Array  # (T, B), one for a real step and zero for padding
    totals: Array  # (B,), each episode's undiscounted return, before any wrapper rescaled it
    lengths: Array  # (B,), each episode's number of steps
    terminated: Array  # (B,), true if the task ended, and false if a time limit cut it off
    final_observations: Array  # (D, B), what followed each episode's last step
    masks: Array | None  # (A, N), true for the actions that were allowed; None if all were
    info: dict[str, float]  # the mean of each number that --log-info asked the environment for

    @property
    def log_probabilities(self) -> Array:
        """Return the (N,) values of log pi(a | s) for the policy that played."""
        return self.distribution.log_probabilities(self.parameters, self.actions)

    @property
    def real(self) -> Array:
        """Return the numbers of the columns that are real steps, and not padding."""
        return np.flatnonzero(self.alive > 0)

    @property
    def steps(self) -> int:
        """Return how many real steps were played."""
        return int(sum(self.lengths.tolist()))


@dataclass
class Batch(Episodes):
    """These are episodes together with their returns and their features."""

    returns: Array  # (T, B), the discounted return G_t from each step on
    feature_map: FeatureMap

    # The training loop sets this once the optimizer has stepped, so `figures` and `fit` can see it.
    new_theta: Array = field(init=False, repr=False)

    @classmethod
    def of(cls, episodes: Episodes, returns: Array, feature_map: FeatureMap) -> "Batch":
        """Return a batch that has every field of `episodes`, and these two as well."""
        return cls(**vars(episodes), returns=returns, feature_map=feature_map)

    @cached_property
    def features(self) -> Array:
        """Return the (F, N) features. They are worked out when they are first needed."""
        return self.feature_map(self.observations)
