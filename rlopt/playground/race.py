"""One optimizer's path over a landscape."""

from typing import Any, NamedTuple

import numpy as np

from agents.episodes import Array
from rlopt.errors import Diverged
from rlopt.playground.landscapes import LANDSCAPES
from rlopt.settings.setup import Setup
from rlopt.training.stepper import Stepper

STEPS = 100
DIVERGED_AT = 1e6  # a path that gets this far from the origin has diverged
MOMENTA = ("delta", "m", "v", "momentum", "velocity")  # the first that a rule has is its momentum


class Path(NamedTuple):
    """Row k is about step k + 1. A path that diverged has fewer rows."""

    points: Array  # (steps + 1, 2), with the start
    values: Array  # (steps,), the height where each gradient was taken
    gradients: Array  # (steps, 2)
    momenta: Array  # (steps, 2), NaN for a rule that has none
    optimizer: Any  # as it ended

    @property
    def diverged(self) -> bool:
        return len(self.values) < STEPS

    @property
    def rates(self) -> Array:
        """Each parameter's effective rate: the size of its step over that of its gradient."""
        sizes = np.where(self.gradients, abs(self.gradients), np.nan)
        return abs(np.diff(self.points, axis=0)) / sizes


def path(landscape: str, start: Any, batch: int | None = None, **settings: Any) -> Path:
    """`settings` are `opt`, `lr` and `opt_args`, as for `rlopt.run`. No batch means no noise."""
    optimizer = Setup.of(settings, ["opt"]).optimizer()
    stepper = Stepper(optimizer, [(1, 2)], None)
    points = [np.array(start, float)]
    rows = []
    try:
        with np.errstate(all="ignore"), stepper.update(1):
            for step in range(STEPS):
                value, gradient = LANDSCAPES[landscape].sample(
                    stepper.lookahead(points[-1]), batch, step
                )
                after = stepper.step(points[-1], gradient.copy())
                if abs(after).max() > DIVERGED_AT:
                    break
                held = (np.ravel(getattr(optimizer, name, ())) for name in MOMENTA)
                momentum = next((vector for vector in held if len(vector) == 2), np.full(2, np.nan))
                points.append(after)
                rows.append([value, *gradient, *momentum])
    except Diverged:
        pass
    table = np.reshape(rows, (-1, 5))
    return Path(np.array(points), table[:, 0], table[:, 1:3], table[:, 3:], optimizer)
