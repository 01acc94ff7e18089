"""Judge what a function returned, against the values that the key has recorded."""

from typing import Any, NamedTuple

import numpy as np

from rlopt.assignment.child.probing import Outcome, Probe, agrees
from rlopt.assignment.isolation import Stopped
from rlopt.assignment.task_key import TaskKey
from rlopt.assignment.task_runner import TaskRunner
from rlopt.assignment.tasks import Task

PASSED, NOT_STARTED, WRONG = "passed", "not started", "wrong"
CHANGES_ARGUMENTS = "it changes its arguments. Work on a `.copy()`, or write `x = x + y`"
UNKNOWN, RAISES = "the values are not the expected ones", "it raises an exception"


class Example(NamedTuple):
    probe: Probe
    expected: Outcome
    got: Outcome


class Verdict(NamedTuple):
    status: str
    reason: str = ""
    named: bool = False  # whether the reason is a known mistake
    example: Example | None = None
    hints: tuple[str, ...] = ()  # what was worked out about a mistake that is not known
    missing_import: str = ""  # the error, if the code asks the handout's modules for what they lack


def examine(runner: TaskRunner, task: Task, task_key: TaskKey) -> Verdict:
    try:
        return judge(runner.run(task, task_key.probes), task_key)
    except Stopped as reason:
        return Verdict(WRONG, str(reason))


def judge(answers: list[Outcome], task_key: TaskKey) -> Verdict:
    def example(faults: Any) -> Example | None:
        i = int(np.argmax(faults))  # the first one
        return (
            Example(task_key.probes[i], task_key.right[0][i], answers[i])
            if i < task_key.shown
            else None
        )

    if all(answer.raised == "NotImplementedError" for answer in answers):
        return Verdict(NOT_STARTED)
    if any(all(map(agrees, answers, version)) for version in task_key.right):
        if any(changed := [bool(answer.changed) for answer in answers]):
            return Verdict(WRONG, CHANGES_ARGUMENTS, True, example(changed))
        return Verdict(PASSED)

    # Best of all is a probe on which no accepted formula gives the student's answer.
    misses = np.array([[not agrees(*pair) for pair in zip(answers, v)] for v in task_key.right])
    shown = example(misses.all(axis=0) if misses.all(axis=0).any() else misses[0])
    if not all(answer.raised for answer in answers):  # exceptions alone prove no mistake
        for mistake, version in task_key.mistakes:
            if all(map(agrees, answers, version)):
                return Verdict(WRONG, mistake, True, shown)
    if not shown or not misses[:, : task_key.shown].any(axis=1).all():
        return Verdict(WRONG, "it is right on the inputs of rlopt.check, but not on others")
    if shown.got.raised == "BadAnswer":  # It ran to its end, and returned no array or none at all.
        return Verdict(WRONG, shown.got.error, False, shown)
    return Verdict(WRONG, RAISES if shown.got.raised else UNKNOWN, False, shown)
