"""Make the parts that a setup describes, and fit them to each other and to the environment."""

import math
from typing import Any

import numpy as np

from agents.distributions import Gaussian, Sigmoid
from agents.features import StateFeatures
from agents.interfaces import Baseline, Distribution, Features, Learner, Network
from agents.networks import WithLogStd
from agents.policies import LinearSoftmax, Policy
from agents.ppo import PPO
from agents.regularizers import Regularizer
from rlopt.errors import UserError, reraise
from rlopt.inspection.state import seed_global_generators
from rlopt.rollout.actor import Actor
from rlopt.rollout.environment import Environment, Tryout
from rlopt.rollout.memory import TaskState
from rlopt.rollout.spaces import box_mapping
from rlopt.settings.arguments import has_a_default
from rlopt.settings.config import Config
from rlopt.settings.parts import short_name
from rlopt.settings.setup import Setup
from rlopt.training.guards import (
    GuardedBaseline,
    GuardedFeatures,
    GuardedLearner,
    GuardedNetwork,
    unguarded,
)
from rlopt.training.limits import check_size


def make_environment(
    setup: Setup, earlier: TaskState | None = None, tryout: Tryout | None = None
) -> Environment:
    """Make the run's task: as an earlier run left it, or else as the seed draws it."""
    config = setup.config
    try:
        return Environment(
            config.env,
            setup.sources["env"],
            config.env_args,
            config.max_episode_steps,
            earlier or TaskState(short_name(config.env), config.seed),
            limit_is_rlopts="max_episode_steps" in setup.chosen,
            tryout=tryout,
        )
    except Exception as error:
        reraise("setting up the run", error)


def make_actor(setup: Setup, environment: Environment | None = None) -> Actor:
    """Make what it takes to play: the features, the policy and, unless given, the environment."""
    config = setup.config
    environment = environment or make_environment(setup)
    seed_global_generators(config.seed)  # The constructor of a user's part may draw from them.
    features = _features(setup, environment)
    n_features = _count(features, environment)
    check_size(config, environment, n_features)
    distribution = _distribution(config, environment)
    network = _network(setup, n_features, distribution)
    policy = _policy(config, network, distribution)
    return Actor(
        environment,
        policy,
        features,
        n_features,
        written_network=unguarded(network),
        written_features=unguarded(features),
        masked=config.action_mask,
        action_scale=config.action_scale,
    )


def make_baseline(setup: Setup, actor: Actor) -> Baseline:
    if setup.config.baseline == "leave-one-out" and setup.config.batch == 1:
        raise UserError("--baseline leave-one-out needs a --batch of 2 or more: use running")
    offered = _sizes(actor.environment) | _pace(setup)
    baseline = setup.make("baseline", n_features=actor.n_features, **offered)
    return GuardedBaseline("baseline", baseline) if setup.is_own("baseline") else baseline


def make_learner(setup: Setup, actor: Actor, baseline: Baseline) -> Learner:
    config = setup.config
    learner = setup.make(
        "agent",
        policy=actor.policy,
        features=actor.features,
        baseline=baseline,
        regularizer=Regularizer(config.l2, config.l1, config.entropy),
        environment=actor.environment,
    )
    was_made_already = type(setup.sources["agent"]) is type(learner)
    if was_made_already:
        raise UserError("--agent must be a class or a factory, which gets this run's policy")
    return GuardedLearner("agent", learner) if setup.is_own("agent") else learner


def parts_of(actor: Actor, baseline: Baseline, learner: Learner, optimizer: Any) -> dict[str, Any]:
    """Return the parts whose attributes may change during a run, as they were written."""
    return {
        "features": actor.written_features,
        "policy": actor.written_network,
        "baseline": unguarded(baseline),
        "agent": unguarded(learner),
        "optimizer": optimizer,
    }


def _sizes(environment: Environment) -> dict[str, Any]:
    """Return what a feature map or a baseline may ask to know about the observations."""
    return {
        "continuous": environment.continuous,
        "n_observations": len(environment.continuous),
        "n_states": environment.n_states,
    }


def _pace(setup: Setup) -> dict[str, float]:
    """Return how the learner would have a baseline trained, where that has no default itself."""
    learner = setup.sources["agent"]
    pace = {"lr_factor": getattr(learner, "baseline_lr_factor", 1.0)}
    for name in "epochs", "minibatch":
        usual = getattr(learner, name, getattr(PPO, name))
        pace[name] = setup.config.agent_args.get(name, usual)
    return {name: pace[name] for name in pace if not has_a_default(setup.sources["baseline"], name)}


def _features(setup: Setup, environment: Environment) -> Features:
    if setup.is_own("features"):
        return GuardedFeatures("features", setup.make("features", **_sizes(environment)))
    if environment.n_states:  # A one-hot needs no scaling, and is a tiling already.
        return StateFeatures(environment.n_states)
    return setup.make("features", **_sizes(environment))


def _count(features: Features, environment: Environment) -> int:
    """Return F, by calling the feature map on a few observations."""
    size = len(environment.continuous)
    n_columns = 7 if size < 4 else 2  # This is never D or D + 1, so a transposed answer shows.
    return features(np.zeros((size, n_columns))).shape[0]


def _distribution(config: Config, environment: Environment) -> Distribution:
    """Return the distribution that suits the environment's actions, or a sigmoid if asked."""
    distribution = environment.distribution
    makes_several_choices = distribution.choices and distribution.action_shape
    if config.policy == "sigmoid" and not makes_several_choices:
        if distribution.choices != (2,):
            actions = environment.action_space
            raise UserError(f"--policy sigmoid needs two actions, and {config.env} has {actions}")
        return Sigmoid()
    if config.action_mask and not distribution.choices:
        raise UserError(f"--action-mask needs discrete actions, and {config.env} has a Box")
    if not distribution.n_log_stds:
        return distribution
    size = distribution.n_log_stds
    if len(config.action_scale) not in (1, size):
        raise UserError(f"--action-scale needs one number, or one for each of an action's {size}")
    middle, half, low, high = box_mapping(environment.action_space, config.action_scale)
    half = np.where(half > 0, half, 1)  # Both bounds may be the same.
    return Gaussian(size, (low - middle) / half, (high - middle) / half)


def _network(setup: Setup, n_features: int, distribution: Distribution) -> Network:
    n_outputs = distribution.n_outputs - distribution.n_log_stds
    network = setup.make("policy", n_features=n_features, n_outputs=n_outputs)
    return GuardedNetwork("policy", network, n_outputs) if setup.is_own("policy") else network


def _policy(config: Config, network: Network, distribution: Distribution) -> Policy:
    if distribution.n_log_stds:
        # --log-std is in units of the actions' whole range, and theta in those of the scaled one.
        log_std = config.log_std - round(math.log(max(config.action_scale)), 2)
        return Policy(WithLogStd(network, distribution.n_log_stds, log_std), distribution)
    makes_one_choice = distribution.action_shape == ()
    if config.policy == "linear" and makes_one_choice:
        return LinearSoftmax(network, distribution)
    return Policy(network, distribution)
