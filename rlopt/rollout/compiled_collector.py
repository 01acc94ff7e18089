"""Play episodes on a compiled copy of an environment. Importing this module loads Numba."""

import math
from typing import Any

import numpy as np

from agents import tiles
from agents.distributions import Gaussian
from agents.episodes import Array, Episodes
from rlopt.errors import Diverged
from rlopt.rollout.actor import Actor
from rlopt.rollout.kernels.forward import TILES
from rlopt.rollout.kernels.play import Shape, kernel, room_for_noise
from rlopt.rollout.spaces import box_mapping
from rlopt.rollout.streams import stream
from rlopt.simulators.lanes import WIDTH
from rlopt.simulators.physics import Physics


def aligned(shape: tuple[int, ...], dtype: Any) -> Array:
    """An empty array that starts on a cache line, where vectors load and store fastest."""
    memory = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % 64)


class CompiledPolicy:
    """A built-in policy as the kernel reads it. The kernel checks no bounds, so it is given only
    arrays whose sizes are set here."""

    def __init__(self, actor: Actor, dtype: Any) -> None:
        self.features: Any = actor.features
        network, distribution = actor.policy.network, actor.policy.distribution
        self.is_gaussian = isinstance(distribution, Gaussian)
        self.tiled = isinstance(self.features, tiles.TileFeatures)
        self.scaled = hasattr(self.features, "scale")
        sizes = [shape[0] for shape in getattr(network, "means", network).shapes]
        D, kind = len(actor.environment.continuous), "tiles" if self.tiled else "affine"
        inputs, choices = [TILES if self.tiled else D + 1, *sizes], choices_of(distribution)
        self.theta = np.empty(np.dot(inputs[:-1], sizes) + self.is_gaussian * sizes[-1])
        if paired := set(choices) == {2} and sizes[-1] == sum(choices):
            sizes[-1] //= 2
        self.shape = Shape(D, kind, len(sizes) > 1, sizes[-1], choices, paired)

        self.centre, self.scale = units = np.array([[0] * D, [1] * D], dtype)
        self.hashes = np.zeros((tiles.TILINGS + 1, D), np.uint32)
        hidden = aligned((2, max(sizes), WIDTH), np.float32)
        weights = np.empty(np.dot(inputs[:-1], sizes), np.float32)
        self.arrays = self.theta, weights, units, self.hashes, np.array(sizes), hidden
        self.box = np.zeros((6, sizes[-1]))
        if self.is_gaussian:
            self.box[:4] = box_mapping(actor.environment.action_space)

    def load(self, theta: Array) -> None:
        features = self.features
        self.theta[...] = theta
        if self.scaled:
            self.centre[...] = features.centre
            self.scale[...] = features.resolution() if self.tiled else features.scale
        if self.tiled:
            self.hashes[:-1], self.hashes[-1] = features.shifts, features.multipliers
        if self.is_gaussian:
            self.box[4] = theta[-self.shape.outputs :]
            np.exp(self.box[4], out=self.box[5])


def choices_of(distribution: Any) -> tuple[int, ...]:
    if isinstance(distribution, Gaussian):
        return ()
    return tuple(one.n_actions for one in getattr(distribution, "choices", [distribution]))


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
        log = aligned((D + P + 2, columns), dtype)
        actions = aligned((shape.actions, columns), np.int32 if shape.choices else dtype)
        outputs = self.states, self.seen, totals, tallies, self.terminated, log, actions
        inputs = (
            self.key,
            physics.constants,
            policy.arrays,
            policy.box,
            *room_for_noise(shape, batch),
        )
        self.arguments = batch, *inputs, *outputs

        self.observations, self.parameters = log[:D], log[D:-2]
        self.rewards, self.alive = log[-2:, : limit * batch].reshape(2, limit, batch)
        is_one = hasattr(actor.policy.distribution, "n_actions")
        self.actions = actions[0] if is_one else actions
        self.totals, self.lengths = totals[0, :batch], tallies[0, :batch]
        self.final_observations, self.limit = self.seen[-D:, :batch], limit
        self.steps = -1  # for which `fields` were cut from the buffers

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
        return Episodes(*self.fields, None, {})

    def close(self) -> None:
        self.environment.close()
