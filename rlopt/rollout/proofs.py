"""Make a compiled collector, once its copies of the policy and the physics match the originals."""

import contextlib
import copy
from typing import Any

import numpy as np

from agents.episodes import Array
from rlopt.inspection.check_cache import CheckCache, checks_on
from rlopt.rollout.actor import Actor
from rlopt.rollout.compiled_collector import CompiledCollector
from rlopt.rollout.compiled_policy import CompiledPolicy
from rlopt.rollout.policy_proof import TRIALS, prove_the_policy
from rlopt.rollout.simulator_collector import SimulatorCollector, differing_method
from rlopt.rollout.table_collector import TableCollector, TabulatedPolicy
from rlopt.simulators.classic.physics import classic_physics, module_of
from rlopt.simulators.own import simulator
from rlopt.simulators.physics import OTHER_PHYSICS, NotCompiled, Physics
from rlopt.simulators.tables.table import Table

simulator_checks = CheckCache(lambda: [simulator])


def for_classic_control(actor: Actor, batch: int, seed: int) -> CompiledCollector:
    env = actor.environment.env
    policy = CompiledPolicy(actor, np.float32)
    physics = classic_physics(env)
    collector = CompiledCollector(actor, physics, policy, batch, seed, actor.environment.limit)
    collector.compile()
    prove_the_policy(collector)
    numbers, start = physics.constants
    key = numbers, start.tobytes(), policy.box[:4].tobytes()
    with contextlib.suppress(ArithmeticError):
        if checks_on(env.__class__).result(key, lambda: _same_moves(collector, start)):
            return collector
    raise NotCompiled(OTHER_PHYSICS)


def for_a_table(actor: Actor, table: Table, batch: int, seed: int) -> CompiledCollector:
    collector = TableCollector(actor, table, batch, seed)
    collector.compile()
    prove_the_policy(collector)
    return collector


def for_a_simulator(actor: Actor, batch: int, seed: int) -> CompiledCollector:
    from rlopt.simulators.own.physics import own_physics, where_it_failed
    from rlopt.simulators.own.translation import Translation

    environment = actor.environment
    translation = Translation(environment.env)
    physics = own_physics(environment.env, translation)
    policy: Any
    if environment.n_states:
        policy = TabulatedPolicy(actor, np.arange(environment.n_states, dtype=np.float32)[None])
    else:
        policy = CompiledPolicy(actor, physics.dtype)
    collector = SimulatorCollector(actor, physics, policy, batch, seed, environment.limit)

    def fails_to_compile() -> str:
        try:
            collector.compile()
        except Exception as error:
            return where_it_failed(error, translation)
        return ""

    def differs() -> str:
        try:
            method, cause = differing_method(collector), "this gives other results once compiled"
        except Exception as error:
            method, cause = "transition", f"once compiled, this raised {type(error).__name__}"
        return method and translation.at_method(method, cause)

    if reason := simulator_checks.result((physics.name, policy.shape), fails_to_compile):
        raise NotCompiled(reason)
    prove_the_policy(collector)
    values = *physics.constants[2:4], *translation.data
    data = [hash(np.asarray(value).tobytes()) for value in values]
    key = physics.name, policy.shape, environment.limit, *data
    if reason := simulator_checks.result(key, differs):
        raise NotCompiled(reason)
    return collector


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
