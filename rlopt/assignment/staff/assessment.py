"""Mark one student's submission, and say why wherever it earns nothing."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass

from rlopt.assignment.feedback import printable
from rlopt.assignment.marking import Key, earned
from rlopt.assignment.personal import INCOMPLETE, id_in, mark_all, results_in
from rlopt.assignment.staff.archives import Entry
from rlopt.assignment.staff.submissions import Submission
from rlopt.assignment.staff.trainers import planted_for, trainer
from rlopt.assignment.tasks import PERSONAL
from rlopt.assignment.verdicts import NOT_STARTED, PASSED, WRONG, Verdict

ONE_AT_A_TIME = threading.Lock()  # for what runs in this process, and not in the student's


@dataclass
class Marked:
    key: Key
    verdicts: dict[str, Verdict]
    remarks: list[str]
    student_id: str  # as the student gave it
    other_tasks: bool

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
    student, own = id_in(submission.files), None
    if student and "bug" in key.tasks:
        with ONE_AT_A_TIME:
            own = trainer(key.salt, *planted_for(key.salt, student), hidden=True)
    verdicts = mark_all(key, submission.files, own, user)
    for name in submission.given:
        verdicts[name] = Verdict(NOT_STARTED, "it was handed out solved, for another assignment")
    seeds = verdicts.get("seeds", Verdict(NOT_STARTED))
    if seeds.status == PASSED or seeds.reason.startswith(INCOMPLETE):
        from rlopt.assignment.experiments.runner import starts_as_recorded

        for name in key.experiments:
            results = results_in(submission.files, name)
            with ONE_AT_A_TIME:
                genuine = not results or starts_as_recorded(name, results)
            if not genuine:
                verdicts["seeds"] = Verdict(WRONG, f"the results of {name} are not from its seeds")
    return Marked(key, verdicts, submission.notes, student, submission.other_tasks), submission
