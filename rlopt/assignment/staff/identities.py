"""Check that the id from which a trainer and seeds came is the student's own."""

import unicodedata
from pathlib import Path

from rlopt.assignment.personal import plain_id
from rlopt.assignment.staff.gradebook import Gradebook
from rlopt.assignment.staff.rows import Row
from rlopt.assignment.staff.table import Person


def check_ids(rows: list[Row], book: Gradebook | None) -> dict[int, str]:
    """Fail or note the work of each student who gave a doubtful id.

    Return a note for each row of the gradebook whose id came in somebody else's submission.
    """
    claims: dict[str, list[Row]] = {}
    for row in rows:
        claims.setdefault(row.marked.student_id, []).append(row)
    claims.pop("", None)
    handed_in = {person.row for row in rows for person in row.people}
    partners = {}
    for claimed, claimants in claims.items():
        owners = book.owners(claimed) if book else []
        absent = [owner for owner in owners if owner.row not in handed_in]
        doubtful = [row for row in claimants if not _is_own(claimed, row, owners)]
        owner_gives_it = len(doubtful) < len(claimants)
        for row in doubtful:
            is_canvas = bool(book and book.canvas and row.student.id)
            if is_canvas and absent and not owner_gives_it and _may_lead(row, absent[0]):
                partner = absent[0]
                row.marked.remarks.append(f"the id {claimed} is {partner.name}'s, as in a group")
                partners[partner.row] = f"their id is in the submission of {row.student.label}"
            elif owner_gives_it or (owners and row.people):
                row.marked.fail_personal_tasks(f"the id {claimed} is another student's")
            elif len(claimants) > 1:
                row.marked.remarks.append(f"{len(claimants)} submissions give the id {claimed}")
            elif any(person.details for person in row.people):
                row.marked.remarks.append(
                    f"the id {claimed} is not in this student's gradebook row"
                )
    return partners


def _is_own(claimed: str, row: Row, owners: list[Person]) -> bool:
    student = row.student
    names = student.id, plain_id(student.name), plain_id(Path(student.name).stem)
    return claimed in names or any(person in owners for person in row.people)


def _may_lead(row: Row, partner: Person) -> bool:
    """Say whether Canvas would file the work of a group with both in it under this row's name.

    It uses the member who is first by name, and the others have no submission of their own.
    """
    return any(
        person.row < partner.row or _sortable(person.name) <= _sortable(partner.name)
        for person in row.people
    )


def _sortable(name: str) -> str:
    return unicodedata.normalize("NFKD", name).casefold()
