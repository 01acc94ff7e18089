"""Mark a class: a CSV file, the LMS's sheet, the written answers, and each student's feedback."""

import contextlib
import re
import tempfile
from collections import Counter
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import NamedTuple

from joblib import cpu_count

from rlopt.assignment.feedback import printable
from rlopt.assignment.marking import Key
from rlopt.assignment.staff import reports
from rlopt.assignment.staff.answers_page import page, save_written_work
from rlopt.assignment.staff.assessment import assess
from rlopt.assignment.staff.config import Course, Grading
from rlopt.assignment.staff.download import Student, students_in
from rlopt.assignment.staff.gradebook import Gradebook, written_marks
from rlopt.assignment.staff.identities import check_ids
from rlopt.assignment.staff.key import make_key
from rlopt.assignment.staff.rows import Row
from rlopt.assignment.staff.table import Person
from rlopt.errors import UserError
from rlopt.records.files import safe_name
from rlopt.terminal import progress_bar

OUTPUTS = {
    "Grades": ".csv", "Gradebook": "-gradebook.csv", "Answers": "-answers",
    "Feedback": "-feedback", "Summary": "-summary.txt",
}  # fmt: skip
NO_SCORE = (
    "Without a score, since they import what this rlopt lacks. Grade them with the rlopt that "
    "built their kit, or look for a mistyped import or a module that was not handed in"
)
ANONYMOUS = (
    "Unmatched, since Canvas names nobody in an anonymous download. Enter these marks in "
    "SpeedGrader, or download again once the names are shown"
)
REPLACED = "Grades that the new sheet replaces"
CODE_ONLY = (
    "The new sheet counts the code alone. If the written answers count too, mark them and grade "
    "again with --written before you upload it."
)


def grade_class(course: Course, place: Path, options: Grading) -> str:
    """Write the files, all or none, and return a summary for the instructor."""
    out = Path(options.out).expanduser()
    if out.suffix.lower() != ".csv":
        raise UserError(f"--out must name a .csv file, not {out}")
    if options.column and not options.gradebook:
        raise UserError("--column needs --gradebook")
    paths = {kind: out.with_name(out.stem + end) for kind, end in OUTPUTS.items()} | {"Grades": out}
    for path in filter(Path.exists, paths.values()):
        raise UserError(f"{path} exists, and may hold your edits: remove it, or change --out")
    sheet = options.gradebook and Path(options.gradebook).expanduser()
    book = Gradebook(sheet, options.column, course.heading) if sheet else None

    with contextlib.ExitStack() as stack:
        students, unclaimed = students_in(
            place, {person.id for person in book.people} if book else set(), stack
        )
        is_anonymous = any(student.is_anonymous for student in students)
        if book and not is_anonymous and not any(map(book.find, students)):
            raise UserError(f"nobody in {place} is in {sheet}: are they from the same assignment?")
        marks = options.written and written_marks(
            Path(options.written).expanduser(), students, course.written_total
        )
        out.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=".", dir=out.parent)))
        key = make_key(course, hidden=True)
        names = _file_names(students)
        rows = _mark_all(key, students, names, draft / "Answers", options.jobs)
        for row in rows:
            row.people = book.find(row.student) if book else []
            if marks:
                row.written_out_of = course.written_total
                row.written = marks.get(row.student.label, 0.0 if row.written_work.empty else None)
        partners = check_ids(rows, book)

        taken = {person.row for row in rows for person in row.people}
        people = book.people if book and not is_anonymous else []
        absent = [
            (person, partners.get(person.row, "nothing was handed in"))
            for person in people
            if person.row not in taken
        ]
        lists = {
            "Not graded, belonging to no student": unclaimed,
            "In the gradebook, with nothing in the download": [
                f"{person.name} ({person.id})" for person, _ in absent
            ],
            NO_SCORE: [row.student.label for row in rows if row.marked.score is None],
            "Without a total, since the written answers have no mark": [
                row.student.label for row in rows if marks and row.written is None
            ],
            "Late, with nothing deducted": [row.student.label for row in rows if row.is_late],
        }
        if book:
            lists |= _fill(book, rows, draft / "Gradebook")
        summary = reports.summary(key, rows, lists)
        if book and not marks and course.written_total:
            summary += f"\n\n{CODE_ONLY}"
        grades = reports.table(key, rows, absent, bool(marks))
        (draft / "Grades").write_text(grades, "utf-8", newline="")
        (draft / "Summary").write_text(summary + "\n", "utf-8")
        works = [(row.student, row.marked, row.written_work) for row in rows]
        (draft / "Answers/index.html").write_text(page(course, works), "utf-8")
        (draft / "Feedback").mkdir()
        for row, name in zip(rows, names):
            (draft / "Feedback" / f"{name}.txt").write_text(reports.feedback(key, row), "utf-8")
        paths = {
            kind: (draft / kind).rename(path)
            for kind, path in paths.items()
            if (draft / kind).exists()
        }
    paths["Answers"] /= "index.html"
    return "\n".join([summary, "", *(f"{kind + ':':<11}{path}" for kind, path in paths.items())])


