"""From Canvas's and Moodle's downloads, and back into their sheets."""

import contextlib
import re
from pathlib import Path

import pytest

from experiments.course_class import WAYS, make_class, right_rows
from rlopt.assignment.staff.download import Student, students_in
from rlopt.assignment.staff.gradebook import Gradebook, written_marks
from rlopt.assignment.workspace import zipped
from rlopt.errors import UserError

CANVAS = (
    "Student,ID,SIS User ID,Section,Week 3 (88),Final Score\r\n"
    ",,,,Manual Posting,\r\n"
    "    Points Possible,,,,12.50,(read only)\r\n"
    '"Núñez, José",11,007,A,,1.50\r\n'
    '"Okafor, Ada",12,008,A,EX,\r\n'
    '"Li, Ming",13,009,A,3.00,\r\n'
)
MOODLE = (
    'ID,"Vollständiger Name",Status,Gruppe,Bewertung,Bestwertung,Änderbar,"Feedback"\n'
    'Teilnehmer/in11,"José Núñez",Abgegeben,Rot,,"12,50",Ja,"a,\n""b"""\n'
    'Teilnehmer/in12,"Ada Okafor",Abgegeben,Blau,,"12,50",Ja,\n'
    'Teilnehmer/in13,"Ming Li",Abgegeben,Blau,,"12,50",Ja,\n'
)


@pytest.mark.parametrize("layout", ["canvas", "moodle"])
def test_a_class_with_every_way_of_handing_in(layout, tmp_path):
    assert right_rows(make_class(len(WAYS)), layout, tmp_path) == len(WAYS)


@pytest.mark.parametrize(
    "names, expected",
    [
        (["a_LATE_11_5_x.zip", "a_11_4_x.zip"], [("a", "11", True)]),
        (["a_LATE_11_4_x.zip", "a_11_5_x.zip"], [("a", "11", False)]),
        (
            ["LATE_anon_x7Yz2_5_x.zip", "b_12_link.html"],
            [("anon", "x7Yz2", True), ("b", "12", False)],
        ),
        (
            ["a_1001_55501_x.py", "b_1002_55502_2024_01_x.py", "team_3_1003_55503_x.py"],
            [("a", "1001", False), ("b", "1002", False), ("team_3", "1003", False)],
        ),
        (
            ["A B_7_assignsubmission_file_x.py", "A B_7_assignsubmission_onlinetext_/x.html"],
            [("A B", "7", False)],
        ),
        (["week 3/A_7_assignsubmission_file/x.py"], [("A", "7", False)]),
        (["ada.zip", "ada (1).zip", "bo/x.py"], [("ada.zip", "", False), ("bo", "", False)]),
    ],
)
@pytest.mark.parametrize("unzipped", [False, True])
def test_each_student_gets_one_row(answers, tmp_path, names, expected, unzipped):
    files = dict.fromkeys([*names, ".DS_Store", "__MACOSX/._x"], b"")
    answers.save(tmp_path, {"d.zip": zipped(files)})
    place = answers.save(tmp_path / "d", files) if unzipped else tmp_path / "d.zip"
    with contextlib.ExitStack() as stack:
        students, strays = students_in(place, set(), stack)
    assert (sorted((one.name, one.id, one.late) for one in students), strays) == (expected, [])


def test_a_folder_that_holds_the_download_is_not_taken_for_one_student(answers, tmp_path):
    download = zipped({"a_1_5_x.zip": b"", "b_2_6_x.zip": b""})
    answers.save(tmp_path, {"submissions.zip": download, "sheet.csv": b""})
    with contextlib.ExitStack() as stack:
        assert [one.id for one in students_in(tmp_path, set(), stack)[0]] == ["1", "2"]


