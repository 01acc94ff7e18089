"""What `build` writes, and the handout as a student uses it."""

import ast
import io
import json
import re
import tomllib
import zipfile

import pytest

from rlopt import check, course
from rlopt.assignment.marking import mark
from rlopt.assignment.staff.archives import on_disk
from rlopt.assignment.staff.starter import replace_body, source_code
from rlopt.assignment.staff.submissions import Submission
from rlopt.assignment.tasks import OPTIMIZERS
from rlopt.errors import UserError

CONSOLE_SCRIPT = "-P", "-c", "from rlopt.__main__ import main; main()"


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def with_engine(handout):
    files = contents(handout)
    with zipfile.ZipFile(io.BytesIO(files.pop("rlopt/engine.zip"))) as engine:
        return files | {f"engine/{name}": engine.read(name) for name in engine.namelist()}


def leaked(handout, bodies):
    everything = b"".join(with_engine(handout).values()).decode(errors="replace")
    lines = [line.strip() for body in bodies for line in body.splitlines()]
    telling = [line for line in lines if len(line) > 22]  # `span = 1` gives nothing away
    assert len(telling) >= len(bodies)
    return [line for line in telling if line in everything]


def build(tmp_path, settings, name="kit"):
    (tmp_path / "mine.toml").write_bytes(settings.encode())
    course.main(["build", str(tmp_path / name), "--config", str(tmp_path / "mine.toml")])
    return tmp_path / name


def test_the_zip_is_the_handout(kit):
    with zipfile.ZipFile(kit / "handout.zip") as archive:
        zipped = {name.removeprefix("handout/"): archive.read(name) for name in archive.namelist()}
    assert zipped == contents(kit / "handout")


def test_the_handout_shows_only_what_matters(kit, answers):
    text = {"ASSIGNMENT.md", "task.png", "answers.md", "assignment.ipynb"}
    plumbing = {"pyproject.toml", "agents/__init__.py", "rlopt/__init__.py", "rlopt/engine.zip"}
    assert contents(kit / "handout").keys() == {*answers.files({}), *text, *plumbing}


def test_no_line_of_a_solution_is_in_the_handout(kit, kit2, answers, answers2):
    assert leaked(kit / "handout", [*answers.solution.values(), *answers2.solution.values()]) == []
    assert leaked(kit2 / "handout", answers2.solution.values()) == []
    files = with_engine(kit / "handout")
    assert [name for name in files if re.search("staff|course|RUBRIC|__pycache__", name)] == []
    assert b"beta2 *" not in files["engine/rlopt/more_optimizers.py"]


def test_the_second_editions_solutions_are_in_no_handout_that_could_set_them(
    kit, newer_kit, newer_answers
):
    for place in kit, newer_kit:
        assert leaked(place / "handout", newer_answers.solution.values()) == []


def test_a_students_file_holds_its_tasks_and_nothing_unused(
    newer_key, newer_answers, key2, answers2
):
    for key, answers in (newer_key, newer_answers), (key2, answers2):
        tops = {key.tasks[name].block.split(".")[0] for name in key.sheets} | {"Optimizer", "SGD"}
        for file, code in answers.files(answers.loops).items():
            nodes = list(ast.walk(tree := ast.parse(code)))
            used = {node.id for node in nodes if isinstance(node, ast.Name)}
            imported = {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}
            defined = {node.name for node in tree.body if hasattr(node, "name")}
            assert imported <= used and defined <= tops, file
            assert b"ClassVar" not in code and b"<-" not in code, file


def test_the_hidden_half_of_a_module_is_still_there(handout, python, tmp_path):
    code = (
        "import inspect, rlopt.optimizers as o, agents.baselines as b\n"
        "for kind in o.Optimizer, *o.OPTIMIZERS.values():\n"
        "    print(kind.search, kind.step_kind, kind.shapes, vars(kind()), kind().lr)\n"
        "print(inspect.signature(o.Optimizer), b.LeaveOneOut)"
    )
    assert python(handout, "-c", code).stdout == python(tmp_path, "-c", code).stdout != ""


def test_whole_modules_from_an_earlier_handout_are_marked_as_before(key, answers):
    whole = {file: code.decode() for file, code in source_code().items() if file in key.starter}
    verdicts = mark(key, answers.files({}, whole))
    assert {verdict.status for verdict in verdicts.values()} == {"passed"}


@pytest.mark.parametrize("name", ["newer_kit", "kit2"])
def test_the_text_defines_its_terms_first_and_gives_a_letter_one_meaning(request, name):
    text = (request.getfixturevalue(name) / "handout/ASSIGNMENT.md").read_text("utf-8")
    for term in "advantage", "KL divergence", "entropy":
        first_line = next(line for line in text.splitlines() if term in line)
        assert f"**{term}**" in first_line
    assert not re.search(r"\(2?[AF], ?[A-Z]?\)|\| [AF] \|", text)  # Neither is a size.