def _mark_all(
    key: Key, students: list[Student], names: list[str], folder: Path, jobs: int | None
) -> list[Row]:
    def mark_student(pair: tuple[Student, str]) -> Row:
        marked, submission = assess(key, pair[0].entries())
        return Row(pair[0], marked, save_written_work(key, submission, folder / pair[1]))

    folder.mkdir()
    rows = []
    with (
        ThreadPool(jobs or cpu_count()) as pool,  # each thread mostly waits for its child process
        progress_bar(len(students), 0, "submission", quiet=False) as bar,
    ):
        for row in pool.imap(mark_student, zip(students, names)):
            rows.append(row)
            if bar:
                bar.update()
    return rows


def _file_names(students: list[Student]) -> list[str]:
    """A name for each student's files that every system accepts, and tells apart."""
    names: list[str] = []
    seen: Counter[str] = Counter()
    for student in students:
        name = re.sub(r'[<>:"/\\|?*]', "-", printable(student.label).replace("\n", " "))
        name = name.encode()[:150].decode(errors="ignore").strip(". ") or "student"
        name = safe_name(name) if safe_name(name).startswith("_") else name  # such as `con`
        seen[name.casefold()] += 1
        names.append(name if seen[name.casefold()] == 1 else f"{name} #{len(names)}")
    return names


def _fill(book: Gradebook, rows: list[Row], path: Path) -> dict[str, list[str]]:
    """Write the filled sheet, and return the lists of what the instructor should know."""
    shares: dict[int, float] = {}
    unmatched = [row.student.label for row in rows if not row.people]
    is_anonymous = all(row.student.is_anonymous for row in rows)
    lists = {ANONYMOUS if is_anonymous else "In the download, and not in the gradebook": unmatched}
    claims = Counter(person.row for row in rows for person in row.people)
    for row in rows:
        if row.student.is_anonymous:
            row.marked.remarks.append("it is anonymous, so it has no row in the gradebook")
        for person in row.people:
            in_a_group = len(row.people) > 1
            label = f"{person.name}, of {row.student.label}" if in_a_group else row.student.label
            if obstacle := _obstacle(book, person, claims[person.row]):
                lists.setdefault(obstacle.heading, []).append(label)
                whose = f"the row of {person.name}" if in_a_group else "the gradebook"
                row.marked.remarks.append(f"{whose} is left as it was: {obstacle.note}")
            elif row.total is not None:
                shares[person.row] = row.total / 100
                if earlier := book.grade_of(person):
                    lists.setdefault(REPLACED, []).append(f"{label} had {earlier}")
    path.write_bytes(book.filled(shares))
    return lists


class Obstacle(NamedTuple):
    heading: str  # in the summary
    note: str  # beside the student's mark


def _obstacle(book: Gradebook, person: Person, submissions: int) -> Obstacle | None:
    """Return what keeps a person's cell from being filled in, if anything does."""
    if book.grade_of(person).upper() == "EX":
        return Obstacle("Excused in the gradebook, and left so", "the student is excused")
    if person.locked:
        return Obstacle("Not filled in, since Moodle has locked the grade", "the grade is locked")
    if person.draft:
        heading = "Not filled in, since the work is a draft that was never submitted"
        return Obstacle(heading, "the work is a draft")
    if submissions > 1:
        heading = "Not filled in, since they share one row of the gradebook"
        return Obstacle(heading, f"{submissions} submissions are for that row")
    return None
