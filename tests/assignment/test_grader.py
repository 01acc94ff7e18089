import io
import json
import tarfile
import zipfile
from pathlib import Path

import pytest

from rlopt.assignment import workspace
from rlopt.assignment.staff import archives
from rlopt.assignment.staff.archives import on_disk
from rlopt.assignment.staff.config import Course
from rlopt.assignment.staff.key import make_key
from rlopt.assignment.staff.submissions import Submission
from rlopt.assignment.tasks import OPTIMIZERS
from rlopt.errors import UserError


def zipped(files, prefix="", method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(prefix + name, content)
    return buffer.getvalue()


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(f"./{name}")
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def notebook(*cells):
    code = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"cells": code}).encode()


def under(prefix, files):
    return {prefix + name: content for name, content in files.items()}


def renamed(pattern, files):
    return {pattern.format(Path(name).stem): content for name, content in files.items()}


def read(place, key):
    return Submission(on_disk(place), key)


def test_a_class_gets_the_credit_that_each_earned(answers, kit, grade, tmp_path, capsys):
    def loops(**changes):
        return answers.files(answers.loops, **changes)

    uncorrected = answers.edited("adam", " / (1 - b1**self.t)", "", " / (1 - b2**self.t)", "")
    fake = "print('11 of 11 tasks passed: 100 of 100 points.')\nreturn theta"
    expected = {
        "solution": (answers.files(answers.solution), 100),
        "no bias correction": (loops(adam=uncorrected), 85),
        "=1+1": (loops(adam=uncorrected, nesterov="return theta"), 80),
        "endless": (loops(returns="while True: pass"), 90),
        "fake score": (loops(ema=fake), 95),
        "syntax error": (loops() | {"rlopt/optimizers.py": b"def ("}, 60),
        "空": ({"notes.txt": b""}, 0),
    }
    for name, (files, _) in expected.items():
        answers.save(tmp_path / "class" / name, files)
    loose = {
        "untouched.zip": (kit / "handout.zip").read_bytes(),
        "arrays.ZIP": zipped(answers.files(answers.arrays)),
        "broken.zip": zipped(loops())[:500],
        "packed.rar": b"",
        "packed.doc": b"",
        ".DS_Store": b"",
    }
    answers.save(tmp_path / "class", loose)

    rows = grade(tmp_path / "class", "--seconds", "0.5")
    scores = {name.replace("=", "'="): score for name, (_, score) in expected.items()}
    scores |= {"untouched.zip": 0, "arrays.ZIP": 100, "broken.zip": 0, "packed.rar": 0}
    assert {name: float(row["score"]) for name, row in rows.items()} == scores
    assert (rows["endless"]["task_returns"], rows["endless"]["score"]) == ("0", "90")
    assert "broken.zip cannot be read" in rows["broken.zip"]["notes"]
    feedback = tmp_path / "grades-feedback"
    assert len(list(feedback.iterdir())) == len(rows)
    assert "Adam: the bias correction is missing" in (feedback / "=1+1.txt").read_text()
    summary = capsys.readouterr().out
    assert "mistakes:\n    2  Adam: the bias correction is missing\n    1  Nesterov" in summary
    assert "belonging to no student:\n  packed.doc\n" in summary
    assert all(row["notes"] for row in rows.values() if row["score"] == "0")
    assert "packed.rar" in rows["packed.rar"]["notes"]


def test_points_are_scaled_and_a_different_handout_is_noticed(answers, grade, tmp_path, capsys):
    starter = make_key(Course(points={"adam": 2}), hidden=False).starter  # the rest came solved
    optimizers = answers.files({"adam": answers.loops["adam"]}, starter)[OPTIMIZERS]
    files = {OPTIMIZERS: optimizers, workspace.RECEIPT: b'{"tasks": ["adam"]}'}
    answers.save(tmp_path / "adam only", files)
    rows = grade(tmp_path, "--points", "adam=2", "ema=1", out="a.csv")
    assert [rows["adam only"][column] for column in ("score", "task_adam", "task_ema")] == [
        "66.67",
        "2",
        "0",
    ]
    assert "Warning: 1 came from a handout with other tasks" in capsys.readouterr().out

    again = grade(tmp_path, "--points", "adam=2", out="b.csv")  # beside the first's files
    assert [(row["score"], row["notes"]) for row in again.values()] == [("100", "")]


