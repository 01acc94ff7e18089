"""Mark one student's submission, and say why wherever it earns nothing."""

import contextlib
import threading
from collections.abc import Iterable
from dataclasses import dataclass

from rlopt.assignment.choice import CHOICE, LEEWAY, TARGET, Choice, read_choice
from rlopt.assignment.feedback import printable
from rlopt.assignment.marking import Key, earned
from rlopt.assignment.personal import (
    INCOMPLETE,
    TRAINER,
    id_in,
    mark_all,
    open_task_seed,
    results_in,
)
from rlopt.assignment.staff.archives import Entry
from rlopt.assignment.staff.solutions.loop import training_loop
from rlopt.assignment.staff.submissions import Submission
from rlopt.assignment.staff.trainers import BUGS, planted_for, stage_of, trainer
from rlopt.assignment.tasks import PERSONAL
from rlopt.assignment.verdicts import NOT_STARTED, PASSED, WRONG, Verdict
from rlopt.errors import UserError

ONE_AT_A_TIME = threading.Lock()  # for what runs in this process, and not in the student's


@dataclass
class Marked:
    key: Key
    verdicts: dict[str, Verdict]
    remarks: list[str]
    student_id: str  # as the student gave it
    other_tasks: bool
    findings: dict[str, str]  # for whoever marks the written answer to a personal task

    @property
    def points(self) -> float:
        return sum(earned(self.key, self.verdicts).values())

    @property
    def missing_imports(self) -> dict[str, str]:
        """Return the error of each task with points that wants code which this release lacks."""
        return {
            name: verdict.missing_import
            for name, verdict in self.verdicts.items()
            if verdict.missing_import and self.key.tasks[name].points
        }

    @property
    def score(self) -> float | None:
        """The score is out of 100. Work that may be right for another release has none."""
        if self.missing_imports:
            return None
        return round(100 * self.points / self.key.total, 2)

    @property
    def notes(self) -> list[str]:
        """Return the remarks, whatever kept code from running, and the reason for a score of 0."""
        by_reason: dict[str, list[str]] = {}
        for name, verdict in self.verdicts.items():
            unrun = verdict.reason and not (verdict.example or verdict.named)
            if name in PERSONAL:
                if verdict.status == WRONG:
                    by_reason.setdefault(verdict.reason, []).append(name)
            elif unrun or not self.points:
                reason = (
                    verdict.reason if unrun else "wrong answer" if verdict.reason else NOT_STARTED
                )
                by_reason.setdefault(
                    "its file is missing" if reason.endswith(".py is missing") else reason, []
                ).append(name)
        reasons = [f"{', '.join(names)}: {reason}" for reason, names in by_reason.items()]
        notes = self.remarks + reasons
        if errors := list(self.missing_imports.values()):
            notes.insert(0, f"it may be from another release's handout: {errors[0]}")
        return [printable(note).replace("\n", " ") for note in notes]

    def fail_personal_tasks(self, reason: str) -> None:
        """Mark the tasks that the id decides as wrong, for when the id is somebody else's."""
        for name in self.verdicts.keys() & PERSONAL.keys():
            self.verdicts[name] = Verdict(WRONG, reason)


def assess(
    key: Key, entries: Iterable[Entry], user: str | None = None
) -> tuple[Marked, Submission]:
    submission = Submission(entries, key)
    files = submission.files
    student = id_in(files)
    own = None
    findings = {}
    if student and "bug" in key.tasks:
        stage = stage_of(key.salt, files.get(TRAINER, b""))
        design, bug = planted_for(key.salt, student)
        findings["bug"] = f"The bug: {BUGS[stage][bug].meaning}."
        with ONE_AT_A_TIME:
            own = trainer(key.salt, design, bug, hidden=True, stage=stage)
    verdicts = mark_all(key, files, own, user)
    for name in submission.given:
        verdicts[name] = Verdict(NOT_STARTED, "it was handed out solved, for another assignment")
    with ONE_AT_A_TIME:
        if "seeds" in verdicts:
            verdicts["seeds"] = _seeds_played_again(key, files, verdicts["seeds"])
        if "open_task" in verdicts and student:
            with contextlib.suppress(UserError):  # The verdict says what is wrong with the file.
                if choice := read_choice(files.get(CHOICE, b"")):
                    verdict, finding = _choice_run_again(
                        key, student, choice, verdicts["open_task"]
                    )
                    verdicts["open_task"] = verdict
                    findings["open_task"] = finding
    marked = Marked(key, verdicts, submission.notes, student, submission.other_tasks, findings)
    return marked, submission


def _seeds_played_again(key: Key, files: dict[str, bytes], verdict: Verdict) -> Verdict:
    if verdict.status != PASSED and not verdict.reason.startswith(INCOMPLETE):
        return verdict

    from rlopt.assignment.experiments.studies import starts_as_recorded

    for name in key.experiments:
        results = results_in(files, name)
        if results and not starts_as_recorded(name, results):
            return Verdict(WRONG, f"the results of {name} are not from its seeds")
    return verdict


def _choice_run_again(
    key: Key, student: str, choice: Choice, recorded: Verdict
) -> tuple[Verdict, str]:
    """Return the open task's verdict and its score in words, from a run with the solutions.

    So an error in another task costs nothing here, and a score that was typed in earns nothing.
    """
    from rlopt.assignment.experiments.dispatch import Dispatch

    task = Dispatch(open_task_seed(key.salt, student))
    score = task.mean_score(task.runs(training_loop, choice))
    finding = f"Run again, {choice} scores {score:.1f}."
    if score >= TARGET - LEEWAY * (recorded.status == PASSED):
        return Verdict(PASSED), finding
    return Verdict(WRONG, f"run again, its score is {score:.1f}, and it needs {TARGET}"), finding
