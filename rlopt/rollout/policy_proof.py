"""Check that the kernel's copy of a policy gives what the policy's own parts give."""

import contextlib
import copy
import pickle
import sys
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from agents.episodes import Array
from agents.interfaces import Distribution
from rlopt.inspection.check_cache import CheckCache
from rlopt.rollout.compiled_collector import CompiledCollector
from rlopt.rollout.compiled_policy import CompiledPolicy
from rlopt.rollout.forms import declared_form
from rlopt.rollout.kernels.play import ACT_ONCE
from rlopt.simulators.physics import EDITED, UNLIKE_ITS_FORM, NotCompiled

TRIALS = 96  # states in which the two are compared

# These are the modules of agents/ whose code runs while a policy plays.
PLAYING = ("activations", "distributions", "features", "independent", "networks", "policies",
           "shortcuts", "tiles")  # fmt: skip
WATCHED = [f"agents.{name}" for name in PLAYING]
checks = CheckCache(lambda: [sys.modules[name] for name in WATCHED])


class Case(NamedTuple):
    observations: float  # their size, in units of the features' scale
    outputs: float  # the size of the last layer's weights
    log_std: float


# Some edits show only in a mild policy or a confident one, or in tiny or huge observations.
CASES = Case(1, 0.5, 0), Case(1e-3, 10, -15), Case(1e4, 3, 15), Case(1, 100, 1)


def prove_the_policy(collector: CompiledCollector) -> None:
    """Raise NotCompiled unless the kernel computes and draws as the policy's parts now do.

    Where NumPy tabulates the probabilities, only the way of drawing from them has a copy.
    """
    actor = collector.actor
    has_a_copy = collector.policy.shape.features != "table"
    parts: list[Any] = [actor.policy.distribution]
    if has_a_copy:
        parts += [actor.policy, actor.policy.network, actor.written_network, actor.written_features]

    def check() -> bool:
        rng = np.random.default_rng(0)
        with contextlib.suppress(ValueError, LookupError, AttributeError):  # as from other shapes
            if _same_draws(actor.policy.distribution, rng):
                return not has_a_copy or _same_parameters(collector, rng)
        return False

    all_built_in = all(type(part).__module__ in WATCHED for part in parts)
    key = _key(collector, parts) if all_built_in else None
    holds = checks.result_or_check(key, check) if key else check()
    if not holds:
        raise NotCompiled(EDITED if all_built_in else UNLIKE_ITS_FORM)


def _key(collector: CompiledCollector, parts: list[Any]) -> Hashable | None:
    """Return what a proof depends on besides code: the parts' forms and all their attributes."""
    actor = collector.actor
    forms = declared_form(actor.written_network), declared_form(actor.written_features)
    try:
        return collector.physics.name, collector.policy.shape, pickle.dumps([forms, parts])
    except Exception:  # An attribute is something like a lambda, which could do anything.
        return None


def _same_parameters(collector: CompiledCollector, rng: np.random.Generator) -> bool:
    """Compare the distribution's parameters in each case, letting the features learn in between."""
    actor = collector.actor
    features, written = copy.deepcopy((actor.features, actor.written_features))
    actor = replace(actor, features=features, written_features=written)
    policy = CompiledPolicy(actor, collector.physics.dtype, collector.policy.batch)
    trial = CompiledCollector(actor, collector.physics, policy, TRIALS, 0, limit=1)
    D = policy.shape.observations
    for case in CASES:
        trial.seen[:D] = _random_observations(policy, case, rng)
        theta = _random_theta(policy, case, rng)
        played = trial.collect(theta, 0, ACT_ONCE)
        expected = actor.parameters(theta, played.observations)
        if policy.n_log_stds:
            tolerance = 1e-4 * (case.outputs + abs(expected))
        else:
            tolerance = 1e-6 + expected / 200
        if expected.shape != played.parameters.shape:
            return False
        if not (abs(expected - played.parameters) <= tolerance).all():
            return False

        played.observations[...] = rng.normal(rng.normal(0, 3, (D, 1)), 0.3, (D, TRIALS))
        played.lengths[...] = 1
        played.rewards[...] = 0
        features.calibrate(played)
        features.fit(played)
    return True


def _random_observations(policy: CompiledPolicy, case: Case, rng: np.random.Generator) -> Array:
    form = policy.features.compiled_form()
    scale = 1 / form.resolution if policy.tiled else form.scale
    spread = 2 if policy.tiled else 1  # An eighth of a tile is half a scale.
    noise = spread * case.observations * rng.normal(size=(TRIALS, policy.shape.observations))
    return (form.centre + scale * noise).T


def _random_theta(policy: CompiledPolicy, case: Case, rng: np.random.Generator) -> Array:
    layers = [rng.normal(0, shape[1] ** -0.5, shape) for shape in policy.layer_shapes]
    layers[0] *= 20 if policy.tiled else 1 / max(1, case.observations)  # Few tiles are ever on.
    layers[-1] *= case.outputs
    log_stds = case.log_std + rng.normal(size=policy.n_log_stds)
    return np.concatenate([*layers, log_stds], axis=None)


def _same_draws(distribution: Distribution, rng: np.random.Generator) -> bool:
    """Say whether `sample` draws from the parameters in the textbook way, and in no other."""
    n = 10 * TRIALS
    expected: Any
    if distribution.choices:
        blocks = [rng.dirichlet([0.3] * size, n).T for size in distribution.choices]
        parameters = np.vstack(blocks)
        same_rng = copy.deepcopy(rng)
        expected = [(block.cumsum(axis=0) <= same_rng.random(n)).sum(axis=0) for block in blocks]
    else:
        parameters = rng.normal(0, 5, (distribution.n_outputs, n))
        means, log_stds = np.split(parameters, 2)
        same_rng = copy.deepcopy(rng)
        expected = means + np.exp(log_stds) * same_rng.standard_normal(means.shape)
    actions = distribution.sample(parameters, rng)
    return np.allclose(actions, expected) and rng.random() == same_rng.random()
