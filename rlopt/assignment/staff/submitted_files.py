"""This keeps track of which of a student's files have been accounted for."""

import re
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath
from typing import Any

from rlopt.assignment.staff.archives import FoundFile

COPY = re.compile(r"(?:\s*\((\d+)\)|-(\d+)| (\d+))(?=\.|$)")  # as browsers and Canvas number them
ADDED = re.compile(r"(?i)^.+?_\d+_\d+_|^.+_assignsubmission_file_|(?<=\.py)\.(txt|py)$")


class SubmittedFiles:
    def __init__(self, found: Iterable[FoundFile]) -> None:
        self.all = sorted(found, key=_recency, reverse=True)
        self.remaining = list(self.all)  # those that are not yet accounted for

    def take(self, test: Callable[[FoundFile], object]) -> list[FoundFile]:
        """Remove the remaining files that pass the test, and return them, the latest first."""
        tested = [(found, test(found)) for found in self.remaining]
        self.remaining = [found for found, taken in tested if not taken]
        return [found for found, taken in tested if taken]


def bare_name(found: FoundFile) -> str:
    """Return a file's name without what an LMS, a browser or an editor adds."""
    return COPY.sub("", ADDED.sub("", found.path.name))


def plain_name(found: FoundFile) -> str:
    return bare_name(found).lower()


def copy_number(path: PurePosixPath) -> list[int]:
    return [int("".join(number)[:20]) for part in path.parts for number in COPY.findall(part)]


def _recency(found: FoundFile) -> tuple[Any, ...]:
    """Return a sort key that is larger for a later attempt, and then for a file outside a zip."""
    natural = [part.zfill(12) for part in re.split(r"(\d+)", str(found.path))]
    return (
        found.upload,
        copy_number(found.path),
        -found.depth,
        found.time,
        -len(found.path.parts),
        natural,
    )
