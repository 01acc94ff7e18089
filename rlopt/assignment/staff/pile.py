"""One student's files, as a pile from which each reader takes what it understands."""

import re
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath
from typing import Any

from rlopt.assignment.staff.archives import Found

COPY = re.compile(r"(?:\s*\((\d+)\)|-(\d+)| (\d+))(?=\.|$)")  # as browsers and Canvas number them
ADDED = re.compile(r"(?i)^.+?_\d+_\d+_|^.+_assignsubmission_file_|(?<=\.py)\.(txt|py)$")


class Pile:
    def __init__(self, found: Iterable[Found]) -> None:
        self.all = sorted(found, key=_recency, reverse=True)
        self.left = list(self.all)  # those that are not yet accounted for

    def take(self, test: Callable[[Found], object]) -> list[Found]:
        """The files that pass the test, the latest first."""
        tested = [(found, test(found)) for found in self.left]
        self.left = [found for found, taken in tested if not taken]
        return [found for found, taken in tested if taken]


def bare_name(found: Found) -> str:
    """A file's name without what an LMS, a browser or an editor adds."""
    return COPY.sub("", ADDED.sub("", found.path.name))


def plain_name(found: Found) -> str:
    return bare_name(found).lower()


def copy_number(path: PurePosixPath) -> list[int]:
    return [int("".join(number)[:20]) for part in path.parts for number in COPY.findall(part)]


def _recency(found: Found) -> tuple[Any, ...]:
    """Larger for a later attempt, and then for a file outside a zip."""
    natural = [part.zfill(12) for part in re.split(r"(\d+)", str(found.path))]
    return (
        found.upload,
        copy_number(found.path),
        -found.depth,
        found.time,
        -len(found.path.parts),
        natural,
    )
