"""Find a student's code among the files that were handed in, whatever they are called."""

import contextlib
import json
import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any

from rlopt.assignment.marking import Key
from rlopt.assignment.personal import TRAINER
from rlopt.assignment.staff import writing
from rlopt.assignment.staff.archives import Entry, FoundFile, Reader, is_archive
from rlopt.assignment.staff.submitted_files import (
    SubmittedFiles,
    bare_name,
    copy_number,
    plain_name,
)
from rlopt.assignment.task_runner import block_lines
from rlopt.assignment.tasks import GIVEN, Task, files_of
from rlopt.assignment.workspace import HANDED_OUT, RECEIPT

MAX_NOTES = 10


class Submission:
    """`files` holds what is marked, and `notes` whatever a person should know about it."""

    def __init__(self, entries: Iterable[Entry], key: Key) -> None:
        reader = Reader(entries)
        self.files: dict[str, bytes] = {}
        self.notes = reader.notes
        has_unreadable = bool(reader.notes)
        self.given: set[str] = set()  # tasks that the student's handout had solved
        submitted = SubmittedFiles(reader.found)
        receipts = submitted.take(lambda found: found.path.name == RECEIPT)
        packages = {
            found.path.parent for found in submitted.all if found.path.match("rlopt/__init__.py")
        }
        submitted.take(lambda found: _not_the_students(found, packages))

        tasks = {name: task for name, task in key.tasks.items() if task.file.endswith(".py")}
        chosen = self._choose_code(submitted, key, tasks)
        self.other_tasks = self._find_given(chosen, tasks, receipts, list(key.sheets))
        if self.other_tasks:
            self.notes.append("it came from a handout with other tasks than those marked")
        self._note_cells(submitted, tasks.values())
        self.files |= writing.take_records(submitted, key)
        self.texts = writing.take_texts(submitted, key)
        self.documents = writing.take_documents(submitted, "\n\n".join(self.texts))
        has_the_questions = any(plain_name(found) == "assignment.md" for found in submitted.all)
        # Any of these may hold answers that the page cannot show.
        self.has_unread_files = has_unreadable or has_the_questions or bool(submitted.remaining)
        del self.notes[MAX_NOTES:]
        if names := sorted(str(found.path) for found in submitted.remaining):
            more = f", and {len(names) - MAX_NOTES} more" * (len(names) > MAX_NOTES)
            self.notes.append(f"not marked: {', '.join(names[:MAX_NOTES])}{more}")

    def _choose_code(
        self, submitted: SubmittedFiles, key: Key, tasks: dict[str, Task]
    ) -> dict[str, FoundFile]:
        code = [
            found for found in submitted.remaining if found.path.suffix.lower() in (".py", ".txt")
        ]
        copies = {
            file: _copies(file, [task for task in tasks.values() if task.file == file], code)
            for file in files_of(tasks)
        }
        attempts = {_archive(found) for own in copies.values() for found in own if own[found]}
        chosen = {file: self._best(file, own, attempts) for file, own in copies.items() if own}

        folders = {
            found.path.parent for file, found in chosen.items() if file.startswith("agents/")
        }
        ours = {PurePosixPath(file).name for file in (*key.starter, TRAINER)}
        beside = [
            found for found in code if found.path.parent in folders or found.path.match("agents/*")
        ]
        modules = [found for found in beside if plain_name(found) not in ours]
        for found in reversed(modules):
            if bare_name(found).endswith(".py"):
                self.files[f"agents/{bare_name(found)}"] = found.content
        self.files |= {file: found.content for file, found in chosen.items()}

        words = set(re.findall(rb"\w+", b" ".join(self.files.values())))
        used = {found for found in modules if bare_name(found)[:-3].encode() in words}
        used |= {found for own in copies.values() for found in own}
        submitted.take(lambda found: found in used or plain_name(found) in ours)
        return chosen

    def _best(self, file: str, copies: dict[FoundFile, bool], attempts: set[str]) -> FoundFile:
        """Choose the copy to mark.

        One that was worked on, or that a whole attempt left as it was, comes first. Among those the
        latest wins.
        """
        proper = PurePosixPath(file)
        without = attempts - {"", *(_archive(found) for found in copies if copies[found])}

        def preference(found: FoundFile) -> tuple[Any, ...]:
            return (
                copies[found] or _archive(found) in without,
                proper.stem in found.path.name.lower(),
                found.upload,
                plain_name(found) == proper.name,
                copy_number(found.path),
                found.path.parent.name.lower() == proper.parent.name,
            )

        best, *others = sorted(copies, key=preference, reverse=True)
        if plain_name(best) != proper.name:
            self.notes.append(f"{best.path} was marked as {file}")
        if differing := [
            found for found in others if copies[found] and _words(found) != _words(best)
        ]:
            self.notes.append(f"{best.path} was marked, but {differing[0].path} differs from it")
        return best

    def _find_given(
        self,
        chosen: dict[str, FoundFile],
        tasks: dict[str, Task],
        receipts: list[FoundFile],
        now: list[str],
    ) -> bool:
        """Note the tasks that came solved, and tell whether the handout set others than `now`."""
        folders = {receipt.path.parent: receipt for receipt in reversed(receipts)}
        own = receipts[:1] if chosen.keys() <= {TRAINER} else []
        for name, task in tasks.items():
            if task.file in chosen and GIVEN.encode() in _body(chosen[task.file].content, task):
                self.given.add(name)
            if task.file in chosen and (
                receipt := folders.get(chosen[task.file].path.parent.parent)
            ):
                own.append(receipt)
        return bool(self.given) or any((_listed(receipt) or now) != now for receipt in set(own))

    def _note_cells(self, submitted: SubmittedFiles, tasks: Iterable[Task]) -> None:
        undone = [task for task in tasks if not _worked_on(self.files.get(task.file, b""), task)]
        for found in (
            found for found in submitted.remaining if found.path.suffix.lower() == ".ipynb"
        ):
            defined = (
                t for t in undone if re.search(rb'"(def|class) %s\b' % _top(t), found.content)
            )
            if task := next(defined, None):
                reason = "since only %%writefile cells count"
                self.notes.append(f"not marked: {task.block} in {found.path}, {reason}")


