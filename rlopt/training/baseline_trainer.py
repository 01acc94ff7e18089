"""A baseline that has a theta of its own is trained by its own copy of the run's optimizer."""

from typing import Any

from agents.episodes import Array, Batch
from agents.interfaces import Baseline
from rlopt.errors import Diverged
from rlopt.rollout.streams import stream
from rlopt.settings.setup import Setup
from rlopt.training.guards import unguarded
from rlopt.training.stepper import Stepper

PART = "baseline's optimizer"  # its name in a checkpoint


class BaselineTrainer:
    def __init__(self, setup: Setup, baseline: Any) -> None:
        self.baseline = baseline
        self.optimizer = setup.optimizer()
        theta = baseline.start(stream(setup.config.seed, "start", 1))
        shapes = getattr(baseline, "shapes", [theta.shape])
        self.stepper = Stepper(self.optimizer, shapes, setup.config.clip)
        self.adopt(theta)

    def trained(self, batch: Batch, share_of_lr: float) -> Array:
        """Return the baseline's next theta. A failure undoes the optimizer's steps."""
        theta = self.baseline.theta
        try:
            with self.stepper.update(share_of_lr * getattr(self.baseline, "lr_factor", 1)):
                for gradient_at in self.baseline.gradients(batch):
                    gradient = gradient_at(self.stepper.lookahead(theta))
                    theta = self.stepper.step(theta, gradient)
        except Diverged as error:
            remedy = "--lr"
            if hasattr(self.baseline, "lr_factor"):
                remedy += " or --baseline-args lr_factor"
            raise Diverged(f"the baseline's training overflowed: try a smaller {remedy}") from error
        return theta

    def adopt(self, theta: Array) -> None:
        unguarded(self.baseline).theta = theta


def trainer_for(setup: Setup, baseline: Baseline) -> BaselineTrainer | None:
    """Return a trainer if the baseline has a theta to start from, and gradients for it."""
    if hasattr(unguarded(baseline), "start") and hasattr(unguarded(baseline), "gradients"):
        return BaselineTrainer(setup, baseline)
    return None
