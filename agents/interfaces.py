"""The parts of an agent, and what each of them must be able to do.

A part of your own only needs the same methods. It does not have to inherit from these classes,
and rlopt fills in any optional member that it leaves out.

Calling one of these parts never changes it. It learns in `fit`, after a batch has been used, and
features may also take their first units in `calibrate`.

Any part may also have these two, which docs/parts.md describes:

    figures(batch)    returns a dict of numbers about the update that has just been made. They
                      appear in TensorBoard, under the heading `figure_group` if the part has one.
    compiled_form()   says how a feature map or a network can be played in compiled code.
"""

from collections.abc import Callable, Iterable
from typing import Protocol

import numpy as np

from agents.episodes import Array, Batch, Episodes

# This takes the (K, N) gradient of some objective with respect to a network's outputs, and
# returns the gradient of the same objective with respect to theta. It is backpropagation.
Backward = Callable[[Array], Array]

# This takes a small change in theta, and returns the (K, N) change in a network's outputs.
Tangent = Callable[[Array], Array]

# This takes a theta, and returns the gradient there.
GradientAt = Callable[[Array], Array]

Shapes = list[tuple[int, ...]]


class Features(Protocol):
    """A feature map phi(s) turns observations into what the policy sees."""

    def __call__(self, observations: Array) -> Array:
        """Return the (F, N) features of (D, N) observations."""

    def calibrate(self, episodes: Episodes) -> None:
        """Learn from a run's first episodes, before any gradient is taken. This is optional."""
        return

    def fit(self, episodes: Episodes) -> None:
        """Learn from a batch that has been used. This is optional."""
        return


class Network(Protocol):
    """A network turns features into the outputs z that set a distribution over actions."""

    shapes: Shapes  # the shapes of the matrices that theta is made of, in order; optional

    def start(self, rng: np.random.Generator) -> Array:
        """Return the first theta, as a flat array."""

    def forward(self, theta: Array, features: Array) -> tuple[Array, Backward]:
        """Return the (K, N) outputs, and the function that backpropagates from them to theta."""

    def tangent(self, theta: Array, features: Array) -> Tangent:
        """Return the chain rule run forwards. This is optional, and for the natural gradient."""


class Distribution(Protocol):
    """A distribution over actions is set by a network's outputs z.

    Every array here has one column for each step. `parameters` are what the method of that name
    returns, and every gradient is with respect to z.
    """

    n_outputs: int  # K, the rows of z
    n_log_stds: int  # how many of those rows are log standard deviations, which come last
    choices: tuple[int, ...]  # how many options each discrete choice has; empty if there is none
    action_shape: tuple[int, ...]  # () for one choice, or (A,) for an action of A numbers

    def parameters(self, outputs: Array, masks: Array | None) -> Array:
        """Return the distribution's own parameters, such as probabilities, for (K, N) outputs."""

    def sample(self, parameters: Array, rng: np.random.Generator) -> Array:
        """Draw one action for each column."""

    def mode(self, parameters: Array) -> Array:
        """Return the likeliest action for each column."""

    def log_probabilities(self, parameters: Array, actions: Array) -> Array:
        """Return the (N,) values of log pi(a)."""

    def score(self, parameters: Array, actions: Array) -> Array:
        """Return the (K, N) gradient of log pi(a)."""

    def entropy(self, parameters: Array) -> Array:
        """Return the (N,) entropies H."""

    def entropy_gradient(self, parameters: Array) -> Array:
        """Return the (K, N) gradient of H."""

    def overshoot(self, parameters: Array) -> Array | float:
        """Return how far each output lies past where it can still change the action, or 0."""

    def kl(self, old: Array, new: Array) -> Array:
        """Return the (N,) divergences KL(old || new) between two sets of parameters."""

    def fisher_product(self, parameters: Array, change: Array) -> Array:
        """Return the Fisher information of z times a (K, N) change in z, column by column."""


class Baseline(Protocol):
    """A baseline says what return was to be expected at each step.

    One that learns by gradient steps also has `start(rng)` and `gradients(batch)`, as a network and
    a learner do. The loop then keeps its attribute `theta` trained, with a second optimizer.
    """

    def __call__(self, batch: Batch) -> Array:
        """Return the (T, B) values b_t, so that G_t - b_t is the advantage of step t's action."""

    def fit(self, batch: Batch) -> None:
        """Learn from a batch that has been used. This is optional."""
        return


class Learner(Protocol):
    """A learner turns episodes into gradients. The optimizer then decides on each step."""

    def prepare(self, episodes: Episodes) -> Batch:
        """Return the episodes with their returns."""

    def gradients(self, batch: Batch) -> Iterable[GradientAt]:
        """Give one function for each step that the optimizer is to take on this batch."""

    def fit(self, batch: Batch) -> None:
        """Learn from a batch that has been used, and let the other parts do so."""
