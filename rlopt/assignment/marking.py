"""Hold what a student's functions return against a key of recorded values."""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rlopt.assignment.bench import Bench
from rlopt.assignment.child import Outcome, Probe, agrees, close, unpack
from rlopt.assignment.hints import work_out
from rlopt.assignment.isolation import Stopped
from rlopt.assignment.sheets import Sheet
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
    sheets: dict[str, Sheet]  # for the tasks that are the same for every student
    questions: list[str]  # the headings in answers.md
    experiments: list[str]
    salt: str

    def __post_init__(self) -> None:
        self.tasks = {name: Task(*task) for name, task in self.tasks.items()}
        self.sheets = {name: Sheet.of(sheet) for name, sheet in self.sheets.items()}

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
    """A verdict on each task with a sheet. `files` are the student's; `user` is who runs them."""
    names = [name for name in key.sheets if name in only or not only]
    needed = {*names, *(key.tasks[name].builds_on for name in names)}
    verdicts: dict[str, Verdict] = {}
    sheets = dict(key.sheets)
    bench = Bench(files, key.starter, key.tasks.values(), key.seconds, user)
    with contextlib.closing(bench):
        for name in filter(needed.__contains__, key.sheets):
            task = key.tasks[name]
            base = verdicts.get(task.builds_on)
            if base and base.status != PASSED:
                sheets[name], verdicts[name] = _apart(bench, task, sheets[name], base)
            else:
                verdicts[name] = _examine(bench, task, sheets[name])
            if verdicts[name].status != PASSED and task in bench.missing_imports:
                verdicts[name] = verdicts[name]._replace(missing_import=bench.missing_imports[task])
        if user:  # where the key is out of reach, a hint must not carry a hidden probe out
            bench.close()
        for name in names:
            if verdicts[name].reason in (UNKNOWN, RAISES) and name != "bug":
                hints = work_out(bench, key.tasks[name], sheets[name])
                verdicts[name] = verdicts[name]._replace(hints=hints)
    return {name: verdicts[name] for name in names}


def _examine(bench: Bench, task: Task, sheet: Sheet) -> Verdict:
    try:
        return judge(bench.run(task, sheet.probes), sheet)
    except Stopped as reason:
        return Verdict(WRONG, str(reason))


def _apart(bench: Bench, task: Task, sheet: Sheet, base: Verdict) -> tuple[Sheet, Verdict]:
    """Nesterov beside a wrong momentum, whose error is charged only once. The look-ahead is right
    if it fits the right steps as the text stores them, or as the student's own `step` does."""
    helped = [
        sheet._replace(
            probes=[a | b for a, b in zip(sheet.probes, state)], nudges=[], misreadings=[]
        )
        for state in sheet.stand_ins
    ]
    verdict = _examine(bench, task, helped[0])
    if verdict.status == WRONG and base.example:
        with contextlib.suppress(Stopped, ValueError):
            steps = bench.run(
                task._replace(block=task.block.replace("lookahead", "step")), sheet.probes
            )
            looks = bench.run(task, sheet.probes)
            if all(map(_follows, sheet.probes, steps, looks)):
                return sheet, Verdict(PASSED)
        if any(_examine(bench, task, other).status == PASSED for other in helped[1:]):
            return sheet, Verdict(PASSED)
    return helped[0], verdict


def _follows(probe: Probe, steps: Outcome, looks: Outcome) -> bool:
    """Whether each look-ahead adds beta times the step that was really taken before it."""
    given = unpack(probe)
    if steps.raised or looks.raised or looks.changed:
        return False
    thetas = np.vstack([given["theta"], given["theta"], steps.values[:-1]])
    moves = np.diff(thetas, axis=0)
    return bool(
        moves.any() and close(looks.values, thetas[1:] + given.get("beta", 0.9) * moves).all()
    )


def judge(answers: list[Outcome], sheet: Sheet) -> Verdict:
    def example(faults: Any) -> Example | None:
        i = int(np.argmax(faults))  # the first one
        return Example(sheet.probes[i], sheet.right[0][i], answers[i]) if i < sheet.shown else None

    if all(answer.raised == "NotImplementedError" for answer in answers):
        return Verdict(NOT_STARTED)
    if any(all(map(agrees, answers, version)) for version in sheet.right):
        if any(changed := [bool(answer.changed) for answer in answers]):
            return Verdict(WRONG, CHANGES_ARGUMENTS, True, example(changed))
        return Verdict(PASSED)

    # Best of all is a probe on which no accepted formula gives the student's answer.
    misses = np.array([[not agrees(*pair) for pair in zip(answers, v)] for v in sheet.right])
    shown = example(misses.all(axis=0) if misses.all(axis=0).any() else misses[0])
    if not all(answer.raised for answer in answers):  # exceptions alone prove no mistake
        for mistake, version in sheet.mistakes:
            if all(map(agrees, answers, version)):
                return Verdict(WRONG, mistake, True, shown)
    if not shown or not misses[:, : sheet.shown].any(axis=1).all():
        return Verdict(WRONG, "it is right on the inputs of rlopt.check, but not on others")
    return Verdict(WRONG, RAISES if shown.got.raised else UNKNOWN, False, shown)


def earned(key: Key, verdicts: dict[str, Verdict]) -> dict[str, float]:
    """Each task's points: all of them, or none."""
    return {name: key.tasks[name].points * (v.status == PASSED) for name, v in verdicts.items()}
