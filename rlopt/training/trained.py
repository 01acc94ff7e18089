"""A finished run's parts, from which an actor can be made again to play its policy."""

from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

from agents.interfaces import Features
from agents.policies import Policy
from rlopt.errors import UserError
from rlopt.optimizers import Optimizer
from rlopt.rollout.actor import Actor
from rlopt.rollout.memory import TaskState
from rlopt.settings.setup import Setup
from rlopt.training.loop import Training
from rlopt.training.other_data import actor_for_playing


class Trained(Protocol):
    """This is where a run's trained parts come from: from memory, or from a folder."""

    def with_env_args(self, changes: dict[str, Any]) -> "Trained":
        """Return the same parts, in the task as these arguments make it."""

    def actor(self) -> Actor:
        """Return the trained policy and features, in the task as the run left it."""

    def optimizer(self) -> Optimizer:
        """Return the optimizer, in the state in which it ended."""


@dataclass
class InMemory:
    setup: Setup
    policy: Policy
    features: Features
    written_network: Any
    written_features: Any
    last_optimizer: Optimizer
    task: TaskState
    env_args: dict[str, Any] = field(default_factory=dict)  # that differ from those of training

    @classmethod
    def of(cls, training: Training, task: TaskState) -> Self:
        actor = training.actor
        return cls(
            setup=training.setup,
            policy=actor.policy,
            features=actor.features,
            written_network=actor.written_network,
            written_features=actor.written_features,
            last_optimizer=training.optimizer,
            task=task,
        )

    def actor(self) -> Actor:
        fresh = actor_for_playing(self.setup, self.task, self.env_args)
        if fresh.policy.network.shapes != self.policy.network.shapes:
            raise UserError("--env-args gives the task other spaces than the policy was trained in")
        return replace(
            fresh,
            policy=self.policy,
            features=self.features,
            written_network=self.written_network,
            written_features=self.written_features,
        )

    def optimizer(self) -> Optimizer:
        return self.last_optimizer

    def with_env_args(self, changes: dict[str, Any]) -> Self:
        return replace(self, env_args=self.env_args | changes)
