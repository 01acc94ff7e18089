"""Groups, doubtful ids, and the rows that an LMS would not have filled in."""

import csv
import io

import pytest

from rlopt.assignment.staff.config import Course
from rlopt.assignment.staff.download import Student
from rlopt.assignment.staff.gradebook import Gradebook
from rlopt.assignment.staff.trainers import healthy_text, planted_for
from rlopt.assignment.workspace import zipped

ENGLISH = "Identifier,Full name,Email address,Status,Group,Grade,Maximum Grade,Grade can be changed"
GERMAN = "ID,Vollständiger Name,E-Mail,Status,Gruppe,Bewertung,Bestwertung,Bewertung änderbar"
GROUPS = ["Team_A", "Team_A", "Lab 1: Red", "Default group", "R&De\u0301v", "Idle"]
CANVAS = (
    "Student,ID,SIS User ID,Section,Week 3 (88)\n    Points Possible,,,,100.00\n"
    '"Abe, Al",11,s1,A,\n"Bo, Bea",12,s2,A,\n"Cy, Cem",13,s3,A,\n"Di, Dan",14,s4,A,\n'
)


def worksheet(header, groups=GROUPS):
    rows = [
        f"Participant {n},Name{n} Last{n},s{n}@example.edu,Submitted,{group},,10.00,Yes"
        for n, group in enumerate(groups, 1)
    ]
    return "\n".join([header, *rows, ""])


def without(sheet, *columns):
    rows = [line.split(",") for line in sheet.splitlines()]
    return "\n".join(",".join(x for n, x in enumerate(row) if n not in columns) for row in rows)


def book_of(sheet, tmp_path):
    (tmp_path / "sheet.csv").write_text(sheet, "utf-8")
    return Gradebook(tmp_path / "sheet.csv", None, "")


@pytest.fixture
def graded(answers, grade, tmp_path):
    """Grade a download, and return the rows of grades.csv and the column to upload."""

    def run(download, sheet, *flags):
        answers.save(tmp_path, {"d.zip": zipped(download), "sheet.csv": sheet.encode()})
        flags = "--gradebook", tmp_path / "sheet.csv", "--points", "ema=10", *flags
        rows = grade(tmp_path / "d.zip", *flags)
        filled = csv.DictReader(io.StringIO((tmp_path / "grades-gradebook.csv").read_text("utf-8")))
        return rows, [row.get("Grade", row.get("Week 3 (88)")) for row in filled]

    return run


@pytest.fixture
def work(answers):
    def packed(student=""):
        files = answers.files({}, ema=answers.loops["ema"])
        if student:
            design, _ = planted_for(Course().salt, student)
            files["agents/trainer.py"] = healthy_text(Course().salt, design).encode()
            files["student.txt"] = student.encode()
        return zipped(files)

    return packed


@pytest.mark.parametrize("blind", [False, True], ids=["named", "blind"])
@pytest.mark.parametrize("header", [ENGLISH, GERMAN], ids=["English", "German"])
def test_a_moodle_group_is_its_members_and_nobody_else(tmp_path, header, blind):
    book = book_of(without(worksheet(header), *[1, 2] * blind), tmp_path)
    for name, number, members in [
        ("Team A", "6", ["1", "2"]),
        ("Lab 1 Red", "1", ["3"]),
        ("Default group", "", ["4"]),
        ("RDév", "2", ["5"]),
        ("Renamed", "6", []),
    ]:
        assert [person.id for person in book.find(Student(name, number))] == members


def test_groups_that_the_download_cannot_tell_apart_get_nothing(tmp_path):
    book = book_of(worksheet(ENGLISH, ["Team_A", "Team A"]), tmp_path)
    assert book.find(Student("Team A", "1")) == []


@pytest.mark.parametrize("header", [ENGLISH, GERMAN], ids=["English", "German"])
def test_in_blind_marking_a_status_is_no_name(tmp_path, header):
    book = book_of(without(worksheet(header), 1, 2, 4), tmp_path)
    assert [person.name for person in book.find(Student("Participant", "2"))] == ["Participant 2"]


def test_moodles_groups_from_the_download_to_the_sheet(graded, work):
    folders = "Team A_6", "Lab 1 Red_5", "Default group"
    download = {f"{name}_assignsubmission_file/s.zip": work() for name in folders}
    _, cells = graded(download, worksheet(ENGLISH))
    assert cells == ["10.00"] * 4 + [""] * 2


def test_locked_rows_and_drafts_are_left_alone_with_a_note(graded, work, capsys):
    lines = without(worksheet(ENGLISH, "abc"), 4).splitlines()
    lines[1] = lines[1].replace("Yes", "No")
    lines[2] = lines[2].replace("Submitted", "Draft (not submitted)")
    download = {f"Name{n} Last{n}_{n}_assignsubmission_file/s.zip": work() for n in (1, 2, 3)}
    rows, cells = graded(download, "\n".join(lines))
    assert cells == ["", "", "10.00"]
    assert "locked" in rows["Name1 Last1"]["notes"] and "draft" in rows["Name2 Last2"]["notes"]
    summary = capsys.readouterr().out
    assert "locked the grade:\n  Name1" in summary and "never submitted:\n  Name2" in summary


def test_an_anonymous_download_is_graded_and_matches_nobody(graded, work, capsys):
    rows, cells = graded({"anon_12_5_s.zip": work()}, CANVAS)  # Its id is a student's by chance.
    assert cells == ["100.00", "", "", "", ""]
    assert [(row["score"], "anonymous" in row["notes"]) for row in rows.values()] == [("100", True)]
    assert "names nobody in an anonymous download" in capsys.readouterr().out


@pytest.mark.parametrize("written, mark", [(False, "50"), (True, "60")])
def test_a_copier_has_one_mark_everywhere(graded, work, tmp_path, written, mark):
    (tmp_path / "w.csv").write_text("submission,id,written\nabeal,11,5\n")
    flags = ["--written", tmp_path / "w.csv", "--written-points", "5"] * written
    download = {"abeal_11_5_s.zip": work("s2"), "bobea_12_6_s.zip": work("s2")}
    rows, cells = graded(download, CANVAS, "--bug-points", "10", *flags)
    assert (rows["abeal"]["total" if written else "score"], cells[1]) == (mark, f"{mark}.00")
    assert f": {mark} out of 100" in (tmp_path / "grades-feedback/abeal (11).txt").read_text()


def test_a_canvas_group_may_give_any_members_id(graded, work):
    download = {"bobea_12_5_s.zip": work("s3"), "didan_14_6_s.zip": work("s1")}
    rows, _ = graded(download, CANVAS, "--bug-points", "10")
    assert rows["bobea"]["score"] == "100" and "another student's" not in rows["bobea"]["notes"]
    assert "in the submission of bobea" in rows["Cy, Cem"]["notes"]
    assert rows["didan"]["score"] == "50"  # A group with Abe in it would be filed under Abe.
