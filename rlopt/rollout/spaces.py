"""Between Gymnasium's spaces and the agent's columns of numbers."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from agents.distributions import Gaussian, Sigmoid, Softmax
from agents.episodes import Array
from agents.independent import Independent
from agents.interfaces import Distribution
from rlopt.errors import UserError

UNBOUNDED = 1e15  # a bound beyond this, such as the largest float32, stands for infinity

# These are the largest floats that fit into an integer of 64 bits.
LARGEST_SIGNED = 2.0**63 - 1024
LARGEST_UNSIGNED = 2.0**64 - 2048


def flatten(space: Any, observations: list[Any]) -> Array:
    """`spaces.flatten` for many observations at once, which is far quicker: (len, D)."""
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        return np.array(observations, float).reshape(len(observations), -1)
    if isinstance(space, spaces.Discrete):
        return np.equal.outer(observations, np.arange(space.start, space.start + space.n)) * 1.0
    if isinstance(space, spaces.MultiDiscrete):
        return _one_hots(space, observations)
    if parts := parts_of(space):
        return np.hstack(
            [flatten(part, [observation[k] for observation in observations]) for k, part in parts]
        )
    return np.array([spaces.flatten(space, observation) for observation in observations], float)


def _one_hots(space: Any, observations: list[Any]) -> Array:
    sizes = space.nvec.ravel().astype(int)
    choices = np.array(observations, int).reshape(len(observations), -1) - space.start.ravel()
    if choices.min() < 0 or (choices >= sizes).any():
        raise ValueError(f"an observation is not in {space}")
    flat = np.zeros((len(observations), sizes.sum()))
    flat[np.arange(len(flat))[:, None], sizes.cumsum() - sizes + choices] = 1
    return flat


def measurements(space: Any, path: str = "observation") -> Array:
    """For each component of a flattened observation: a measurement, or part of a one-hot?"""
    if parts := parts_of(space):
        return np.concatenate([measurements(part, f"{path}[{k!r}]") for k, part in parts])
    try:
        return np.broadcast_to(isinstance(space, spaces.Box), spaces.flatdim(space))
    except (NotImplementedError, ValueError):
        raise UserError(
            f"{path} is a {type(space).__name__}, which cannot be flattened to a vector of fixed "
            "length. Leave it out, for instance with gymnasium.wrappers.FilterObservation"
        ) from None


def parts_of(space: Any) -> list[tuple[Any, Any]]:
    """Return the keys and subspaces of a Dict or a Tuple, and nothing for any other space."""
    if isinstance(space, spaces.Dict):
        return list(space.items())
    return list(enumerate(space)) if isinstance(space, spaces.Tuple) else []


def distribution_for(space: Any) -> Distribution:
    if isinstance(space, spaces.Discrete):
        return Softmax(int(space.n))
    if isinstance(space, spaces.Box):
        return Gaussian(math.prod(space.shape))
    if isinstance(space, spaces.MultiDiscrete):
        return Independent([Softmax(n) for n in space.nvec.ravel().tolist()])
    if isinstance(space, spaces.MultiBinary):
        return Independent([Sigmoid()] * math.prod(space.shape))
    raise UserError(f"its actions are {space}: use Discrete, Box, MultiDiscrete or MultiBinary")


def box_mapping(space: Any, scale: Sequence[float] = (1.0,)) -> tuple[Array, Array, Array, Array]:
    """Flat (middle, half, low, high): the action a becomes clip(middle + half * a, low, high).

    So -1 and 1 are the bounds where there are two. Beside a single bound, the middle is 0, or else
    one unit inside that bound. `scale` shrinks that range towards 0, or the bound nearest to 0.
    """
    is_real = space.dtype.kind == "f"
    largest = LARGEST_UNSIGNED if space.dtype.kind == "u" else LARGEST_SIGNED
    if is_real:
        largest = float(np.finfo(space.dtype).max)
    low = np.maximum(space.low.astype(float).ravel(), -largest)
    high = np.minimum(space.high.astype(float).ravel(), largest)
    infinity = UNBOUNDED if is_real else largest
    bounded = (low > -infinity) & (high < infinity)
    middle = np.where(bounded, low / 2 + high / 2, np.clip(0, low + 1, high - 1))
    half = np.where(bounded, high / 2 - low / 2, 1)
    factors = np.array(scale)
    return factors * middle + (1 - factors) * np.clip(0, low, high), factors * half, low, high


def action_decoder(space: Any, scale: Sequence[float] = (1.0,)) -> Callable[[Array], list[Any]]:
    """From the agent's actions, one a column, to a list of members of the space."""
    if isinstance(space, spaces.Discrete):
        return lambda actions: (actions + space.start).tolist() if space.start else actions.tolist()
    if not isinstance(space, spaces.Box):
        start = np.ravel(getattr(space, "start", 0))
        return lambda actions: _members(space, actions.T + start)
    middle, half, low, high = box_mapping(space, scale)

    def decode(actions: Array) -> list[Array]:
        rows = np.minimum(np.maximum(middle + half * actions.T, low), high)
        if space.dtype.kind != "f":  # Beyond 2^53, a bound is not exact as a float.
            rows = np.rint(rows).astype(space.dtype).clip(space.low.ravel(), space.high.ravel())
        return _members(space, rows)

    return decode


def _members(space: Any, rows: Array) -> list[Array]:
    members = rows.astype(space.dtype).reshape(len(rows), *space.shape)
    return [members[k, ...] for k in range(len(rows))]
