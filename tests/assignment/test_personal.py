"""The planted bug and the experiments, from the student's command to the grader's verdict."""

import json
import shutil

import numpy as np
import pytest

from experiments.course_findings import FINDINGS, failures
from rlopt.assignment.child import agrees
from rlopt.assignment.experiments import surfaces
from rlopt.assignment.experiments.runner import EXPERIMENTS, starts_as_recorded
from rlopt.assignment.personal import seeds_of
from rlopt.assignment.staff.config import Course
from rlopt.assignment.staff.kit import write_kit
from rlopt.assignment.staff.probes import record
from rlopt.assignment.staff.questions import BUILT_IN
from rlopt.assignment.staff.trainers import BUGS, DESIGNS, healthy_text, planted_for, trainer


def run(text):
    module = {}
    exec(text, module)
    return module["train"]


@pytest.mark.parametrize("salt", [Course().salt, Course(stage=2).salt])
def test_every_bug_is_one_line_and_shows_on_the_handouts_probe(salt):
    for design in range(DESIGNS):
        healthy = healthy_text(salt, design)
        for bug, (right, _, meaning) in enumerate(BUGS):
            own = trainer(salt, design, bug, hidden=True)
            assert healthy.count(right) == 1
            (got,) = record("train", run(own.text), own.task_key.probes[:1])
            assert not got.raised and not agrees(got, own.task_key.right[0][0]), (design, meaning)
        (other,) = record("train", run(healthy_text(salt, design + 1)), own.task_key.probes[:1])
        assert not agrees(other, own.task_key.right[0][0])


def test_a_trainer_mended_for_one_stage_or_term_is_no_answer_in_another():
    courses = Course(), Course(stage=2), Course(term="spring")
    assert len({healthy_text(course.salt, 0) for course in courses}) == len(courses)


def test_the_healthy_trainers_learn():
    returns = np.array(
        [trainer(Course().salt, design, 0, hidden=False).healthy for design in range(DESIGNS)]
    )
    assert (returns[:, 0, 0] < 35).all() and (returns[:, -1, 0] > 80).all()


def test_every_experiment_is_asked_about_and_has_findings():
    assert (
        {name for name in BUILT_IN if BUILT_IN[name].seconds} == set(EXPERIMENTS) == set(FINDINGS)
    )


@pytest.mark.parametrize("name", surfaces.EXPERIMENTS)
def test_the_rubrics_findings_on_surfaces(name):
    assert failures(name, "s1")[0] == []


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_the_value_that_the_grader_replays_starts_the_whole_run_and_depends_on_the_seed(name):
    experiment = EXPERIMENTS[name]
    trial = next(iter(experiment.panels[0].trials.values()))
    first = trial(1, experiment.x[:3])[0]
    assert starts_as_recorded(name, {"seed": 1, "first": first})
    assert not starts_as_recorded(name, {"seed": 2, "first": first})
    assert not starts_as_recorded(name, {"seed": 1, "first": "?"})


def test_personal_work_is_checked_against_the_id(tmp_path, answers, python, grade):
    course = Course(points={"ema": 6}, bug_points=3, seeds_points=1, experiments=["ravine"])
    write_kit(course, tmp_path / "kit")
    own = answers.save(tmp_path / "kit/handout", answers.files(answers.loops))
    assert "--id YOUR_ID" in python(own, "-m", "rlopt.experiment", "ravine").stderr
    assert "not started  bug" in python(own, "-m", "rlopt.check", "--id", " S1 ").stdout
    assert "delete that file" in python(own, "-m", "rlopt.check", "--id", "s2").stderr
    assert "nesterov" in python(own / "agents", "-m", "rlopt.experiment", "ravine").stdout
    python(own, "-m", "rlopt.experiment", "bug")
    assert sorted(path.parent.name for path in own.glob("figures/*/*.png")) == ["bug", "ravine"]

    def hand_in(name, **changes):
        folder = shutil.copytree(own, tmp_path / "class" / name, ignore=lambda *_: [".engine"])
        answers.save(folder, {file: text.encode() for file, text in changes.items()})

    trainer_file, results = "agents/trainer.py", "figures/ravine/results.json"
    design, bug = planted_for(course.salt, "s1")
    assert (own / trainer_file).read_text() == trainer(course.salt, design, bug, hidden=True).text
    (own / trainer_file).write_text(healthy_text(course.salt, design))
    assert python(own, "-m", "rlopt.check").returncode == 0
    hand_in("s1")
    hand_in("copier")
    hand_in("s2", **{"student.txt": "s2"})
    forged = json.loads((own / results).read_text()) | {
        "seed": seeds_of(course.salt, "s3", "ravine", 1)[0]
    }
    hand_in("s3", **{"student.txt": "s3", results: json.dumps(forged)})
    rows = grade(tmp_path / "class", "--config", tmp_path / "kit/course.toml")
    assert {name: row["score"] for name, row in rows.items()} == dict.fromkeys(rows, "60") | {
        "s1": "100"
    }
    assert "another student's" in rows["copier"]["notes"]
    assert "not run with the seeds of s2" in rows["s2"]["notes"]
    assert "not from its seeds" in rows["s3"]["notes"]
    more = tmp_path / "more.toml"  # a course in which each has left an experiment out
    more.write_text('experiments = ["ravine", "stall"]\n[points]\nema = 1')
    rows = grade(tmp_path / "class", "--config", more, out="more.csv")
    assert "have no results: stall" in rows["s1"]["notes"]
    assert "not from its seeds" in rows["s3"]["notes"]
