"""Play episodes on a user's `Simulator`: compiled, and in plain Python where that gives up."""

import hashlib
import warnings
from typing import Any

import numpy as np

from agents.episodes import Array, Episodes
from rlopt.errors import Diverged, reraise
from rlopt.rollout.actor import Actor
from rlopt.rollout.compiled_collector import CompiledCollector
from rlopt.rollout.compiled_policy import CompiledPolicy
from rlopt.rollout.table_collector import TabulatedPolicy
from rlopt.simulators.compiler.machine_code import FINISHED
from rlopt.simulators.own.copies import Copies
from rlopt.simulators.own.physics import RESULT, own_physics
from rlopt.simulators.own.translation import at_line

OFTEN = 10  # batches that were played in Python, after which the user is told why


class SimulatorCollector(CompiledCollector):
    """The simulator draws from one NumPy generator, which is set anew for each batch."""

    def __init__(self, actor: Actor, copies: Copies, batch: int, seed: int) -> None:
        self.copies = copies
        self.switchboard = np.array([*copies.compiled, FINISHED], np.int64)
        self.replays = 0  # how many batches were played in Python
        physics = own_physics(copies, self.switchboard)
        environment = actor.environment
        policy: Any
        if environment.n_states:
            states = np.arange(environment.n_states, dtype=np.float32)
            policy = TabulatedPolicy(actor, states[None])
        else:
            policy = CompiledPolicy(actor, physics.dtype, batch)
        super().__init__(actor, physics, policy, batch, seed, environment.limit)

    def collect(self, theta: Array, first: int, limit: int | None = None) -> Episodes:
        episodes = self._played(self.copies.compiled, theta, first, limit)
        if episodes is not None:
            return episodes
        place = self.copies.translation.places[self.switchboard[RESULT] - 1]
        python = self.copies.python
        python.error = None
        episodes = self._played(python.functions, theta, first, limit)
        if episodes is None:
            if isinstance(python.error, Exception | SystemExit):
                reraise(f"playing {self.environment.name}", python.error)
            raise KeyboardInterrupt  # Only that can also come before the callback's `try`.
        self.replays += 1
        if self.replays == OFTEN:
            cause = "batches are being played in plain Python, which is slower, because of this"
            warnings.warn(at_line(place, cause), stacklevel=2)
        return episodes

    def _played(
        self, functions: list[Any], theta: Array, first: int, limit: int | None
    ) -> Episodes | None:
        """Play a batch with one of the two copies. Return None if that copy did not finish."""
        self.switchboard[:] = *functions, FINISHED
        self._seed(first)
        try:
            episodes = super().collect(theta, first, limit)
        except Diverged:
            if self.switchboard[RESULT] == FINISHED:
                raise
            return None
        return episodes if self.switchboard[RESULT] == FINISHED else None

    def _seed(self, first: int) -> None:
        digest = hashlib.blake2b(b"%d %d" % (self.key, first), digest_size=16).digest()
        state = {"state": int.from_bytes(digest), "inc": 2 * self.key + 1}
        fresh: Any = {"bit_generator": "PCG64", "state": state, "has_uint32": 0, "uinteger": 0}
        self.copies.bits.state = fresh
