"""Mark a class: a CSV file, the LMS's sheet, the written answers, and each student's feedback."""

import contextlib
import csv
import io
import re
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from multiprocessing.pool import ThreadPool
from pathlib import Path

from joblib import cpu_count

from rlopt.assignment.feedback import printable, report
from rlopt.assignment.marking import NOT_STARTED, PASSED, Key, earned
from rlopt.assignment.personal import plain_id
from rlopt.assignment.staff.answers_page import WrittenWork, page, save_written_work
from rlopt.assignment.staff.assessment import Marked, assess
from rlopt.assignment.staff.config import Course, Grading
from rlopt.assignment.staff.download import Student, students_in
from rlopt.assignment.staff.gradebook import Gradebook, Person, written_marks
from rlopt.assignment.staff.key import make_key
from rlopt.assignment.tasks import PERSONAL
from rlopt.errors import UserError
from rlopt.records.files import as_text, safe_name
from rlopt.terminal import progress_bar

LISTED = 10  # mistakes, and submissions with notes, in the summary
OUTPUTS = {
    "Grades": ".csv", "Gradebook": "-gradebook.csv", "Answers": "-answers",
    "Feedback": "-feedback", "Summary": "-summary.txt",
}  # fmt: skip
NO_SCORE = (
    "Without a score, since they import what this rlopt lacks. Grade them with the rlopt that "
    "built their kit, or look for a mistyped import or a module that was not handed in"
)


@dataclass
class Row:
    student: Student
    marked: Marked
    written_work: WrittenWork
    people: list[Person] = field(default_factory=list)  # in the gradebook
    written: float | None = None
    total: float | None = None  # out of 100, or None without a score or a written mark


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
        if book and not any(map(book.find, students)):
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
            row.total = row.marked.score
            if marks:
                row.written = marks.get(row.student.label, 0.0 if row.written_work.empty else None)
                points = row.marked.points + (row.written or 0)
                whole = key.total + course.written_total
                complete = row.marked.score is not None and row.written is not None
                row.total = round(100 * points / whole, 2) if complete else None
        _check_ids(rows, book)

        taken = {person.row for row in rows for person in row.people}
        absent = [person for person in book.people if person.row not in taken] if book else []
        lists = {
            "Not graded, belonging to no student": unclaimed,
            "In the gradebook, with nothing in the download": [
                f"{p.name} ({p.id})" for p in absent
            ],
            NO_SCORE: [row.student.label for row in rows if row.marked.score is None],
            "Without a total, since the written answers have no mark": [
                row.student.label for row in rows if marks and row.written is None
            ],
        }
        if book:
            lists |= _fill(book, rows, draft / "Gradebook")
        summary = _summary(key, rows, lists)
        (draft / "Grades").write_text(_table(key, rows, absent, bool(marks)), "utf-8", newline="")
        (draft / "Summary").write_text(summary + "\n", "utf-8")
        works = [(row.student, row.marked, row.written_work) for row in rows]
        (draft / "Answers/index.html").write_text(page(course, works), "utf-8")
        (draft / "Feedback").mkdir()
        for row, name in zip(rows, names):
            (draft / "Feedback" / f"{name}.txt").write_text(_feedback(key, row), "utf-8")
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


def _check_ids(rows: list[Row], book: Gradebook | None) -> None:
    """Fail or note the work of each student whose trainer and seeds came from a doubtful id."""
    claims: dict[str, list[Row]] = {}
    for row in rows:
        claims.setdefault(row.marked.student_id, []).append(row)
    claims.pop("", None)
    for claimed, claimants in claims.items():
        owners = book.owners(claimed) if book else []
        own = [
            any(person in owners for person in row.people)
            or claimed
            in (row.student.id, plain_id(row.student.name), plain_id(Path(row.student.name).stem))
            for row in claimants
        ]
        for row in (row for row, theirs in zip(claimants, own) if not theirs):
            if any(own) or (owners and row.people):
                row.marked.fail_personal_tasks(f"the id {claimed} is another student's")
            elif len(claimants) > 1:
                row.marked.remarks.append(f"{len(claimants)} submissions give the id {claimed}")
            elif book:
                row.marked.remarks.append(
                    f"the id {claimed} is not in this student's gradebook row"
                )


