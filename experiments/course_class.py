"""Grade a made-up class from Canvas's and from Moodle's download, and check every row.

python -m experiments.course_class [STUDENTS]

The answers are model-written: tests/fixtures/handout_answers.py and course_mistakes.toml.
"""

import csv
import io
import os
import random
import runpy
import sys
import tempfile
import time
import tomllib
from pathlib import Path
from typing import NamedTuple

from rlopt import course
from rlopt.assignment.staff.config import Course
from rlopt.assignment.staff.key import make_key
from rlopt.assignment.staff.starter import replace_body
from rlopt.assignment.workspace import zipped

HERE = Path(__file__).parent
NAMES = "Ada Okafor", "José Núñez", "李 明", "Mary O'Neil", "Ada Okafor", "Team_2 Smith"
WAYS = "packed", "late", "repeated", "loose", "misnamed", "missing", "text too", "text only"
MAXIMUM = 20


class Member(NamedTuple):
    name: str
    id: int
    way: str
    uploads: list[tuple[str, bytes]]  # in the order in which they were handed in
    score: float | None


def make_class(size: int) -> list[Member]:
    key, rng = make_key(Course(), hidden=False), random.Random(0)
    right = runpy.run_path(str(HERE.parent / "tests/fixtures/handout_answers.py"))
    wrong = tomllib.loads((HERE / "course_mistakes.toml").read_text("utf-8"))
    wrong = {label: body for label, body in wrong.items() if label.split(":")[0] in key.sheets}

    def work(mistakes: int) -> tuple[dict[str, bytes], float]:
        slips = {label.split(":")[0]: wrong[label] for label in rng.sample(list(wrong), mistakes)}
        texts: dict[str, str] = {}
        for name, body in (right[rng.choice(["FIRST", "SECOND"])] | slips).items():
            task = key.tasks[name]
            text = texts.get(task.file, key.starter[task.file])
            texts[task.file] = replace_body(text, task.block, body)
        score = 100 - sum(key.tasks[name].points for name in slips)
        return {file: text.encode() for file, text in texts.items()}, score

    members = []
    for n in range(size):
        way, (files, score) = WAYS[n % len(WAYS)], work(rng.choice([0, 0, 1, 2]))
        uploads = {
            "repeated": [
                ("submission.zip", zipped(work(4)[0])),
                ("submission-1.zip", zipped(files)),
            ],
            "loose": [(Path(name).name, code) for name, code in files.items()],
            "misnamed": [(f"my {Path(name).stem} (1).py", code) for name, code in files.items()],
            "missing": [],
            "text only": [],
        }.get(way, [("submission.zip", zipped(files))])
        earned = {"missing": None, "text only": 0}.get(way, score)
        members.append(Member(NAMES[n % len(NAMES)], 1000 + n, way, uploads, earned))
    return members


def canvas(members: list[Member]) -> tuple[dict[str, bytes], list[list[str]]]:
    """Return Canvas's download and its gradebook."""
    files = {}
    header = ["Student", "ID", "SIS User ID", "Section", "Quiz (7)", "Week 3 (88)", "Final Score"]
    sheet = [header, ["    Points Possible", "", "", "", "5.00", f"{MAXIMUM}.00", "(read only)"]]
    for member in members:
        name = "".join(member.name.lower().replace("'", "").split()[::-1])
        prefix = f"{name}_{'LATE_' * (member.way == 'late')}{member.id}"
        for n, (file, content) in enumerate(member.uploads):
            files[f"{prefix}_{member.id * 100 + n}_{file}"] = content
        if member.way.startswith("text"):
            files[f"{prefix}_text.html"] = b"<p>See my files.</p>"
        sheet.append(
            [
                ", ".join(member.name.split()[::-1]),
                str(member.id),
                f"s{member.id}",
                "A",
                "4.50",
                "",
                "90",
            ]
        )
    return files, sheet


def moodle(members: list[Member]) -> tuple[dict[str, bytes], list[list[str]]]:
    files: dict[str, bytes] = {}
    sheet = [["Identifier", "Full name", "Email address", "Status", "Grade", "Maximum Grade"]]
    sheet[0] += ["Grade can be changed", "Last modified (grade)"]
    for member in members:
        folder = f"{member.name}_{member.id}_assignsubmission"
        files |= {f"{folder}_file/{name}": content for name, content in member.uploads}
        if member.way.startswith("text"):
            files[f"{folder}_onlinetext/onlinetext.html"] = b"<p>See my files.</p>"
        status = "Submitted for grading" + " - 2 hours late" * (member.way == "late")
        sheet.append(
            [f"Participant {member.id}", member.name, f"s{member.id}@example.edu", status, ""]
        )
        sheet[-1] += [f"{MAXIMUM}.00", "Yes", "-"]
    return files, sheet


def as_csv(sheet: list[list[str]], delimiter: str = ",") -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(sheet)
    return text.getvalue().encode()


def right_rows(members: list[Member], layout: str, folder: Path) -> int:
    """Grade the class, and count those whose row, lateness and gradebook line are all right."""
    files, sheet = {"canvas": canvas, "moodle": moodle}[layout](members)
    (folder / "download.zip").write_bytes(zipped(files))
    (folder / "sheet.csv").write_bytes(as_csv(sheet))
    title = "Week 3 (88)" if layout == "canvas" else "Grade"
    paths = [str(folder / name) for name in ("download.zip", "sheet.csv", "grades.csv")]
    course.main(["grade", paths[0], "--gradebook", paths[1], "--out", paths[2], "--column", title])

    rows = list(csv.DictReader((folder / "grades.csv").read_text("utf-8").splitlines()))
    filled = list(csv.reader((folder / "grades-gradebook.csv").read_text("utf-8").splitlines()))
    by_id = {row["id"]: row for row in rows}
    count = 0
    top = len(sheet) - len(members)
    for member, before, after in zip(members, sheet[top:], filled[top:], strict=True):
        row = by_id[str(member.id)]
        missing = member.score is None
        before[sheet[0].index(title)] = (
            "" if missing else f"{(member.score or 0) * MAXIMUM / 100:.2f}"
        )
        count += (
            (row["score"], bool(row["late"]))
            == ("" if missing else f"{member.score:g}", member.way == "late")
            and bool(member.score or row["notes"])
            and before == after
        )
    return count if len(rows) == len(members) and filled[:top] == sheet[:top] else 0


def main() -> None:
    members = make_class(int(sys.argv[1]) if sys.argv[1:] else 200)
    for layout in "canvas", "moodle":
        with tempfile.TemporaryDirectory() as folder:
            wall, cpu = time.monotonic(), sum(os.times()[:4])
            count = right_rows(members, layout, Path(folder))
            wall, cpu = time.monotonic() - wall, sum(os.times()[:4]) - cpu
        print(f"{layout}: {count} of {len(members)} right, in {wall:.0f} s and {cpu:.0f} s of CPU")


if __name__ == "__main__":
    main()
