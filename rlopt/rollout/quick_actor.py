"""Choose one action at a time, several times faster than the policy's own code does.

That code is written for thousands of columns, and for a single one its time all goes into NumPy's
calls. This makes far fewer, from the parts' compiled forms. It is used only once it has been seen
to draw the same actions from the same random numbers.
"""

import bisect
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from agents.activations import activation_named
from agents.compiled_forms import Affine, Layers, OneHot
from agents.episodes import Array
from agents.networks import matrices_of
from rlopt.rollout.actor import Actor
from rlopt.rollout.spaces import box_mapping, flatten, parts_of

MOST_OUTPUTS = 256  # Beyond this, Python's lists are slower than NumPy.
FEW_CHOICES = 8  # A MultiDiscrete observation with no more than these is written one by one.
TRIALS = 12

Writer = Callable[[Any], None]  # This copies an observation into its place in a row.


class QuickActor:
    """Call `load` for each theta, and then `see` and `choose` for each step."""

    def __init__(self, actor: Actor) -> None:
        self.actor = actor
        self.space = actor.environment.action_space
        distribution = actor.policy.distribution
        self.n_log_stds = distribution.n_log_stds
        self.makes_one_choice = distribution.action_shape == ()
        self.has_one_logit_a_choice = distribution.n_outputs == len(distribution.choices)
        ends = list(itertools.accumulate(distribution.choices, initial=0))
        self.choices = [slice(start, stop) for start, stop in itertools.pairwise(ends)]
        self.first_action = int(self.space.start) if self.makes_one_choice else 0
        if self.n_log_stds:
            self.box = np.transpose(box_mapping(self.space, actor.action_scale)).tolist()

        self._inputs = np.ones(len(actor.environment.continuous) + 1)
        self.seen = self._inputs[:-1]  # the latest observation, flattened
        self.n_states = actor.environment.n_states
        make_writer = _number_writer if self.n_states else _writer
        self._write = make_writer(actor.environment.observation_space, self.seen)

    def load(self, theta: Array) -> None:
        """Take in theta, and the features' numbers as they are now."""
        form = self.actor.written_network.compiled_form()
        matrices = matrices_of(theta, form.shapes)
        self.stds = np.exp(theta[sum(matrix.size for matrix in matrices) :]).tolist()
        self.first_matrix = matrices[0]
        self.activate = activation_named(form.activation).function

        # A later layer's units are written into the start of its inputs, ahead of any constant 1.
        self.later_layers = []
        for below, matrix in itertools.pairwise(matrices):
            inputs = np.ones(matrix.shape[1])
            self.later_layers.append((matrix, inputs, inputs[: len(below)]))
        if not self.n_states:
            self._load_units(self.actor.written_features.compiled_form())

    def _load_units(self, form: Affine) -> None:
        """Fold the features' scale into the first matrix."""
        centre = np.zeros(len(self._inputs))
        centre[:-1] = form.centre
        scale = np.ones(len(self._inputs))
        scale[:-1] = form.scale

        # A measurement that has never varied has an infinite scale, and so counts for nothing.
        self.used = np.flatnonzero(scale != np.inf)
        self.uses_all = len(self.used) == len(scale)
        self.first_matrix = self.first_matrix.take(self.used, axis=1) / scale[self.used]
        self.centre = centre[self.used]
        self.is_centred = bool(self.centre.any())

    def _first_products(self) -> Array:
        if self.n_states:  # The features are the state's one-hot and a constant 1.
            return self.first_matrix[:, int(self.seen[0])] + self.first_matrix[:, -1]
        inputs = self._inputs if self.uses_all else self._inputs.take(self.used)
        if self.is_centred:
            inputs = inputs - self.centre
        return self.first_matrix.dot(inputs)

    def see(self, observation: Any) -> None:
        try:
            self._write(observation)
        except (ValueError, TypeError, LookupError):  # The general way takes it, or says why not.
            self.seen[:] = self.actor.environment.observations([observation])[:, 0]

    def choose(self, mask: Array | None, rng: np.random.Generator) -> list[Any] | None:
        """Return the numbers of an action for `seen`, or None if the general way must decide."""
        outputs = self.outputs()
        if not math.isfinite(sum(outputs, sum(self.stds))):
            return None
        if self.n_log_stds:
            return self._around(outputs, rng)
        if mask is not None:
            if len(mask) != len(outputs):
                return None
            outputs = [z if is_open else -math.inf for z, is_open in zip(outputs, mask.tolist())]
        action = []
        for rows in self.choices:
            logits = outputs[rows]
            largest = max(logits)
            if largest == -math.inf:
                return None
            if self.actor.greedy:
                action.append(logits.index(largest))
            else:
                ends = list(itertools.accumulate([math.exp(z - largest) for z in logits]))
                action.append(bisect.bisect(ends, ends[-1] * rng.random()))
        return action

    def outputs(self) -> list[float]:
        """Return the logits or the means for `seen`."""
        products = self._first_products()
        for matrix, inputs, units in self.later_layers:
            self.activate(products, units)
            products = matrix.dot(inputs)
        outputs = products.tolist()
        if self.has_one_logit_a_choice:
            return [logit for output in outputs for logit in (0.0, output)]
        return outputs

    def decode(self, action: list[Any]) -> Any:
        """Return the member of the action space that these numbers stand for."""
        if self.makes_one_choice:
            return action[0] + self.first_action
        if self.space.dtype.kind != "f":
            return self.actor.decode(np.array(action)[:, None])[0]
        numbers = [
            min(max(middle + half * number, low), high)
            for number, (middle, half, low, high) in zip(action, self.box)
        ]
        return np.array(numbers, self.space.dtype).reshape(self.space.shape)

    def _around(self, means: list[float], rng: np.random.Generator) -> list[float]:
        if self.actor.greedy:
            return means
        return [mean + std * rng.standard_normal() for mean, std in zip(means, self.stds)]


