"""Play episodes on a user's `Simulator`, and see whether its compiled copy does the same."""

import copy
import hashlib
from typing import Any

import numpy as np

from agents.episodes import Array, Episodes
from rlopt.errors import Diverged, UserError
from rlopt.rollout.compiled_collector import CompiledCollector
from rlopt.rollout.gymnasium_collector import GymnasiumCollector

LANES, STEPS = 32, (0, 1, 2, 5, 10, 20, 50, 99, 199, 499)  # at which the two are compared


class SimulatorCollector(CompiledCollector):
    """The simulator draws from one NumPy generator, which is set anew for each batch."""

    def collect(self, theta: Array, first: int, limit: int | None = None) -> Episodes:
        self.seed(first)
        try:
            return super().collect(theta, first, limit)
        except Exception as error:
            if limit is not None or isinstance(error, Diverged | UserError):
                raise
            # Compiled code leaves no traceback. The same mistake in plain Python names its line.
            GymnasiumCollector(self.actor, self.batch, self.key).collect(theta, first)
            raise UserError(
                f"--env {self.environment.name} raised {type(error).__name__}: {error}. "
                "Run with --engine gymnasium to find the line"
            ) from error

    def seed(self, first: int) -> None:
        digest = hashlib.blake2b(b"%d %d" % (self.key, first), digest_size=16).digest()
        state = {"state": int.from_bytes(digest), "inc": 2 * self.key + 1}
        fresh = {"bit_generator": "PCG64", "state": state, "has_uint32": 0, "uinteger": 0}
        self.physics.generator.bit_generator.state = fresh


def differing_method(collector: CompiledCollector) -> str:
    """The first whose copy gives another result, from the same state and with the same draws."""
    from rlopt.simulators.own.draws import MatchingGenerator

    actor, physics, limit = collector.actor, collector.physics, min(collector.limit, STEPS[-1] + 1)
    trial = SimulatorCollector(actor, physics, collector.policy, LANES, 0, limit)
    env, theta = copy.copy(actor.environment.env), actor.policy.network.start(physics.generator)

    def differs(lane: Any, seen: Any, over: bool) -> bool:
        ours, theirs = [*trial.states[:, lane]], [*env.state]
        if not over or not actor.environment.n_states:
            ours += [*trial.final_observations[:, lane]]
            theirs += [*actor.environment.observations([seen])[:, 0]]
        return not np.allclose(ours, theirs, 1e-5, 1e-6, equal_nan=True)

    trial.seed(0)
    env.np_random = MatchingGenerator(physics.generator)
    trial.collect(theta, 0, limit=0)
    if any(differs(lane, env.reset()[0], False) for lane in range(LANES)):
        return "initial"
    for t in (t for t in STEPS if t < limit):
        going = np.flatnonzero(~trial.collect(theta, 0, limit=t).terminated)
        before, env.np_random = trial.states.T.tolist(), MatchingGenerator(physics.generator)
        played = trial.collect(theta, 0, limit=t + 1)
        for lane, action in zip(going, actor.decode(played.actions[..., -LANES:][..., going])):
            env.state = tuple(before[lane])
            seen, reward, over, _, _ = env.step(action)
            same = over == played.terminated[lane] and np.isclose(
                played.rewards[t, lane], reward, 1e-5, 1e-6
            )
            if not same or differs(lane, seen, over):
                return "transition"
        if played.terminated.all():
            break
    return ""
