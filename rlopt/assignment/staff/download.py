"""Sort a download from Canvas or Moodle, or a plain folder of submissions, by student."""

import contextlib
import re
import statistics
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from rlopt.assignment.staff.archives import Entry, in_zip, is_archive, is_clutter, on_disk
from rlopt.errors import UserError

MAX_CLASS = 20_000
MOODLE = re.compile(r"(?P<name>.+?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+_?(?P<file>.*)")
CANVAS = r"(?i)(?P<name>%s)_(?P<late>LATE_)?(?P<id>\d+)_(?P<upload>\d+)_(?P<file>.+)"
CANVAS_OTHERS = (
    r"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[A-Za-z0-9]+)_(?:(?P<upload>\d+)_)?(?P<file>.+)",
    r"(?i)(?P<name>.+?)_(?P<late>LATE_)?(?P<id>\d+)_(?P<file>(?:text|link)\.html)",
)


@dataclass
class Student:
    name: str
    id: str = ""  # in the LMS
    parts: list[Iterable[Entry]] = field(default_factory=list)
    uploads: dict[int, bool] = field(default_factory=dict)  # whether each came late

    @property
    def late(self) -> bool:
        return bool(self.uploads) and self.uploads[max(self.uploads)]

    @property
    def is_anonymous(self) -> bool:
        """Say whether Canvas has hidden who this is. The id is then in no gradebook."""
        return self.name == "anon" and bool(self.id)

    @property
    def label(self) -> str:
        return f"{self.name} ({self.id})" if self.id else self.name

    def entries(self) -> Iterator[Entry]:
        return (entry for part in self.parts for entry in part)


# For each name, this holds whether it is a folder, and its files.
TopEntries = dict[str, tuple[bool, Iterable[Entry]]]


def students_in(
    place: Path, known_ids: set[str], stack: contextlib.ExitStack
) -> tuple[list[Student], list[str]]:
    """Return the students, and the files that belong to nobody. `stack` keeps a zip open."""
    tops = _top_entries(place, stack)
    if {"agents", "rlopt"} & tops.keys():
        raise UserError(f"{place} is one submission: name the folder that holds it")
    readings = {name: _readings(name, folder) for name, (folder, _) in tops.items()}
    sure = [
        options[0]
        for options in readings.values()
        if len(options) == 1 and options[0].get("upload")
    ]
    students: dict[tuple[str, str], Student] = {}
    unclaimed = []
    for name, (folder, entries) in tops.items():
        if readings[name]:
            read = min(
                readings[name], key=lambda reading: _implausibility(reading, known_ids, sure)
            )
            whose = (read["name"], read["id"])
            student = students.setdefault(whose, Student(*whose))
            upload = int(read.get("upload") or 0)
            student.uploads[upload] = student.uploads.get(upload, False) or bool(read.get("late"))
            inside = PurePosixPath(read["file"] or ("." if folder else name))
            student.parts.append(_moved(entries, inside, folder, upload))
        elif folder or is_archive(name) or name.lower().endswith((".py", ".ipynb", ".rar", ".7z")):
            stem = _stem(name, folder)
            first = re.sub(r"\s*\(\d+\)$", "", stem)
            again = first.lower() not in ("submission", "handout", "archive")
            again = again and any(
                _stem(x, tops[x][0]) == first
                for x in (first, first + name[len(stem) :])
                if x in tops
            )
            student = students.setdefault((first if again else stem, ""), Student(name))
            student.name = min(student.name, name, key=len)
            student.parts.append(
                _moved(entries, PurePosixPath("." if folder and stem == first else name), folder, 0)
            )
        else:
            unclaimed.append(name)
    if not 0 < len(students) <= MAX_CLASS:
        raise UserError(
            f"{place} must hold the work of 1 to {MAX_CLASS:,} students, and has {len(students):,}"
        )
    return list(students.values()), unclaimed


def _top_entries(place: Path, stack: contextlib.ExitStack) -> TopEntries:
    """Return what lies at the top of the download, or of the one folder that wraps it."""
    if place.is_dir():
        paths = [path for path in sorted(place.iterdir()) if not _is_clutter_or_output(path)]
        wrapped = [path for path in paths if path.is_dir() or zipfile.is_zipfile(path)]
        if len(wrapped) == 1 and not _from_lms(path.name for path in paths):
            inner = _top_entries(wrapped[0], stack)
            if _from_lms(inner):
                return inner
        return {_composed(path.name): (path.is_dir(), on_disk(path)) for path in paths}
    if not place.exists():
        raise UserError(f"there is no folder or zip {place}")
    try:
        entries = list(in_zip(stack.enter_context(zipfile.ZipFile(place))))
    except zipfile.BadZipFile:
        raise UserError(f"{place} is neither a folder nor a whole zip: download it again") from None
    while True:
        groups: dict[str, list[Entry]] = {}
        for entry in sorted(entries, key=lambda entry: entry.path):
            groups.setdefault(entry.path.parts[0], []).append(entry)
        below = {
            name: [e._replace(path=PurePosixPath(*e.path.parts[1:] or [name])) for e in group]
            for name, group in groups.items()
        }
        tops: TopEntries = {
            _composed(x): (len(groups[x][0].path.parts) > 1, below[x]) for x in groups
        }
        if (
            len(groups) != 1
            or _from_lms(groups)
            or len(entries[0].path.parts) == 1
            or {"agents", "rlopt"} & groups.keys()
        ):
            return tops
        (entries,) = below.values()


def _is_clutter_or_output(path: Path) -> bool:
    """Tell whether the path is clutter, or a folder that an earlier `grade` wrote here."""
    stem, _, kind = path.name.rpartition("-")
    earlier = kind in ("feedback", "answers") and path.with_name(f"{stem}-summary.txt").exists()
    return earlier or is_clutter(path.name)


def _from_lms(names: Iterable[str]) -> bool:
    return any(_readings(name, False) for name in names)


def _readings(name: str, folder: bool) -> list[dict[str, str]]:
    """The ways to read an LMS's name. Canvas's has several if more numbers stand beside its two."""
    if match := MOODLE.fullmatch(name):
        return [match.groupdict("")]  # The default group has no id.
    if folder:
        return []
    for pattern in CANVAS_OTHERS:
        if match := re.fullmatch(pattern, name):
            return [match.groupdict()]
    starts = [m.start() for m in re.finditer(r"(?i)(?<!_late)_(?=(LATE_)?\d+_\d+_)", name)]
    matches = (re.fullmatch(CANVAS % f".{{{start}}}", name) for start in starts)
    return [match.groupdict() for match in matches if match]


def _implausibility(
    read: dict[str, str], known: set[str], sure: list[dict[str, str]]
) -> tuple[bool, bool, float]:
    """Measure how much this reading's ids differ from the gradebook's and the other files'."""
    gaps = [
        abs(len(read[part]) - statistics.median(len(other[part]) for other in sure[:50]))
        for part in ("id", "upload")
        if sure and read.get("upload")
    ]
    return read["id"] not in known, not read.get("late"), sum(gaps)


def _moved(
    entries: Iterable[Entry], to: PurePosixPath, folder: bool, upload: int
) -> Iterator[Entry]:
    return (
        entry._replace(path=to / entry.path if folder else to, upload=upload) for entry in entries
    )


def _stem(name: str, folder: bool) -> str:
    return name if folder else re.sub(r"(?i)(\.tar)?\.\w+$", "", name)


def _composed(name: str) -> str:
    """macOS stores an accent apart from its letter."""
    return unicodedata.normalize("NFC", name)