def quick_actor(actor: Actor) -> QuickActor | None:
    """Return a quick stand-in for this actor, or None if there is none that does the same."""
    if not _has_form(actor.written_features, OneHot if actor.environment.n_states else Affine):
        return None
    if not _has_form(actor.written_network, Layers):
        return None
    if actor.policy.distribution.n_outputs > MOST_OUTPUTS:
        return None
    try:
        quick = QuickActor(actor)
        return quick if _does_the_same(quick, actor) else None
    except Exception:  # A part has been edited, and the general way says what is wrong with it.
        return None


def _has_form(part: Any, form: type) -> bool:
    """Only a built-in part is taken at its word about the inputs that the trials do not cover."""
    is_built_in = type(part).__module__.startswith("agents.")
    return is_built_in and hasattr(part, "compiled_form") and isinstance(part.compiled_form(), form)


def _does_the_same(quick: QuickActor, actor: Actor) -> bool:
    rng = np.random.default_rng(0)
    quick_rng = np.random.default_rng(1)
    general_rng = np.random.default_rng(1)
    start = actor.policy.network.start(rng)
    theta = start + rng.normal(0, 0.5, len(start))
    quick.load(theta)
    for size in np.geomspace(0.1, 100, TRIALS):
        quick.seen[:] = rng.normal(0, size, len(quick.seen))
        if quick.n_states:
            quick.seen[0] = rng.integers(quick.n_states)
        mask = None
        if actor.masked:
            mask = rng.random(quick.choices[-1].stop) < 0.5
            mask[[rng.integers(rows.start, rows.stop) for rows in quick.choices]] = True
        masks = None if mask is None else mask[:, None]
        general = actor.choose(theta, quick.seen[:, None], masks, general_rng)
        action = quick.choose(mask, quick_rng)
        if action is None or not np.allclose(action, general.ravel(), rtol=1e-9, atol=1e-9):
            return False
        if quick.choices and not _has_the_same_probabilities(quick, actor, theta):
            return False
    return True


def _has_the_same_probabilities(quick: QuickActor, actor: Actor, theta: Array) -> bool:
    """A few draws could agree by chance."""
    logits = np.array(quick.outputs())
    weights = [np.exp(logits[rows] - logits[rows].max()) for rows in quick.choices]
    probabilities = np.concatenate([part / part.sum() for part in weights])
    general = actor.parameters(theta, quick.seen[:, None]).ravel()
    return np.allclose(probabilities, general, rtol=1e-9, atol=1e-12)


def _number_writer(space: Any, row: Array) -> Writer:
    """Return a function that puts a state's number, counted from 0, into `row`."""
    states = range(int(space.start), int(space.start + space.n))

    def write_number(observation: Any) -> None:
        row[0] = states.index(int(observation))

    return write_number


def _writer(space: Any, row: Array) -> Writer:
    """Return a function that flattens one observation of this space into `row`."""
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        shape = space.shape
        shaped = row.reshape(shape)

        def write_numbers(observation: Any) -> None:
            if type(observation) is not np.ndarray or observation.shape != shape:
                observation = np.reshape(observation, shape)
            shaped[...] = observation

        return write_numbers

    if isinstance(space, spaces.Discrete):
        start = int(space.start)

        def write_one_hot(observation: Any) -> None:
            if observation < start:
                raise IndexError(observation)
            row.fill(0)
            row[observation - start] = 1

        return write_one_hot

    parts = parts_of(space)
    if isinstance(space, spaces.MultiDiscrete) and space.nvec.size <= FEW_CHOICES:
        parts = [(k, space[k]) for k in range(len(space.nvec))]
    writers = []
    stop = 0
    for key, part in parts:
        size = spaces.flatdim(part)
        writers.append((key, _writer(part, row[stop : stop + size])))
        stop += size

    def write_parts(observation: Any) -> None:
        for key, write in writers:
            write(observation[key])

    def write_any(observation: Any) -> None:
        row[:] = flatten(space, [observation]).reshape(len(row))

    return write_parts if writers else write_any
