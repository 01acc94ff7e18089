"""Fill in the instructor's own sheet from Canvas or Moodle, and change no other byte of it."""

import re
from pathlib import Path

from rlopt.assignment.personal import aliases, plain_id
from rlopt.assignment.staff import worksheet
from rlopt.assignment.staff.download import Student
from rlopt.assignment.staff.table import Person, Table, at
from rlopt.errors import UserError

ASSIGNMENT = re.compile(r"(.*?)\s*\((\d+)\)", re.S)  # Canvas's `Title (id)`


class Gradebook:
    def __init__(self, path: Path, column: str | None, title: str) -> None:
        self.table = table = Table(
            path,
            lambda header, below: _is_canvas(header) or worksheet.is_header(header, below),
            "a gradebook from Canvas, with the columns Student and ID, or a grading worksheet from "
            "Moodle, with the column Identifier",
        )
        self.canvas = _is_canvas([heading.casefold() for heading in table.header])
        self.people: list[Person] = []
        self.worksheet = None if self.canvas else worksheet.Worksheet(table, column)
        if self.worksheet:
            self.people = self.worksheet.people
            self.column = self.worksheet.grades
            maximum = self.worksheet.maximum
        else:
            self.column, maximum = self._canvas(column, title)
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
                self.people.append(Person(at(row, names), at(row, ids), n, details))
            elif not self.people and at(row, chosen[0])[:1].isdecimal():
                maxima.append(at(row, chosen[0]))
        if not maxima[-1]:
            raise UserError(f"{table.path} has no Points Possible for {table.header[chosen[0]]}")
        return chosen[0], maxima[-1]

    def find(self, student: Student) -> list[Person]:
        """Return the rows that a submission is for. A Moodle group's has several."""
        if student.is_anonymous:
            return []
        if self.worksheet and (members := self.worksheet.members(student.name)):
            return members
        if not student.id:
            stem = re.sub(r"(?i)(\.tar)?\.(zip|gz|tgz|tar|py|ipynb)$", "", student.name)
            known = self._by_alias.get(plain_id(stem), [])
            return known if len(known) == 1 else []
        people = self._by_id.get(student.id, [])
        if self.worksheet:  # A group's id may be some participant's too.
            return [person for person in people if self.worksheet.is_called(person, student.name)]
        return people

    def owners(self, student_id: str) -> list[Person]:
        """Return the people whom a student's own id may stand for."""
        people = self._by_alias.get(student_id, [])
        if self.worksheet:  # No student knows their participant's number, so it is chance.
            return [person for person in people if student_id in aliases(*person.details)]
        return people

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
