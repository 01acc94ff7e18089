"""A recipe is a greedy policy as plain data, from the environment's observation to its action."""

from dataclasses import dataclass
from typing import Any, Self

import gymnasium as gym
import numpy as np

from agents.compiled_forms import Affine, Layers, OneHot, Tiles
from agents.episodes import Array
from agents.networks import matrices_of
from rlopt.errors import UserError
from rlopt.rollout.actor import Actor
from rlopt.rollout.components import Components, Leaf, leaves_of
from rlopt.rollout.forms import declared_form
from rlopt.rollout.masks import KEY
from rlopt.rollout.spaces import box_mapping


@dataclass
class Recipe:
    title: str
    observation_space: Any
    leaves: list[Leaf]
    size: int  # the numbers in a flattened observation
    features: Affine | Tiles | OneHot
    matrices: list[Array]  # The last gives a logit for every option, or a Box's means.
    activation: str
    biases: bool
    action_space: Any
    choices: tuple[int, ...]  # how many options each choice has; empty for a Box
    box: tuple[Array, ...]  # what `box_mapping` returns; empty for choices
    masked: bool
    observation_names: list[str]  # as the task gives them, if it does

    @classmethod
    def of(cls, actor: Actor, theta: Array, title: str) -> Self:
        environment = actor.environment
        features = declared_form(actor.written_features)
        network = declared_form(actor.written_network)
        if not isinstance(features, Affine | Tiles | OneHot):
            raise _refusal("its features are your own code, and have no compiled form")
        if not isinstance(network, Layers) or network.activation not in ("tanh", "relu"):
            raise _refusal("its network is your own code, and has no compiled form")
        if environment.n_states and not isinstance(features, OneHot):
            raise _refusal("its features are your own code, on numbered states")
        _refuse_learned_statistics(actor)

        choices = actor.policy.distribution.choices
        if sum(n_units * n_inputs for n_units, n_inputs in network.shapes) > len(theta):
            raise _refusal("its network is not what its compiled form says")
        matrices = matrices_of(theta, network.shapes)
        if len(matrices[-1]) == len(choices) < sum(choices):  # A sigmoid's first logit is 0.
            matrices[-1] = np.insert(matrices[-1], range(len(choices)), 0, axis=0)
        observed = Components(environment.observation_space, "observation")
        has_names = observed.adopt_names(environment, "observation_names")
        return cls(
            title=title,
            observation_space=environment.observation_space,
            leaves=leaves_of(environment.observation_space),
            size=len(environment.continuous),
            features=features,
            matrices=matrices,
            activation=network.activation,
            biases=network.biases,
            action_space=environment.action_space,
            choices=choices,
            box=() if choices else box_mapping(environment.action_space, actor.action_scale),
            masked=actor.masked,
            observation_names=observed.names if has_names else [],
        )

    @property
    def observes_its_mask(self) -> bool:
        return any(leaf.path[:1] == (KEY,) for leaf in self.leaves)

    def units(self) -> tuple[Array, Array]:
        """Return each number's centre, and the factor by which its distance from that counts."""
        assert not isinstance(self.features, OneHot)
        ones = np.ones(self.size)
        if isinstance(self.features, Tiles):
            return ones * self.features.centre, ones * self.features.resolution
        return ones * self.features.centre, ones / self.features.scale

    def first_actions(self) -> Array:
        """Return the number by which the environment knows each choice's first option."""
        first = np.ravel(getattr(self.action_space, "start", 0))
        return np.zeros(len(self.choices), np.int64) + first.astype(np.int64)


def _refuse_learned_statistics(actor: Actor) -> None:
    """Without those, the file's user could not give the policy the observations that it knows."""
    remembering = {label.partition(".")[0] for label in actor.environment.start.memory}
    with actor.environment.rehearsal() as twin:
        for depth, layer in enumerate(reversed(twin.layers())):
            name = type(layer).__name__
            if isinstance(layer, gym.ObservationWrapper) and f"{depth} {name}" in remembering:
                raise _refusal(
                    f"it needs what the wrapper {name} has learned. Train without that wrapper, "
                    "since rlopt scales observations itself"
                )


def _refusal(reason: str) -> UserError:
    return UserError(f"this policy cannot be exported: {reason}")
