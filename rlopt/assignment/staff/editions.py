"""Tell which edition a class worked on, for when `grade` is given no course.toml."""

import contextlib
from pathlib import Path, PurePosixPath

from rlopt.assignment.staff.archives import Reader
from rlopt.assignment.staff.download import students_in
from rlopt.assignment.staff.submitted_files import plain_name
from rlopt.assignment.tasks import TASKS


def edition_in(place: Path) -> int:
    """Return the edition that most of the submissions with any task's file come from."""
    editions = {PurePosixPath(task.file).name: task.edition for task in TASKS.values()}
    votes = []
    with contextlib.ExitStack() as stack:
        students, _ = students_in(place, set(), stack)
        for student in students:
            names = map(plain_name, Reader(student.entries()).found)
            votes.append(max((editions.get(name, 0) for name in names), default=0))
    return 2 if votes.count(2) > votes.count(1) else 1
