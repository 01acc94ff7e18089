"""What a student's id decides: a trainer with a bug in it, the seeds, and the open task."""

import hashlib
import json
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from rlopt.assignment.choice import CHOICE, TARGET, read_choice
from rlopt.assignment.marking import Key, mark
from rlopt.assignment.task_key import TaskKey
from rlopt.assignment.tasks import PERSONAL
from rlopt.assignment.verdicts import NOT_STARTED, PASSED, UNKNOWN, WRONG, Verdict
from rlopt.errors import UserError

ID_FILE, TRAINER = "student.txt", PERSONAL["bug"].file
FIGURE, RESULTS = "figures/{}/figure.png", "figures/{}/results.json"
INCOMPLETE = "the seeds are right so far, but these experiments have no results"
NO_ID = "there is no student id: give it with python -m rlopt.check --id YOUR_ID"


class Trainer(NamedTuple):
    text: str  # with its bug
    task_key: TaskKey  # what it returns without the bug
    healthy: list[list[float]]  # the curves of a whole run without it
    curves: Sequence[str]  # what each of those shows


def plain_id(text: str) -> str:
    """An id is the same however it is spaced or capitalized."""
    return "".join(unicodedata.normalize("NFKC", text).split()).casefold()


def aliases(*texts: str) -> set[str]:
    """The ids that somebody with these names, numbers and addresses could give."""
    return {plain_id(part) for text in texts for part in (text, text.split("@")[0]) if part}


def id_in(files: dict[str, bytes]) -> str:
    return plain_id(files.get(ID_FILE, b"").decode("utf-8-sig", "replace"))[:100]


def number(*words: object) -> int:
    """A number that the words decide, and that is the same on every machine."""
    return int.from_bytes(hashlib.sha256(json.dumps(words).encode()).digest()[:4]) >> 1


def seeds_of(salt: str, student: str, experiment: str, count: int) -> list[int]:
    return [number(salt, student, experiment, n) for n in range(count)]


def fingerprint(figure: bytes) -> str:
    return hashlib.sha256(figure).hexdigest()


def mark_all(
    key: Key, files: dict[str, bytes], trainer: Trainer | None, user: str | None, only: Any = ()
) -> dict[str, Verdict]:
    """Return a verdict on every task, or on those in `only`. `trainer` is the student's own."""
    names = [name for name in key.tasks if name in only or not only]
    code = {name: content for name, content in files.items() if name.endswith(".py")}
    verdicts = {"bug": Verdict(NOT_STARTED, "" if trainer else NO_ID)}
    if (
        "bug" in names
        and trainer
        and code.get(TRAINER, b"").split() not in ([], trainer.text.encode().split())
    ):
        key = replace(key, sheets=key.sheets | {"bug": trainer.task_key})
    verdicts |= mark(key, code, user, names)
    if (bug := verdicts["bug"]).example:  # the numbers would say nothing that the curves do not
        still = "its curves are not yet the healthy ones: python -m rlopt.experiment bug draws both"
        verdicts["bug"] = Verdict(WRONG, still if bug.reason == UNKNOWN else bug.example.got.error)
    verdicts["seeds"] = _mark_seeds(key, files)
    verdicts["open_task"] = _mark_choice(key, files)
    return {name: verdicts[name] for name in names}


def results_in(files: dict[str, bytes], experiment: str) -> dict[str, Any]:
    """What an experiment's command recorded, or nothing if that is missing or damaged."""
    try:
        results = json.loads(files.get(RESULTS.format(experiment), b""))
    except (ValueError, RecursionError):
        return {}
    return results if isinstance(results, dict) else {}


def open_task_seed(salt: str, student: str) -> int:
    return number(salt, student, "open_task")


def _mark_choice(key: Key, files: dict[str, bytes]) -> Verdict:
    """Mark the score that the student's own run recorded. The grader runs it again."""
    try:
        choice = read_choice(files.get(CHOICE, b""))
    except UserError as error:
        return Verdict(WRONG, str(error))
    if choice is None:
        return Verdict(NOT_STARTED)
    if not id_in(files):
        return Verdict(WRONG, NO_ID)
    results = results_in(files, "open_task")
    score = results.get("score")
    is_own = results.get("seed") == open_task_seed(key.salt, id_in(files))
    if not (is_own and results.get("choice") == str(choice) and isinstance(score, float)):
        return Verdict(WRONG, "this choice has no score yet: python -m rlopt.experiment open_task")
    if not score >= TARGET:
        return Verdict(WRONG, f"its score is {score:.1f}, and it needs {TARGET}")
    return Verdict(PASSED)


def _mark_seeds(key: Key, files: dict[str, bytes]) -> Verdict:
    student = id_in(files)
    records = {name: results_in(files, name) for name in key.experiments}
    if not any(records.values()):
        return Verdict(NOT_STARTED)
    if not student:
        return Verdict(WRONG, NO_ID)
    for name, results in records.items():
        if results and results.get("seed") != seeds_of(key.salt, student, name, 1)[0]:
            return Verdict(WRONG, f"{name} was not run with the seeds of {student}: run it again")
        if results and results.get("figure") != fingerprint(files.get(FIGURE.format(name), b"")):
            return Verdict(WRONG, f"{FIGURE.format(name)} is not the figure that was drawn")
    if missing := [name for name, results in records.items() if not results]:
        return Verdict(WRONG, f"{INCOMPLETE}: {', '.join(missing)}")
    return Verdict(PASSED)