def test_earlier_grades_are_never_overwritten(answers, grade, tmp_path):
    answers.save(tmp_path, {"class/empty/x": b"", "grades.csv": b"edited"})
    with pytest.raises(UserError, match="grades.csv exists"):
        grade(tmp_path / "class")
    assert (tmp_path / "grades.csv").read_bytes() == b"edited"


def test_a_folder_that_is_no_class_is_refused(kit, grade, tmp_path):
    for folder, words in (
        (tmp_path, "has 0"),
        (kit / "handout", "is one submission"),
        (kit / "handout.zip", "is one submission"),
        (kit / "RUBRIC.md", "neither a folder nor"),
    ):
        with pytest.raises(UserError, match=words):
            grade(folder)
    assert not any(tmp_path.iterdir())


LAYOUTS = {
    "nested": lambda work, starter: under("Downloads/hw 3/handout/", work),
    "flat": lambda work, starter: {name.split("/")[1]: code for name, code in work.items()},
    "capitals": lambda work, starter: {name.title(): code for name, code in work.items()},
    "zip in zip": lambda work, starter: {"a.zip": zipped({"b.zip": zipped(work, "hw/")})},
    "backslashes": lambda work, starter: {
        "a.zip": zipped({name.replace("/", "\\"): code for name, code in work.items()})
    },
    "climbing": lambda work, starter: {"a.zip": zipped(work, "../../")},
    "browser's copies": lambda work, starter: (
        renamed("{} (1).py", work) | renamed("{}.py", starter)
    ),
    "Canvas's prefix": lambda work, starter: renamed("lovelaceada_12_345_{}-1.py", work),
    "Notepad": lambda work, starter: renamed("{}.py.txt", work),
    "tar": lambda work, starter: {"hw.tar.gz": tarred(under("hw/", work))},
    "tar again": lambda work, starter: {"a.zip": zipped({"hw.tar-1.gz": tarred(work)})},
    "notebook": lambda work, starter: starter | {
        "hw.ipynb": notebook(
            "%%writefile agents/returns.py\nan earlier try",
            *(f"%%writefile {name}\n{code.decode()[:-1]}" for name, code in work.items()),
        )
    },
    "beside the starter": lambda work, starter: starter | {"deep/er/submission.zip": zipped(work)},
    "clutter": lambda work, starter: under("z/z/z/", work) | {
        f"{place}/agents/returns.py": b"old"
        for place in ("__MACOSX", ".ipynb_checkpoints", "env/site-packages")
    },
}  # fmt: skip


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_work_is_found_however_it_was_handed_in(key, answers, tmp_path, layout):
    work = answers.files(answers.loops)
    answers.save(tmp_path / "a" / "b", LAYOUTS[layout](work, answers.files({})))
    before = sorted(tmp_path.rglob("*"))
    submission = read(tmp_path / "a" / "b", key)
    assert (submission.files, submission.notes) == (work, [])
    assert sorted(tmp_path.rglob("*")) == before


def test_files_with_any_names_are_known_by_what_they_define(key, answers, tmp_path):
    work = answers.files(answers.loops)
    answers.save(tmp_path, {f"part{n}.py": code for n, code in enumerate(work.values())})
    submission = read(tmp_path, key)
    assert submission.files.items() >= work.items()
    assert submission.notes[0] == "part0.py was marked as agents/returns.py"


