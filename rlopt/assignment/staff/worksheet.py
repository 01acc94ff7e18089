"""Read Moodle's grading worksheet, whose headers are in the instructor's own language.

Its columns always come in one order: the identifier, the name and other details unless marking is
blind, the status, the group if there are groups, the marker if there are markers, the grade, its
maximum, and whether the grade can be changed.
"""

import re
import unicodedata

from rlopt.assignment.staff.table import Person, Table, at
from rlopt.errors import UserError

PARTICIPANT = re.compile(r"(\D+?)(\d+)")  # `Participant 77`, in any language
DROPPED = re.compile(r"""&amp;|(?<!&)amp;|[&<>"`|':\\/]""")  # from a name in the download
NO = {"no", "nein", "non", "não", "nee", "nej", "nei", "ei", "nie", "ne", "nem", "nu", "hayır"}
NO |= {"нет", "ні", "όχι", "لا", "לא", "いいえ", "否", "아니오", "tidak", "không"}
DRAFT = re.compile(r"(?i)(draft|entwurf|brouillon|borrador|rascunho|bozza|concept|черновик)\b")


def is_header(header: list[str], below: list[str]) -> bool:
    translated = len(header) > 4 and all(header[:5]) and not PARTICIPANT.fullmatch(header[0])
    return "identifier" in header or (
        translated and len(below) > 4 and bool(PARTICIPANT.fullmatch(below[0]))
    )


def as_in_the_download(name: str) -> str:
    """Return a person's or a group's name as Moodle writes it into a folder's name."""
    composed = unicodedata.normalize("NFC", name)  # macOS stores an accent apart from its letter.
    return " ".join(DROPPED.sub("", composed.replace("_", " ")).split())


class Worksheet:
    def __init__(self, table: Table, wanted: str | None) -> None:
        """`wanted` is the title of the column to fill in, if the instructor has named one."""
        self.table = table
        self.is_english = table.column("identifier") is not None
        self.identifiers = table.column("identifier") or 0
        self.rows = {
            n: match
            for n, row in enumerate(table.rows)
            if (match := PARTICIPANT.fullmatch(at(row, self.identifiers)))
        }
        self.grades, self.maxima = self._grade_columns(wanted)
        self.maximum = min(self._values(self.maxima))
        self.names = self._name_column()
        self.groups = self._group_columns()
        self.people = [self._person(n) for n in self.rows]

    def members(self, group: str) -> list[Person]:
        """Return the members of the group that has this name in the download."""
        wanted = as_in_the_download(group)
        by_real_name: dict[str, list[Person]] = {}
        for person in self.people:
            for name in person.groups:
                if name and as_in_the_download(name) == wanted:
                    by_real_name.setdefault(name, []).append(person)
        if len(by_real_name) != 1:  # `Team_A` and `Team A` cannot be told apart.
            return []
        (members,) = by_real_name.values()
        return members

    def is_called(self, person: Person, name: str) -> bool:
        """Say whether a name in the download can be this person's, and so is no group's."""
        if name == as_in_the_download(self.rows[person.row][1]):  # as in blind marking
            return True
        if self.table.column("group") is not None:
            return False
        if self.names is None:
            return not self.groups
        theirs = _words(as_in_the_download(person.name))
        given = _words(as_in_the_download(name))
        return theirs <= given or given <= theirs

    def _values(self, column: int) -> set[str]:
        return {at(self.table.rows[n], column) for n in self.rows}

    def _grade_columns(self, wanted: str | None) -> tuple[int, int]:
        """Return the columns of the grade and of its maximum, which is one number for all."""
        table = self.table
        constant = [
            column
            for column in range(len(table.header))
            if re.fullmatch(r"\d[\d.,]*", "|".join(self._values(column)))
        ]
        grades = table.column(wanted or "grade")
        if grades is None and constant and not wanted:
            grades = constant[-1] - 1
        maxima = table.column("maximum grade") or (grades or 0) + 1
        if grades is None or maxima not in constant:
            raise UserError(
                f"{table.path} needs a column of grades, which --column can name, and after it "
                "their maximum in points. A scale cannot be filled in."
            )
        return grades, maxima

    def _name_column(self) -> int | None:
        """Return None if marking is blind. The status then stands where the name would."""
        second = self.identifiers + 1
        if self.table.column("status") == second or second + 1 >= self.grades:
            return None
        repeats = 2 * len(self._values(second)) <= len(self.rows)
        has_addresses = any("@" in text for text in self._values(second + 1))
        return second if self.is_english or has_addresses or not repeats else None

    def _group_columns(self) -> list[int]:
        """Return the columns that may name a group: in another language, a marker's may too."""
        named = self.table.column("group")
        if self.is_english:
            return [] if named is None else [named]
        after_the_status = (self.names or self.identifiers) + 2
        return list(range(max(after_the_status, self.grades - 2), self.grades))

    def _person(self, n: int) -> Person:
        row = self.table.rows[n]
        cells = [cell.text for cell in row[self.identifiers + 1 : self.grades]]
        status = self.table.column("status")
        statuses = cells[-3:] if status is None else [at(row, status)]
        can_be_changed = self.table.column("grade can be changed") or self.maxima + 1
        return Person(
            name=at(row, self.names or self.identifiers),
            id=self.rows[n][2],
            row=n,
            details=cells if self.names else [],
            groups=tuple(at(row, column) for column in self.groups),
            late=bool(re.search(r"\blate\b", at(row, status))),
            locked=at(row, can_be_changed).casefold() in NO,
            draft=any(DRAFT.match(text) and "(" in text for text in statuses),
        )


def _words(name: str) -> set[str]:
    """Return a name's words. A spreadsheet may have saved its accents in another encoding."""
    words = name.casefold().replace(",", " ").split()
    return {word.encode("ascii", "ignore").decode() or word for word in words}
