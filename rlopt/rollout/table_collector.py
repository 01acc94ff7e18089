"""Play episodes from a transition table. Any features and any network will do."""

import math

import numpy as np

from agents.compiled_forms import OneHot
from agents.episodes import Array, Episodes
from rlopt.errors import Diverged
from rlopt.rollout.actor import Actor
from rlopt.rollout.compiled_collector import CompiledCollector
from rlopt.rollout.forms import declared_form
from rlopt.rollout.kernels.play import Shape
from rlopt.simulators.tables.physics import table_physics
from rlopt.simulators.tables.table import Table


class TabulatedPolicy:
    """The probabilities in every state, from one call of the NumPy policy."""

    def __init__(self, actor: Actor, observations: Array, masks: Array | None = None) -> None:
        choices = actor.policy.distribution.choices
        self.actor, self.observations, self.masks = actor, observations, masks
        self.shape = Shape(1, "table", False, sum(choices), choices)
        self.arrays = np.zeros((sum(choices), observations.shape[1]), np.float32)
        self.box = np.zeros((0, 0))
        never_change = isinstance(declared_form(actor.written_features), OneHot)
        self.features = actor.features(observations) if never_change else None

    def load(self, theta: Array) -> None:
        features, masks = self.features, self.masks
        features = self.actor.features(self.observations) if features is None else features
        self.arrays[...] = self.actor.policy.parameters(theta, features, masks)
        if not math.isfinite(np.vdot(self.arrays, self.arrays)):
            raise Diverged("the policy's output is not finite: check the features, or lower --lr")
        if masks is not None and (self.arrays.any(where=~masks) or self.arrays.max(0).min() <= 0):
            raise Diverged("the policy gives a chance to an action that the mask forbids")


class TableCollector(CompiledCollector):
    def __init__(self, actor: Actor, table: Table, batch: int, seed: int) -> None:
        policy = TabulatedPolicy(actor, table.observations, table.masks)
        super().__init__(actor, table_physics(table), policy, batch, seed, actor.environment.limit)
        self.table = table
        self.shows_states = np.array_equal(table.observations, [np.arange(len(table.start))])

    def collect(self, theta: Array, first: int, limit: int | None = None) -> Episodes:
        episodes, table = super().collect(theta, first, limit), self.table
        if table.masks is not None:
            episodes.masks = table.masks.take(episodes.observations[0].astype(int), axis=1)
        if not self.shows_states:
            episodes.observations, episodes.final_observations = (
                table.observations.take(states[0].astype(int), axis=1)
                for states in (episodes.observations, episodes.final_observations)
            )
        return episodes
