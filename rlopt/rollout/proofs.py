"""Compiled collectors, once their copies of the policy and the physics match the originals."""

import contextlib
import copy
import sys
from dataclasses import replace
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from agents.distributions import Gaussian, Sigmoid, Softmax
from agents.episodes import Array
from agents.features import RawFeatures, ScaledFeatures
from agents.networks import MLP, Linear, WithLogStd
from agents.policies import LinearSoftmax, Policy
from agents.tiles import TileFeatures
from rlopt.errors import is_users
from rlopt.inspection.state import CONTAINERS, is_record
from rlopt.rollout.actor import Actor
from rlopt.rollout.compiled_collector import CompiledCollector, CompiledPolicy, choices_of
from rlopt.rollout.independent import Independent
from rlopt.rollout.kernels.play import REHEARSAL
from rlopt.rollout.simulator_collector import SimulatorCollector, differing_method
from rlopt.rollout.table_collector import TableCollector, TabulatedPolicy
from rlopt.simulators.classic.physics import classic_physics, module_of
from rlopt.simulators.own import simulator
from rlopt.simulators.physics import EDITED, OTHER_PHYSICS, NotCompiled, Physics
from rlopt.simulators.tables.table import Table
from rlopt.simulators.witness import Witness, witness_of

TRIALS = 96  # states in which the two are compared
PLAYING = ("distributions", "features", "networks", "policies", "tiles")
agents = Witness(lambda: [sys.modules[f"agents.{name}"] for name in PLAYING])
simulators = Witness(lambda: [simulator])


def for_classic_control(actor: Actor, batch: int, seed: int) -> CompiledCollector:
    env, policy = actor.environment.env, _copied_policy(actor, np.float32)
    physics = classic_physics(env)
    collector = CompiledCollector(actor, physics, policy, batch, seed, actor.environment.limit)
    _hold_to_agents(collector)
    numbers, start = physics.constants
    key = numbers, start.tobytes(), policy.box[:4].tobytes()
    with contextlib.suppress(ArithmeticError):
        if witness_of(env.__class__).recall(key, lambda: _same_moves(collector, start)):
            return collector
    raise NotCompiled(OTHER_PHYSICS)


def for_a_table(actor: Actor, table: Table, batch: int, seed: int) -> CompiledCollector:
    _hold_to_agents(collector := TableCollector(actor, table, batch, seed))
    return collector


def for_a_simulator(actor: Actor, batch: int, seed: int) -> CompiledCollector:
    from rlopt.simulators.own.physics import own_physics, where_it_failed
    from rlopt.simulators.own.translation import Translation

    environment, translation = actor.environment, Translation(actor.environment.env)
    physics = own_physics(environment.env, translation)
    policy: Any = (
        TabulatedPolicy(actor, np.arange(environment.n_states, dtype=np.float32)[None])
        if environment.n_states
        else _copied_policy(actor, physics.dtype)
    )
    collector = SimulatorCollector(actor, physics, policy, batch, seed, environment.limit)

    def fails_to_compile() -> str:
        try:
            collector.play(0, REHEARSAL, 0, *collector.arguments[1:])  # no episodes
        except Exception as error:
            return where_it_failed(error, translation)
        return ""

    def differs() -> str:
        try:
            method, cause = differing_method(collector), "this gives other results once compiled"
        except Exception as error:
            method, cause = "transition", f"once compiled, this raised {type(error).__name__}"
        return method and translation.at_method(method, cause)

    if reason := simulators.recall((physics.name, policy.shape), fails_to_compile):
        raise NotCompiled(reason)
    _hold_to_agents(collector)
    data = [hash(np.asarray(one).tobytes()) for one in (*physics.constants[2:4], *translation.data)]
    if reason := simulators.recall((physics.name, policy.shape, environment.limit, *data), differs):
        raise NotCompiled(reason)
    return collector


def _copied_policy(actor: Actor, dtype: Any) -> CompiledPolicy:
    network = actor.policy.network
    means = network.means if type(network) is WithLogStd else network
    if type(actor.features) not in (RawFeatures, ScaledFeatures, TileFeatures):
        raise NotCompiled("these features have no compiled copy")
    if type(means) not in (Linear, MLP) or type(actor.policy) not in (Policy, LinearSoftmax):
        raise NotCompiled("this policy has no compiled copy")
    return CompiledPolicy(actor, dtype)


def _hold_to_agents(collector: CompiledCollector) -> None:
    """As that code is now. Of a tabulated policy, only the way of drawing has a copy."""
    actor, shape = collector.actor, collector.policy.shape
    kinds = map(type, (actor.features, actor.policy, actor.policy.network))
    key: tuple[Any, ...] = shape, type(actor.policy.distribution)
    if copied := shape.features != "table":
        key += (collector.physics.name, *kinds, *actor.policy.network.shapes)

    def check() -> bool:
        rng = np.random.default_rng(0)
        with contextlib.suppress(ValueError, LookupError, AttributeError):  # as from other shapes
            return _same_draws(actor, rng) and (not copied or _same_parameters(collector, rng))
        return False

    if not (agents.recall(key, check) if agents.recall("settled", _is_settled) else check()):
        raise NotCompiled(EDITED)