def test_the_hidden_probes_are_not_in_the_handout(kit, key):
    handed_out = json.loads(with_engine(kit / "handout")["engine/key.json"])["sheets"]
    for name, task_key in key.sheets.items():
        assert handed_out[name][0] == task_key.probes[: task_key.shown]
        assert len(task_key.probes) > task_key.shown
        assert not any(probe in handed_out[name][0] for probe in task_key.probes[task_key.shown :])


def test_a_stub_keeps_the_docstring_and_drops_every_comment():
    source = "class A:\n    def f(self):\n{}\n\n    # about g\n    def g(self): ...\n"
    body = "        # before\n\n        return (\n            1\n        )\n        # after"
    doc = '        """Kept."""\n'
    for kept in "", doc:
        stub = replace_body(source.format(kept + body), "A.f", "pass")
        assert stub == source.format(kept + "        pass")


def test_the_handout_installs_libraries_and_no_rlopt(kit):
    project = tomllib.loads((kit / "handout/pyproject.toml").read_text())["project"]
    needed = " ".join(project["dependencies"] + project["optional-dependencies"]["video"])
    assert all(name in needed for name in ("numpy", "numba", "gymnasium", "pygame"))
    assert not any(name in needed for name in ("rlopt", "pytest", "extra"))


@pytest.mark.parametrize("name", ["kit", "newer_kit", "kit2"])
def test_the_notebook_has_every_command_of_the_text(request, name):
    handout = request.getfixturevalue(name) / "handout"
    text = (handout / "ASSIGNMENT.md").read_text(encoding="utf-8")
    commands = re.findall(r"(?m)^python( -m rlopt\..*)", text)
    cells = json.loads((handout / "assignment.ipynb").read_text())["cells"]
    code = "\n".join(cell["source"] for cell in cells if cell["cell_type"] == "code")
    assert len(commands) > 4
    assert [command for command in commands if command not in code] == []


def test_no_handout_earns_anything_in_another_stage_or_week(kit, kit2, answers, grade, tmp_path):
    weeks = build(
        tmp_path, 'personal = false\nweeks = [["returns", "momentum"], ["softmax", "adam"]]'
    )
    first, second = weeks / "week1", weeks / "week2"
    later = [answers.solution[name] for name in ("softmax", "adam")]
    assert leaked(first / "handout", later) == []
    assert "Adam" not in (first / "handout" / OPTIMIZERS).read_text()
    assert "Adam" not in re.findall(
        "(?m)^### (\\w+)", (first / "handout/ASSIGNMENT.md").read_text("utf-8")
    )
    other = build(tmp_path, "personal = false\n[points]\nema = 1", "other")  # the rest come solved
    handouts = {"one": kit, "two": kit2, "first": first, "second": second, "other": other}
    files = {f"{name}.zip": (at / "handout.zip").read_bytes() for name, at in handouts.items()}
    answers.save(tmp_path / "class", files)
    for n, at in enumerate([kit2, first, second]):
        rows = grade(tmp_path / "class", "--config", at / "course.toml", out=f"{n}.csv")
        assert {(row["score"], bool(row["notes"])) for row in rows.values()} == {("0", True)}
    assert "adam: it was handed out solved" in rows["other.zip"]["notes"]


def test_each_question_comes_in_the_first_week_that_can_answer_it(tmp_path):
    weeks = ["returns softmax score baseline estimate", "momentum nesterov", "adam"]
    kit = build(
        tmp_path, f'personal = false\nweeks = {weeks}\n[questions.why]\ntext = "Why?"\nweek = 2'
    )
    asked = [(kit / f"week{n}/handout/answers.md").read_text("utf-8") for n in (1, 2, 3)]
    for words, week in ("Derivation 1", 0), ("ravine", 1), ("why", 1), ("bias correction", 2):
        assert [words in text for text in asked] == [n == week for n in range(3)]
    assert "rlopt.train --opt sgd" in (kit / "week1/handout/ASSIGNMENT.md").read_text("utf-8")


OWN = """
import numpy as np
from numpy.typing import NDArray

def length(v):
    return np.sqrt(v @ v)

def clip_norm(grad: NDArray, limit=1.0):
    '''At most `limit` long.'''
    return grad * min(1, limit / length(grad))
"""
SETTINGS = """
personal = false
experiments = ["ravine"]
[points]
adam = 30
[tasks.clip]
function = "mine.py:clip_norm"
inputs = [{grad = [3.0, 4.0]}, [[0.3, 0.4], 2.0]]
hidden = [{grad = [5.0, 12.0], limit = 2.5}]
[wording]
introduction = "Welcome to {{ CS 101 }}."
ravine = "What do you see?"
[questions.tuning]
title = "Tuning"
text = "How would you tune it?"
points = 5
"""


