"""Read a student's choice of optimizer and settings for the open task."""

import tomllib
from typing import NamedTuple

from rlopt.assignment.tasks import PERSONAL
from rlopt.errors import UserError

CHOICE = PERSONAL["open_task"].file
BUDGET = 2000  # episodes in a run
TARGET = 85  # the score that earns the points
LEEWAY = 2  # The grader's run may fall this far short, since its code rounds in other places.
BATCHES = range(4, 501)
DECAYS = {
    "sgd": [],
    "momentum": ["beta"],
    "ema": ["beta"],
    "nesterov": ["beta"],
    "adagrad": [],
    "rmsprop": ["beta"],
    "adam": ["beta1", "beta2"],
}


class Choice(NamedTuple):
    optimizer: str
    lr: float
    batch: int
    decays: dict[str, float]

    def __str__(self) -> str:
        decays = "".join(f", {name} {value!r}" for name, value in sorted(self.decays.items()))
        return f"{self.optimizer}, lr {self.lr!r}, batch {self.batch}{decays}"


def read_choice(content: bytes) -> Choice | None:
    """Return the choice in the file, or None if it names no optimizer yet."""
    try:
        table = tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        example = 'write lines such as optimizer = "adam" and lr = 0.5'
        raise UserError(f"{CHOICE} cannot be read ({error}): {example}") from None
    optimizer = str(table.pop("optimizer", "")).strip().lower()
    if not optimizer:
        return None
    if optimizer not in DECAYS:
        raise UserError(f"{CHOICE}: optimizer must be one of {', '.join(DECAYS)}")
    lr = table.pop("lr", None)
    if type(lr) not in (int, float) or not 0 < lr < 1e100:
        raise UserError(f"{CHOICE}: lr must be a number above 0")
    batch = table.pop("batch", None)
    if type(batch) is not int or batch not in BATCHES:
        raise UserError(
            f"{CHOICE}: batch must be a whole number from {BATCHES[0]} to {BATCHES[-1]}"
        )
    for name, value in table.items():
        if name not in DECAYS[optimizer]:
            allowed = ", ".join(["lr", "batch", *DECAYS[optimizer]])
            raise UserError(f"{CHOICE}: {name} is no setting of {optimizer}, which has {allowed}")
        if type(value) not in (int, float) or not 0 <= value < 1:
            raise UserError(f"{CHOICE}: {name} must be at least 0 and below 1")
    return Choice(optimizer, float(lr), batch, table)