def _is_settled() -> bool:
    """Whether that code can change only in ways that the witness would see."""

    def is_safe(value: Any) -> bool:
        if isinstance(value, FunctionType):
            generated = value.__name__ in ("__init__", "__eq__")  # by @dataclass, without a file
            file = value.__code__.co_filename
            return not is_users(file) or (generated and file == "<string>")
        if isinstance(value, ModuleType):
            return not is_users(getattr(value, "__file__", None) or np.__file__)
        return not isinstance(value, CONTAINERS) and (
            isinstance(value, type) or not is_record(value)
        )

    return all(map(is_safe, agents.variables()))


def _same_parameters(collector: CompiledCollector, rng: np.random.Generator) -> bool:
    """Some edits show only in a confident policy or a mild one, in large or small observations, or
    once the features have learned."""
    features: Any = copy.deepcopy(collector.actor.features)
    actor, physics = replace(collector.actor, features=features), collector.physics
    policy = CompiledPolicy(actor, physics.dtype)
    trial = CompiledCollector(actor, physics, policy, TRIALS, 0, limit=1)
    D, shapes = policy.shape.observations, actor.policy.network.shapes
    for size, strength, log_std in (1, 0.5, 0), (1e-3, 10, -15), (1e4, 3, 15), (1, 100, 1):
        centre, scale = 0, 1
        if policy.scaled:
            centre, scale = features.centre[:, None], features.scale[:, None]
        trial.seen[:D] = centre + scale * size * rng.normal(size=(D, TRIALS))
        layers = [rng.normal(0, shape[-1] ** -0.5, shape) for shape in shapes]
        layers[0] *= 20 if policy.tiled else 1 / max(1, size)
        layers[-1 - policy.is_gaussian] *= strength
        layers[-1] += log_std * policy.is_gaussian
        played = trial.collect(theta := np.concatenate(layers, axis=None), 0, REHEARSAL)
        expected = actor.parameters(theta, played.observations)
        slack = 1e-4 * (strength + abs(expected)) if policy.is_gaussian else 1e-6 + expected / 200
        if expected.shape != played.parameters.shape:
            return False
        if not (abs(expected - played.parameters) <= slack).all():
            return False
        played.observations[...] = rng.normal(rng.normal(0, 3, (D, 1)), 0.3, (D, TRIALS))
        played.lengths[...], played.rewards[...] = 1, 0
        features.calibrate(played)
        features.fit(played)
    return True


def _same_draws(actor: Actor, rng: np.random.Generator) -> bool:
    """Whether `sample` draws from the parameters in the textbook way, and in no other."""
    distribution = actor.policy.distribution
    if type(distribution) not in (Softmax, Sigmoid, Independent, Gaussian):
        return False
    if isinstance(distribution, Gaussian):
        parameters = rng.normal(0, 5, (2 * distribution.size, 10 * TRIALS))
        means, log_stds = np.split(parameters, 2)
        twin = copy.deepcopy(rng)
        expected: Any = means + np.exp(log_stds) * twin.standard_normal(means.shape)
    else:
        parts = [rng.dirichlet([0.3] * n, 10 * TRIALS).T for n in choices_of(distribution)]
        parameters, twin = np.vstack(parts), copy.deepcopy(rng)
        expected = [(part.cumsum(axis=0) <= twin.random(10 * TRIALS)).sum(axis=0) for part in parts]
    actions = distribution.sample(parameters, rng)
    return np.allclose(actions, expected) and rng.random() == twin.random()


def _same_moves(collector: CompiledCollector, start: Array) -> bool:
    """Whether a classic task's `reset` and `step` do what their compiled copies do."""
    actor, env = collector.actor, copy.copy(collector.environment.env)
    env.reset(seed=0)
    firsts = np.array([env.reset() and env.state for _ in range(TRIALS)])
    if (abs([firsts.min(0), firsts.max(0)] - start) > 0.1 * (start[1] - start[0]) + 1e-7).any():
        return False
    if (firsts < start[0] - 1e-7).any() or (firsts > start[1] + 1e-7).any():
        return False

    anywhere: Physics = classic_physics(env, module_of(env).reach(env))
    trial = CompiledCollector(actor, anywhere, collector.policy, TRIALS, 0, limit=1)
    theta = np.zeros(len(collector.policy.theta))
    trial.collect(theta, 0, limit=0)
    before, played = trial.states.T.copy(), trial.collect(theta, 0)
    ours = np.vstack([trial.states, played.final_observations, played.totals, played.terminated])
    for state, action, column in zip(before, actor.decode(played.actions), ours.T):
        env.reset()
        env.state = state
        observation, reward, terminated, truncated, _ = env.step(action)
        theirs = [*env.state, *observation, reward, terminated]
        if truncated or not (abs(column - theirs) <= 1e-6 * (1 + abs(column))).all():
            return False
    return True
