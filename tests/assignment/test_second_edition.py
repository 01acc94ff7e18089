"""The training loop and the open task, and the courses that were written without them."""

import json
import shutil
import tomllib

import pytest

from experiments.course_findings import failures
from rlopt.assignment.choice import read_choice
from rlopt.assignment.experiments.dispatch import Dispatch
from rlopt.assignment.marking import mark
from rlopt.assignment.personal import open_task_seed
from rlopt.assignment.staff.config import Course, read_course
from rlopt.assignment.verdicts import PASSED, WRONG
from rlopt.errors import UserError

NEW = ["finite_diff", "two_step", "train_loop"]


@pytest.mark.parametrize("style", ["solution", "loops", "arrays"])
def test_right_answers_to_the_new_tasks_pass(newer_key, newer_answers, style):
    verdicts = mark(newer_key, newer_answers.files(getattr(newer_answers, style)), only=NEW)
    assert [verdict.status for verdict in verdicts.values()] == [PASSED] * len(NEW)


@pytest.mark.parametrize("softmax", ["raise NotImplementedError", "return logits", "return ("])
def test_the_loop_is_not_charged_for_the_functions_that_it_calls(newer_key, newer_answers, softmax):
    def verdict(loop):
        files = newer_answers.files(newer_answers.loops, train_loop=loop)
        files["agents/policies.py"] = files["agents/policies.py"].replace(
            b"import math", softmax.encode()
        )
        return mark(newer_key, files, only=["train_loop"])["train_loop"]

    assert verdict(newer_answers.loops["train_loop"]).status == PASSED
    wrong = verdict(newer_answers.edited("train_loop", "play(ahead)", "play(theta)"))
    assert wrong.status == WRONG and "first finish softmax" in wrong.reason


def test_a_file_that_names_no_edition_keeps_its_tasks_and_marks(newer_kit, tmp_path):
    (tmp_path / "course.toml").write_text('title = "Week 3"\nbug_points = 10')
    course = read_course({"config": tmp_path / "course.toml"})
    tasks = course.set_tasks() | course.personal_tasks()
    assert (len(tasks), sum(task.points for task in tasks.values())) == (13, 110)
    assert (len(course.asked()), course.written_total) == (11, 22)
    assert {*NEW} < tomllib.loads((newer_kit / "course.toml").read_text())["points"].keys()


def test_naming_a_new_experiment_brings_the_task_that_it_needs():
    course = Course(experiments=["score_check"])
    assert "score_check" in course.asked() and "finite_diff" in course.included


def test_the_rubrics_step_sizes_pass_the_open_task():
    assert failures("open_task", "s1")[0] == []


@pytest.mark.parametrize(
    "text, words",
    [
        ("optimizer = adam", "cannot be read"),
        ('optimizer = "lion"', "must be one of"),
        ('optimizer = "sgd"\nlr = nan\nbatch = 20', "lr must be"),
        ('optimizer = "sgd"\nlr = 1\nbatch = 1', "from 4 to 500"),
        ('optimizer = "sgd"\nlr = 1\nbatch = 20\nbeta = 0.5', "no setting of sgd"),
        ('optimizer = "ema"\nlr = 1\nbatch = 20\nbeta = 1', "below 1"),
    ],
)
def test_a_bad_choice_is_explained(text, words):
    with pytest.raises(UserError, match=words):
        read_choice(text.encode())


def test_the_open_tasks_score_is_checked_by_running_it_again(
    newer_kit, newer_answers, python, grade, tmp_path
):
    own = shutil.copytree(newer_kit / "handout", tmp_path / "handout")
    newer_answers.save(own, newer_answers.files(newer_answers.loops) | {"student.txt": b"s1"})
    assert "to 200" in python(own, "-m", "rlopt.experiment", "train_loop").stdout
    lr = 1 / Dispatch(open_task_seed(Course().salt, "s1")).units.prod() ** (1 / 6)
    (own / "choice.toml").write_text(f'optimizer = "adagrad"\nlr = {lr:.2g}\nbatch = 20')
    assert "adagrad, lr" in python(own, "-m", "rlopt.experiment", "open_task").stdout
    assert python(own, "-m", "rlopt.check", "--pack").returncode == 0

    results = json.loads((own / "figures/open_task/results.json").read_text())
    typed = results | {"choice": "sgd, lr 1e-09, batch 500"}
    newer_answers.save(
        tmp_path / "class",
        {
            "honest.zip": (own / "submission.zip").read_bytes(),
            "typed/student.txt": b"s1",
            "typed/choice.toml": b'optimizer = "sgd"\nlr = 1e-9\nbatch = 500',
            "typed/figures/open_task/results.json": json.dumps(typed).encode(),
            "no loop/student.txt": b"s1",
            "no loop/choice.toml": (own / "choice.toml").read_bytes(),
        },
    )
    rows = grade(tmp_path / "class")  # Without course.toml, the work tells its edition.
    points = {name: row["task_open_task"] for name, row in rows.items()}
    assert points == {"honest.zip": "10", "typed": "0", "no loop": "10"}
    assert rows["honest.zip"]["score"] == "100" and "run again" in rows["typed"]["notes"]
    page = (tmp_path / "grades-answers/index.html").read_text("utf-8")
    assert f"scores {results['score']:.1f}." in page


@pytest.mark.parametrize("total", [0.05, 1, 20, 22, 33.33, 1000])
@pytest.mark.parametrize("own_points", [0, 4, 50])
def test_full_marks_on_every_question_add_up_to_the_written_total(total, own_points):
    own = {"tuning": {"text": "How?", "points": own_points}}
    before = Course(edition=2, questions=own).asked()
    after = Course(edition=2, questions=own, written_points=total).asked()
    assert sum(question.points for question in after.values()) == pytest.approx(total)
    for name, question in after.items():
        share = total * before[name].points / (22 + own_points)
        assert question.points == pytest.approx(share, abs=0.011) and question.points >= 0
