"""Make a compiled collector, once its copies of the policy and the physics match the originals."""

import contextlib
import copy

import numpy as np

from agents.episodes import Array
from rlopt.inspection.check_cache import checks_on
from rlopt.rollout.actor import Actor
from rlopt.rollout.compiled_collector import CompiledCollector
from rlopt.rollout.compiled_policy import CompiledPolicy
from rlopt.rollout.policy_proof import TRIALS, prove_the_policy
from rlopt.rollout.table_collector import TableCollector
from rlopt.simulators.classic.physics import classic_physics, module_of
from rlopt.simulators.physics import OTHER_PHYSICS, NotCompiled, Physics
from rlopt.simulators.tables.table import Table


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
    from rlopt.rollout.simulator_collector import SimulatorCollector
    from rlopt.simulators.own.check import checked_copies

    copies = checked_copies(actor.environment.env, batch)
    collector = SimulatorCollector(actor, copies, batch, seed)
    collector.compile()
    prove_the_policy(collector)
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
