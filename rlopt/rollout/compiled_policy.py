"""Lay a policy out as the kernel reads it, by the compiled forms that its parts declare."""

import math
from typing import Any

import numpy as np

from agents import tiles
from agents.compiled_forms import Affine, Layers, Tiles
from agents.episodes import Array
from rlopt.rollout.actor import Actor
from rlopt.rollout.forms import declared_form
from rlopt.rollout.kernels import narrow
from rlopt.rollout.kernels.forward import ACTIVATIONS, TILES
from rlopt.rollout.kernels.play import Shape
from rlopt.rollout.spaces import box_mapping
from rlopt.simulators.lanes import WIDTH
from rlopt.simulators.physics import NotCompiled


def aligned(shape: tuple[int, ...], dtype: Any) -> Array:
    """Return an empty array that starts on a cache line, where vectors load and store fastest."""
    memory = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % 64)


class CompiledPolicy:
    """The kernel checks no bounds, so it is given only arrays whose sizes are set here."""

    def __init__(self, actor: Actor, dtype: Any, batch: int = WIDTH) -> None:
        """A smaller `batch` lets the kernel use the network that is quicker for few episodes."""
        self.batch = batch
        self.features = actor.written_features
        features_form = declared_form(self.features)
        network_form = declared_form(actor.written_network)
        if not isinstance(features_form, Affine | Tiles):
            raise NotCompiled("these features have no compiled copy")
        if not isinstance(network_form, Layers) or network_form.activation not in ACTIVATIONS:
            raise NotCompiled("this policy has no compiled copy")

        distribution = actor.policy.distribution
        D = len(actor.environment.continuous)
        self.tiled = isinstance(features_form, Tiles)
        self.n_log_stds = distribution.n_log_stds
        hidden = [shape[0] for shape in network_form.shapes[:-1]]
        biases = bool(hidden and network_form.biases)
        inputs = [TILES if self.tiled else D + 1, *(size + biases for size in hidden)]
        sizes = [*hidden, distribution.n_outputs - self.n_log_stds]
        self.layer_shapes = list(zip(sizes, inputs))
        self.theta = np.empty(np.dot(inputs, sizes) + self.n_log_stds)

        # Where every choice is between two logits, the kernel works out only the gap between them.
        choices = distribution.choices
        paired = set(choices) == {2} and sizes[-1] == sum(choices)
        if paired:
            sizes[-1] //= 2
        kind = "tiles" if self.tiled else "affine"
        is_narrow = not self.tiled and narrow.is_quicker(batch, hidden)
        self.shape = Shape(D, kind, bool(hidden), sizes[-1], choices, paired, is_narrow)
        if hidden:
            self.shape = self.shape._replace(activation=network_form.activation, biases=biases)

        self.units = np.zeros((2, D), dtype)
        self.hashes = np.zeros((tiles.TILINGS + 1, D), np.uint32)
        weights = np.empty(np.dot(inputs, sizes), np.float32)
        activations = aligned((2, max(sizes) + 1, WIDTH), np.float32)
        self.arrays: tuple[Array, ...]
        self.arrays = self.theta, weights, self.units, self.hashes, np.array(sizes), activations
        for shape in narrow.room_for(list(zip(sizes, inputs))) if is_narrow else ():
            self.arrays += (aligned(shape, np.float32),)
            self.arrays[-1][...] = 0
        self.box = np.zeros((6, sizes[-1]))
        if self.n_log_stds:
            self.box[:4] = box_mapping(actor.environment.action_space, actor.action_scale)

    def load(self, theta: Array) -> None:
        """Copy in theta, and the features' numbers as they are now."""
        form = self.features.compiled_form()
        self.theta[...] = theta
        self.units[0] = form.centre
        if self.tiled:
            self.units[1] = form.resolution
            self.hashes[:-1] = form.shifts
            self.hashes[-1] = form.multipliers
        else:
            self.units[1] = form.scale
        if self.n_log_stds:
            self.box[4] = theta[-self.n_log_stds :]
            np.exp(self.box[4], out=self.box[5])