def test_own_tasks_wording_and_questions_outlast_a_rebuild(tmp_path, answers, python, grade):
    (tmp_path / "mine.py").write_text(OWN)
    first = build(tmp_path, SETTINGS)
    (tmp_path / "mine.py").unlink()
    course.main(["build", str(tmp_path / "again"), "--config", str(first / "course.toml")])
    assert contents(tmp_path / "again") == contents(first)
    handout = first / "handout"
    text = (handout / "ASSIGNMENT.md").read_text("utf-8")
    for words in "{{ CS 101 }}", "What do you see?", "How would you tune it?", "At most `limit`":
        assert words in text
    assert leaked(handout, ["return grad * min(1, limit / length(grad))"]) == []

    file = handout / "agents/task_clip.py"
    starter, right = file.read_text(), "return grad / max(1, np.linalg.norm(grad) / limit)"
    file.write_text(replace_body(starter, "clip_norm", right.replace("max", "min")))
    assert "min is the wrong function" in python(handout, "-m", "rlopt.check", "clip").stdout
    work = {"a/task_clip.py": replace_body(starter, "clip_norm", right).encode()}
    answers.save(tmp_path / "class", work)
    assert grade(tmp_path / "class", "--config", first / "course.toml")["a"]["score"] == "25"


def test_tasks_that_are_left_out_come_solved(tmp_path, answers, python):
    settings = '\ufeffTitle = "<b>Week 3</b>"\r\n[Points]\r\nAdam = 7.5\r\nnesterov = "2"\r\n'
    build(tmp_path, settings)
    stored = tomllib.loads((tmp_path / "kit/course.toml").read_text())
    assert stored["points"] == {"nesterov": 2, "adam": 7.5}
    handout = tmp_path / "kit/handout"
    text = (handout / "ASSIGNMENT.md").read_text(encoding="utf-8")
    assert text.startswith(r"# \<b\>Week 3\</b\>")
    assert (text.count("(given)"), text.count("(7.5 points)")) == (9, 1)
    assert text.index("(7.5 points)") < text.index("## What is given") < text.index("(given)")
    assert answers.solution["ema"].split("\n")[0] in (handout / OPTIMIZERS).read_text()
    code = replace_body(
        (handout / OPTIMIZERS).read_text(), "Nesterov.lookahead", answers.loops["nesterov"]
    )
    (handout / OPTIMIZERS).write_text(code)
    assert "1 of 2 tasks passed: 2 of 9.5 points" in python(handout, "-m", "rlopt.check").stdout


@pytest.mark.parametrize(
    "settings, words",
    [
        ("[points]\nadamm = 5", "Did you mean adam?"),
        ("[points]\nadam = 0", "leave it out"),
        ("[points]\nadam = true", "above 0"),
        ("[points]\nadam = 1\nAdam = 2", "each named once"),
        ("[points]", "one task or more"),
        ("", "holds no settings"),
        ("adam = 5", r"below a line that says \[points\]"),
        ("[points]\nadam = 5\nseconds = 2", r"above the line that says \[points\]"),
        ("[tasks]\nadam = 5", r"go under \[points\]"),
        ('weeks = [["adam"], ["adam"]]', "once, unlike adam"),
        ('weeks = [["adam"]]\nweek = 2', "no week 2"),
        ('experiments = ["ravin"]', "Did you mean ravine?"),
        ('[wording]\nintro = "x"', "'intro', which is unknown"),
        ('[questions.a]\ntitle = "x"', "needs text"),
        ('[tasks.a]\nfunction = "none.py:f"\ninputs = [[1]]', "FILE.py:NAME"),
        ("seconds = 600", "--seconds"),
    ],
)
def test_a_bad_course_is_refused_before_anything_is_written(tmp_path, settings, words):
    (tmp_path / "course.toml").write_text(settings)
    with pytest.raises(UserError, match=words):
        course.main(["build", str(tmp_path / "kit"), "--config", str(tmp_path / "course.toml")])
    assert not (tmp_path / "kit").exists()


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "work.py").write_text("mine")
    with pytest.raises(UserError, match="in use"):
        course.main(["build", str(tmp_path)])
    assert contents(tmp_path) == {"work.py": b"mine"}


def test_check_needs_a_handout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match="not a handout"):
        check.main([])


def test_check_names_a_mistake_with_its_numbers(handout, answers, python):
    body = answers.edited("adam", " / (1 - b1**self.t)", "", " / (1 - b2**self.t)", "")
    answers.save(handout, answers.files(answers.loops, adam=body))
    done = python(handout, "-m", "rlopt.check")
    assert done.returncode == 1
    for words in "Adam: the bias correction is missing", "beta1 = 0.5", "[[0.888889]", "[[0.8]":
        assert words in done.stdout
    one = python(handout, "-m", "rlopt.check", "RMSProp")
    assert (one.returncode, "1 of 1 tasks passed" in one.stdout, "dam" in one.stdout) == (
        0,
        True,
        False,
    )