def _not_the_students(found: FoundFile, packages: set[PurePosixPath]) -> bool:
    """Tell whether the file is part of rlopt itself, the handout's text, or a training run."""
    in_rlopt = packages & {*found.path.parents} and not plain_name(found).startswith("optimizers")
    generated = "runs" in found.path.parts[:-1] and found.path.suffix != ".py"
    return bool(in_rlopt or generated or plain_name(found) in HANDED_OUT)


def _copies(file: str, tasks: list[Task], code: list[FoundFile]) -> dict[FoundFile, bool]:
    """Return the files with this one's name or functions, and whether each was worked on."""
    names = (
        b"shortened|td_targets" if file == TRAINER else b"|".join(map(_top, tasks))
    )  # `train` is common
    defines = re.compile(rb"(?m)^(\xef\xbb\xbf)?(def|class) +(%s)\b" % names).search
    return {
        found: any(_worked_on(found.content, task) for task in tasks)
        for found in code
        if plain_name(found) == PurePosixPath(file).name or defines(found.content)
    }


def _worked_on(code: bytes, task: Task) -> bool:
    body = _body(code, task)
    returns = re.search(rb"(?m)^\s+return ", body)
    stub = re.search(rb"is not done: write|a later assignment", body) and not returns
    return _top(task) in code and not stub and GIVEN.encode() not in body


def _top(task: Task) -> bytes:
    return task.block.split(".")[0].encode()


def _body(code: bytes, task: Task) -> bytes:
    lines = code.splitlines()
    return b"\n".join(lines[block_lines(lines, task.block)])


def _archive(found: FoundFile) -> str:
    """Return the path of the innermost archive around a file, or "" if there is none."""
    return next((str(path) for path in found.path.parents if is_archive(path.name)), "")


def _listed(receipt: FoundFile) -> list[str]:
    """Return the tasks that the student's handout set, or none if the receipt is damaged."""
    with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError):
        return list(json.loads(receipt.content)["tasks"])
    return []


def _words(found: FoundFile) -> list[bytes]:
    """Return the file's words, which are the same whichever editor saved it."""
    return found.content.removeprefix(b"\xef\xbb\xbf").split()