def _fill(book: Gradebook, rows: list[Row], path: Path) -> dict[str, list[str]]:
    shares: dict[int, float] = {}
    excused, replaced, twice = [], [], []
    claims = Counter(person.row for row in rows for person in row.people)
    for row in rows:
        for person in row.people:
            if book.grade_of(person).upper() == "EX":
                excused.append(row.student.label)
            elif claims[person.row] > 1:
                twice.append(row.student.label)
            elif row.total is not None:
                shares[person.row] = row.total / 100
                replaced += [f"{row.student.label} had {book.grade_of(person)}"] * bool(
                    book.grade_of(person)
                )
    path.write_bytes(book.filled(shares))
    return {
        "In the download, and not in the gradebook": [
            r.student.label for r in rows if not r.people
        ],
        "Excused in the gradebook, and left so": excused,
        "Not filled in, since they share one row of the gradebook": twice,
        "Grades that the new sheet replaces": replaced,
    }


def _feedback(key: Key, row: Row) -> str:
    """Return a student's feedback. Without a score it has no report, which would state one."""
    score = row.marked.score
    result = "no score yet" if score is None else f"{score:g} out of 100"
    lines = [key.title, f"{printable(row.student.label)}: {result}"]
    lines += [f"Note: {note}" for note in row.marked.notes]
    if score is not None:
        lines += ["", report(key, row.marked.verdicts)]
    return "\n".join([*lines, ""])


def _table(key: Key, rows: list[Row], absent: list[Person], with_total: bool) -> str:
    scored = [name for name, task in key.tasks.items() if task.points]
    personal = [name for name in PERSONAL if name in key.tasks]
    columns = ["submission", "score", *(f"task_{name}" for name in scored), "notes", "id", "late"]
    columns += ["student_id"] * bool(personal) + personal + ["written"] + ["total"] * with_total
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    records: list[dict[str, object]] = [
        {
            "submission": row.student.name,
            "score": row.marked.score,
            **{
                f"task_{name}": points
                for name, points in earned(key, row.marked.verdicts).items()
                if name not in row.marked.missing_imports
            },
            "notes": "; ".join(row.marked.notes),
            "id": row.student.id,
            "late": "late" * (row.student.late or any(person.late for person in row.people)),
            "student_id": row.marked.student_id,
            **{name: row.marked.verdicts[name].status for name in personal},
            "written": row.written,
            "total": row.total,
        }
        for row in rows
    ]
    records += [
        {"submission": p.name, "id": p.id, "notes": "nothing was handed in"} for p in absent
    ]
    for record in records:
        writer.writerow({name: _cell(value) for name, value in record.items()})
    return text.getvalue()


def _cell(value: object) -> str:
    if isinstance(value, str):
        return str(as_text(printable(value)))
    return "" if value is None else f"{value:g}"


def _summary(key: Key, rows: list[Row], lists: dict[str, list[str]]) -> str:
    results = [row.marked for row in rows if row.marked.score is not None]
    scores = [row.marked.score for row in rows if row.marked.score is not None]
    mean = f"{sum(scores) / len(scores):.1f} out of 100" if scores else "none"
    lines = [f"Submissions: {len(rows):,}. Mean score: {mean}.", ""]
    lines.append(f"{'task':<10}{'passed':>8}{'wrong':>8}{'not started':>13}")
    for name in key.tasks:
        counts = Counter(result.verdicts[name].status for result in results)
        passed = counts[PASSED]
        untouched = counts[NOT_STARTED]
        lines.append(f"{name:<10}{passed:>8}{len(results) - passed - untouched:>8}{untouched:>13}")
    mistakes = Counter(
        f"{key.tasks[name].title}: {verdict.reason}"
        for result in results
        for name, verdict in result.verdicts.items()
        if verdict.named
    )
    if mistakes:
        lines += ["", "The commonest mistakes:"]
        lines += [f"{count:>5}  {mistake}" for mistake, count in mistakes.most_common(LISTED)]
    if noted := [row for row in rows if row.marked.notes]:
        lines += ["", f"Submissions with notes, which the CSV file has in full: {len(noted):,}"]
        lines += [f"  {row.student.label}: {row.marked.notes[0]}" for row in noted[:LISTED]]
    for heading, names in lists.items():
        lines += ["", f"{heading}:", *(f"  {name}" for name in names)] if names else []
    if others := sum(row.marked.other_tasks for row in rows):
        lines += [
            "",
            f"Warning: {others:,} came from a handout with other tasks than those marked here. "
            "Pass the course.toml that `build` wrote as --config.",
        ]
    return printable("\n".join(lines))
