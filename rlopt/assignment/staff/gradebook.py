"""Fill in the instructor's own sheet from Canvas or Moodle, and change no other byte of it."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from rlopt.assignment.personal import aliases, plain_id
from rlopt.assignment.staff.download import Student
from rlopt.errors import UserError

MAX_SHEET = 100_000_000  # bytes
ASSIGNMENT = re.compile(r"(.*?)\s*\((\d+)\)", re.S)  # Canvas's `Title (id)`
PARTICIPANT = re.compile(r"\D+?(\d+)")  # Moodle's `Participant 77`, in any language


class Cell(NamedTuple):
    text: str
    start: int
    end: int


class Table:
    """This is a CSV file from its header on. Unlike `csv`, it knows where each cell lies."""

    def __init__(
        self, path: Path, is_header: Callable[[list[str], list[str]], bool], needed: str
    ) -> None:
        if not path.is_file():
            raise UserError(f"there is no file {path}")
        if path.stat().st_size > MAX_SHEET:
            raise UserError(f"{path} is larger than {MAX_SHEET:,} bytes")
        self.path, self.text = path, path.read_bytes().decode("utf-8", "surrogateescape")
        if "\0" in self.text:
            raise UserError(f"{path} is not UTF-8 text: save it as CSV UTF-8")
        for self.separator in ",;\t":
            rows = [row for row in self._split() if any(cell.text for cell in row)]
            texts = [[cell.text for cell in row] for row in rows[:21]] + [[]]
            for n in range(len(texts) - 1):
                if is_header([text.casefold() for text in texts[n]], texts[n + 1]):
                    self.header = texts[n]
                    self.rows = [row for row in rows[n + 1 :] if [c.text for c in row] != texts[n]]
                    return
        raise UserError(f"{path} is not {needed}")

    def column(self, title: str) -> int | None:
        titles = [plain_id(heading) for heading in self.header]
        return titles.index(plain_id(title)) if plain_id(title) in titles else None

    def number(self, text: str, what: str) -> float:
        """A number with a decimal point or comma, and perhaps its thousands set apart."""
        plain = "".join(text.split())
        if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", plain) and (
            "," in plain or self.separator != ","
        ):
            raise UserError(
                f"{self.path}: {what} is {text}, which can be read in two ways: "
                "write it with two decimals"
            )
        match = re.fullmatch(r"(\d+|\d{1,3}(?:[.,']\d{3})+?)(?:[.,](\d+))?", plain)
        if not match:
            raise UserError(f"{self.path}: {what} must be a number, not {text!r}")
        return float(re.sub(r"\D", "", match[1]) + "." + (match[2] or "0"))

    def _split(self) -> list[list[Cell]]:
        cell = re.compile(
            rf'( *"(?:[^"]|"")*" *|[^{self.separator}\r\n]*)({self.separator}|\r\n?|\n|\Z)'
        )
        rows: list[list[Cell]] = [[]]
        for match in cell.finditer(self.text, self.text.startswith("\ufeff")):
            text = match[1].strip()
            text = text[1:-1].replace('""', '"').strip() if text.startswith('"') else text
            rows[-1].append(Cell(text, *match.span(1)))
            if match[2] != self.separator:
                rows.append([])
        return rows


def at(row: list[Cell], column: int | None) -> str:
    return row[column].text if column is not None and column < len(row) else ""


class Person(NamedTuple):
    name: str
    id: str
    details: list[str]  # the row's other ids, addresses and groups
    late: bool
    row: int


class Gradebook:
    def __init__(self, path: Path, column: str | None, title: str) -> None:
        self.table = table = Table(
            path,
            lambda header, below: _is_canvas(header) or _is_moodle(header, below),
            "a gradebook from Canvas, with the columns Student and ID, or a grading worksheet from "
            "Moodle, with the column Identifier",
        )
        self.canvas = _is_canvas([heading.casefold() for heading in table.header])
        self.people: list[Person] = []
        self.column, maximum = (self._canvas if self.canvas else self._moodle)(column, title)
        self.maximum = table.number(maximum, f"the maximum of {table.header[self.column]}")
        if not self.maximum:
            raise UserError(f"{path}: {table.header[self.column]} is out of 0 points")
        self.comma = bool(re.search(r",\d*$", maximum)) or (
            table.separator == ";" and "." not in maximum
        )
        self._by_id: dict[str, list[Person]] = {}
        self._by_alias: dict[str, list[Person]] = {}
        for person in self.people:
            if len(table.rows[person.row]) <= self.column:
                raise UserError(f"{path}: the row of {person.name} is too short: export it again")
            self._by_id.setdefault(person.id, []).append(person)
            for alias in aliases(person.name, person.id, *person.details):
                self._by_alias.setdefault(alias, []).append(person)

    def _canvas(self, wanted: str | None, title: str) -> tuple[int, str]:
        table = self.table
        offered = {
            n: m for n, heading in enumerate(table.header) if (m := ASSIGNMENT.fullmatch(heading))
        }
        named = [
            n
            for n, m in offered.items()
            if plain_id(wanted or title) in map(plain_id, (m[0], m[1], m[2]))
        ]
        chosen = named if named or wanted else list(offered)
        if len(chosen) != 1:
            titles = "; ".join(match[0] for match in offered.values())
            raise UserError(
                f"{table.path}: say which assignment to fill in with --column. It has: {titles}"
                if offered
                else f"{table.path} has no assignment: create it in Canvas, and export again"
            )
        maxima = [""]
        ids = table.column("id")
        names = table.column("student") or 0
        for n, row in enumerate(table.rows):
            if at(row, ids):
                details = [cell.text for cell in row[: min(offered)]]
                self.people.append(Person(at(row, names), at(row, ids), details, False, n))
            elif not self.people and at(row, chosen[0])[:1].isdecimal():
                maxima.append(at(row, chosen[0]))
        if not maxima[-1]:
            raise UserError(f"{table.path} has no Points Possible for {table.header[chosen[0]]}")
        return chosen[0], maxima[-1]

    def _moodle(self, wanted: str | None, _: str) -> tuple[int, str]:
        """Read the people in a Moodle worksheet, and return the grade's column and its maximum.

        Headers are translated, but the grade always stands just before its maximum.
        """
        table = self.table
        ids = self.table.column("identifier") or 0
        rows = {
            n: m[1]
            for n, row in enumerate(table.rows)
            if (m := PARTICIPANT.fullmatch(at(row, ids)))
        }
        values = [{at(table.rows[n], k) for n in rows} for k in range(len(table.header))]
        constant = [
            k
            for k, texts in enumerate(values)
            if len(texts) == 1 and re.fullmatch(r"\d[\d.,]*", min(texts))
        ]
        column = table.column(wanted or "grade")
        if column is None and constant and not wanted:
            column = constant[-1] - 1
        maximum = table.column("maximum grade") or (column or 0) + 1
        if column is None or maximum not in constant:
            raise UserError(
                f"{table.path} needs a column of grades, which --column can name, and after it "
                "their maximum in points. A scale cannot be filled in."
            )
        for n, number in rows.items():
            details = [cell.text for cell in table.rows[n][ids + 2 : column]]
            late = bool(re.search(r"\blate\b", at(table.rows[n], table.column("status"))))
            self.people.append(Person(at(table.rows[n], ids + 1), number, details, late, n))
        return column, min(values[maximum])

    def find(self, student: Student) -> list[Person]:
        """Return the rows that a submission is for. A Moodle group's has several."""
        known = self._by_alias.get(
            plain_id(re.sub(r"(?i)(\.tar)?\.(zip|gz|tgz|tar|py|ipynb)$", "", student.name)), []
        )
        if not student.id:
            return known if len(known) == 1 else []
        group = [
            person
            for person in known
            if student.name in person.details and student.name != person.name
        ]
        return group if group and not self.canvas else self._by_id.get(student.id, [])

    def owners(self, student_id: str) -> list[Person]:
        return self._by_alias.get(student_id, [])

    def grade_of(self, person: Person) -> str:
        return self.table.rows[person.row][self.column].text

    def filled(self, shares: dict[int, float]) -> bytes:
        """The sheet with, in each of these rows, that share of the maximum."""
        text, parts, done = self.table.text, [], 0
        for row, share in sorted(shares.items()):
            cell = self.table.rows[row][self.column]
            grade = f"{min(round(share * self.maximum, 2), self.maximum):.2f}"
            grade = grade.replace(".", ",") if self.comma else grade
            quoted = self.table.separator in grade or text[cell.start : cell.end].startswith('"')
            parts += [text[done : cell.start], f'"{grade}"' if quoted else grade]
            done = cell.end
        return "".join([*parts, text[done:]]).encode("utf-8", "surrogateescape")