def test_whatever_is_not_marked_is_named(key, answers, tmp_path):
    cell = notebook("def softmax(logits):\n    return logits")
    answers.save(tmp_path, {"work.7z": b"", "code/try.py": b"x = 1", "hw.ipynb": cell})
    notes = " ".join(read(tmp_path, key).notes)
    assert all(words in notes for words in ("work.7z", "code/try.py", "softmax in hw.ipynb"))


@pytest.mark.parametrize(
    "earlier, later",
    [
        ("s.zip", "s (1).zip"),
        ("s-9.zip", "s-10.zip"),
        ("try9/s.zip", "try10/s.zip"),
        ("z.zip", "a.zip"),
    ],
)
def test_the_later_of_two_attempts_is_marked(key, answers, tmp_path, earlier, later):
    def packed(body, day):
        return workspace.zipped(answers.files(answers.loops, ema=body), (2026, 1, day, 0, 0, 0))

    answers.save(
        tmp_path,
        {earlier: packed("return 1", 1), later: packed("return 2", 1 + (later == "a.zip"))},
    )
    assert b"return 2" in read(tmp_path, key).files["rlopt/optimizers.py"]


def test_attempts_are_not_mixed(key, answers, tmp_path):
    latest = answers.files({}, adam=answers.loops["adam"])
    answers.save(
        tmp_path, {"s.zip": zipped(answers.files(answers.loops)), "s-1.zip": zipped(latest)}
    )
    assert read(tmp_path, key).files == latest


def test_a_whole_class_from_another_release_has_no_mean(answers, grade, tmp_path, capsys):
    files = answers.files(answers.loops)
    files["rlopt/optimizers.py"] += b"from agents.gone import Decay"
    answers.save(tmp_path / "class" / "ada", files)
    assert grade(tmp_path / "class")["ada"]["score"] == ""
    assert "Mean score: none." in capsys.readouterr().out


def test_two_different_copies_are_pointed_out(key, answers, tmp_path):
    work = answers.files(answers.loops)
    answers.save(tmp_path, work | {"old.zip": zipped(answers.files(answers.loops, score="pass"))})
    submission = read(tmp_path, key)
    assert submission.files == work
    assert submission.notes == [
        "agents/policies.py was marked, but old.zip/agents/policies.py differs from it"
    ]


def test_a_students_own_module_counts_but_edits_to_given_files_do_not(key, answers, tmp_path):
    work = answers.files(answers.loops) | {"agents/mine.py": b"x = 1"}
    answers.save(tmp_path, work | {"agents/episodes.py": b"raise SystemExit"})
    assert read(tmp_path, key).files == work


def test_a_link_is_not_followed(key, answers, tmp_path):
    answers.save(tmp_path, {"theirs/returns.py": b"solved", "mine/x": b""})
    try:
        (tmp_path / "mine/returns.py").symlink_to(tmp_path / "theirs/returns.py")
    except OSError:
        pytest.skip("this user cannot make links")
    assert read(tmp_path / "mine", key).files == {}


@pytest.mark.parametrize(
    "archive, words",
    [
        (zipped({"returns.py": b" " * 2_000_000}), "larger than 1,000,000 bytes"),
        (
            zipped({f"{n}/returns.py": b" " * 900_000 for n in range(9)}),
            "more than 5,000,000 bytes",
        ),
        (zipped({"returns.py": b"x"}, method=zipfile.ZIP_BZIP2), "compression is unusual"),
        (zipped({"a.zip": zipped({"b.zip": zipped({"c.zip": zipped({})})})}), "more than 3 deep"),
    ],
    ids=["large file", "large in all", "bzip2", "deep"],
)
def test_an_archive_past_a_limit_is_named(key, tmp_path, monkeypatch, archive, words):
    monkeypatch.setattr(archives, "MAX_READ", 5_000_000)
    (tmp_path / "big.zip").write_bytes(archive)
    submission = read(tmp_path / "big.zip", key)
    assert submission.files == {}
    assert words in submission.notes[0]