def resaved(text):
    return text.replace(", ", "|").replace(",", ";").replace("|", ", ").replace(".", ",")


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: resaved(text).encode("utf-8-sig"),
        lambda text: ("sep=;\n" + resaved(text)).encode("cp1252"),
        lambda text: text.replace(", ", "|").replace(",", "\t").replace("\r\n", "\r").encode(),
    ],
    ids=["as exported", "semicolons", "Windows' encoding", "tabs"],
)
def test_only_the_grade_changes_in_canvass_sheet(tmp_path, save):
    (tmp_path / "sheet.csv").write_bytes(save(CANVAS))
    book = Gradebook(tmp_path / "sheet.csv", None, "")
    (person,) = book.find(Student("nunezjose", "11"))
    assert book.filled({person.row: 0.5}) == save(CANVAS.replace("A,,1", "A,6.25,1"))


def test_a_translated_worksheet_with_groups(tmp_path):
    (tmp_path / "sheet.csv").write_text(MOODLE, "utf-8", newline="")
    book = Gradebook(tmp_path / "sheet.csv", None, "")
    group = book.find(Student("Blau", "11"))  # a group's id is not a participant's
    filled = book.filled({person.row: 1 for person in group})
    assert filled.decode() == MOODLE.replace("Blau,,", 'Blau,"12,50",')


@pytest.mark.parametrize(
    "content, words",
    [
        (CANVAS.replace("Final Score", "Quiz (9)").encode(), r"--column.*Week 3 \(88\); Quiz"),
        (CANVAS.replace("12.50", "").encode(), "no Points Possible"),
        (CANVAS.replace("12.50", '"1,000"').encode(), "in two ways"),
        (CANVAS.encode("utf-16"), "not UTF-8"),
        (MOODLE.replace('"12,50"', "gut").encode(), "A scale"),
        (b"name,mark\nAda,1\n", "not a gradebook"),
    ],
)
def test_a_sheet_that_cannot_be_filled_in_is_refused(tmp_path, content, words):
    (tmp_path / "sheet.csv").write_bytes(content)
    with pytest.raises(UserError, match=words):
        Gradebook(tmp_path / "sheet.csv", None, "")


@pytest.mark.parametrize("mark, words", [("11", "out of 10"), ("good", "must be a number")])
def test_a_bad_written_mark_is_refused(tmp_path, mark, words):
    (tmp_path / "w.csv").write_text(f"submission;written\nada;{mark}\n")
    with pytest.raises(UserError, match=words):
        written_marks(tmp_path / "w.csv", [Student("ada")], 10)


@pytest.fixture
def download(answers, kit, tmp_path):
    text = (
        "## Derivation 1\n<script>alert(1)</script> ![](p.png)\n## experiment 9: Batch size\nFour."
    )
    work = answers.files({}, adam=answers.loops["adam"])
    work |= {"answers.md": text.encode(), "p.png": (kit / "handout/task.png").read_bytes()}
    names = "=nunez_11", "okafor_12", "nobody_99"
    files = {f"{name}_5_s.zip": zipped(work) for name in names}
    answers.save(tmp_path, {"d.zip": zipped(files), "sheet.csv": CANVAS.encode()})
    return tmp_path / "d.zip", "--gradebook", tmp_path / "sheet.csv", "--points", "adam=30"


def test_written_marks_reach_the_sheet_and_mismatches_are_listed(download, grade, tmp_path, capsys):
    grade(*download)
    summary = capsys.readouterr().out
    for words in "gradebook:\n  nobody (99)", "download:\n  Li, Ming (13)", "so:\n  okafor (12)":
        assert words in summary
    lines = (tmp_path / "grades.csv").read_text("utf-8").splitlines()
    assert lines[0].endswith(",written") and lines[1].startswith("'=nunez")
    lines[1] += '"2,5"'
    (tmp_path / "marked.csv").write_text("\n".join(lines), "utf-8")
    flags = "--written", tmp_path / "marked.csv", "--written-points", "20"
    rows = grade(*download, *flags, out="final.csv")
    assert (rows["'=nunez"]["total"], rows["nobody"]["total"]) == ("65", "")
    filled = (tmp_path / "final-gradebook.csv").read_bytes()
    assert filled == CANVAS.replace("A,,1", "A,8.12,1").encode()


