"""These are two ways to put an optimizer back as it was before an update that failed."""

from typing import Any

from rlopt.inspection.state import Snapshot, restore, snapshot
from rlopt.optimizers import Vector

LONGEST_REPLAY = 64  # steps; once there are this many, the state is copied anew
MOST_NUMBERS = 20_000  # in the thetas that are kept for a replay; more would crowd the CPU's cache


class ByCopy:
    """This copies the optimizer's state before each update, which works for any optimizer."""

    def __init__(self, optimizer: Any) -> None:
        self.optimizer = optimizer
        self.saved: Snapshot = []

    def begin_an_update(self) -> None:
        self.saved = snapshot(self.optimizer, fixed=self.optimizer.shapes)

    def note(self, theta: Vector, gradient: Vector) -> None:
        """Hear of a step that the optimizer is about to take."""

    def undo_the_update(self) -> None:
        restore(self.saved)


class ByReplay(ByCopy):
    """This copies the state only now and then, and after a failure repeats the steps since.

    Copying tensors can take as long as a step. A replay gives the same state only for a rule that
    is self-contained: one that draws no random numbers, and changes nothing outside itself.
    """

    def __init__(self, optimizer: Any) -> None:
        super().__init__(optimizer)
        self.steps: list[tuple[float, Vector, Vector]] = []  # each one's rate, theta and gradient
        self.n_kept = 0  # of those steps, which belong to earlier updates
        self.has_room = False
        self.lr = optimizer.lr

    def begin_an_update(self) -> None:
        if not self.has_room:
            super().begin_an_update()
            self.steps = []
            self.has_room = True
        self.n_kept = len(self.steps)
        self.lr = self.optimizer.lr

    def note(self, theta: Vector, gradient: Vector) -> None:
        if len(self.steps) < min(LONGEST_REPLAY, MOST_NUMBERS / len(theta)):
            self.steps.append((self.optimizer.lr, theta, gradient))
        else:
            self.has_room = False

    def undo_the_update(self) -> None:
        super().undo_the_update()
        for lr, theta, gradient in self.steps[: self.n_kept]:
            self.optimizer.lr = lr
            self.optimizer.step(theta.copy(), gradient)
        self.optimizer.lr = self.lr
        self.has_room = False


def rollback_for(optimizer: Any) -> ByCopy:
    is_self_contained = getattr(optimizer, "is_self_contained", False)
    return ByReplay(optimizer) if is_self_contained else ByCopy(optimizer)
