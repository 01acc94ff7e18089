"""Put together the parts that a setup describes."""

import math
from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np

from agents.distributions import Gaussian, Sigmoid, Softmax
from agents.episodes import Batch, Episodes
from agents.features import StateFeatures
from agents.interfaces import GradientAt
from agents.networks import Linear, WithLogStd
from agents.policies import LinearSoftmax, Policy
from agents.regularizers import Regularizer
from rlopt.errors import UserError
from rlopt.rollout.actor import Actor
from rlopt.rollout.environment import ENDLESS, Environment
from rlopt.settings.config import MAX_NUMBERS
from rlopt.settings.setup import Setup
from rlopt.training.guards import (
    GuardedBaseline,
    GuardedFeatures,
    GuardedLearner,
    GuardedNetwork,
    unguarded,
)


class Learner(Protocol):
    """Turns episodes into gradients. The optimizer, not the learner, decides on each step."""

    def prepare(self, episodes: Episodes) -> Batch: ...

    def gradients(self, batch: Batch) -> Iterable[GradientAt]:
        """One function for each step that the optimizer is to take on this batch."""

    def fit(self, batch: Batch) -> None: ...


def make_actor(setup: Setup, environment: Environment | None = None) -> Actor:
    """The environment, the features and the policy: what it takes to play."""
    config = setup.config
    environment = environment or Environment(
        config.env, setup.sources["env"], config.env_args, config.max_episode_steps, config.seed
    )
    if setup.is_own("features"):
        features: Any = GuardedFeatures("features", setup.make("features", **_sizes(environment)))
    elif environment.n_states:  # a one-hot needs no scaling, and is a tiling already
        features = StateFeatures(environment.n_states)
    else:
        features = setup.make("features", **_sizes(environment))
    n_features = _count(features, environment)
    _check_size(setup, environment, n_features)
    policy = _policy(setup, environment, n_features)
    return Actor(environment, policy, features, n_features, config.action_mask)


def make_learner(setup: Setup, actor: Actor) -> tuple[Learner, Any]:
    """The learner, and its baseline."""
    config, sizes = setup.config, _sizes(actor.environment)
    if config.baseline == "leave-one-out" and config.batch == 1:
        raise UserError("--baseline leave-one-out needs a --batch of 2 or more: use running")
    baseline = setup.make("baseline", n_features=actor.n_features, **sizes)
    if setup.is_own("baseline"):
        baseline = GuardedBaseline("baseline", baseline)
    parts = {"policy": actor.policy, "features": actor.features, "baseline": baseline}
    regularizer = Regularizer(config.l2, config.l1, config.entropy)
    learner = setup.make("agent", **parts, regularizer=regularizer, environment=actor.environment)
    if isinstance(setup.sources["agent"], type(learner)):
        raise UserError("--agent must be a class or a factory, which gets this run's policy")
    return GuardedLearner("agent", learner) if setup.is_own("agent") else learner, baseline


def parts_of(actor: Actor, learner: Any, baseline: Any, optimizer: Any) -> dict[str, Any]:
    """The objects whose attributes may change during a run."""
    network = actor.policy.network
    policy = network.means if isinstance(network, WithLogStd) else network
    parts = {"features": actor.features, "policy": policy, "baseline": baseline, "agent": learner}
    return {name: unguarded(part) for name, part in parts.items()} | {"optimizer": optimizer}


def _sizes(environment: Environment) -> dict[str, Any]:
    continuous, n_states = environment.continuous, environment.n_states
    return {"continuous": continuous, "n_observations": len(continuous), "n_states": n_states}


def _count(features: Any, environment: Environment) -> int:
    """F, as the feature map itself shows it. N is not D here, so a transposed answer shows too."""
    size = len(environment.continuous)
    return features(np.zeros((size, 7 if size < 4 else 2))).shape[0]


def _policy(setup: Setup, environment: Environment, n_features: int) -> Policy:
    config, distribution = setup.config, environment.distribution
    if config.policy == "sigmoid" and isinstance(distribution, Softmax | Gaussian):
        if getattr(distribution, "n_actions", 0) != 2:
            actions = environment.action_space
            raise UserError(f"--policy sigmoid needs two actions, and {config.env} has {actions}")
        distribution = Sigmoid()
    if config.action_mask and isinstance(distribution, Gaussian):
        raise UserError(f"--action-mask needs discrete actions, and {config.env} has a Box")
    n_outputs = distribution.size if isinstance(distribution, Gaussian) else distribution.n_outputs
    network = setup.make("policy", n_features=n_features, n_outputs=n_outputs)
    if setup.is_own("policy"):
        network = GuardedNetwork("policy", network, n_outputs)
    if isinstance(distribution, Gaussian):
        network = WithLogStd(network, n_outputs, config.log_std)
    is_default = type(network) is Linear and type(distribution) is Softmax
    return (LinearSoftmax if is_default else Policy)(network, distribution)


def _check_size(setup: Setup, environment: Environment, n_features: int) -> None:
    config = setup.config
    layers = [*config.hidden * (config.policy == "mlp"), environment.distribution.n_outputs]
    width = len(environment.continuous) + sum(layers)
    if not (config.max_episode_steps or environment.own_limit):  # rlopt's own limit can give way
        fits = MAX_NUMBERS // (config.batch * width)
        environment.limit = min(environment.limit, max(ENDLESS, fits))
    if config.batch * environment.limit * width > MAX_NUMBERS:
        raise UserError(
            f"a batch could hold {config.batch:,} episodes x {environment.limit:,} steps x "
            f"{width:,} numbers, and the limit is {MAX_NUMBERS:,}: "
            "lower --batch or --max-episode-steps"
        )
    if (size := sum(map(math.prod, zip([n_features, *layers], layers)))) > MAX_NUMBERS // 10:
        raise UserError(
            f"--env and --hidden ask for about {size:,} parameters, "
            f"and the limit is {MAX_NUMBERS // 10:,}"
        )
