"""Write out a class's marks: each student's feedback, the CSV file and the summary."""

import csv
import io
from collections import Counter

from rlopt.assignment.feedback import printable, report
from rlopt.assignment.marking import Key, earned
from rlopt.assignment.staff.rows import Row
from rlopt.assignment.staff.table import Person
from rlopt.assignment.tasks import PERSONAL
from rlopt.assignment.verdicts import NOT_STARTED, PASSED
from rlopt.records.files import as_text

LISTED = 10  # mistakes, and submissions with notes, in the summary


def feedback(key: Key, row: Row) -> str:
    """Return a student's feedback. Without a score it has no report, which would state one."""
    score = row.marked.score
    result = "no score yet" if row.total is None else f"{row.total:g} out of 100"
    lines = [key.title, f"{printable(row.student.label)}: {result}"]
    if row.written_out_of is not None:
        written = "not marked yet" if row.written is None else f"{row.written:g}"
        lines.append(f"Written answers, out of {row.written_out_of:g} points: {written}")
    lines += [f"Note: {note}" for note in row.marked.notes]
    if score is not None:
        lines += ["", report(key, row.marked.verdicts)]
    return "\n".join([*lines, ""])


def table(key: Key, rows: list[Row], absent: list[tuple[Person, str]], with_total: bool) -> str:
    """Return the CSV file. `absent` has the people without a submission, each with a note."""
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
            "late": "late" * row.is_late,
            "student_id": row.marked.student_id,
            **{name: row.marked.verdicts[name].status for name in personal},
            "written": row.written,
            "total": row.total,
        }
        for row in rows
    ]
    records += [
        {"submission": person.name, "id": person.id, "notes": note} for person, note in absent
    ]
    for record in records:
        writer.writerow({name: _cell(value) for name, value in record.items()})
    return text.getvalue()


def _cell(value: object) -> str:
    if isinstance(value, str):
        return str(as_text(printable(value)))
    return "" if value is None else f"{value:g}"


def summary(key: Key, rows: list[Row], lists: dict[str, list[str]]) -> str:
    results = [row.marked for row in rows if row.marked.score is not None]
    scores = [row.marked.score for row in rows if row.marked.score is not None]
    mean = f"{sum(scores) / len(scores):.1f} out of 100" if scores else "none"
    lines = [f"Submissions: {len(rows):,}. Mean score: {mean}.", ""]
    totals = [row.total for row in rows if row.total is not None and row.written is not None]
    if totals:
        lines[0] += f" With the written answers: {sum(totals) / len(totals):.1f}."
    lines.append(f"{'task':<12}{'passed':>8}{'wrong':>8}{'not started':>13}")
    for name in key.tasks:
        counts = Counter(result.verdicts[name].status for result in results)
        passed = counts[PASSED]
        untouched = counts[NOT_STARTED]
        lines.append(f"{name:<12}{passed:>8}{len(results) - passed - untouched:>8}{untouched:>13}")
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
