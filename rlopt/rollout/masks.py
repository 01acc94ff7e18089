"""Find out which actions an environment allows, in whichever of the usual ways it says so."""

from collections.abc import Callable
from typing import Any

import numpy as np

from agents.episodes import Array
from rlopt.rollout.layers import layers_of

KEY = "action_mask"
METHOD = "action_masks"

# This takes the latest observation and `info`, and returns the mask or None.
MaskReader = Callable[[Any, Any], Any]


def mask_reader(env: Any) -> MaskReader:
    """Look in `info` as Gymnasium does, then for sb3-contrib's method, then in the observation."""
    owner = next((layer for layer in layers_of(env) if hasattr(type(layer), METHOD)), None)
    if owner is None:
        owner = next((layer for layer in layers_of(env) if hasattr(layer, METHOD)), None)

    def read(observation: Any, info: Any) -> Any:
        if KEY in info:
            return info[KEY]
        if owner is None:
            return mask_in(observation)
        found = getattr(owner, METHOD)
        return found() if callable(found) else found

    return read


def mask_in(observation: Any) -> Any:
    """Return the mask that is a part of this observation, as in RLlib, or else None."""
    return observation.get(KEY) if isinstance(observation, dict) else None


def flat_mask(mask: Any) -> Array:
    """Return a new row of booleans. A mask for several choices may come as one array for each."""
    if isinstance(mask, list | tuple) and mask and not np.isscalar(mask[0]):
        mask = np.concatenate(mask, axis=None)
    return np.array(() if mask is None else mask, bool).ravel()
