"""A policy and its features, fitted to an environment's spaces: all that a collector needs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from agents.episodes import Array
from agents.interfaces import Features
from agents.policies import Policy
from rlopt.errors import Diverged, UserError
from rlopt.rollout.environment import Environment
from rlopt.rollout.masks import flat_mask
from rlopt.rollout.spaces import action_decoder


@dataclass
class Actor:
    environment: Environment
    policy: Policy
    features: Features
    n_features: int
    written_network: Any  # the part that --policy names, without its guard and any log stds
    written_features: Any  # the part that --features names, without its guard
    masked: bool = False  # whether it heeds the environment's action masks
    greedy: bool = False
    action_scale: Sequence[float] = (1.0,)

    def __post_init__(self) -> None:
        self.decode = action_decoder(self.environment.action_space, self.action_scale)

    def parameters(self, theta: Array, observations: Array, masks: Array | None = None) -> Array:
        return self.policy.parameters(theta, self.features(observations), masks)

    def choose(self, theta: Array, observations: Array, masks: Array | None, rng: Any) -> Array:
        return self.draw(self.parameters(theta, observations, masks), rng)

    def draw(self, parameters: Array, rng: np.random.Generator) -> Array:
        distribution = self.policy.distribution
        actions = (
            distribution.mode(parameters) if self.greedy else distribution.sample(parameters, rng)
        )
        if not math.isfinite((actions if actions.dtype.kind == "f" else parameters).sum()):
            raise Diverged("the policy's output is not finite: check the features, or lower --lr")
        return actions

    def masks(self, given: list[Any]) -> Array:
        """Return (A, len), true for the actions that each of the environment's masks allows."""
        sizes = self.policy.distribution.choices
        rows = [flat_mask(mask) for mask in given]
        if all(row.shape == (sum(sizes),) for row in rows):
            masks = np.array(rows).T
            if np.logical_or.reduceat(masks, np.cumsum([0, *sizes[:-1]])).all():
                return masks
        raise UserError(
            f"--action-mask: after every reset and step, {self.environment.name} must give "
            f'info["action_mask"], of shape ({sum(sizes)},), and allow at least one action. '
            'A method action_masks() or observation["action_mask"] may give it instead'
        )