@pytest.mark.parametrize("written", [False, True])
def test_work_that_imports_what_this_release_lacks_gets_no_mark(answers, grade, tmp_path, written):
    work = answers.files(answers.loops)
    older = work | {
        "agents/baselines.py": work["agents/baselines.py"] + b"from agents.episodes import gone"
    }
    download = zipped({"nunez_11_5_s.zip": zipped(work), "li_13_6_s.zip": zipped(older)})
    marks = b"submission,id,written\nnunez,11,10\nli,13,10\n"
    answers.save(tmp_path, {"d.zip": download, "sheet.csv": CANVAS.encode(), "w.csv": marks})
    flags = ["--written", tmp_path / "w.csv", "--written-points", "10"] if written else []
    row = grade(tmp_path / "d.zip", "--gradebook", tmp_path / "sheet.csv", *flags)["li"]

    assert (row["score"], row.get("total", ""), row["task_baseline"]) == ("", "", "")
    assert row["task_adam"] == "15"
    assert "cannot import name 'gone'" in row["notes"]
    filled = (tmp_path / "grades-gradebook.csv").read_bytes()
    assert filled == CANVAS.replace("A,,1", "A,12.50,1").encode()
    summary = (tmp_path / "grades-summary.txt").read_text("utf-8")
    assert "Submissions: 2. Mean score: 100.0 " in summary
    assert re.search(r"the rlopt that built their kit.*mistyped import.*:\n  li \(13\)\n", summary)
    assert "Without a total" not in summary
    feedback = (tmp_path / "grades-feedback/li (13).txt").read_text("utf-8")
    assert "no score yet" in feedback and "100" not in feedback


def test_two_submissions_for_one_row_leave_it_alone(answers, grade, tmp_path, capsys):
    right = answers.files(answers.loops)
    wrong = answers.files(answers.loops, adam="return theta")
    for name, files in {"11": right, "13": right, "009": wrong}.items():  # 13 and 009 are Li's ids
        answers.save(tmp_path / "class" / name, files)
    (tmp_path / "sheet.csv").write_bytes(CANVAS.encode())
    rows = grade(tmp_path / "class", "--gradebook", tmp_path / "sheet.csv")

    assert (rows["13"]["score"], rows["009"]["score"]) == ("100", "85")
    filled = (tmp_path / "grades-gradebook.csv").read_bytes()
    assert filled == CANVAS.replace("A,,1", "A,12.50,1").encode()
    assert "share one row of the gradebook:\n  009\n  13\n" in capsys.readouterr().out


def test_the_page_shows_answers_as_text_and_saves_marks(download, grade, tmp_path, page):
    grade(*download)
    page.goto((tmp_path / "grades-answers/index.html").as_uri())
    first = page.locator("section").first.locator("article").first
    assert "<script>alert(1)</script>" in first.inner_text()
    page.wait_for_function("document.querySelector('img').naturalWidth > 0")
    assert "Four." in page.locator("section", has_text="batch size").first.inner_text()
    first.locator("input").fill("1.5")
    page.locator("[data-student='0'][data-question='batch']").fill("2")
    page.click("#blanks")
    page.reload()
    with page.expect_download() as saved:
        page.click("#save")
    students = [Student("=nunez", "11"), Student("nobody", "99"), Student("okafor", "12")]
    assert written_marks(Path(saved.value.path()), students, 10) == {"=nunez (11)": 3.5}


def test_the_manuals_trial_sheet_is_filled_and_what_it_leaves_out_is_said(
    answers, grade, tmp_path, capsys
):
    manual = (Path(__file__).parents[2] / "docs/grading.md").read_text("utf-8")
    sheet = tmp_path / "sheet.csv"
    sheet.write_text(re.search(r"```text\n(Student,ID.*?)```", manual, re.DOTALL)[1], "utf-8")
    download = tmp_path / "download"
    download.mkdir()
    for name in re.findall(r"`(\w+student_\w+\.zip)`", manual):
        (download / name).write_bytes(zipped(answers.files(answers.solution)))
    rows = grade(download, "--gradebook", sheet)
    assert [row["late"] for row in rows.values()] == ["", "late"]
    assert "1001,one,100" in (tmp_path / "grades-gradebook.csv").read_text("utf-8")
    summary = capsys.readouterr().out
    assert re.search(r"Late, with nothing deducted:\n.*1002", summary)
    assert "counts the code alone" in summary
