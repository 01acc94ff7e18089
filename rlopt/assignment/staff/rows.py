"""A row holds all that is known of one submission. Every output takes its marks from there."""

from dataclasses import dataclass, field

from rlopt.assignment.staff.answers_page import WrittenWork
from rlopt.assignment.staff.assessment import Marked
from rlopt.assignment.staff.download import Student
from rlopt.assignment.staff.table import Person


@dataclass
class Row:
    student: Student
    marked: Marked
    written_work: WrittenWork
    people: list[Person] = field(default_factory=list)  # in the gradebook
    written: float | None = None
    written_out_of: float | None = None  # None unless the written answers count

    @property
    def is_late(self) -> bool:
        return self.student.late or any(person.late for person in self.people)

    @property
    def total(self) -> float | None:
        """Return the mark out of 100, or None while the score or a written mark is missing."""
        if self.written_out_of is None or self.marked.score is None:
            return self.marked.score
        if self.written is None:
            return None
        earned = self.marked.points + self.written
        return round(100 * earned / (self.marked.key.total + self.written_out_of), 2)
