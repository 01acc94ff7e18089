"""Hold what a student's functions return against a key of recorded values."""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rlopt.assignment.child import Outcome, Probe, agrees, close, unpack
from rlopt.assignment.hints import find_hints
from rlopt.assignment.isolation import Stopped
from rlopt.assignment.task_key import TaskKey
from rlopt.assignment.task_runner import TaskRunner
from rlopt.assignment.tasks import Task

PASSED, NOT_STARTED, WRONG = "passed", "not started", "wrong"
CHANGES_ARGUMENTS = "it changes its arguments. Work on a `.copy()`, or write `x = x + y`"
UNKNOWN, RAISES = "the values are not the expected ones", "it raises an exception"


@dataclass
class Key:
    title: str
    tasks: dict[str, Task]  # each with the points that it is worth
    seconds: float
    starter: dict[str, str]  # the files that tasks can import, as they were handed out
    sheets: dict[str, TaskKey]  # of the tasks that are the same for all; key.json fixes this name
    questions: list[str]  # the headings in answers.md
    experiments: list[str]
    salt: str

    def __post_init__(self) -> None:
        self.tasks = {name: Task(*task) for name, task in self.tasks.items()}
        self.sheets = {name: TaskKey.of(task_key) for name, task_key in self.sheets.items()}

    @property
    def total(self) -> float:
        return sum(task.points for task in self.tasks.values())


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


def mark(
    key: Key, files: dict[str, bytes], user: str | None = None, only: Collection[str] = ()
) -> dict[str, Verdict]:
    """Return a verdict on each task in `key.sheets`. `user` runs the student's `files`."""
    names = [name for name in key.sheets if name in only or not only]
    needed = {*names, *(key.tasks[name].builds_on for name in names)}
    verdicts: dict[str, Verdict] = {}
    task_keys = dict(key.sheets)
    runner = TaskRunner(files, key.starter, key.tasks.values(), key.seconds, user)
    with contextlib.closing(runner):
        for name in filter(needed.__contains__, key.sheets):
            task = key.tasks[name]
            base = verdicts.get(task.builds_on)
            if base and base.status != PASSED:
                task_keys[name], verdicts[name] = _examine_without_base(
                    runner, task, task_keys[name], base
                )
            else:
                verdicts[name] = _examine(runner, task, task_keys[name])
            if verdicts[name].status != PASSED and task in runner.missing_imports:
                verdicts[name] = verdicts[name]._replace(
                    missing_import=runner.missing_imports[task]
                )
        if user:  # where the key is out of reach, a hint must not carry a hidden probe out
            runner.close()
        for name in names:
            if verdicts[name].reason in (UNKNOWN, RAISES) and name != "bug":
                hints = find_hints(runner, key.tasks[name], task_keys[name])
                verdicts[name] = verdicts[name]._replace(hints=hints)
    return {name: verdicts[name] for name in names}


def _examine(runner: TaskRunner, task: Task, task_key: TaskKey) -> Verdict:
    try:
        return judge(runner.run(task, task_key.probes), task_key)
    except Stopped as reason:
        return Verdict(WRONG, str(reason))


def _examine_without_base(
    runner: TaskRunner, task: Task, task_key: TaskKey, base: Verdict
) -> tuple[TaskKey, Verdict]:
    """Mark Nesterov beside a wrong momentum, whose error is charged only once.

    The look-ahead is right if it fits the right steps as the text stores them, or as the student's
    own `step` does. The result is the task key for hints to use, and the verdict.
    """
    with_states = [
        task_key._replace(
            probes=[a | b for a, b in zip(task_key.probes, state)], perturbations=[], misreadings=[]
        )
        for state in task_key.base_states
    ]
    verdict = _examine(runner, task, with_states[0])
    if verdict.status == WRONG and base.example:
        with contextlib.suppress(Stopped, ValueError):
            steps = runner.run(
                task._replace(block=task.block.replace("lookahead", "step")), task_key.probes
            )
            looks = runner.run(task, task_key.probes)
            if all(map(_lookahead_fits_steps, task_key.probes, steps, looks)):
                return task_key, Verdict(PASSED)
        if any(_examine(runner, task, other).status == PASSED for other in with_states[1:]):
            return task_key, Verdict(PASSED)
    return with_states[0], verdict


def _lookahead_fits_steps(probe: Probe, steps: Outcome, looks: Outcome) -> bool:
    """Tell whether each look-ahead adds beta times the step that was really taken before it."""
    given = unpack(probe)
    if steps.raised or looks.raised or looks.changed:
        return False
    thetas = np.vstack([given["theta"], given["theta"], steps.values[:-1]])
    moves = np.diff(thetas, axis=0)
    return bool(
        moves.any() and close(looks.values, thetas[1:] + given.get("beta", 0.9) * moves).all()
    )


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
    return Verdict(WRONG, RAISES if shown.got.raised else UNKNOWN, False, shown)


def earned(key: Key, verdicts: dict[str, Verdict]) -> dict[str, float]:
    """Each task's points: all of them, or none."""
    return {name: key.tasks[name].points * (v.status == PASSED) for name, v in verdicts.items()}
