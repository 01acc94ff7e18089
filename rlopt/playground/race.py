"""Follow one optimizer's path over a landscape."""

import contextlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from agents.episodes import Array
from rlopt.errors import Diverged
from rlopt.optimizers import Optimizer
from rlopt.playground.landscapes import LANDSCAPES, Sampling
from rlopt.playground.rules import State, state_of
from rlopt.playground.scenes import STEPS
from rlopt.settings.setup import Setup
from rlopt.training.stepper import Stepper

DIVERGED_AT = 1e6  # A path that gets this far from the origin has diverged.
DRAWS_FOR_A_SEED = 1000


class Path(NamedTuple):
    """Step k leads from point k - 1 to point k. A path that diverged has fewer steps."""

    points: Array  # (steps + 1, 2)
    heights: Array  # (steps + 1,)
    gradients: Array  # (steps, 2), which point towards better heights
    states: list[State]  # the optimizer's, after each step
    optimizer: Optimizer  # as it ended
    diverged: bool

    @property
    def moves(self) -> Array:
        return np.diff(self.points, axis=0)

    @property
    def lengths(self) -> Array:
        return np.hypot(*self.moves.T)

    @property
    def strides(self) -> Array:
        """Return the length of each step in x, in units of the step size."""
        return abs(self.moves[:, 0]) / self.optimizer.lr

    @property
    def turns(self) -> Array:
        """Return the angle between each step and the one before it, in degrees."""
        headings = np.arctan2(self.moves[:, 1], self.moves[:, 0])
        return np.degrees(abs(np.diff(np.unwrap(headings))))

    @property
    def rates(self) -> Array:
        """Return each parameter's effective rate: the size of its step over its gradient's."""
        sizes = np.where(self.gradients != 0, abs(self.gradients), np.nan)
        return abs(self.moves) / sizes


def path(
    landscape: str,
    start: ArrayLike,
    batch: int | None = None,
    *,
    baseline: str | None = None,
    steps: int = STEPS,
    seed: int = 0,
    **settings: Any,
) -> Path:
    """`settings` are `opt`, `lr` and `opt_args`, as for `rlopt.run`. No batch means no noise."""
    sample = LANDSCAPES[landscape].sample
    optimizer = Setup.of(settings, ["opt"]).optimizer()
    stepper = Stepper(optimizer, [(1, 2)], None)
    point = np.array(start, float)
    points = []
    heights = []
    gradients = []
    states = []
    with contextlib.suppress(Diverged), np.errstate(all="ignore"), stepper.update(1):
        for step in range(steps + 1):
            sampling = Sampling(batch, baseline, draw=seed * DRAWS_FOR_A_SEED + step)
            height, gradient = sample(point, sampling)
            points.append(point)
            heights.append(height)
            if step == steps:
                break

            probe = stepper.lookahead(point)
            if not np.array_equal(probe, point):  # Nesterov's rule, for one, looks ahead.
                _, gradient = sample(probe, sampling)
            point = stepper.step(point, gradient.copy())
            if abs(point).max() > DIVERGED_AT:
                break
            gradients.append(gradient)
            states.append(state_of(optimizer))

    taken = len(points) - 1  # A step to a point where no episode can be played does not count.
    return Path(
        points=np.array(points),
        heights=np.array(heights),
        gradients=np.reshape(gradients[:taken], (-1, 2)),
        states=states[:taken],
        optimizer=optimizer,
        diverged=taken < steps,
    )
