"""Play episodes on a compiled copy of an environment. Importing this module loads Numba."""

from typing import Any

import numpy as np

from agents.episodes import Array, Episodes
from rlopt.errors import Diverged
from rlopt.rollout.actor import Actor
from rlopt.rollout.compiled_policy import aligned
from rlopt.rollout.kernels.play import ACT_ONCE, kernel, room_for_noise
from rlopt.rollout.streams import stream
from rlopt.simulators.lanes import WIDTH
from rlopt.simulators.physics import Physics


class CompiledCollector:
    engine = "compiled"

    def __init__(
        self, actor: Actor, physics: Physics, policy: Any, batch: int, seed: int, limit: int
    ) -> None:
        self.actor, self.physics, self.policy, self.batch = actor, physics, policy, batch
        self.environment = actor.environment
        self.key = int(stream(seed, "compiled").integers(2**63))
        shape, dtype = policy.shape, physics.dtype
        self.play = kernel(physics, shape)

        D, P = shape.observations, shape.parameters
        lanes, columns = -(-batch // WIDTH) * WIDTH, (limit * batch // WIDTH + 2) * WIDTH
        self.states = aligned((physics.state_rows, lanes), np.float64)
        self.seen = aligned((physics.seen_rows, lanes), dtype)
        self.states[...] = self.seen[...] = 0
        totals, tallies = aligned((1, lanes), np.float64), aligned((2, lanes), np.float32)
        self.terminated = np.empty(batch, bool)
        log = aligned((D + P + 1, columns), dtype)
        rewards = aligned((1, columns), physics.reward_dtype)
        actions = aligned((shape.actions, columns), np.int32 if shape.choices else dtype)
        outputs = self.states, self.seen, totals, tallies, self.terminated, log, actions, rewards
        inputs = (
            self.key,
            physics.constants,
            policy.arrays,
            policy.box,
            *room_for_noise(shape, batch),
        )
        self.arguments = batch, *inputs, *outputs

        self.observations, self.parameters = log[:D], log[D:-1]
        self.rewards = rewards[0, : limit * batch].reshape(limit, batch)
        self.alive = log[-1, : limit * batch].reshape(limit, batch)
        self.actions = actions if actor.policy.distribution.action_shape else actions[0]
        self.totals, self.lengths = totals[0, :batch], tallies[0, :batch]
        self.final_observations, self.limit = self.seen[-D:, :batch], limit
        self.steps = -1  # for which `fields` were cut from the buffers

    def compile(self) -> None:
        """Play no episodes, so that a failure to compile the kernel shows now."""
        self.play(0, ACT_ONCE, 0, *self.arguments[1:])

    def collect(self, theta: Array, first: int, limit: int | None = None) -> Episodes:
        """Episodes number `first` onwards, counted from 0. `limit` cuts them short."""
        self.policy.load(theta)
        most = self.limit if limit is None else min(limit, self.limit)
        if (steps := self.play(first, most, *self.arguments)) < 0:
            episode = first + int(np.isfinite(self.totals).argmin()) + 1
            raise Diverged(f"episode {episode} had a reward or an observation that is not finite")
        if steps != self.steps:
            columns, self.steps = steps * self.batch, steps
            self.fields = (
                self.observations[:, :columns],
                self.actions[..., :columns],
                self.actor.policy.distribution,
                self.parameters[:, :columns],
                self.rewards[:steps],
                self.alive[:steps],
                self.totals,
                self.lengths,
                self.terminated,
                self.final_observations,
            )
        return Episodes(theta, *self.fields, masks=None, info={})

    def close(self) -> None:
        self.environment.close()
