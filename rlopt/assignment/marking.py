"""Hold what a student's functions return against a key of recorded values."""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass

from rlopt.assignment.child.probing import Outcome
from rlopt.assignment.definitions import is_begun, misplaced
from rlopt.assignment.hints import find_hints
from rlopt.assignment.isolation import Stopped
from rlopt.assignment.lookahead import examine_lookahead
from rlopt.assignment.task_key import TaskKey
from rlopt.assignment.task_runner import TaskRunner
from rlopt.assignment.tasks import LOOP_CALLS, Task
from rlopt.assignment.verdicts import NOT_STARTED, PASSED, WRONG, Verdict, examine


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


def mark(
    key: Key,
    files: dict[str, bytes],
    user: str | None = None,
    only: Collection[str] = (),
    with_hints: bool = True,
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
            if base := verdicts.get(task.builds_on):
                task_keys[name], verdict = examine_lookahead(runner, task, task_keys[name], base)
            elif task_keys[name].with_stand_ins:
                verdict = _examine_loop(runner, task, key, verdicts)
            else:
                verdict = examine(runner, task, task_keys[name])
            if verdict.status != PASSED:
                verdict = _explained_by_its_place(runner, task, task_keys[name], verdict)
                verdict = verdict._replace(missing_import=runner.missing_imports.get(task, ""))
            verdicts[name] = verdict
        if user:  # where the key is out of reach, a hint must not carry a hidden probe out
            runner.close()
        for name in names if with_hints else []:
            if verdicts[name].example and not verdicts[name].named and name != "bug":
                hints = find_hints(runner, key.tasks[name], task_keys[name])
                verdicts[name] = verdicts[name]._replace(hints=hints)
    return {name: verdicts[name] for name in names}


def _examine_loop(
    runner: TaskRunner, task: Task, key: Key, verdicts: dict[str, Verdict]
) -> Verdict:
    """Mark the training loop, which is not charged for an error in a function that it calls."""
    task_key = key.sheets["train_loop"]
    verdict = examine(runner, task, task_key)
    if verdict.status == PASSED:
        return verdict
    apart = task_key._replace(
        probes=[probe | {"with stand-ins": True} for probe in task_key.probes],
        right=[[Outcome(*outcome) for outcome in task_key.with_stand_ins]],
        mistakes=[],
    )
    by_itself = examine(runner, task, apart)
    if by_itself.status != WRONG:
        return by_itself
    unfinished = [
        name
        for name in LOOP_CALLS
        if name in key.sheets
        and (verdicts.get(name) or examine(runner, key.tasks[name], key.sheets[name])).status
        != PASSED
    ]
    if not unfinished:
        return verdict
    if by_itself.example and by_itself.example.got.raised:
        return Verdict(WRONG, by_itself.example.got.error)
    names = ", ".join(unfinished)  # The numbers would show their errors as well as the loop's.
    return Verdict(WRONG, f"it is not right yet. For a hint at why, first finish {names}")


def _explained_by_its_place(
    runner: TaskRunner, task: Task, task_key: TaskKey, verdict: Verdict
) -> Verdict:
    """Return a truer verdict, if the code that the student wrote is not what was judged."""
    code = runner.files.get(task.file, b"")
    if reason := misplaced(code, task):
        return Verdict(WRONG, reason)
    if verdict.status == NOT_STARTED and is_begun(code, task):
        with contextlib.suppress(Stopped):
            (outcome,) = runner.run(task, task_key.probes[:1])
            return Verdict(WRONG, f"it reaches a `raise` before it returns: {outcome.error}")
    return verdict


def earned(key: Key, verdicts: dict[str, Verdict]) -> dict[str, float]:
    """Each task's points: all of them, or none."""
    return {name: key.tasks[name].points * (v.status == PASSED) for name, v in verdicts.items()}
