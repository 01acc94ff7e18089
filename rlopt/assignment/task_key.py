"""The key records each task's probes, and what right and wrong versions make of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from rlopt.assignment.child.probing import Outcome, Probe


class Perturbation(NamedTuple):
    """This is a probe with one argument changed, in a way that changes the right answer."""

    argument: str
    original: int
    probe: Probe
    factor: float | None  # if the argument is halved, and that only scales the right answer


class TaskKey(NamedTuple):
    """This is one task's part of the key. A version is a list with one outcome for each probe."""

    probes: list[Probe]
    shown: int  # feedback may show this many of the first probes
    right: list[list[Outcome]]  # the handout's formula, and then other accepted ones
    mistakes: list[tuple[str, list[Outcome]]]
    base_states: list[list[Probe]]  # the state of the task that this builds on, in each form
    perturbations: list[Perturbation]
    misreadings: list[tuple[str, list[Any]]]  # of an argument, with outcomes by probe's number
    with_stand_ins: Sequence[Any] = ()  # the right outcomes if other tasks' functions are replaced

    @classmethod
    def of(cls, row: Any) -> "TaskKey":
        """Rebuild a task's key from JSON, which stores every tuple as a list."""
        probes, shown, right, mistakes, *rest = row
        mistakes = [
            (mistake, [Outcome(*outcome) for outcome in rows]) for mistake, rows in mistakes
        ]
        return cls(
            probes, shown, [[Outcome(*outcome) for outcome in v] for v in right], mistakes, *rest
        )