def _is_canvas(header: list[str]) -> bool:
    return "id" in header and ("student" in header or any(map(ASSIGNMENT.fullmatch, header)))


def _is_moodle(header: list[str], below: list[str]) -> bool:
    translated = len(header) > 4 and all(header[:5]) and not PARTICIPANT.fullmatch(header[0])
    return "identifier" in header or (
        translated and len(below) > 4 and bool(PARTICIPANT.fullmatch(below[0]))
    )


def written_marks(path: Path, students: list[Student], maximum: float) -> dict[str, float]:
    """Return the marks in the column `written`, by each student's label."""
    needed = "a CSV file with the columns submission and written, as `grade` writes it"
    table = Table(path, lambda header, _: {"submission", "written"} <= set(header), needed)

    def key(*texts: str) -> tuple[str, ...]:
        return tuple(text.strip().lstrip("'0") for text in texts)  # what a spreadsheet drops

    labels = {key(student.name, student.id): student.label for student in students}
    marks = {}
    by_id = {id: label for (_, id), label in labels.items() if id}
    for row in table.rows:
        name, number, text = (at(row, table.column(x)) for x in ("submission", "id", "written"))
        if not text:
            continue
        label = labels.get(key(name, number)) or by_id.get(key(number)[0])
        if not label and not text.strip("0.,"):  # a 0 for somebody who handed nothing in
            continue
        if not label or label in marks:
            problem = "has two marks" if label else "is not in the download"
            raise UserError(f"{path}: {name} {problem}")
        marks[label] = table.number(text, f"the mark of {name}")
        if marks[label] > maximum:
            raise UserError(
                f"{path}: {name} has {text}, but the written answers are out of {maximum:g}. "
                "--written-points changes that."
            )
    if not marks:
        raise UserError(f"{path} has no marks in its column `written`")
    return marks