def test_check_starts_whatever_is_in_the_students_files(handout, answers, python):
    answers.save(handout, answers.files(answers.loops) | {OPTIMIZERS: b"\n\ndef ("})
    done = python(handout, "-m", "rlopt.check")
    assert (done.returncode, done.stderr) == (1, "")
    assert "optimizers.py, line 3)" in done.stdout
    assert "60 of 100 points" in done.stdout


def test_pack_holds_the_work_and_names_what_is_blank_or_left_out(handout, answers, python, key):
    work = answers.files(answers.arrays, nesterov="import agents.mine") | {"agents/mine.py": b""}
    text = "![](runs/a/my%20curve.png) <img src='../far.png'> ![x](gone.png)"
    blank = (handout / "answers.md").read_text("utf-8")
    written = {
        "answers.md": blank.replace("score function\n", f"score function\n{text}\n").encode(),
        "figures/a.png": b"1",
        "runs/a/my curve.png": b"2",
        "Report.PDF": b"3",
    }
    answers.save(
        handout, work | written | {"../far.png": b"4", "runs/b/curve.png": b"", "x.csv": b""}
    )
    done = python(handout / "agents", "-m", "rlopt.check", "--pack")
    with zipfile.ZipFile(handout / "submission.zip") as archive:
        (far,) = set(archive.namelist()) - {
            *work,
            *written,
            "assignment.ipynb",
            "rlopt-receipt.json",
        }
        assert (len(archive.namelist()), archive.read(far)) == (len(work) + len(written) + 3, b"4")
    warnings = done.stdout.split("Warning", 1)[1]
    assert all(words in warnings for words in ("gone.png", "Derivation 2", "x.csv"))
    assert "Derivation 1" not in warnings
    submission = Submission(on_disk(handout / "submission.zip"), key)
    assert (submission.files, submission.notes) == (work, [])
    assert sorted(submission.documents.values()) == [b"1", b"2", b"3", b"4"]


@pytest.mark.parametrize(
    "command",
    [
        ("-m", "rlopt.train"),
        ("-m", "rlopt.compare", "--opts", "sgd", "adam", "--lr", "0.1", "--jobs", "2"),
        (*CONSOLE_SCRIPT, "train"),
    ],
    ids=["train", "compare", "console script"],
)
def test_an_unfinished_task_is_named_though_rlopt_is_installed(handout, answers, python, command):
    answers.save(handout, answers.files({k: v for k, v in answers.loops.items() if k != "score"}))
    (handout / "scratch").mkdir()
    done = python(handout / "scratch", *command, "--engine", "gymnasium", "--episodes", "16")
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert "the task 'score' is not done" in line


TRAIN = """
import json, rlopt
settings = [{"opt": name} for name in ("momentum", "ema", "nesterov", "adagrad", "rmsprop")]
settings += [
    {"features": "tiles"}, {"policy": "mlp"}, {"policy": "sigmoid", "exact_discount": True},
    {"batch": 1}, {"baseline": "value", "entropy": 0.1}, {"engine": "compiled"},
    {"env": "CliffWalking-v1", "max_episode_steps": 20, "opt": "sgd"},
]
common = {"engine": "gymnasium", "episodes": 12, "batch": 4}
print(json.dumps([rlopt.run(**common | own).theta.tolist() for own in settings]))
"""


def test_a_script_in_a_subfolder_imports_the_students_code(handout, python):
    code = "import rlopt.optimizers as o, agents.returns as r; print(o.__file__, r.__file__)"
    assert python(handout / "agents", "-c", code).stdout.count(handout.name) == 2
    assert "build" in python(handout / "agents", "-m", "rlopt.course", "--help").stdout


def test_plain_loops_train_as_the_solution_does(handout, answers, python, tmp_path):
    answers.save(handout, answers.files(answers.loops))
    loops, solution = (json.loads(python(at, "-c", TRAIN).stdout) for at in (handout, tmp_path))
    for ours, theirs in zip(loops, solution, strict=True):
        assert any(theirs)
        assert ours == pytest.approx(theirs, rel=1e-3, abs=1e-4)


@pytest.mark.parametrize("command", ["check", "course", "experiment"])
def test_help_loads_no_heavy_library(python, tmp_path, command):
    done = python(tmp_path, "-X", "importtime", "-m", f"rlopt.{command}", "--help")
    assert f"python -m rlopt.{command}" in done.stdout
    assert "argparse" in done.stderr
    assert not re.search("numba|matplotlib", done.stderr)
